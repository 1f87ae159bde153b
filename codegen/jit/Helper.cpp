// The library as a program. Its socket is its standard input, and it has no
// other file open, so nothing that it prints is seen.

#include "codegen/jit/Helper.h"

#include "dialects/hetero/Limits.h"
#include "hetero/Error.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>
#include <dlfcn.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

namespace hetero::codegen {
namespace {

Library findLibrary() {
  auto *entry = reinterpret_cast<char *>(&heteroHelperEntry);
  Dl_info info;
  if (!dladdr(entry, &info))
    return {};
  auto *base = static_cast<char *>(info.dli_fbase);
  llvm::SmallString<256> path;
  struct stat file = {};
  if (base + reinterpret_cast<ElfW(Ehdr) *>(base)->e_entry != entry ||
      llvm::sys::fs::real_path(info.dli_fname, path) ||
      stat(path.c_str(), &file) != 0)
    return {};
  return {std::string(path),
          {static_cast<int64_t>(file.st_ino), file.st_size, file.st_mtim.tv_sec,
           file.st_mtim.tv_nsec}};
}

/// Found while the library loads: its name may be relative to the current
/// folder, and an upgrade may replace the file. Never freed, since other
/// threads may compile while the process exits.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const Library *const kLibrary = new Library(findLibrary());

bool runsAsHelper = false;

[[noreturn]] void giveUp(Ending ending) {
  Channel(STDIN_FILENO).send(ending);
  _exit(1);
}

/// A limit that the host has already set lower stays.
void lowerLimit(int resource, rlim_t value) {
  rlimit limit = {};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, value);
  setrlimit(resource, &limit);
}

void setLimits(int64_t seconds) {
  prctl(PR_SET_DUMPABLE, 0); // A crash leaves no core file.
  for (int number : {SIGXCPU, SIGALRM})
    std::signal(number, [](int) { giveUp(Ending::OutOfTime); });
  lowerLimit(RLIMIT_CPU, seconds);
  alarm(wallSeconds(seconds));

  std::set_new_handler([] { giveUp(Ending::OutOfMemory); });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { giveUp(Ending::OutOfMemory); });
  lowerLimit(RLIMIT_DATA, ir::kMaxJobBytes);
  // Endless recursion ends early even if the host's stack has no limit.
  constexpr rlim_t kStackBytes = 8 << 20;
  lowerLimit(RLIMIT_STACK, kStackBytes);
}

int serve(int, char **, char **) {
  runsAsHelper = true;
  Channel caller(STDIN_FILENO);
  Request request = {};
  if (!caller.send(kLibrary->identity) || !caller.receive(request))
    _exit(1);
  setLimits(request.seconds);
  std::vector<std::string> arguments, results;
  if (!caller.receiveStrings(arguments))
    _exit(1);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto job = reinterpret_cast<Job>(
      reinterpret_cast<intptr_t>(&heteroHelperEntry) + request.job);
  std::optional<Error::Code> code;
  try {
    results = job(llvm::to_vector_of<llvm::StringRef>(arguments));
  } catch (const Error &error) {
    code = error.code();
    results = {error.what()};
  }
  // No ending may now be sent in the middle of this one.
  std::signal(SIGXCPU, SIG_IGN);
  std::signal(SIGALRM, SIG_DFL);
  caller.send(code ? Ending::Threw : Ending::Returned);
  if (code)
    caller.send(*code);
  caller.sendStrings(llvm::to_vector_of<llvm::StringRef>(results));
  _exit(0);
}

} // namespace

const Library &thisLibrary() { return *kLibrary; }

bool isHelper() { return runsAsHelper; }

bool Channel::sendBytes(const void *data, size_t size) const {
  for (const char *next = static_cast<const char *>(data); size > 0;) {
    ssize_t sent = llvm::sys::RetryAfterSignal(-1, ::send, socket, next, size,
                                               MSG_NOSIGNAL);
    if (sent <= 0)
      return false;
    next += sent;
    size -= sent;
  }
  return true;
}

bool Channel::receiveBytes(void *data, size_t size) const {
  for (char *next = static_cast<char *>(data); size > 0;) {
    ssize_t received =
        llvm::sys::RetryAfterSignal(-1, ::read, socket, next, size);
    if (received <= 0)
      return false;
    next += received;
    size -= received;
  }
  return true;
}

bool Channel::sendStrings(llvm::ArrayRef<llvm::StringRef> strings) const {
  return send(static_cast<uint8_t>(strings.size())) &&
         llvm::all_of(strings, [&](llvm::StringRef string) {
           return send(string.size()) &&
                  sendBytes(string.data(), string.size());
         });
}

bool Channel::receiveStrings(std::vector<std::string> &strings) const {
  uint8_t count = 0;
  if (!receive(count))
    return false;
  strings.resize(count);
  return llvm::all_of(strings, [&](std::string &string) {
    size_t size = 0;
    if (!receive(size) || size > ir::kMaxJobBytes)
      return false;
    string.resize(size);
    return receiveBytes(string.data(), size);
  });
}

} // namespace hetero::codegen

// What a program's `_start` calls. It runs the library's constructors, which
// the loader leaves to the file that it was asked to run, and then `main`.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[noreturn]] int
__libc_start_main(int (*main)(int, char **, char **), int argc, char **argv,
                  void *, void *, void *, void *);

// The loader jumps here, so the stack is not aligned as after a call.
#ifdef __x86_64__
[[gnu::force_align_arg_pointer]]
#endif
void heteroHelperEntry() {
  std::array<char *, 1> noArguments = {};
  __libc_start_main(hetero::codegen::serve, 0, noArguments.data(), nullptr,
                    nullptr, nullptr, nullptr);
}
