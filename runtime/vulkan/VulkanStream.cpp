// Launches, copies, fills and markers, as commands in a lane.

#include "runtime/artifact/ShaderAbi.h"
#include "runtime/vulkan/Vulkan.h"

#include <cstring>

namespace hetero::runtime::vulkan {
namespace {

/// One time stamp on the device's clock.
class Timestamp {
public:
  explicit Timestamp(LogicalDevice &device)
      : device(device), pool(device.handle, device.vk.DestroyQueryPool) {
    if (device.adapter.queues.timestampValidBits == 0)
      fail(Error::Code::Unsupported, device.adapter.properties.deviceName,
           " has no clock, and cannot time a launch");
    pool.create(
        device.vk.CreateQueryPool,
        VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                              .queryType = VK_QUERY_TYPE_TIMESTAMP,
                              .queryCount = 1});
  }

  void reset(VkCommandBuffer commands) const {
    device.vk.CmdResetQueryPool(commands, pool.handle, 0, 1);
  }
  /// It is taken when all earlier commands have ended.
  void take(VkCommandBuffer commands) const {
    device.vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                pool.handle, 0);
  }

  [[nodiscard]] double secondsSince(const Timestamp &start) const {
    // The clock wraps round after its valid bits.
    std::uint32_t unused = 64 - device.adapter.queues.timestampValidBits;
    std::uint64_t elapsed = (ticks() - start.ticks()) << unused >> unused;
    return static_cast<double>(elapsed) *
           device.adapter.properties.limits.timestampPeriod / 1e9;
  }

private:
  [[nodiscard]] std::uint64_t ticks() const {
    std::uint64_t value = 0;
    device.vk.GetQueryPoolResults(
        device.handle, pool.handle, 0, 1, sizeof value, &value, sizeof value,
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    return value;
  }

  LogicalDevice &device;
  VulkanOwned<VkQueryPool> pool;
};

class VulkanMarker : public Marker {
public:
  VulkanMarker(Lane &lane, std::uint64_t ticket,
               std::shared_ptr<Timestamp> time)
      : lane(lane), ticket(ticket), time(std::move(time)) {}

  void wait() override { lane.wait(ticket); }
  bool isDone() override { return lane.isDone(ticket); }
  double secondsSince(Marker &start) override {
    return time->secondsSince(*static_cast<VulkanMarker &>(start).time);
  }

private:
  Lane &lane;
  std::uint64_t ticket;
  std::shared_ptr<Timestamp> time;
};

/// Commands that are recorded once, between two time stamps, and run many
/// times.
struct Recording {
  explicit Recording(LogicalDevice &device)
      : start(device), end(device),
        pool(device.vk, device.handle, device.adapter.family),
        commands(pool.allocate()) {}

  Timestamp start, end;
  CommandPool pool;
  VkCommandBuffer commands;
};

/// A launch's parameters, laid out as ShaderAbi.h says.
struct ParameterBytes {
  ParameterBytes(const Launch &launch, std::span<const Binding> bindings) {
    for (const Argument &argument : launch.arguments) {
      const Binding &binding = bindings[argument.buffer];
      std::uint64_t value = binding.valueOf(argument);
      std::uint32_t offset = packer.add(binding.bytesOf(argument));
      if (packer.end > data.size())
        fail(Error::Code::Unsupported, "the kernel ", launch.kernel,
             " has more than ", data.size(), " bytes of parameters");
      std::memcpy(&data[offset], &value, packer.end - offset);
    }
  }

  ParameterPacker packer;
  /// Nothing reads the bytes that are not written.
  std::array<std::byte, Lane::kScratchBytes> data;
};

class VulkanStream : public Stream {
public:
  explicit VulkanStream(LogicalDevice &device)
      : device(device), vk(device.vk), lane(device.nextLane()) {}

  void launch(Function &function, const Launch &launch, std::int64_t blocks,
              std::span<const Binding> bindings) override {
    ParameterBytes parameters(launch, bindings);
    add([&](VkCommandBuffer commands) {
      dispatch(commands, static_cast<VulkanFunction &>(function).pipeline,
               static_cast<std::uint32_t>(blocks), parameters);
    });
  }

  void copy(Memory &to, std::size_t toOffset, Memory &from,
            std::size_t fromOffset, std::size_t bytes) override {
    add([&](VkCommandBuffer commands) {
      copy(commands, rangeOf(to), toOffset, rangeOf(from), fromOffset, bytes);
    });
  }

  void fill(Memory &memory, std::size_t offset, std::size_t bytes,
            std::uint64_t pattern, std::size_t patternBytes) override {
    for (; patternBytes < sizeof pattern; patternBytes *= 2)
      pattern |= pattern << (8 * patternBytes);
    add([&](VkCommandBuffer commands) {
      fill(commands, rangeOf(memory), offset, bytes, pattern);
    });
  }

  std::unique_ptr<Marker> mark(bool timed) override {
    requireLive();
    if (!timed)
      return std::make_unique<VulkanMarker>(lane, last, nullptr);
    auto time = std::make_shared<Timestamp>(device);
    auto stamp = [&](VkCommandBuffer commands) {
      time->reset(commands);
      time->take(commands);
    };
    last = lane.submit(stamp, {}, time);
    return std::make_unique<VulkanMarker>(lane, last, time);
  }

  void synchronize() override {
    requireLive();
    lane.wait(last);
  }

  bool canFollow(Stream &other) override {
    auto *peer = dynamic_cast<VulkanStream *>(&other);
    return peer && &peer->device == &device && !isCapturing();
  }

  /// A lane runs in order, so streams that share one need nothing more.
  void follow(Stream &other) override {
    auto &peer = static_cast<VulkanStream &>(other);
    last = &peer.lane == &lane
               ? std::max(last.load(), peer.last.load())
               : lane.submit([](VkCommandBuffer) {}, {&peer.lane, peer.last});
  }

  bool isCapturing() override { return captured != VK_NULL_HANDLE; }
  std::function<double()>
  capture(const std::function<void()> &enqueue) override;

private:
  static const MemoryRange &rangeOf(Memory &memory) {
    return *static_cast<VulkanMemory &>(memory).range;
  }

  void add(const auto &record) {
    if (VkCommandBuffer commands = captured) {
      record(commands);
      recordBarrier(vk, commands);
    } else {
      last = lane.submit(record);
    }
  }

  void requireLive() {
    if (isCapturing())
      fail(Error::Code::Unsupported,
           "cannot wait for or time work that is being recorded");
  }

  void dispatch(VkCommandBuffer commands, VkPipeline pipeline,
                std::uint32_t blocks, ParameterBytes &parameters) const;
  void copy(VkCommandBuffer commands, const MemoryRange &to,
            std::size_t toOffset, const MemoryRange &from,
            std::size_t fromOffset, std::size_t bytes) const;
  void fill(VkCommandBuffer commands, const MemoryRange &range,
            std::size_t offset, std::size_t bytes, std::uint64_t pattern) const;
  void writeScratch(VkCommandBuffer commands, const void *data,
                    std::size_t bytes) const;

  LogicalDevice &device;
  const VulkanInstance &vk;
  Lane &lane;
  std::atomic<std::uint64_t> last = 0; ///< The ticket of its latest work.
  std::atomic<VkCommandBuffer> captured = VK_NULL_HANDLE;
};

void VulkanStream::writeScratch(VkCommandBuffer commands, const void *data,
                                std::size_t bytes) const {
  vk.CmdUpdateBuffer(commands, lane.scratch->buffer(), lane.scratch->start,
                     bytes, data);
  recordBarrier(vk, commands);
}

void VulkanStream::dispatch(VkCommandBuffer commands, VkPipeline pipeline,
                            std::uint32_t blocks,
                            ParameterBytes &parameters) const {
  std::byte *data = parameters.data.data();
  std::uint32_t bytes = parameters.packer.end;
  if (!parameters.packer.fitsPushConstants()) {
    writeScratch(commands, data, bytes);
    VkDeviceAddress address = lane.scratch->address();
    std::memcpy(data + kFirstParameterOffset, &address, sizeof address);
    bytes = kFirstParameterOffset + sizeof address;
  }
  vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  // A device may take as few as 65535 blocks in one dispatch.
  std::uint32_t most =
      device.adapter.properties.limits.maxComputeWorkGroupCount[0];
  for (std::uint32_t first = 0, count = 0; first < blocks; first += count) {
    count = std::min(most, blocks - first);
    std::array grid{first, blocks};
    std::memcpy(data, grid.data(), sizeof grid);
    vk.CmdPushConstants(commands, device.layout.handle,
                        VK_SHADER_STAGE_COMPUTE_BIT, 0, bytes, data);
    vk.CmdDispatch(commands, count, 1, 1);
  }
}

void VulkanStream::copy(VkCommandBuffer commands, const MemoryRange &to,
                        std::size_t toOffset, const MemoryRange &from,
                        std::size_t fromOffset, std::size_t bytes) const {
  VkBufferCopy piece{from.start + fromOffset, to.start + toOffset, bytes};
  if (bytes != 0)
    vk.CmdCopyBuffer(commands, from.buffer(), to.buffer(), 1, &piece);
}

/// Vulkan fills only whole words, with one value. So the bytes before and after
/// those are copied, and a pattern of two different words is copied and then
/// doubled until it covers all.
void VulkanStream::fill(VkCommandBuffer commands, const MemoryRange &range,
                        std::size_t offset, std::size_t bytes,
                        std::uint64_t pattern) const {
  constexpr std::size_t kWord = 4;
  auto word = static_cast<std::uint32_t>(pattern);
  if (word != pattern >> 32) {
    writeScratch(commands, &pattern, sizeof pattern);
    copy(commands, range, offset, *lane.scratch, 0, sizeof pattern);
    for (std::size_t done = sizeof pattern; done < bytes; done *= 2) {
      recordBarrier(vk, commands);
      copy(commands, range, offset + done, range, offset,
           std::min(done, bytes - done));
    }
    return;
  }
  std::size_t head = std::min(-(range.start + offset) % kWord, bytes);
  std::size_t tail = (bytes - head) % kWord, middle = bytes - head - tail;
  if (head + tail != 0) {
    writeScratch(commands, &word, kWord);
    copy(commands, range, offset, *lane.scratch, 0, head);
    copy(commands, range, offset + head + middle, *lane.scratch, 0, tail);
  }
  if (middle != 0)
    vk.CmdFillBuffer(commands, range.buffer(), range.start + offset + head,
                     middle, word);
}

std::function<double()>
VulkanStream::capture(const std::function<void()> &enqueue) {
  // A software driver's work is the host's, and is timed as the host's is.
  if (device.adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ||
      device.adapter.queues.timestampValidBits == 0)
    return nullptr;
  auto recording = std::make_shared<Recording>(device);
  VkCommandBuffer commands = recording->commands;
  recording->pool.begin(commands, 0);
  recording->start.reset(commands);
  recording->end.reset(commands);
  recording->start.take(commands);
  captured = commands;
  try {
    enqueue();
  } catch (...) {
    captured = VK_NULL_HANDLE;
    throw;
  }
  captured = VK_NULL_HANDLE;
  recording->end.take(commands);
  recordBarrier(vk, commands, /*isForHost=*/true);
  vk.EndCommandBuffer(commands);
  return [&lane = lane, recording] {
    lane.wait(lane.replay(recording->commands));
    return recording->end.secondsSince(recording->start);
  };
}

} // namespace

std::unique_ptr<Stream> VulkanDevice::createStream() {
  return std::make_unique<VulkanStream>(logical());
}

std::unique_ptr<Stream> VulkanDevice::wrapStream(void *handle) {
  if (handle)
    refuse("cannot wrap a VkQueue, since the VkDevice of ", info.name,
           " is Hetero's own; pass null, or make a Queue");
  return createStream();
}

} // namespace hetero::runtime::vulkan
