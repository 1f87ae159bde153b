// What the tests of files share: a folder for each, and ways to make it fail.

#ifndef HETERO_TEST_COMPILER_CACHE_SCRATCH_H
#define HETERO_TEST_COMPILER_CACHE_SCRATCH_H

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace hetero::test {

namespace fs = std::filesystem;

/// An empty folder, which is also `HETERO_CACHE_DIR`, with the cache on.
class ScratchTest : public testing::Test {
protected:
  ScratchTest() {
    EXPECT_TRUE(mkdtemp(folder.data()));
    setenv("HETERO_CACHE_DIR", folder.c_str(), 1);
    unsetenv("HETERO_CACHE_SIZE");
  }
  ~ScratchTest() override {
    fs::remove_all(folder);
    umask(usualMask);
  }

  mode_t usualMask = umask(022);
  std::string folder = testing::TempDir() + "hetero-XXXXXX";
};

inline std::vector<std::string> namesIn(const fs::path &folder) {
  std::vector<std::string> names;
  for (const fs::path &path : fs::directory_iterator(folder))
    names.push_back(path.filename());
  std::ranges::sort(names);
  return names;
}

inline void setAge(const fs::path &path, std::chrono::seconds age) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - age);
}

/// Only root may give a file away; others get a link to one of root's.
inline void giveToAnotherUser(const fs::path &path) {
  if (chown(path.c_str(), geteuid() + 1, -1) == 0)
    return;
  const char *foreign = fs::is_directory(path) ? "/usr" : "/etc/passwd";
  fs::remove_all(path);
  fs::create_symlink(foreign, path);
}

/// Takes away the right to write, for a while. Root would not notice, so this
/// thread also goes without its capabilities.
class ReadOnly {
public:
  explicit ReadOnly(fs::path path) : path(std::move(path)) {
    fs::permissions(this->path, static_cast<fs::perms>(0555) & permissions);
    syscall(SYS_capget, &header, capabilities.data());
    auto none = capabilities;
    none[0].effective = none[1].effective = 0;
    syscall(SYS_capset, &header, none.data());
  }
  ~ReadOnly() {
    syscall(SYS_capset, &header, capabilities.data());
    fs::permissions(path, permissions);
  }

private:
  fs::path path;
  fs::perms permissions = fs::status(path).permissions();
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> capabilities = {};
};

/// `ulimit -f`, for a while. A write past it would end the process.
class FileSizeLimit {
public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &usual);
    rlimit small = {bytes, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &usual); }

private:
  rlimit usual = {};
};

} // namespace hetero::test

#endif // HETERO_TEST_COMPILER_CACHE_SCRATCH_H
