// The part of cublasLt.h that the peer needs, so that Hetero builds without the
// CUDA toolkit. A test holds it against the real header.

#ifndef HETERO_EXPLORE_PEERS_CUBLASLTAPI_H
#define HETERO_EXPLORE_PEERS_CUBLASLTAPI_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace hetero::explore::lt {

// X(our name, NVIDIA's, value)
#define HETERO_CUBLASLT_CONSTANTS(X)                                           \
  X(kSuccess, CUBLAS_STATUS_SUCCESS, 0)                                        \
  X(kInvalidValue, CUBLAS_STATUS_INVALID_VALUE, 7)                             \
  X(kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED, 15)                            \
  X(kAsStored, CUBLAS_OP_N, 0)                                                 \
  X(kTransposed, CUBLAS_OP_T, 1)                                               \
  X(kF32, CUDA_R_32F, 0)                                                       \
  X(kF64, CUDA_R_64F, 1)                                                       \
  X(kF16, CUDA_R_16F, 2)                                                       \
  X(kI8, CUDA_R_8I, 3)                                                         \
  X(kI32, CUDA_R_32I, 10)                                                      \
  X(kBF16, CUDA_R_16BF, 14)                                                    \
  X(kE4M3, CUDA_R_8F_E4M3, 28)                                                 \
  X(kE5M2, CUDA_R_8F_E5M2, 29)                                                 \
  X(kComputeF32, CUBLAS_COMPUTE_32F, 68)                                       \
  X(kComputeF64, CUBLAS_COMPUTE_64F, 70)                                       \
  X(kComputeI32, CUBLAS_COMPUTE_32I, 72)                                       \
  X(kComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                            \
  X(kBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                        \
  X(kBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)              \
  X(kTransposeFirst, CUBLASLT_MATMUL_DESC_TRANSA, 3)                           \
  X(kTransposeSecond, CUBLASLT_MATMUL_DESC_TRANSB, 4)                          \
  X(kEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                               \
  X(kBiasPointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                        \
  X(kBias, CUBLASLT_EPILOGUE_BIAS, 4)                                          \
  X(kBiasRelu, CUBLASLT_EPILOGUE_RELU_BIAS, 6)                                 \
  X(kBiasGelu, CUBLASLT_EPILOGUE_GELU_BIAS, 36)                                \
  X(kMaxWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                \
  X(kAlignmentOfFirst, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)          \
  X(kAlignmentOfSecond, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)         \
  X(kAlignmentOfC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)              \
  X(kAlignmentOfD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

#define HETERO_DEFINE(name, theirs, value) inline constexpr int name = value;
HETERO_CUBLASLT_CONSTANTS(HETERO_DEFINE)
#undef HETERO_DEFINE

/// Any of the library's opaque objects, or a stream.
using LtHandle = void *;

struct Algorithm {
  std::array<std::uint64_t, 8> data;
};

struct Heuristic {
  Algorithm algo;
  std::size_t workspaceSize;
  int state;
  float wavesCount;
  std::array<int, 4> reserved;
};

using Destroy = int(LtHandle);
using SetAttribute = int(LtHandle, int attribute, const void *value,
                         std::size_t);
using Create = int(LtHandle *);
using CreateOperation = int(LtHandle *, int computeType, int scaleType);
using CreateLayout = int(LtHandle *, int type, std::uint64_t rows,
                         std::uint64_t columns, std::int64_t pitch);
using GetHeuristic = int(LtHandle, LtHandle operation, LtHandle a, LtHandle b,
                         LtHandle c, LtHandle d, LtHandle preference,
                         int wanted, Heuristic *, int *found);
using Matmul = int(LtHandle, LtHandle operation, const void *alpha,
                   const void *a, LtHandle, const void *b, LtHandle,
                   const void *beta, const void *c, LtHandle, void *d, LtHandle,
                   const Algorithm *, void *workspace, std::size_t,
                   LtHandle stream);
using GetStatusName = const char *(int);

// X(type, name)
#define HETERO_CUBLASLT_FUNCTIONS(X)                                           \
  X(Create, cublasLtCreate)                                                    \
  X(Destroy, cublasLtDestroy)                                                  \
  X(GetStatusName, cublasLtGetStatusName)                                      \
  X(CreateOperation, cublasLtMatmulDescCreate)                                 \
  X(SetAttribute, cublasLtMatmulDescSetAttribute)                              \
  X(Destroy, cublasLtMatmulDescDestroy)                                        \
  X(CreateLayout, cublasLtMatrixLayoutCreate)                                  \
  X(SetAttribute, cublasLtMatrixLayoutSetAttribute)                            \
  X(Destroy, cublasLtMatrixLayoutDestroy)                                      \
  X(Create, cublasLtMatmulPreferenceCreate)                                    \
  X(SetAttribute, cublasLtMatmulPreferenceSetAttribute)                        \
  X(Destroy, cublasLtMatmulPreferenceDestroy)                                  \
  X(GetHeuristic, cublasLtMatmulAlgoGetHeuristic)                              \
  X(Matmul, cublasLtMatmul)

} // namespace hetero::explore::lt

#endif // HETERO_EXPLORE_PEERS_CUBLASLTAPI_H
