// Outputs are written whole, and all of them, or not at all.

#include "tools/hetero/Files.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include <sys/resource.h>

namespace hetero::tool {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    old = folder + "/old";
    writeFiles({{old, {"be", "fore"}}});
  }
  void TearDown() override { fs::remove_all(folder); }

  void expectUntouched() {
    EXPECT_EQ(readFile(old), "before");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  }

  std::string folder = testing::TempDir() + "hetero-XXXXXX";
  std::string old;
};

TEST_F(Files, StayWhenAnotherCannotBeWritten) {
  EXPECT_THROW(writeFiles({{old, {"after"}}, {folder + "/no/new", {"x"}}}),
               std::system_error);
  expectUntouched();
}

TEST_F(Files, StayWhenTheDiskFills) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  rlimit small = {4, usual.rlim_max};
  auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(writeFiles({{old, {"too long"}}}), std::system_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  expectUntouched();
}

TEST_F(Files, KeepTheirLinksAndPermissions) {
  fs::permissions(old, fs::perms::owner_all);
  fs::create_symlink(old, folder + "/link");
  writeFiles({{folder + "/link", {"after"}}});
  EXPECT_EQ(readFile(old), "after");
  EXPECT_EQ(fs::status(old).permissions(), fs::perms::owner_all);
}

} // namespace
} // namespace hetero::tool
