#include "runtime/vulkan/Lane.h"

namespace hetero::runtime::vulkan {
namespace {

/// A caller that runs further ahead of the device than this waits for it.
constexpr std::size_t kMaxCommandBuffers = 1024;

} // namespace

CommandPool::CommandPool(const VulkanInstance &vk, VkDevice device,
                         std::uint32_t family)
    : vk(vk), device(device), pool(device, vk.DestroyCommandPool) {
  pool.create(vk.CreateCommandPool,
              VkCommandPoolCreateInfo{
                  .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                  .queueFamilyIndex = family});
}

VkCommandBuffer CommandPool::allocate() {
  VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool.handle,
      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  vk.AllocateCommandBuffers(device, &info, &commands);
  return commands;
}

void CommandPool::begin(VkCommandBuffer commands,
                        VkCommandBufferUsageFlags usage) {
  VkCommandBufferBeginInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
  vk.BeginCommandBuffer(commands, &info);
}

void recordBarrier(const VulkanInstance &vk, VkCommandBuffer commands,
                   bool isForHost) {
  constexpr VkPipelineStageFlags kStages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrites =
      VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                          .srcAccessMask = kWrites,
                          .dstAccessMask = kWrites | VK_ACCESS_SHADER_READ_BIT |
                                           VK_ACCESS_TRANSFER_READ_BIT};
  VkPipelineStageFlags later = kStages;
  if (isForHost) {
    barrier.dstAccessMask |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    later |= VK_PIPELINE_STAGE_HOST_BIT;
  }
  vk.CmdPipelineBarrier(commands, kStages, later, 0, 1, &barrier, 0, nullptr, 0,
                        nullptr);
}

Lane::Lane(const VulkanInstance &vk, VkDevice device, std::uint32_t family,
           std::uint32_t index, Heap::Lease scratch)
    : scratch(std::move(scratch)), vk(vk), device(device),
      semaphore(device, vk.DestroySemaphore), pool(vk, device, family) {
  vk.GetDeviceQueue(device, family, index, &queue);
  VkSemaphoreTypeCreateInfo timeline{
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  semaphore.create(
      vk.CreateSemaphore,
      VkSemaphoreCreateInfo{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                            .pNext = &timeline});
}

Lane::~Lane() {
  if (!birthplace.isInherited() && done < submitted)
    ignoringErrors([&] { vk.QueueWaitIdle(queue); });
}

/// Takes the oldest command buffer if it has run, and otherwise a new one.
Lane::Slot &Lane::beginSlot() {
  if (slots.size() == kMaxCommandBuffers)
    wait(slots[oldest].ticket);
  if (slots.empty() || !isDone(slots[oldest].ticket))
    slots.insert(slots.begin() + static_cast<std::ptrdiff_t>(oldest),
                 {pool.allocate()});
  Slot &slot = slots[oldest];
  slot.used.reset();
  pool.begin(slot.commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  return slot;
}

void Lane::endSlot(Slot &slot, Dependency after) {
  recordBarrier(vk, slot.commands, /*isForHost=*/true);
  vk.EndCommandBuffer(slot.commands);
  slot.ticket = send(slot.commands, after);
  oldest = (oldest + 1) % slots.size();
}

std::uint64_t Lane::replay(VkCommandBuffer commands) {
  birthplace.requireHere("a queue");
  std::scoped_lock lock(mutex);
  return send(commands, {});
}

std::uint64_t Lane::send(VkCommandBuffer commands, Dependency after) {
  std::uint64_t ticket = submitted + 1;
  std::uint32_t waits = after.lane ? 1 : 0;
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkTimelineSemaphoreSubmitInfo values{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .waitSemaphoreValueCount = waits,
      .pWaitSemaphoreValues = &after.ticket,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                    .pNext = &values,
                    .waitSemaphoreCount = waits,
                    .pWaitSemaphores =
                        after.lane ? &after.lane->semaphore.handle : nullptr,
                    .pWaitDstStageMask = &stages,
                    .commandBufferCount = 1,
                    .pCommandBuffers = &commands,
                    .signalSemaphoreCount = 1,
                    .pSignalSemaphores = &semaphore.handle};
  vk.QueueSubmit(queue, 1, &info, VK_NULL_HANDLE);
  return submitted = ticket;
}

void Lane::noteDone(std::uint64_t ticket) {
  std::uint64_t known = done;
  while (known < ticket && !done.compare_exchange_weak(known, ticket))
    ;
}

void Lane::wait(std::uint64_t ticket) {
  if (done >= ticket)
    return;
  birthplace.requireHere("a queue");
  VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                           .semaphoreCount = 1,
                           .pSemaphores = &semaphore.handle,
                           .pValues = &ticket};
  try {
    vk.WaitSemaphores(device, &info, UINT64_MAX);
  } catch (const Error &) {
    // The caller goes on to free what the work uses, so it must have ended.
    std::scoped_lock lock(mutex);
    vk.QueueWaitIdle.unchecked(queue);
    throw;
  }
  noteDone(ticket);
}

bool Lane::isDone(std::uint64_t ticket) {
  if (done >= ticket)
    return true;
  birthplace.requireHere("a queue");
  std::uint64_t value = 0;
  vk.GetSemaphoreCounterValue(device, semaphore.handle, &value);
  noteDone(value);
  return value >= ticket;
}

} // namespace hetero::runtime::vulkan
