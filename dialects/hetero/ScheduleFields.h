// Schedules of which only some fields were stated.

#ifndef HETERO_DIALECTS_HETERO_SCHEDULEFIELDS_H
#define HETERO_DIALECTS_HETERO_SCHEDULEFIELDS_H

#include "dialects/hetero/Schedule.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace hetero::ir {

/// On an op with a schedule: the names of the fields that were stated. If the
/// defaults of the others are illegal, `hetero-select-schedule` replaces them.
inline constexpr llvm::StringLiteral kStatedFieldsAttrName = "hetero.stated";

/// `base`, with the fields called `names` taken from `stated`.
Schedule withFields(Schedule base, const Schedule &stated,
                    llvm::ArrayRef<llvm::StringRef> names);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_SCHEDULEFIELDS_H
