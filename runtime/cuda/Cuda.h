// The CUDA back end's classes.

#ifndef HETERO_RUNTIME_CUDA_CUDA_H
#define HETERO_RUNTIME_CUDA_CUDA_H

#include "runtime/cuda/BulkCopy.h"
#include "runtime/cuda/Driver.h"
#include "runtime/device/Backend.h"

#include <atomic>
#include <mutex>

namespace hetero::runtime::cuda {

class CudaDevice;

/// A driver object that is destroyed, in its context, with its owner.
class CudaOwned : public Resource {
public:
  CudaOwned(CudaDevice &device, const CudaEntry<Handle> &destroy)
      : device(device), destroy(destroy) {}
  ~CudaOwned() override;

  Handle handle = nullptr;

private:
  CudaDevice &device;
  const CudaEntry<Handle> &destroy;
};

class CudaDevice : public Backend {
public:
  explicit CudaDevice(int ordinal);

  std::unique_ptr<Memory> allocate(std::size_t bytes,
                                   Buffer::Kind kind) override;
  std::unique_ptr<Memory> wrapMemory(void *handle, std::size_t bytes) override;
  std::unique_ptr<Stream> createStream() override;
  std::unique_ptr<Stream> wrapStream(void *handle) override;
  Partition partitionOf(void *stream) override;
  /// There is no `binaryOf`. The driver hands out a cubin only from its linker,
  /// which compiles PTX as relocatable code: it ignores `setmaxnreg`, and
  /// spills. Loading PTX gives better code, and the driver caches that on disk.
  std::unique_ptr<Module> load(const Image &image) override;

  /// The primary context, which PyTorch and the CUDA runtime use too. It is
  /// retained on first use, since listing devices should not cost its memory.
  void *context() override;
  void withContext(const std::function<void()> &body) override;

  /// The stream of the blocking copies. Needs the context to be current.
  Handle transferStream();
  BulkCopier &bulkCopier() { return copier; }

private:
  /// Whether the calling thread's context is one of this device's.
  [[nodiscard]] bool isCurrent() const;
  /// Refuses a stream whose context does not share the primary one's memory.
  void requireOwn(Handle stream, const Partition &partition);

  int device = 0;
  std::mutex mutex;
  std::atomic<Handle> primary = nullptr;
  CudaOwned transfers{*this, driver().StreamDestroy};
  BulkCopier copier{*this};
};

/// Makes the primary context of a device current, or the green context of one
/// of its partitions, and restores the caller's afterwards.
class ContextScope {
public:
  explicit ContextScope(CudaDevice &device, const Partition &partition = {});
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope();

private:
  bool wasPushed = false;
};

/// Also permits allocating, loading and waiting while some stream is being
/// captured, which would otherwise spoil that capture.
class RelaxedScope {
public:
  explicit RelaxedScope(CudaDevice &device, const Partition &partition = {});
  RelaxedScope(const RelaxedScope &) = delete;
  RelaxedScope &operator=(const RelaxedScope &) = delete;
  ~RelaxedScope();

private:
  ContextScope context;
  int mode = kRelaxedCapture;
};

struct CudaFunction : Function {
  Handle handle = nullptr;
};

/// The shape of a launch, in the form that the driver takes.
struct LaunchShape {
  LaunchShape(const Launch &launch, std::int64_t blocks);
  LaunchShape(const LaunchShape &) = delete;
  LaunchShape &operator=(const LaunchShape &) = delete;
  void add(const LaunchAttribute &attribute) {
    attributes[config.attributeCount++] = attribute;
  }

  std::array<LaunchAttribute, 2> attributes;
  LaunchConfig config;
};

/// Encodes tensor maps. A map depends on nothing but the driver's arguments,
/// and programs launch on the same memory again and again, so recent maps are
/// kept.
class TensorMapEncoder {
public:
  void encode(TensorMap &map, const TensorMapRecipe &recipe,
              const Binding &binding);

private:
  /// From the driver API's reference.
  static constexpr std::size_t kMaxRank = 5;
  static constexpr std::size_t kKept = 64;

  struct Request {
    bool operator==(const Request &) const = default;

    Pointer address = 0;
    std::uint32_t rank = 0;
    int type = 0, swizzle = 0;
    std::array<std::uint64_t, kMaxRank> sizes{}, strides{};
    std::array<std::uint32_t, kMaxRank> box{}, steps{1, 1, 1, 1, 1};
    bool isIm2col = false;
    std::array<int, kMaxRank - 2> lower{}, upper{};
  };
  static Request requestFor(const TensorMapRecipe &recipe,
                            const Binding &binding);

  std::array<TensorMap, kKept> maps;
  std::array<Request, kKept> requests;
  std::size_t oldest = 0;
};

} // namespace hetero::runtime::cuda

#endif // HETERO_RUNTIME_CUDA_CUDA_H
