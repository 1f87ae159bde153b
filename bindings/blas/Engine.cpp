#include "bindings/blas/Engine.h"

#include "hetero/Cache.h"
#include "hetero/Jit.h"

namespace hetero::blas {
namespace {

/// Kernels favour row-major results. A column-major C is the row-major Cᵀ, and
/// Cᵀ = Bᵀ Aᵀ, so every matrix is passed as its transpose.
template <typename T>
Tensor transposeOf(const BlasMatrix<T> &matrix, std::int64_t rows,
                   std::int64_t columns) {
  return Tensor(matrix.data, {columns, rows},
                {matrix.columnStride(), matrix.rowStride()});
}

} // namespace

template <typename T>
void Engine::multiply(const BlasProduct<T> &product) {
  // The host's kernels cannot fail once they have begun to write. Complex
  // kernels only multiply, since scaling would cost them a pass over C too.
  constexpr bool isReal = kPartsOf<T> == 1;
  if (isReal ? isHost() || product.beta == T{0}
             : product.alpha == T{1} && product.beta == T{0})
    return launch(product);

  // A copy from a device can fail half-way, so it must not land on a C that is
  // still needed. Adding C here also saves sending it.
  auto memory = std::make_unique_for_overwrite<T[]>(product.m * product.n);
  BlasProduct<T> apart = product;
  apart.beta = 0;
  apart.c = {memory.get(), product.m};
  launch(apart);
  for (std::int64_t column = 0; column < product.n; ++column) {
    T *c = &product.c(0, column);
    const T *sums = &apart.c(0, column);
    for (std::int64_t row = 0; row < product.m; ++row) {
      T scaled = isReal ? sums[row] : product.alpha * sums[row];
      c[row] = product.beta == T{0} ? scaled : scaled + product.beta * c[row];
    }
  }
}

template <typename T>
bool Engine::loadCached(const BlasProduct<T> &product) {
  Tensor c = transposeOf(product.c, product.m, product.n);
  return prepareIfCached(kernelFor(product), inputsOf(product, c), {c});
}

template <typename T>
std::vector<Input> Engine::inputsOf(const BlasProduct<T> &product,
                                    const Tensor &c) const {
  Tensor a = transposeOf(product.a, product.m, product.k);
  Tensor b = transposeOf(product.b, product.k, product.n);
  if constexpr (kPartsOf<T> == 2)
    return {b, a};
  else if (isHost())
    return {b, a, product.alpha, product.beta, c};
  else
    return {b, a, product.alpha};
}

template <typename T>
void Engine::launch(const BlasProduct<T> &product) {
  Kernel kernel = kernelFor(product);
  Tensor c = transposeOf(product.c, product.m, product.n);
  std::vector<Input> inputs = inputsOf(product, c);

  // A queue that has failed stays so, and is not put back.
  Queue queue = takeQueue();
  queue.launch(kernel, inputs, {c});
  queue.finish();

  // C has changed, so from here on nothing may throw.
  std::scoped_lock lock(mutex);
  if (idleQueues.size() < idleQueues.capacity())
    idleQueues.push_back(std::move(queue));
}

template <typename T>
Kernel Engine::kernelFor(const BlasProduct<T> &product) {
  constexpr ElementType type = elementTypeOf<T>();
  std::tuple key(type, product.a.isConjugated, product.b.isConjugated);
  std::scoped_lock lock(mutex);
  if (auto found = kernels.find(key); found != kernels.end())
    return found->second;
  // The matrices change places, as they are transposed.
  Gemm gemm{.a = type,
            .b = type,
            .result = type,
            .alpha = kPartsOf<T> == 1,
            .conjugateA = product.b.isConjugated,
            .conjugateB = product.a.isConjugated};
  if (isHost() && gemm.alpha)
    gemm.c = type;
  return kernels.emplace(key, jit(device, gemm)).first->second;
}

Queue Engine::takeQueue() {
  constexpr std::size_t maxIdleQueues = 64;
  std::scoped_lock lock(mutex);
  idleQueues.reserve(maxIdleQueues);
  if (idleQueues.empty())
    return Queue(device);
  Queue queue = std::move(idleQueues.back());
  idleQueues.pop_back();
  return queue;
}

template void Engine::multiply(const BlasProduct<float> &);
template bool Engine::loadCached(const BlasProduct<float> &);
template void Engine::multiply(const BlasProduct<double> &);
template bool Engine::loadCached(const BlasProduct<double> &);
template void Engine::multiply(const BlasProduct<std::complex<float>> &);
template bool Engine::loadCached(const BlasProduct<std::complex<float>> &);
template void Engine::multiply(const BlasProduct<std::complex<double>> &);
template bool Engine::loadCached(const BlasProduct<std::complex<double>> &);

} // namespace hetero::blas
