// Starts the threads of a kernel, before or after `hetero-map-to-gpu`.

#ifndef HETERO_CHECK_SIMULATE_KERNELS_H
#define HETERO_CHECK_SIMULATE_KERNELS_H

#include "check/simulate/Code.h"

namespace hetero::simulate {

/// `operands` are the op's inputs and then its result.
void runKernel(Machine &machine, tile::KernelOp op,
               llvm::ArrayRef<Word> operands);
void runLaunch(Machine &machine, tile::LaunchOp op,
               llvm::ArrayRef<Word> operands);

} // namespace hetero::simulate

#endif // HETERO_CHECK_SIMULATE_KERNELS_H
