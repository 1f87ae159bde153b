// Whether a program can see what a nest leaves in a variable.

#ifndef HETERO_TOOLS_HETERO_CC_SOURCE_LIVENESS_H
#define HETERO_TOOLS_HETERO_CC_SOURCE_LIVENESS_H

#include "clang/AST/Decl.h"

namespace hetero::cc {

/// False only for a local variable of `function` whose address stays unknown,
/// and which is given a new value between `nest` and every later use.
bool isLiveAfter(const clang::VarDecl &variable, const clang::Stmt &nest,
                 const clang::FunctionDecl &function);

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_SOURCE_LIVENESS_H
