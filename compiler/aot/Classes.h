// The classes of arguments that get a menu of variants in an artifact.

#ifndef HETERO_COMPILER_AOT_CLASSES_H
#define HETERO_COMPILER_AOT_CLASSES_H

#include "compiler/aot/Aot.h"

namespace hetero::aot {

/// What an argument or a result is to the program's products.
enum class OperandUse : std::uint8_t { Left, Right, Other };

struct ArgumentClass {
  runtime::Guard guard; ///< Its sizes play no part.
  compiler::MenuOptions menu;
  /// False for a class that the user's own schedule need not suit.
  bool isRequested = true;
  /// False for one that takes the usual schedules, whatever the user gave.
  bool isFast = true;
};

/// In the order in which a launch should try them. `uses` has an entry for each
/// input, and then each output.
std::vector<ArgumentClass> chooseClasses(const runtime::Signature &signature,
                                         const std::vector<OperandUse> &uses,
                                         const AotRequest &request,
                                         bool profitsFromAlignment);

/// Any views, any sizes and no workspace.
ArgumentClass generalClass(const runtime::Signature &signature);

} // namespace hetero::aot

#endif // HETERO_COMPILER_AOT_CLASSES_H
