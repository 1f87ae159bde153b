// Stands in for the parts of cuBLASLt that need a GPU, and follows its manual:
// column-major operands, and a bias with one value for each row.
//
// Compiling this also holds the peer's declarations against NVIDIA's.

#include "check/reference/Formats.h"
#include "explore/peers/CublasLtApi.h"

#include <cublasLt.h>

#include <numbers>

using namespace hetero;
namespace lt = explore::lt;

namespace {

/// Whether two types travel the same way in a call.
template <typename Ours, typename Theirs>
constexpr bool kPassAlike =
    sizeof(Ours) == sizeof(Theirs) &&
    std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
template <typename R, typename... Ours, typename S, typename... Theirs>
constexpr bool kPassAlike<R(Ours...), S(Theirs...)> =
    kPassAlike<R, S> && (kPassAlike<Ours, Theirs> && ...);

#define SAME_VALUE(ours, theirs, value) static_assert(lt::ours == theirs);
HETERO_CUBLASLT_CONSTANTS(SAME_VALUE)
#define SAME_TYPE(type, name)                                                  \
  static_assert(kPassAlike<lt::type, decltype(name)>);
HETERO_CUBLASLT_FUNCTIONS(SAME_TYPE)
#define SAME_PLACE(field)                                                      \
  static_assert(offsetof(lt::Heuristic, field) ==                              \
                offsetof(cublasLtMatmulHeuristicResult_t, field))
SAME_PLACE(algo);
SAME_PLACE(state);
static_assert(sizeof(lt::Heuristic) == sizeof(cublasLtMatmulHeuristicResult_t));
static_assert(sizeof(lt::Algorithm) == sizeof(cublasLtMatmulAlgo_t));

template <typename T>
T get(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name) {
  T value{};
  std::size_t written = 0;
  cublasLtMatrixLayoutGetAttribute(layout, name, &value, sizeof(T), &written);
  return value;
}

template <typename T>
T get(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name) {
  T value{};
  std::size_t written = 0;
  cublasLtMatmulDescGetAttribute(operation, name, static_cast<void *>(&value),
                                 sizeof(T), &written);
  return value;
}

ElementType elementTypeOf(int type) {
  switch (type) {
  case CUDA_R_64F:
    return ElementType::F64;
  case CUDA_R_16F:
    return ElementType::F16;
  case CUDA_R_16BF:
    return ElementType::BF16;
  case CUDA_R_8F_E4M3:
    return ElementType::E4M3;
  case CUDA_R_8I:
    return ElementType::I8;
  case CUDA_R_32I:
    return ElementType::I32;
  default:
    return ElementType::F32;
  }
}

double load(ElementType type, const void *data, std::int64_t index = 0) {
  return reference::withFormat(type, [&]<typename Format>(Format) {
    return Format::decode(static_cast<const Format::Bits *>(data)[index]);
  });
}

struct Matrix {
  explicit Matrix(cublasLtMatrixLayout_t layout, int operation = CUBLAS_OP_N)
      : type(elementTypeOf(get<int>(layout, CUBLASLT_MATRIX_LAYOUT_TYPE))),
        rows(get<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_ROWS)),
        columns(get<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_COLS)),
        batches(get<int>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)),
        columnStride(get<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_LD)),
        batchStride(get<std::int64_t>(
            layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)) {
    if (operation == CUBLAS_OP_T) {
      std::swap(rows, columns);
      std::swap(rowStride, columnStride);
    }
  }

  std::int64_t index(std::int64_t batch, std::int64_t i, std::int64_t j) const {
    return (batch * batchStride) + (i * rowStride) + (j * columnStride);
  }

  ElementType type;
  std::int64_t rows, columns, batches;
  std::int64_t rowStride = 1, columnStride, batchStride;
};

double activate(int epilogue, double x) {
  if ((epilogue & CUBLASLT_EPILOGUE_GELU) != 0)
    return x / 2 *
           (1 + std::tanh(std::sqrt(2 / std::numbers::pi) *
                          (x + (0.044715 * x * x * x))));
  return (epilogue & CUBLASLT_EPILOGUE_RELU) != 0 ? std::max(x, 0.0) : x;
}

} // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t *) {
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) {
  return CUBLAS_STATUS_SUCCESS;
}

/// Two candidates, of which the second does not launch; none for e5m2.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t a,
    cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
    cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t *results,
    int *count) {
  if (get<int>(a, CUBLASLT_MATRIX_LAYOUT_TYPE) == CUDA_R_8F_E5M2)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  results[0] = results[1] = {};
  results[1].algo.data[0] = 1;
  *count = 2;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(
    cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void *alpha,
    const void *dataOfA, cublasLtMatrixLayout_t layoutOfA, const void *dataOfB,
    cublasLtMatrixLayout_t layoutOfB, const void *beta, const void *,
    cublasLtMatrixLayout_t, void *dataOfD, cublasLtMatrixLayout_t layoutOfD,
    const cublasLtMatmulAlgo_t *algorithm, void *, std::size_t, cudaStream_t) {
  Matrix a(layoutOfA, get<int>(operation, CUBLASLT_MATMUL_DESC_TRANSA));
  Matrix b(layoutOfB, get<int>(operation, CUBLASLT_MATMUL_DESC_TRANSB));
  Matrix d(layoutOfD);
  ElementType scale =
      elementTypeOf(get<int>(operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE));
  if (algorithm->data[0] != 0 || a.rows != d.rows || b.columns != d.columns ||
      a.columns != b.rows || load(scale, beta) != 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  int epilogue = get<int>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE);
  const auto *bias =
      get<const void *>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  for (std::int64_t at = 0; at < d.batches * d.rows * d.columns; ++at) {
    std::int64_t i = at % d.rows;
    std::int64_t j = at / d.rows % d.columns;
    std::int64_t batch = at / d.rows / d.columns;
    double sum = 0;
    for (std::int64_t k = 0; k < a.columns; ++k)
      sum += load(a.type, dataOfA, a.index(batch, i, k)) *
             load(b.type, dataOfB, b.index(batch, k, j));
    sum *= load(scale, alpha);
    if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0)
      sum += load(d.type, bias, i);
    reference::withFormat(d.type, [&]<typename Format>(Format) {
      static_cast<Format::Bits *>(dataOfD)[d.index(batch, i, j)] =
          Format::encode(activate(epilogue, sum));
    });
  }
  return CUBLAS_STATUS_SUCCESS;
}
