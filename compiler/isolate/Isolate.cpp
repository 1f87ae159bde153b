#include "compiler/isolate/Isolate.h"

#include "compiler/isolate/Helper.h"
#include "dialects/hetero/Limits.h"
#include "hetero/Error.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

using llvm::StringRef;

namespace hetero::compiler {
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

/// A file without a name, so it needs no folder and cannot be left behind.
struct MemoryFile {
  MemoryFile() {
    int made = memfd_create("hetero", MFD_CLOEXEC);
    if (made < 0)
      return;
    // A daemon has no standard files, and the helper's will take their numbers.
    number = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(made);
  }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() {
    if (number >= 0)
      close(number);
  }

  /// A new process can open this until it runs its program.
  [[nodiscard]] std::string path() const {
    return "/proc/self/fd/" + std::to_string(number);
  }

  int number = -1;
};

/// Writing past the limit on a file's size would kill this process.
bool fitInAFile(llvm::ArrayRef<StringRef> strings) {
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  constexpr uint64_t kMostPadding = 4096;
  uint64_t bytes = 0;
  for (StringRef string : strings)
    bytes += sizeof(uint64_t) + kMostPadding + string.size();
  return bytes <= limit.rlim_cur;
}

/// Gives what the helper wrote, or nothing if it did not take the job.
std::unique_ptr<llvm::MemoryBuffer>
askHelper(const HelperRequest &request, llvm::ArrayRef<StringRef> arguments) {
  llvm::SmallVector<StringRef> strings = {
      StringRef(reinterpret_cast<const char *>(&request), sizeof(request))};
  llvm::append_range(strings, arguments);
  MemoryFile input, output;
  if (input.number < 0 || output.number < 0 || !fitInAFile(strings) ||
      !writeStrings(input.number, strings))
    return nullptr;

  // The helper gets no other variable, so nothing is preloaded into it.
  const char *folders = std::getenv("LD_LIBRARY_PATH");
  std::string search =
      std::string("LD_LIBRARY_PATH=") + (folders ? folders : "");
  std::string loader = findLoader();
  // Without LLVM's own limits, for which it would fork and handle SIGALRM.
  llvm::sys::ExecuteAndWait(loader, {loader, thisLibrary().path},
                            llvm::ArrayRef<StringRef>{search},
                            {input.path(), output.path(), StringRef("")});
  auto reply = llvm::MemoryBuffer::getOpenFile(
      output.number, "", -1, /*RequiresNullTerminator=*/false);
  return reply && (*reply)->getBufferSize() > 0 ? std::move(*reply) : nullptr;
}

} // namespace

JobOutcome runIsolated(Job job, llvm::ArrayRef<StringRef> arguments,
                       int64_t seconds) {
  std::unique_ptr<llvm::MemoryBuffer> reply;
  if (!isHelper() && !thisLibrary().path.empty())
    reply = askHelper({thisLibrary().identity,
                       reinterpret_cast<intptr_t>(job) -
                           reinterpret_cast<intptr_t>(&heteroHelperEntry),
                       seconds},
                      arguments);
  if (!reply)
    return {Ending::Returned, job(arguments)};
  auto ending = static_cast<Ending>(reply->getBuffer().front());
  llvm::SmallVector<StringRef> results =
      splitStrings(reply->getBuffer(), sizeof(ending));
  if (ending == Ending::Threw)
    throw Error(static_cast<Error::Code>(results[0].front()), results[1].str());
  return {ending, std::vector<std::string>(results.begin(), results.end())};
}

std::string describeEnding(Ending ending, int64_t seconds) {
  if (ending == Ending::OutOfTime)
    return llvm::formatv("takes more than the limit of {0} seconds", seconds);
  if (ending == Ending::OutOfMemory)
    return llvm::formatv(
        "needs more memory than there is; the limit is {0} MiB",
        ir::kMaxJobBytes >> 20);
  if (ending == Ending::OutOfStack)
    return "overflowed the stack of the process that was started for it";
  return "crashed the process that was started for it";
}

} // namespace hetero::compiler
