// Keeps a program's weights out of its IR.
//
// No pass looks at the elements of a constant tensor, and they may be hundreds
// of megabytes. So after the front end they move to a `runtime::ConstantPool`,
// and a resource without data names their entry there:
//
//   %w = arith.constant dense_resource<pooled_0> : tensor<1024x4096xf32>
//
// That is the IR that each variant parses and that the cache hashes. Only those
// who print it or run it, or hand it to a plugin, put the elements back.

#ifndef HETERO_COMPILER_PROGRAM_POOLCONSTANTS_H
#define HETERO_COMPILER_PROGRAM_POOLCONSTANTS_H

#include "runtime/launch/ConstantPool.h"

#include "mlir/IR/BuiltinOps.h"

#include <optional>

namespace hetero::compiler {

/// Moves the elements of the large constants to a pool on the host, which is
/// null if there are none. Equal constants share an entry. The first entries
/// are those of HoistConstants.h, and are empty where the module has dropped
/// them.
mlir::FailureOr<runtime::ConstantPool::Pointer>
poolConstants(mlir::ModuleOp module, llvm::ArrayRef<std::string_view> hoisted);

/// The value of a constant of `type` whose elements are in the pool.
mlir::TypedAttr namePooledEntry(mlir::ShapedType type, size_t entry);

/// The entry that `value` names, if it is a pooled constant's.
std::optional<int> pooledEntryOf(mlir::Attribute value);

/// From the value that a constant has to another that it can get.
using ConstantValues = llvm::DenseMap<mlir::Attribute, mlir::TypedAttr>;

/// Gives the pooled constants their elements. The result undoes that.
ConstantValues embedConstants(mlir::ModuleOp module,
                              const runtime::ConstantPool::Pointer &pool);

void replaceConstants(mlir::ModuleOp module, const ConstantValues &values);

/// Makes the pooled constants print just as MLIR prints elided ones. The module
/// is then good for nothing else.
void elideConstants(mlir::ModuleOp module);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_POOLCONSTANTS_H
