// The fake Vulkan driver: command buffers, queues, semaphores and time stamps.

#include "test/runtime/fake/Vulkan.h"

#include <cstring>
#include <list>

using namespace hetero::test::fake;

struct VkCommandBuffer_T {
  /// Each gets the milliseconds that its queue has run for.
  std::vector<std::function<void(std::size_t)>> commands;
  bool isRecording = false, needsBarrier = false;
  VkPipeline pipeline = VK_NULL_HANDLE;
  std::string constants;
  std::weak_ptr<void> submission; ///< It lives until the commands have run.
};

struct VkCommandPool_T {
  VkCommandPool_T() = default;
  VkCommandPool_T(const VkCommandPool_T &) = delete;
  VkCommandPool_T &operator=(const VkCommandPool_T &) = delete;
  ~VkCommandPool_T() {
    for (const VkCommandBuffer_T &buffer : buffers)
      if (!buffer.submission.expired())
        misuse("a command pool destroyed while it is in use");
  }

  std::list<VkCommandBuffer_T> buffers;
};

struct VkSemaphore_T {
  /// Runs the work up to the submission that signals `wanted`.
  void reach(std::uint64_t wanted) {
    if (value >= wanted)
      return;
    auto signal = signals.find(wanted);
    if (signal == signals.end())
      misuse("a wait for a value that nothing will signal");
    Mark(signal->second)();
  }

  std::uint64_t value = 0;
  std::map<std::uint64_t, Mark> signals;
};

struct VkQueryPool_T {
  std::optional<std::uint64_t> ticks;
};

namespace hetero::test::fake::vulkan {
namespace {

std::shared_ptr<Backlog> &backlogOf(VkQueue queue) {
  return *reinterpret_cast<std::shared_ptr<Backlog> *>(queue);
}

void vkGetDeviceQueue(VkDevice device, std::uint32_t, std::uint32_t index,
                      VkQueue *queue) {
  *queue = reinterpret_cast<VkQueue>(&device->queues.at(index));
}

VkResult vkCreateCommandPool(VkDevice, const VkCommandPoolCreateInfo *,
                             const VkAllocationCallbacks *,
                             VkCommandPool *pool) {
  return serve(__func__, [&] { *pool = created(new VkCommandPool_T); });
}

VkResult vkAllocateCommandBuffers(VkDevice,
                                  const VkCommandBufferAllocateInfo *info,
                                  VkCommandBuffer *buffer) {
  return serve(__func__,
               [&] { *buffer = &info->commandPool->buffers.emplace_back(); });
}

VkResult vkBeginCommandBuffer(VkCommandBuffer buffer,
                              const VkCommandBufferBeginInfo *) {
  return serve(__func__, [&] {
    if (buffer->isRecording || !buffer->submission.expired())
      misuse("a command buffer begun while it is in use");
    *buffer = {.isRecording = true};
  });
}

VkResult vkEndCommandBuffer(VkCommandBuffer buffer) {
  buffer->isRecording = false;
  return serve(__func__, [] {});
}

void record(VkCommandBuffer buffer, Work work) {
  if (!buffer->isRecording)
    misuse("a command outside a recording");
  buffer->commands.emplace_back(
      [work = std::move(work)](std::size_t) { work(); });
  buffer->needsBarrier = true;
}

void vkCmdPipelineBarrier(VkCommandBuffer buffer, VkPipelineStageFlags,
                          VkPipelineStageFlags, VkDependencyFlags,
                          std::uint32_t, const VkMemoryBarrier *, std::uint32_t,
                          const VkBufferMemoryBarrier *, std::uint32_t,
                          const VkImageMemoryBarrier *) {
  buffer->needsBarrier = false;
}

void vkCmdCopyBuffer(VkCommandBuffer buffer, VkBuffer from, VkBuffer to,
                     std::uint32_t, const VkBufferCopy *given) {
  record(buffer, [=, piece = *given] {
    std::memcpy(to->at(piece.dstOffset, piece.size),
                from->at(piece.srcOffset, piece.size), piece.size);
  });
}

void requireWords(VkDeviceSize offset, VkDeviceSize bytes) {
  if (offset % 4 != 0 || bytes % 4 != 0)
    misuse("a fill or an update of part of a word");
}

void vkCmdFillBuffer(VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset,
                     VkDeviceSize bytes, std::uint32_t word) {
  requireWords(offset, bytes);
  record(buffer, [=] {
    std::byte *data = to->at(offset, bytes);
    for (std::size_t done = 0; done < bytes; done += sizeof word)
      std::memcpy(data + done, &word, sizeof word);
  });
}

void vkCmdUpdateBuffer(VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset,
                       VkDeviceSize bytes, const void *from) {
  requireWords(offset, bytes);
  record(buffer,
         [=, data = std::string(static_cast<const char *>(from), bytes)] {
           std::memcpy(to->at(offset, bytes), data.data(), bytes);
         });
}

void vkCmdBindPipeline(VkCommandBuffer buffer, VkPipelineBindPoint,
                       VkPipeline pipeline) {
  buffer->pipeline = pipeline;
}

void vkCmdPushConstants(VkCommandBuffer buffer, VkPipelineLayout,
                        VkShaderStageFlags, std::uint32_t, std::uint32_t bytes,
                        const void *from) {
  if (bytes > 128)
    misuse("more push constants than the limit");
  buffer->constants.assign(static_cast<const char *>(from), bytes);
}

/// It reads the constants by docs/vulkan.md, with no code of the runtime's.
void vkCmdDispatch(VkCommandBuffer buffer, std::uint32_t count, std::uint32_t,
                   std::uint32_t) {
  if (count > kMaxDispatchBlocks)
    misuse("more blocks than the limit");
  record(buffer, [count, pipeline = buffer->pipeline,
                  constants = buffer->constants]() mutable {
    requireLive(pipeline);
    std::array<std::int32_t, 2> grid{};
    std::memcpy(grid.data(), constants.data(), sizeof grid);
    std::vector<void *> arguments;
    std::size_t offset = sizeof grid;
    for (std::size_t bytes : pipeline->kernel.parameterBytes) {
      offset += offset % bytes;
      arguments.push_back(&constants.at(offset));
      offset += bytes;
    }
    for (std::uint32_t block = 0; block < count; ++block)
      pipeline->kernel.code(arguments.data(), grid[0] + static_cast<int>(block),
                            grid[1], nullptr, nullptr);
  });
}

VkResult vkCreateQueryPool(VkDevice, const VkQueryPoolCreateInfo *,
                           const VkAllocationCallbacks *, VkQueryPool *pool) {
  return serve(__func__, [&] { *pool = created(new VkQueryPool_T); });
}

void vkCmdResetQueryPool(VkCommandBuffer buffer, VkQueryPool pool,
                         std::uint32_t, std::uint32_t) {
  buffer->commands.emplace_back([pool](std::size_t) {
    requireLive(pool);
    pool->ticks.reset();
  });
}

/// A tick is a microsecond, and the clock's 36 bits wrap after four
/// milliseconds.
void vkCmdWriteTimestamp(VkCommandBuffer buffer, VkPipelineStageFlagBits,
                         VkQueryPool pool, std::uint32_t) {
  buffer->commands.emplace_back(
      [pool, place = buffer->commands.size()](std::size_t now) {
        requireLive(pool);
        pool->ticks = (1000 * now + place - 4000) % (std::uint64_t{1} << 36);
      });
}

VkResult vkGetQueryPoolResults(VkDevice, VkQueryPool pool, std::uint32_t,
                               std::uint32_t, std::size_t, void *to,
                               VkDeviceSize, VkQueryResultFlags) {
  return serve(__func__, [&] {
    if (!pool->ticks)
      misuse("a time stamp read before it is taken");
    std::memcpy(to, &*pool->ticks, sizeof *pool->ticks);
  });
}

VkResult vkCreateSemaphore(VkDevice, const VkSemaphoreCreateInfo *,
                           const VkAllocationCallbacks *,
                           VkSemaphore *semaphore) {
  return serve(__func__, [&] { *semaphore = created(new VkSemaphore_T); });
}

VkResult vkQueueSubmit(VkQueue queue, std::uint32_t, const VkSubmitInfo *info,
                       VkFence) {
  return serve(__func__, [&] {
    VkCommandBuffer buffer = *info->pCommandBuffers;
    if (buffer->isRecording || buffer->needsBarrier)
      misuse("a submission that does not end with a barrier");
    const auto &values =
        *static_cast<const VkTimelineSemaphoreSubmitInfo *>(info->pNext);
    VkSemaphore awaited =
        info->waitSemaphoreCount != 0 ? *info->pWaitSemaphores : nullptr;
    VkSemaphore own = *info->pSignalSemaphores;
    auto running = std::make_shared<int>();
    buffer->submission = running;
    const std::shared_ptr<Backlog> &backlog = backlogOf(queue);
    backlog->add([running, buffer, awaited, own, clock = &backlog->done,
                  before = *values.pWaitSemaphoreValues,
                  after = *values.pSignalSemaphoreValues] {
      if (awaited)
        awaited->reach(before);
      for (const auto &command : buffer->commands)
        command(*clock);
      requireLive(own);
      own->value = after;
      own->signals.erase(own->signals.begin(), own->signals.upper_bound(after));
    });
    own->signals[*values.pSignalSemaphoreValues] = {backlog, backlog->end()};
  });
}

VkResult vkQueueWaitIdle(VkQueue queue) {
  return serve(__func__, [&] { backlogOf(queue)->runAll(); });
}

VkResult vkWaitSemaphores(VkDevice, const VkSemaphoreWaitInfo *info,
                          std::uint64_t) {
  return serve(__func__, [&] { (*info->pSemaphores)->reach(*info->pValues); });
}

/// Every other question moves the queue on by one submission, so that a caller
/// who asks once for each still runs ahead.
VkResult vkGetSemaphoreCounterValue(VkDevice, VkSemaphore semaphore,
                                    std::uint64_t *value) {
  return serve(__func__, [&] {
    static bool movesOn = false;
    *value = semaphore->value;
    movesOn = !movesOn;
    if (movesOn && !semaphore->signals.empty())
      (void)Mark(semaphore->signals.rbegin()->second).poll();
  });
}

} // namespace

Functions queueFunctions() {
  return {HETERO_FAKE(GetDeviceQueue),
          HETERO_FAKE(CreateCommandPool),
          HETERO_FAKE_AS(DestroyCommandPool, destroy),
          HETERO_FAKE(AllocateCommandBuffers),
          HETERO_FAKE(BeginCommandBuffer),
          HETERO_FAKE(EndCommandBuffer),
          HETERO_FAKE(CmdPipelineBarrier),
          HETERO_FAKE(CmdCopyBuffer),
          HETERO_FAKE(CmdFillBuffer),
          HETERO_FAKE(CmdUpdateBuffer),
          HETERO_FAKE(CmdBindPipeline),
          HETERO_FAKE(CmdPushConstants),
          HETERO_FAKE(CmdDispatch),
          HETERO_FAKE(CreateQueryPool),
          HETERO_FAKE_AS(DestroyQueryPool, destroy),
          HETERO_FAKE(CmdResetQueryPool),
          HETERO_FAKE(CmdWriteTimestamp),
          HETERO_FAKE(GetQueryPoolResults),
          HETERO_FAKE(CreateSemaphore),
          HETERO_FAKE_AS(DestroySemaphore, destroy),
          HETERO_FAKE(QueueSubmit),
          HETERO_FAKE(QueueWaitIdle),
          HETERO_FAKE(WaitSemaphores),
          HETERO_FAKE(GetSemaphoreCounterValue)};
}

} // namespace hetero::test::fake::vulkan
