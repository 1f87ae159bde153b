// Vulkan's buffers, and copies between them and the host.

#include "runtime/vulkan/Vulkan.h"

#include <bit>
#include <cstring>

namespace hetero::runtime::vulkan {
namespace {

/// The staging buffer has two halves of this size, so that the host fills or
/// empties one while the device copies the other.
constexpr std::size_t kStagedPieceBytes = std::size_t{4} << 20;

/// Keeps `whole` alive, and starts so many bytes into it.
Heap::Lease partOf(const Heap::Lease &whole, std::size_t skipped) {
  auto both =
      std::make_shared<std::pair<Heap::Lease, MemoryRange>>(whole, *whole);
  both->second.start += skipped;
  both->second.bytes -= skipped;
  return {both, &both->second};
}

} // namespace

void LogicalDevice::transfer(const MemoryRange &range, std::size_t offset,
                             std::size_t bytes, const std::byte *source,
                             std::byte *target) {
  vk.birthplace.requireHere("a buffer");
  std::scoped_lock lock(stagingMutex);
  if (!staging)
    staging = heap.allocate(2 * kStagedPieceBytes, /*isForHost=*/true);
  Lane &lane = [&]() -> Lane & {
    std::scoped_lock lanesLock(laneMutex);
    return laneAt(lanes.size() - 1);
  }();

  auto halfOf = [](std::size_t done) { return done % (2 * kStagedPieceBytes); };
  auto countOf = [&](std::size_t done) {
    return std::min(kStagedPieceBytes, bytes - done);
  };
  auto start = [&](std::size_t done) {
    VkBuffer from = range.buffer(), to = staging->buffer();
    VkBufferCopy piece{.srcOffset = range.start + offset + done,
                       .dstOffset = staging->start + halfOf(done),
                       .size = countOf(done)};
    if (source) {
      std::memcpy(staging->host() + halfOf(done), source + done, countOf(done));
      std::swap(from, to);
      std::swap(piece.srcOffset, piece.dstOffset);
    }
    return lane.submit([&](VkCommandBuffer commands) {
      vk.CmdCopyBuffer(commands, from, to, 1, &piece);
    });
  };

  std::uint64_t running = bytes != 0 ? start(0) : 0;
  try {
    for (std::size_t done = 0; done < bytes; done += kStagedPieceBytes) {
      std::uint64_t current = running;
      if (done + kStagedPieceBytes < bytes)
        running = start(done + kStagedPieceBytes);
      lane.wait(current);
      if (target)
        std::memcpy(target + done, staging->host() + halfOf(done),
                    countOf(done));
    }
  } catch (...) {
    ignoringErrors([&] { lane.wait(running); });
    throw;
  }
}

VulkanMemory::VulkanMemory(LogicalDevice &device, Heap::Lease given,
                           std::size_t size)
    : range(std::move(given)), device(device) {
  bytes = size;
  if (!range)
    return;
  handle = std::bit_cast<void *>(range->address());
  host = range->host();
  address = {&device, static_cast<std::int64_t>(range->address())};
}

// Borrowed memory is asked to read and write itself, which may be no copy.

void VulkanMemory::read(std::size_t offset, void *to, std::size_t count) {
  if (!range->host())
    device.transfer(*range, offset, count, nullptr,
                    static_cast<std::byte *>(to));
  else if (range->host() + offset != to)
    std::memmove(to, range->host() + offset, count);
}

void VulkanMemory::write(std::size_t offset, const void *from,
                         std::size_t count) {
  if (!range->host())
    device.transfer(*range, offset, count, static_cast<const std::byte *>(from),
                    nullptr);
  else if (range->host() + offset != from)
    std::memmove(range->host() + offset, from, count);
}

std::unique_ptr<Memory> VulkanDevice::allocate(std::size_t bytes,
                                               Buffer::Kind kind) {
  LogicalDevice &device = logical();
  return std::make_unique<VulkanMemory>(
      device, device.heap.allocate(bytes, kind == Buffer::Kind::Pinned), bytes);
}

std::unique_ptr<Memory> VulkanDevice::wrapMemory(void *handle,
                                                 std::size_t bytes) {
  LogicalDevice &device = logical();
  Heap::Lease range =
      device.heap.find(std::bit_cast<VkDeviceAddress>(handle), bytes);
  if (!range && bytes != 0)
    refuse("cannot wrap memory on ", info.name,
           " that Hetero did not allocate, since the VkDevice is its own");
  return std::make_unique<VulkanMemory>(device, std::move(range), bytes);
}

/// Where the driver refuses the host's pages, the device gets a copy with the
/// same alignment.
std::unique_ptr<Memory> VulkanDevice::borrow(void *start, std::size_t bytes,
                                             bool isReadOnly) {
  requireRoom(bytes + kAllocationAlignment);
  LogicalDevice &device = logical();
  Heap::Lease range = device.heap.import(start, bytes, isReadOnly);
  if (!range) {
    std::size_t skipped =
        std::bit_cast<std::uintptr_t>(start) % kAllocationAlignment;
    range = partOf(device.heap.allocate(skipped + bytes, /*isForHost=*/true),
                   skipped);
  }
  auto memory = std::make_unique<VulkanMemory>(device, std::move(range), bytes);
  memory->host = nullptr;
  memory->address = Address::of(start);
  return memory;
}

} // namespace hetero::runtime::vulkan
