// CUDA devices, their contexts and their memory.

#include "runtime/cuda/Cuda.h"
#include "runtime/support/Errors.h"

#include <bit>
#include <cstring>
#include <optional>

namespace hetero::runtime {
namespace cuda {
namespace {

class CudaMemory : public Memory {
public:
  enum class Origin : std::uint8_t { Device, Pinned, Caller };

  /// With unified addressing, pinned memory has one address on both sides.
  CudaMemory(CudaDevice &device, Origin origin, void *pointer, std::size_t size)
      : device(device), origin(origin) {
    handle = pointer;
    host =
        origin == Origin::Pinned ? static_cast<std::byte *>(pointer) : nullptr;
    address = Address::of(pointer);
    bytes = size;
  }

  ~CudaMemory() override {
    if (origin == Origin::Caller)
      return;
    ignoringErrors([&] {
      RelaxedScope scope(device);
      if (origin == Origin::Pinned)
        driver().MemFreeHost(handle);
      else
        driver().MemFree(address.byte);
    });
  }

  void read(std::size_t offset, void *to, std::size_t count) override {
    if (host) {
      std::memmove(to, host + offset, count);
      return;
    }
    if (device.bulkCopier().download(static_cast<std::byte *>(to),
                                     address.byte + offset, count))
      return;
    RelaxedScope scope(device);
    Handle stream = device.transferStream();
    driver().MemcpyDtoHAsync(to, address.byte + offset, count, stream);
    driver().StreamSynchronize(stream);
  }

  void write(std::size_t offset, const void *from, std::size_t count) override {
    if (host) {
      std::memmove(host + offset, from, count);
      return;
    }
    if (device.bulkCopier().upload(address.byte + offset,
                                   static_cast<const std::byte *>(from), count))
      return;
    RelaxedScope scope(device);
    Handle stream = device.transferStream();
    driver().MemcpyHtoDAsync(address.byte + offset, from, count, stream);
    driver().StreamSynchronize(stream);
  }

private:
  CudaDevice &device;
  Origin origin;
};

} // namespace

CudaDevice::CudaDevice(int ordinal) {
  const CudaDriver &cu = driver();
  cu.DeviceGet(&device, ordinal);
  auto attribute = [&](int which) -> std::int64_t {
    int value = 0;
    cu.DeviceGetAttribute(&value, which, device);
    return value;
  };
  target = {.multiprocessors = attribute(kMultiprocessors),
            .sharedBytes = attribute(kMaxShared),
            .maxThreads = attribute(kMaxThreads),
            .cacheBytes = attribute(kL2Bytes)};
  // Memory moves on both edges of its clock, which a GPU need not reveal.
  ignoringErrors([&] {
    target.gigabytesPerSecond = 2 * attribute(kMemoryKilohertz) *
                                attribute(kMemoryBusBits) / 8 / 1'000'000;
  });

  std::array<char, 256> model{};
  cu.DeviceGetName(model.data(), model.size() - 1, device);
  int version = 0;
  cu.DriverGetVersion(&version);
  std::size_t memory = 0;
  cu.DeviceTotalMem(&memory, device);
  Uuid uuid{};
  cu.DeviceGetUuid(&uuid, device);
  info = {.name = concat("cuda:", ordinal),
          .model = model.data(),
          .driver = concat("CUDA ", version / 1000, ".", version % 1000 / 10),
          .api = DeviceInfo::Api::Cuda,
          .kind = DeviceInfo::Kind::Gpu,
          .computeUnits = target.multiprocessors,
          .memoryBytes = static_cast<std::int64_t>(memory),
          .maxBufferBytes = static_cast<std::int64_t>(memory),
          .hardware = hardwareOf(uuid)};
  targetChip(attribute(kMajor), attribute(kMinor));
  if (attribute(kComputeMode) == kProhibited)
    ruleOut("its compute mode is prohibited",
            "allow it with nvidia-smi --compute-mode");
}

void *CudaDevice::context() {
  // Every later call into the driver comes by here.
  birthplace.requireHere(info.name);
  if (Handle context = primary)
    return context;
  std::scoped_lock lock(mutex);
  if (!primary) {
    Handle context = nullptr;
    driver().DevicePrimaryCtxRetain(&context, device);
    primary = context;
  }
  return primary;
}

void CudaDevice::withContext(const std::function<void()> &body) {
  ContextScope scope(*this);
  body();
}

Handle CudaDevice::transferStream() {
  std::scoped_lock lock(mutex);
  if (!transfers.handle)
    driver().StreamCreate(&transfers.handle, kNonBlocking);
  return transfers.handle;
}

std::unique_ptr<Memory> CudaDevice::allocate(std::size_t bytes,
                                             Buffer::Kind kind) {
  using Origin = CudaMemory::Origin;
  RelaxedScope scope(*this);
  bool isPinned = kind == Buffer::Kind::Pinned;
  void *pinned = nullptr;
  Pointer pointer = 0;
  Result result = isPinned ? driver().MemHostAlloc.unchecked(
                                 &pinned, bytes, kPortable | kDeviceMapped)
                           : driver().MemAlloc.unchecked(&pointer, bytes);
  if (result != kSuccess)
    throwDriverError(isPinned ? "cuMemHostAlloc" : "cuMemAlloc", result,
                     concat(bytes, " bytes on ", info.name));
  return std::make_unique<CudaMemory>(
      *this, isPinned ? Origin::Pinned : Origin::Device,
      isPinned ? pinned : std::bit_cast<void *>(pointer), bytes);
}

std::unique_ptr<Memory> CudaDevice::wrapMemory(void *handle,
                                               std::size_t bytes) {
  return std::make_unique<CudaMemory>(*this, CudaMemory::Origin::Caller, handle,
                                      bytes);
}

bool CudaDevice::isCurrent() const {
  int current = -1;
  driver().CtxGetDevice(&current);
  return current == device;
}

Partition CudaDevice::partitionOf(void *stream) {
  const CudaDriver &cu = driver();
  Handle whole = context();
  // A default stream's handle stands for that of the current context. A thread
  // that has none on this device means the primary one, as in CUDA's runtime.
  bool isDefault = reinterpret_cast<std::uintptr_t>(stream) <= kPerThreadStream;
  std::optional<ContextScope> scope;
  if (isDefault) {
    Handle current = nullptr;
    cu.CtxGetCurrent(&current);
    if (!current || current == whole || !isCurrent())
      return {};
  } else {
    scope.emplace(*this);
  }

  Handle green = nullptr;
  if (cu.StreamGetGreenCtx.unchecked)
    cu.StreamGetGreenCtx(isDefault ? nullptr : stream, &green);
  if (!green && isDefault)
    refuse("the default stream belongs to the current context, which is "
           "neither the primary context of ",
           info.name, " nor a green context in it");
  if (!green)
    return {};
  Partition partition;
  cu.CtxFromGreenCtx(&partition.context, green);
  DeviceResource resource;
  cu.GreenCtxGetDevResource(green, &resource, kMultiprocessorResource);
  partition.multiprocessors = resource.multiprocessors;
  return partition;
}

void CudaDevice::requireOwn(Handle stream, const Partition &partition) {
  RelaxedScope scope(*this, partition);
  Handle owner = nullptr;
  if (!partition.context)
    driver().StreamGetCtx(stream, &owner);
  if (partition.context ? !isCurrent() : owner != context())
    refuse("the stream does not belong to the primary context of ", info.name,
           " or to a green context in it");
}

ContextScope::ContextScope(CudaDevice &device, const Partition &partition) {
  Handle whole = device.context();
  Handle wanted = partition.context ? partition.context : whole;
  Handle current = nullptr;
  driver().CtxGetCurrent(&current);
  if (current == wanted)
    return;
  driver().CtxPushCurrent(wanted);
  wasPushed = true;
}

ContextScope::~ContextScope() {
  Handle popped = nullptr;
  if (wasPushed)
    driver().CtxPopCurrent.unchecked(&popped);
}

RelaxedScope::RelaxedScope(CudaDevice &device, const Partition &partition)
    : context(device, partition) {
  driver().ThreadExchangeStreamCaptureMode(&mode);
}

RelaxedScope::~RelaxedScope() {
  driver().ThreadExchangeStreamCaptureMode.unchecked(&mode);
}

CudaOwned::~CudaOwned() {
  if (!handle)
    return;
  ignoringErrors([&] {
    RelaxedScope scope(device);
    destroy(handle);
  });
}

} // namespace cuda

Discovery discoverCuda() {
  using namespace cuda;
  Discovery found{.whyNone = "the driver reports none"};
  int count = 0;
  found.attempt([&] {
    driver().Init(0);
    driver().DeviceGetCount(&count);
  });
  for (int ordinal = 0; ordinal < count; ++ordinal)
    found.attempt([&] {
      found.devices.push_back(std::make_shared<CudaDevice>(ordinal));
    });
  return found;
}

} // namespace hetero::runtime
