// The host device. Its streams work synchronously, on the thread that calls.

#include "runtime/device/Backend.h"
#include "runtime/host/Parallel.h"
#include "runtime/host/Team.h"
#include "runtime/support/Errors.h"

#include <array>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace hetero::runtime {
namespace host {
namespace {

/// Scratch is ordinary memory; this only bounds what each thread holds.
constexpr std::int64_t kMaxScratchBytes = std::int64_t{4} << 20;

class HostMemory : public Memory {
public:
  HostMemory(void *pointer, std::size_t size, bool isOwned) : isOwned(isOwned) {
    handle = pointer;
    host = static_cast<std::byte *>(pointer);
    address = Address::of(pointer);
    bytes = size;
  }
  ~HostMemory() override {
    if (isOwned)
      std::free(handle);
  }

  void read(std::size_t offset, void *to, std::size_t count) override {
    std::memmove(to, host + offset, count);
  }
  void write(std::size_t offset, const void *from, std::size_t count) override {
    std::memmove(host + offset, from, count);
  }

private:
  bool isOwned;
};

std::unique_ptr<Memory> allocateHost(std::size_t bytes) {
  // Huge pages spare the TLB, which a matrix's columns would otherwise thrash.
  constexpr std::int64_t hugePage = std::int64_t{2} << 20;
  auto size = static_cast<std::int64_t>(bytes);
  std::int64_t alignment = size >= hugePage ? hugePage : kAllocationAlignment;
  void *pointer = std::aligned_alloc(alignment, roundUp(size, alignment));
  if (!pointer)
    fail(Error::Code::OutOfMemory, "cannot allocate ", bytes,
         " bytes on the host");
  if (alignment == hugePage)
    madvise(pointer, bytes, MADV_HUGEPAGE);
  return std::make_unique<HostMemory>(pointer, bytes, /*isOwned=*/true);
}

struct HostFunction : Function {
  HostKernel kernel = nullptr;
};

class HostModule : public Module {
public:
  explicit HostModule(const Image &image) : lookup(image.lookup) {}

  std::unique_ptr<Function> function(const Launch &launch) override {
    auto function = std::make_unique<HostFunction>();
    function->kernel = reinterpret_cast<HostKernel>(lookup(launch.kernel));
    if (!function->kernel)
      fail(Error::Code::Internal, "the host image has no kernel ",
           launch.kernel);
    return function;
  }

private:
  decltype(Image::lookup) lookup;
};

class HostMarker : public Marker {
public:
  void wait() override {}
  bool isDone() override { return true; }
  double secondsSince(Marker &start) override {
    return std::chrono::duration<double>(time -
                                         static_cast<HostMarker &>(start).time)
        .count();
  }

private:
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

class HostStream : public Stream {
public:
  explicit HostStream(int threads) : threads(threads) {}

  void launch(Function &function, const Launch &launch, std::int64_t blocks,
              std::span<const Binding> bindings) override {
    values.clear();
    pointers.clear();
    for (const Argument &argument : launch.arguments)
      values.push_back(bindings[argument.buffer].valueOf(argument));
    for (std::uint64_t &value : values)
      pointers.push_back(&value);
    std::size_t stride =
        roundUp(std::max(launch.sharedBytes, 1), kAllocationAlignment);
    if (!scratch || scratch->bytes < stride * threads)
      scratch = allocateHost(stride * threads);
    HostKernel kernel = static_cast<HostFunction &>(function).kernel;
    ThreadTime &work = lastWorkOf(kernel, launch);
    work = runBlocks(kernel, pointers.data(), static_cast<std::int32_t>(blocks),
                     threads, scratch->host, stride, work);
  }

  void copy(Memory &to, std::size_t toOffset, Memory &from,
            std::size_t fromOffset, std::size_t bytes) override {
    to.write(toOffset, from.host + fromOffset, bytes);
  }

  void fill(Memory &memory, std::size_t offset, std::size_t bytes,
            std::uint64_t pattern, std::size_t patternBytes) override {
    std::byte *start = memory.host + offset;
    std::memcpy(start, &pattern, patternBytes);
    for (std::size_t done = patternBytes; done < bytes; done *= 2)
      std::memcpy(start + done, start, std::min(done, bytes - done));
  }

  std::unique_ptr<Marker> mark(bool) override {
    return std::make_unique<HostMarker>();
  }
  void synchronize() override {}

private:
  /// What the kernel took when it last had the sizes that are now in `values`.
  ThreadTime &lastWorkOf(HostKernel kernel, const Launch &launch) {
    constexpr std::uint64_t kScramble = 0x9e3779b97f4a7c15;
    std::uint64_t key = std::bit_cast<std::uintptr_t>(kernel) * kScramble;
    for (std::size_t index = 0; index < values.size(); ++index)
      if (launch.arguments[index].kind == Argument::Kind::Size)
        key = (key ^ values[index]) * kScramble;
    auto &[known, work] = history[(key >> 32) % history.size()];
    if (std::exchange(known, key) != key)
      work = ThreadTime::max();
    return work;
  }

  int threads;
  std::array<std::pair<std::uint64_t, ThreadTime>, 256> history{};
  std::vector<std::uint64_t> values;
  std::vector<void *> pointers;
  std::unique_ptr<Memory> scratch;
};

std::string processorName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (std::size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  return "this processor";
}

std::int64_t simdBytes() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return 64;
  // The compiler takes this width as a promise of F16C too.
  if (__builtin_cpu_supports("avx") && __builtin_cpu_supports("f16c"))
    return 32;
#endif
  return 16;
}

bool hasVnni() {
#ifdef __x86_64__
  if (simdBytes() == 64)
    return __builtin_cpu_supports("avx512vnni") &&
           __builtin_cpu_supports("avx512vl");
  return __builtin_cpu_supports("avxvnni");
#else
  return false;
#endif
}

/// 0, which stands for a usual value, where the system does not know.
std::int64_t systemValue(int name) { return std::max(sysconf(name), 0L); }

class HostDevice : public Backend {
public:
  bool canRunOnThisThread() override { return canLeadTeam(); }

  HostDevice() {
    target = {.name = "host",
              .multiprocessors = threadCount(),
              .sharedBytes = kMaxScratchBytes,
              .maxThreads = 1,
              .simdBytes = simdBytes(),
              .cacheBytes = systemValue(_SC_LEVEL3_CACHE_SIZE),
              .hasVnni = hasVnni()};
    std::int64_t memory =
        systemValue(_SC_PHYS_PAGES) * systemValue(_SC_PAGESIZE);
    info = {.name = "host",
            .model = processorName(),
            .driver = "built in",
            .target = target.name,
            .api = DeviceInfo::Api::Host,
            .kind = DeviceInfo::Kind::Cpu,
            .computeUnits = target.multiprocessors,
            .memoryBytes = memory,
            .maxBufferBytes = memory,
            .hardware = kProcessorHardware};
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, Buffer::Kind) override {
    return allocateHost(bytes);
  }

  std::unique_ptr<Memory> wrapMemory(void *handle, std::size_t bytes) override {
    return std::make_unique<HostMemory>(handle, bytes, /*isOwned=*/false);
  }

  std::unique_ptr<Stream> createStream() override {
    return std::make_unique<HostStream>(static_cast<int>(info.computeUnits));
  }

  std::unique_ptr<Stream> wrapStream(void *handle) override {
    if (handle)
      refuse("the host's only stream is null, which is the calling thread");
    return createStream();
  }

  std::unique_ptr<Module> load(const Image &image) override {
    if (image.format != Image::Format::Object || !image.lookup)
      fail(Error::Code::Unsupported, "the host runs only linked object code");
    return std::make_unique<HostModule>(image);
  }
};

} // namespace
} // namespace host

const std::shared_ptr<Backend> &hostDevice() {
  DelayForks delay;
  static const auto *device =
      new std::shared_ptr<Backend>(std::make_shared<host::HostDevice>());
  return *device;
}

} // namespace hetero::runtime
