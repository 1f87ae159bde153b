// LLVM's own CrashRecoveryContext leaves by `longjmp` too, but only after it
// has taken over the process's signal handlers, which a library must not do.

#include "codegen/llvm/FatalErrors.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/raw_ostream.h"

#include <csetjmp>
#include <mutex>

namespace hetero::codegen {
namespace {

thread_local std::jmp_buf *escape = nullptr;
thread_local std::string message;

void onFatalError(void *, const char *reason, bool) {
  if (!escape) {
    // LLVM now ends the process, and would have said why but for this handler.
    llvm::errs() << "LLVM ERROR: " << reason << '\n';
    return;
  }
  message = reason;
  // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): LLVM has no exceptions.
  std::longjmp(*escape, 1);
}

} // namespace

std::optional<std::string> catchFatalError(llvm::function_ref<void()> work) {
  static std::once_flag installed;
  std::call_once(installed,
                 [] { llvm::install_fatal_error_handler(onFatalError); });
  const void *trace = llvm::SavePrettyStackState();
  std::jmp_buf here;
  // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): as above.
  if (setjmp(here) != 0) {
    escape = nullptr;
    llvm::RestorePrettyStackState(trace);
    return message;
  }
  escape = &here;
  work();
  escape = nullptr;
  return std::nullopt;
}

} // namespace hetero::codegen
