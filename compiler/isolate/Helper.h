// What the two sides of Isolate.h say to each other. Both run the same library.
//
//   standard input:   a list of strings: a `Request`, and the arguments
//   standard output:  an `Ending` in one byte, and a list of strings: the
//                     results, or after `Threw` the error's code and message
//
// The helper writes `Crashed` before it starts the job, and replaces that byte
// last of all. An empty output thus means that the caller must run the job.

#ifndef HETERO_COMPILER_ISOLATE_HELPER_H
#define HETERO_COMPILER_ISOLATE_HELPER_H

#include "compiler/isolate/Isolate.h"

#include "llvm/ADT/SmallVector.h"

#include <array>

/// Where the loader enters the library when it runs it as a program.
extern "C" [[noreturn]] void heteroHelperEntry();

namespace hetero::compiler {

/// The file that this code was loaded from.
struct OwnLibrary {
  /// Tells it from a file that has since taken its place.
  using Identity = std::array<int64_t, 4>;

  /// Empty if the file is no helper: this code may be linked into a program.
  std::string path;
  Identity identity = {};
};
const OwnLibrary &thisLibrary();

/// Whether this process is a helper.
bool isHelper();

struct HelperRequest {
  OwnLibrary::Identity identity; ///< A helper from another file does nothing.
  intptr_t job;                  ///< Its distance from `heteroHelperEntry`.
  int64_t seconds;
};

/// Writes each string after its size. Returns false if the file takes no more.
[[nodiscard]] bool writeStrings(int file,
                                llvm::ArrayRef<llvm::StringRef> strings);
/// Takes apart what `writeStrings` wrote to `file`, from byte `start` on.
llvm::SmallVector<llvm::StringRef> splitStrings(llvm::StringRef file,
                                                size_t start);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_ISOLATE_HELPER_H
