// What CUDA, Vulkan, OpenCL and the host each provide. Ordering, staging and
// checking are the same for all, and live above this interface.

#ifndef HETERO_RUNTIME_DEVICE_BACKEND_H
#define HETERO_RUNTIME_DEVICE_BACKEND_H

#include "runtime/artifact/Artifact.h"
#include "runtime/artifact/TargetInfo.h"
#include "runtime/device/Region.h"
#include "runtime/support/Process.h"

#include <atomic>
#include <limits>

namespace hetero::runtime {

/// Of every allocation, and of the rows of temporaries.
inline constexpr std::int64_t kAllocationAlignment = 128;

/// A base for objects that own a resource and are used through pointers.
class Resource {
public:
  Resource() = default;
  Resource(const Resource &) = delete;
  Resource &operator=(const Resource &) = delete;
  virtual ~Resource() = default;
};

class Memory : public Resource {
public:
  /// Blocking copies that no queue orders.
  virtual void read(std::size_t offset, void *to, std::size_t count) = 0;
  virtual void write(std::size_t offset, const void *from,
                     std::size_t count) = 0;
  /// Opens bytes to the host until the result dies. By default it gives `host`,
  /// or else a copy that is written back.
  virtual std::shared_ptr<void> map(std::size_t offset, std::size_t count);
  /// Throws if what the host wrote to a mapping has failed to reach the device.
  void requireIntact() const {
    if (isDamaged.load(std::memory_order_acquire))
      std::rethrow_exception(damage);
  }

  void *handle = nullptr;    ///< A device pointer or a `cl_mem`.
  std::byte *host = nullptr; ///< Set if the host can use the memory as it is.
  Address address;           ///< Tells overlap and alignment.
  std::size_t bytes = 0;

protected:
  /// A mapping ends in a destructor, so its error is kept for the next use.
  void unmapWith(const std::function<void()> &writeBack) noexcept;

private:
  std::atomic<bool> isDamaged = false;
  std::exception_ptr damage; ///< Written once, before `isDamaged`.
};

/// The value of one of a program's buffers at a launch.
struct Binding {
  Layout layout;
  void *handle = nullptr;
  std::int64_t offset = 0;  ///< Bytes from `handle` to the element at index 0.
  std::uint64_t scalar = 0; ///< Its bits.

  /// Where handles are pointers: the address of the element at index 0.
  [[nodiscard]] std::uint64_t pointer() const {
    return reinterpret_cast<std::uintptr_t>(handle) + offset;
  }

  /// Any argument but a tensor map. Hetero's hosts are little-endian, so the
  /// result's address is also that of a narrower value.
  [[nodiscard]] std::uint64_t valueOf(const Argument &argument) const;
  /// The width of that value.
  [[nodiscard]] std::uint32_t bytesOf(const Argument &argument) const;
};

/// One launch's kernel, ready to run.
class Function : public Resource {
public:
  /// The most clusters that the device holds at once, where it can tell.
  std::int64_t maxResidentClusters = std::numeric_limits<std::int64_t>::max();
};

/// A loaded image. It outlives its functions.
class Module : public Resource {
public:
  virtual std::unique_ptr<Function> function(const Launch &launch) = 0;
};

/// A point in a stream.
class Marker : public Resource {
public:
  virtual void wait() = 0;
  virtual bool isDone() = 0;
  /// Both must be timed and done.
  virtual double secondsSince(Marker &start) = 0;
};

/// The part of a device that runs a stream's work: a CUDA green context, or by
/// default the whole device.
struct Partition {
  void *context = nullptr;
  std::int64_t multiprocessors = 0;

  bool operator==(const Partition &) const = default;
};

/// An in-order native queue. One thread at a time adds work; `mark` and
/// `synchronize` may be called from any.
class Stream : public Resource {
public:
  virtual void launch(Function &function, const Launch &launch,
                      std::int64_t blocks,
                      std::span<const Binding> bindings) = 0;
  virtual void copy(Memory &to, std::size_t toOffset, Memory &from,
                    std::size_t fromOffset, std::size_t bytes) = 0;
  virtual void fill(Memory &memory, std::size_t offset, std::size_t bytes,
                    std::uint64_t pattern, std::size_t patternBytes) = 0;

  virtual std::unique_ptr<Marker> mark(bool timed) = 0;
  virtual void synchronize() = 0;

  /// Whether, and then how, later work can wait for all that is now in `other`
  /// with no help from the host.
  virtual bool canFollow(Stream &other) { return false; }
  virtual void follow(Stream &other) {}

  /// Work is being recorded in a CUDA graph, and does not run.
  virtual bool isCapturing() { return false; }
  /// Captures what `enqueue` adds, and gives a function that replays and times
  /// it; or gives null, without calling it, where there are no graphs.
  virtual std::function<double()>
  capture(const std::function<void()> &enqueue) {
    return nullptr;
  }

  void *handle = nullptr;
  Partition partition;
};

/// One device.
class Backend : public Resource {
public:
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes,
                                           Buffer::Kind kind) = 0;
  virtual std::unique_ptr<Memory> wrapMemory(void *handle,
                                             std::size_t bytes) = 0;
  /// A buffer over the host's own bytes, on a device that `sharesHostMemory`.
  virtual std::unique_ptr<Memory> borrow(void *start, std::size_t bytes,
                                         bool isReadOnly) {
    return wrapMemory(start, bytes);
  }
  virtual std::unique_ptr<Stream> createStream() = 0;
  virtual std::unique_ptr<Stream> wrapStream(void *handle) = 0;
  /// Where work goes if the calling thread adds it to this stream now.
  virtual Partition partitionOf(void *stream) { return {}; }
  /// Takes `image.binary` if the driver accepts it, and else `image.bytes`.
  virtual std::unique_ptr<Module> load(const Image &image) = 0;
  virtual std::string binaryOf(const Image &image) { return {}; }

  /// False if the host's kernels must go to another thread than the caller's.
  virtual bool canRunOnThisThread() { return true; }

  virtual void *context() { return nullptr; }
  virtual void withContext(const std::function<void()> &body) { body(); }

  [[nodiscard]] bool isHost() const {
    return info.api == DeviceInfo::Api::Host;
  }
  /// Throws the device's problem, if it has one, or if its driver was started
  /// before a fork.
  void requireUsable() const;
  /// `allocate`, after the checks that all back ends share.
  std::unique_ptr<Memory> obtain(std::size_t bytes,
                                 Buffer::Kind kind = Buffer::Kind::Device);

  DeviceInfo info;
  TargetInfo target;
  /// As CPUs and integrated GPUs do.
  bool sharesHostMemory = false;
  const Birthplace birthplace;

protected:
  /// Throws if the device is unusable, or has no buffer of that size.
  void requireRoom(std::size_t bytes) const;
  void ruleOut(std::string problem, std::string remedy);
  /// Sets the target of an NVIDIA GPU, or rules it out.
  void targetChip(std::int64_t major, std::int64_t minor);
};

/// `DeviceInfo::hardware`, for all devices that are the host's processor, and
/// for a GPU. The latter is empty if the UUID is all zeros.
inline constexpr const char *kProcessorHardware = "cpu";
std::string hardwareOf(std::span<const unsigned char, 16> uuid);

/// The devices of one API.
struct Discovery {
  std::vector<std::shared_ptr<Backend>> devices;
  std::string whyNone;

  /// Runs one step and notes its error, so that a broken device or driver does
  /// not hide the others.
  void attempt(const std::function<void()> &step);
};

Discovery discoverCuda();
Discovery discoverOpenCL();
Discovery discoverVulkan();

/// Each looks once, on first use. The results are never destroyed, so that
/// handles in static storage stay valid while the process exits.
const Discovery &cudaDevices();
const Discovery &openCLDevices();
const Discovery &vulkanDevices();
const std::shared_ptr<Backend> &hostDevice();

std::shared_ptr<Backend> wrapOpenCLDevice(void *context, void *device);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_DEVICE_BACKEND_H
