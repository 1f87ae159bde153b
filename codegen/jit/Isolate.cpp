#include "codegen/jit/Isolate.h"

#include "codegen/jit/Helper.h"
#include "dialects/hetero/Limits.h"
#include "hetero/Error.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/FormatVariadic.h"

#include <csignal>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hetero::codegen {
namespace {

/// The path of the dynamic loader that this process uses, or nothing.
std::string findLoader() {
  void *handle = dlopen(LD_SO, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle)
    return {};
  link_map *map = nullptr;
  std::string path =
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0
          ? map->l_name
          : "";
  dlclose(handle);
  return path;
}

/// Starts a helper on `socket`. It inherits no other file, no signal's mask or
/// action, and nothing that is preloaded. Returns 0 if that fails.
pid_t spawnHelper(int socket) {
  std::string loader = findLoader(), library = thisLibrary().path;
  const char *folders = std::getenv("LD_LIBRARY_PATH");
  std::string search =
      std::string("LD_LIBRARY_PATH=") + (folders ? folders : "");
  std::array<char *, 3> arguments = {loader.data(), library.data()};
  std::array<char *, 2> environment = {search.data()};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a group of its own, it does not take the terminal's Ctrl-C for a crash.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK |
                                            POSIX_SPAWN_SETSIGDEF |
                                            POSIX_SPAWN_SETPGROUP);
  pid_t process = 0;
  if (posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO) != 0 ||
      posix_spawn_file_actions_addclosefrom_np(&files, STDOUT_FILENO) != 0 ||
      posix_spawn(&process, loader.c_str(), &files, &attributes,
                  arguments.data(), environment.data()) != 0)
    process = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return process;
}

/// A helper for one job.
class HelperProcess {
public:
  explicit HelperProcess(int64_t seconds) : seconds(seconds) {
    std::array<int, 2> ends = {};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return;
    socket = ends[0];
    process = spawnHelper(ends[1]);
    close(ends[1]);
    // If another thread forked just now, the socket outlives a crash.
    timeval patience = {.tv_sec = wallSeconds(seconds) + 1};
    for (int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(socket, SOL_SOCKET, option, &patience, sizeof(patience));
  }
  HelperProcess(const HelperProcess &) = delete;
  HelperProcess &operator=(const HelperProcess &) = delete;

  ~HelperProcess() {
    if (socket < 0)
      return;
    shutdown(socket, SHUT_RDWR);
    close(socket);
    // This fails, to no harm, if the host has reaped it.
    if (process != 0)
      llvm::sys::RetryAfterSignal(-1, waitpid, process, nullptr, 0);
  }

  /// Waits until it runs, and checks that it runs this very code.
  [[nodiscard]] bool awaitStart() const {
    Library::Identity identity;
    return process != 0 && Channel(socket).receive(identity) &&
           identity == thisLibrary().identity;
  }

  Outcome run(Job job, llvm::ArrayRef<llvm::StringRef> arguments) const;

private:
  int64_t seconds;
  int socket = -1;
  pid_t process = 0;
};

Outcome HelperProcess::run(Job job,
                           llvm::ArrayRef<llvm::StringRef> arguments) const {
  Channel helper(socket);
  // If it stops listening, what it sent before may still say why.
  if (helper.send(Request{reinterpret_cast<intptr_t>(job) -
                              reinterpret_cast<intptr_t>(&heteroHelperEntry),
                          seconds}))
    helper.sendStrings(arguments);
  Outcome outcome;
  if (!helper.receive(outcome.ending))
    return {};
  if (outcome.ending == Ending::Returned)
    return helper.receiveStrings(outcome.results) ? std::move(outcome)
                                                  : Outcome();
  if (outcome.ending != Ending::Threw)
    return outcome;
  Error::Code code = {};
  if (!helper.receive(code) || !helper.receiveStrings(outcome.results) ||
      outcome.results.empty())
    return {};
  throw Error(code, outcome.results.front());
}

} // namespace

Outcome runIsolated(Job job, llvm::ArrayRef<llvm::StringRef> arguments,
                    int64_t seconds) {
  if (!isHelper() && !thisLibrary().path.empty())
    if (HelperProcess helper(seconds); helper.awaitStart())
      return helper.run(job, arguments);
  return {Ending::Returned, job(arguments)};
}

std::string describeEnding(Ending ending, int64_t seconds) {
  if (ending == Ending::OutOfTime)
    return llvm::formatv("takes more than the limit of {0} seconds", seconds);
  if (ending == Ending::OutOfMemory)
    return llvm::formatv(
        "needs more memory than there is; the limit is {0} MiB",
        ir::kMaxJobBytes >> 20);
  return "crashed the process that was started for it";
}

} // namespace hetero::codegen
