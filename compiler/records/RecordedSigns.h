// The signs in the text whose digest names a tuning record.
//
// That text holds the signature. Version 1 of the format marks a result as
// `ui8` by a narrower rule than `hetero-infer-signature` has, and a change of
// the text would leave existing records unseen.

#ifndef HETERO_COMPILER_RECORDS_RECORDEDSIGNS_H
#define HETERO_COMPILER_RECORDS_RECORDEDSIGNS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::tuning {

/// Leaves a result `ui8` in the signature only if its own last op makes it
/// unsigned, or an op reads it so.
void useRecordedSigns(mlir::func::FuncOp function);

} // namespace hetero::tuning

#endif // HETERO_COMPILER_RECORDS_RECORDEDSIGNS_H
