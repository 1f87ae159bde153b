// All of Hetero's C++ API.

#ifndef HETERO_HETERO_H
#define HETERO_HETERO_H

#include "hetero/Attention.h"
#include "hetero/Buffer.h"
#include "hetero/Cache.h"
#include "hetero/Device.h"
#include "hetero/ElementType.h"
#include "hetero/Error.h"
#include "hetero/Event.h"
#include "hetero/Gemm.h"
#include "hetero/Interrupt.h"
#include "hetero/Jit.h"
#include "hetero/Kernel.h"
#include "hetero/Load.h"
#include "hetero/ProgramBuilder.h"
#include "hetero/Quantize.h"
#include "hetero/Queue.h"
#include "hetero/Tensor.h"
#include "hetero/Tune.h"

#endif // HETERO_HETERO_H
