// Large copies between a GPU and the host's ordinary memory.
//
// The driver takes such a copy through pinned memory on one thread, whose
// `memcpy` is several times slower than the bus. Here a few threads do that.

#ifndef HETERO_RUNTIME_CUDA_BULKCOPY_H
#define HETERO_RUNTIME_CUDA_BULKCOPY_H

#include "runtime/cuda/Driver.h"

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace hetero::runtime::cuda {

class CudaDevice;

class BulkCopier {
public:
  explicit BulkCopier(CudaDevice &device);
  BulkCopier(const BulkCopier &) = delete;
  BulkCopier &operator=(const BulkCopier &) = delete;
  ~BulkCopier();

  /// These block. They give false, having copied nothing, where the driver's
  /// own way is as good or there is no pinned memory to be had.
  bool upload(Pointer to, const std::byte *from, std::size_t bytes);
  bool download(std::byte *to, Pointer from, std::size_t bytes);

private:
  struct Lane;
  using MoveChunk =
      std::function<void(const Lane &, std::size_t offset, std::size_t bytes)>;

  bool forEachChunk(std::size_t bytes, const MoveChunk &move);
  void addLanes(std::size_t wanted);

  CudaDevice &device;
  std::mutex mutex; ///< Held for a whole copy, since one can fill the bus.
  std::vector<std::unique_ptr<Lane>> lanes;
};

} // namespace hetero::runtime::cuda

#endif // HETERO_RUNTIME_CUDA_BULKCOPY_H
