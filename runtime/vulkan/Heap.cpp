#include "runtime/vulkan/Heap.h"

#include <sys/mman.h>
#include <unistd.h>

namespace hetero::runtime::vulkan {
namespace {

constexpr std::size_t kPooledBlockBytes = std::size_t{32} << 20;
/// A larger range gets a block of its own.
constexpr std::size_t kLargestPooledRange = kPooledBlockBytes / 4;

constexpr VkExternalMemoryHandleTypeFlagBits kHostHandle =
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

std::size_t alignUp(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

} // namespace

/// A driver lists the types that have the same flags from the fastest down.
std::uint32_t Heap::chooseType(std::uint32_t allowed, bool isForHost) const {
  constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  constexpr VkMemoryPropertyFlags kMappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  using Wishes = std::array<VkMemoryPropertyFlags, 2>;
  for (VkMemoryPropertyFlags wanted :
       isForHost ? Wishes{kMappable | kCached, kMappable} : Wishes{kLocal, 0})
    for (std::uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type)
      if ((allowed >> type & 1) != 0 &&
          (adapter.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
  fail(Error::Code::Unsupported, deviceName,
       " has no memory for such a buffer");
}

/// `wanted` is the size to name if it fails.
MemoryBlock &Heap::addBlock(std::size_t bytes, bool isForHost, void *imported,
                            std::size_t wanted) {
  std::string subject = concat(wanted, " bytes on ", deviceName);
  if (std::uint32_t most = adapter.properties.limits.maxMemoryAllocationCount;
      blocks.size() >= most)
    fail(Error::Code::OutOfMemory, "cannot allocate ", subject,
         ", whose driver allows only ", most,
         " allocations; free some buffers");

  std::list<MemoryBlock> made;
  MemoryBlock &block = made.emplace_back(vk, device);
  block.bytes = bytes;
  VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
      .handleTypes = kHostHandle};
  VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .pNext = imported ? &external : nullptr,
                            .size = bytes,
                            .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  block.buffer.create(vk.CreateBuffer, buffer, subject);
  VkMemoryRequirements needs{};
  vk.GetBufferMemoryRequirements(device, block.buffer.handle, &needs);

  if (imported) {
    VkMemoryHostPointerPropertiesEXT pointer{
        VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    vk.GetMemoryHostPointerPropertiesEXT(device, kHostHandle, imported,
                                         &pointer);
    needs.memoryTypeBits &= needs.size > bytes ? 0 : pointer.memoryTypeBits;
  }
  VkImportMemoryHostPointerInfoEXT source{
      .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
      .handleType = kHostHandle,
      .pHostPointer = imported};
  VkMemoryAllocateFlagsInfo flags{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .pNext = imported ? &source : nullptr,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                              .pNext = &flags,
                              .allocationSize = needs.size,
                              .memoryTypeIndex =
                                  chooseType(needs.memoryTypeBits, isForHost)};
  block.memory.create(vk.AllocateMemory, memory, subject);
  vk.BindBufferMemory(device, block.buffer.handle, block.memory.handle, 0);

  void *host = imported;
  if (isForHost && !imported)
    vk.MapMemory(device, block.memory.handle, 0, VK_WHOLE_SIZE, 0, &host);
  block.host = static_cast<std::byte *>(host);
  VkBufferDeviceAddressInfo where{
      .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
      .buffer = block.buffer.handle};
  block.address = vk.GetBufferDeviceAddress(device, &where);
  if (!imported) {
    std::size_t start =
        alignUp(block.address, kAllocationAlignment) - block.address;
    block.free[start] = bytes - start;
  }
  blocks.splice(blocks.end(), made);
  return block;
}

Heap::Lease Heap::lease(MemoryBlock &block, std::size_t start,
                        std::size_t bytes) {
  ++block.ranges;
  return {new MemoryRange{&block, start, bytes}, [this](MemoryRange *range) {
            ignoringErrors([&] { release(*range); });
            delete range;
          }};
}

/// Takes the first free range that is long enough, if there is one.
Heap::Lease Heap::carve(MemoryBlock &block, std::size_t bytes) {
  auto found = std::ranges::find_if(
      block.free, [&](const auto &range) { return range.second >= bytes; });
  if (found == block.free.end())
    return nullptr;
  auto rest = block.free.extract(found);
  std::size_t start = rest.key();
  rest.key() += bytes;
  rest.mapped() -= bytes;
  if (rest.mapped() != 0)
    block.free.insert(std::move(rest));
  return lease(block, start, bytes);
}

Heap::Lease Heap::allocate(std::size_t wanted, bool isForHost) {
  std::size_t bytes = alignUp(wanted, kAllocationAlignment);
  isForHost |= adapter.isUnified();
  std::scoped_lock lock(mutex);
  if (bytes <= kLargestPooledRange) {
    for (MemoryBlock &block : blocks)
      if (block.isPooled && (block.host != nullptr) == isForHost)
        if (Lease range = carve(block, bytes))
          return range;
    try {
      MemoryBlock &block =
          addBlock(kPooledBlockBytes, isForHost, nullptr, wanted);
      block.isPooled = true;
      return carve(block, bytes);
    } catch (const Error &error) {
      // There may still be room for the range alone.
      if (error.code() != Error::Code::OutOfMemory)
        throw;
    }
  }
  return carve(
      addBlock(bytes + kAllocationAlignment, isForHost, nullptr, wanted),
      bytes);
}

Heap::Lease Heap::import(void *start, std::size_t bytes, bool mayBeProtected) {
  auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t skipped = reinterpret_cast<std::uintptr_t>(start) % page;
  std::byte *pages = static_cast<std::byte *>(start) - skipped;
  std::size_t length = alignUp(skipped + bytes, page);
  // Vulkan has no read-only import. A driver may pin the pages for writing as
  // late as the first submission, and lose the device if that fails.
  if (mayBeProtected && madvise(pages, length, MADV_POPULATE_WRITE) != 0)
    return nullptr;
  std::scoped_lock lock(mutex);
  // Half of the allocations are kept for memory that cannot do without one.
  if (adapter.import.minImportedHostPointerAlignment > page ||
      blocks.size() >= adapter.properties.limits.maxMemoryAllocationCount / 2)
    return nullptr;
  MemoryBlock *block = nullptr;
  // A driver may refuse other pages too, such as those of a file.
  ignoringErrors(
      [&] { block = &addBlock(length, /*isForHost=*/true, pages, bytes); });
  return block ? lease(*block, skipped, bytes) : nullptr;
}

Heap::Lease Heap::find(VkDeviceAddress address, std::size_t bytes) {
  std::scoped_lock lock(mutex);
  for (MemoryBlock &block : blocks)
    if (std::size_t start = address - block.address;
        start <= block.bytes && bytes <= block.bytes - start)
      return std::make_shared<MemoryRange>(MemoryRange{&block, start, bytes});
  return nullptr;
}

/// One empty block of each kind stays, so that a loop which makes and destroys
/// a buffer does not call the driver each time.
void Heap::release(const MemoryRange &range) {
  birthplace.requireHere(deviceName);
  std::scoped_lock lock(mutex);
  MemoryBlock &block = *range.block;
  auto isSpare = [&](const MemoryBlock &other) {
    return other.isPooled && other.ranges == 0 && !other.host == !block.host;
  };
  if (--block.ranges == 0 &&
      (!block.isPooled || std::ranges::count_if(blocks, isSpare) > 1)) {
    blocks.remove_if([&](const MemoryBlock &each) { return &each == &block; });
    return;
  }
  auto freed = block.free.emplace(range.start, range.bytes).first;
  auto joinNext = [&](auto first) {
    if (auto next = std::next(first);
        next != block.free.end() &&
        first->first + first->second == next->first) {
      first->second += next->second;
      block.free.erase(next);
    }
  };
  joinNext(freed);
  if (freed != block.free.begin())
    joinNext(std::prev(freed));
}

} // namespace hetero::runtime::vulkan
