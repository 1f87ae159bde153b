// Writes the kernel of a `hetero.attention`.

#ifndef HETERO_PASSES_TILING_TILEATTENTION_H
#define HETERO_PASSES_TILING_TILEATTENTION_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// Replaces `op` by a `tile.kernel`. The schedule must be legal for it.
mlir::LogicalResult tileAttention(ir::AttentionOp op,
                                  const ir::Schedule &schedule);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_TILEATTENTION_H
