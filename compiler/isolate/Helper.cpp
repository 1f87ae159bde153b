// The library as a program. Nothing that it prints is seen.

#include "compiler/isolate/Helper.h"

#include "compiler/source/Nesting.h"
#include "dialects/hetero/Limits.h"
#include "hetero/Error.h"

#include "llvm/Support/EndianStream.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <dlfcn.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace hetero::compiler {
namespace {

OwnLibrary findLibrary() {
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
const OwnLibrary *const kLibrary = new OwnLibrary(findLibrary());

bool runsAsHelper = false;

/// A long string starts on a page, so that bytecode can be read where it lies.
uint64_t paddingAt(uint64_t offset, uint64_t size) {
  constexpr llvm::Align kPage = llvm::Align::Constant<4096>();
  return size > kPage.value() ? llvm::offsetToAlignment(offset, kPage) : 0;
}

/// Where standard output has moved to.
constexpr int kReplyFile = 3;

[[noreturn]] void finish(Ending ending) {
  _exit(pwrite(kReplyFile, &ending, sizeof(ending), 0) < 0 ? 1 : 0);
}

/// Drops the files, the signal mask and the process group of the host. In a
/// group of its own, it does not take the terminal's Ctrl-C for a crash.
void leaveHost() {
  dup2(STDOUT_FILENO, kReplyFile);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  closefrom(kReplyFile + 1);
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);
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
    std::signal(number, [](int) { finish(Ending::OutOfTime); });
  lowerLimit(RLIMIT_CPU, seconds);
  // However busy the machine, a job gets its processor time within this.
  alarm(30 * seconds);

  std::set_new_handler([] { finish(Ending::OutOfMemory); });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { finish(Ending::OutOfMemory); });
  lowerLimit(RLIMIT_DATA, ir::kMaxJobBytes);
  // Endless recursion ends early even if the host's stack has no limit.
  constexpr rlim_t kStackBytes = 8 << 20;
  lowerLimit(RLIMIT_STACK, kStackBytes);
  onStackOverflow([] { finish(Ending::OutOfStack); });
}

int serve(int, char **, char **) {
  runsAsHelper = true;
  leaveHost();
  auto input =
      llvm::MemoryBuffer::getOpenFile(STDIN_FILENO, "", -1,
                                      /*RequiresNullTerminator=*/false);
  llvm::SmallVector<llvm::StringRef> strings =
      splitStrings(input ? (*input)->getBuffer() : "", 0);
  HelperRequest request = {};
  if (strings.empty() || strings.front().size() != sizeof(request))
    _exit(1);
  std::memcpy(&request, strings.front().data(), sizeof(request));
  Ending ending = Ending::Crashed;
  if (request.identity != kLibrary->identity ||
      write(kReplyFile, &ending, sizeof(ending)) < 0)
    _exit(1);

  setLimits(request.seconds);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto job = reinterpret_cast<Job>(
      reinterpret_cast<intptr_t>(&heteroHelperEntry) + request.job);
  std::vector<std::string> results;
  try {
    results = job(llvm::ArrayRef(strings).drop_front());
    ending = Ending::Returned;
  } catch (const Error &error) {
    results = {std::string(1, static_cast<char>(error.code())), error.what()};
    ending = Ending::Threw;
  }
  if (writeStrings(kReplyFile, llvm::to_vector_of<llvm::StringRef>(results)))
    finish(ending);
  // The results exceed the host's limit on a file's size. The job has proved
  // harmless, so the caller can run it again.
  _exit(ftruncate(kReplyFile, 0));
}

} // namespace

const OwnLibrary &thisLibrary() { return *kLibrary; }

bool isHelper() { return runsAsHelper; }

bool writeStrings(int file, llvm::ArrayRef<llvm::StringRef> strings) {
  llvm::raw_fd_ostream stream(file, /*shouldClose=*/false);
  for (llvm::StringRef string : strings) {
    llvm::support::endian::write<uint64_t>(stream, string.size(),
                                           llvm::endianness::little);
    stream.write_zeros(paddingAt(stream.tell(), string.size()));
    stream << string;
  }
  stream.flush();
  bool isWritten = !stream.has_error();
  stream.clear_error();
  return isWritten;
}

llvm::SmallVector<llvm::StringRef> splitStrings(llvm::StringRef file,
                                                size_t start) {
  llvm::SmallVector<llvm::StringRef> strings;
  while (start + sizeof(uint64_t) <= file.size()) {
    uint64_t size = llvm::support::endian::read64le(file.data() + start);
    start += sizeof(size) + paddingAt(start + sizeof(size), size);
    strings.push_back(file.substr(start, size));
    start += strings.back().size();
  }
  return strings;
}

} // namespace hetero::compiler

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
  __libc_start_main(hetero::compiler::serve, 0, noArguments.data(), nullptr,
                    nullptr, nullptr, nullptr);
}
