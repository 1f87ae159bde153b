#include "runtime/cuda/BulkCopy.h"

#include "runtime/cuda/Cuda.h"
#include "runtime/support/Errors.h"

#include <cstring>
#include <future>
#include <thread>

namespace hetero::runtime::cuda {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kMostLanes = 8;
/// Starting a thread takes about a third as long as moving one chunk.
constexpr std::size_t kLeastChunksPerLane = 2;

} // namespace

/// One thread's stream, and its chunk of pinned memory.
struct BulkCopier::Lane {
  explicit Lane(CudaDevice &device)
      : stream(device, driver().StreamDestroy),
        pinned(device, driver().MemFreeHost) {}
  CudaOwned stream, pinned;
};

BulkCopier::BulkCopier(CudaDevice &device) : device(device) {}
BulkCopier::~BulkCopier() = default;

void BulkCopier::addLanes(std::size_t wanted) {
  RelaxedScope scope(device);
  while (lanes.size() < wanted) {
    auto lane = std::make_unique<Lane>(device);
    if (driver().MemHostAlloc.unchecked(&lane->pinned.handle, kChunkBytes,
                                        kPortable) != kSuccess)
      return;
    driver().StreamCreate(&lane->stream.handle, kNonBlocking);
    lanes.push_back(std::move(lane));
  }
}

bool BulkCopier::forEachChunk(std::size_t bytes, const MoveChunk &move) {
  static const std::size_t mostLanes =
      std::min<std::size_t>(std::thread::hardware_concurrency(), kMostLanes);
  std::size_t count =
      std::min(bytes / (kLeastChunksPerLane * kChunkBytes), mostLanes);
  if (count < 2)
    return false;
  std::scoped_lock lock(mutex);
  addLanes(count);
  count = std::min(count, lanes.size());
  if (count < 2)
    return false;

  std::atomic<std::size_t> next = 0;
  auto work = [&](const Lane &lane) {
    RelaxedScope scope(device);
    for (std::size_t at = next.fetch_add(kChunkBytes); at < bytes;
         at = next.fetch_add(kChunkBytes))
      move(lane, at, std::min(kChunkBytes, bytes - at));
  };
  // Work for which no thread can be started is deferred, and finds nothing
  // left.
  std::vector<std::future<void>> others;
  others.reserve(count - 1);
  for (std::size_t lane = 1; lane < count; ++lane)
    others.push_back(std::async(std::launch::async | std::launch::deferred,
                                work, std::cref(*lanes[lane])));
  work(*lanes.front());
  for (std::future<void> &other : others)
    other.get();
  return true;
}

bool BulkCopier::upload(Pointer to, const std::byte *from, std::size_t bytes) {
  return forEachChunk(
      bytes, [&](const Lane &lane, std::size_t offset, std::size_t count) {
        std::memcpy(lane.pinned.handle, from + offset, count);
        driver().MemcpyHtoDAsync(to + offset, lane.pinned.handle, count,
                                 lane.stream.handle);
        driver().StreamSynchronize(lane.stream.handle);
      });
}

bool BulkCopier::download(std::byte *to, Pointer from, std::size_t bytes) {
  return forEachChunk(
      bytes, [&](const Lane &lane, std::size_t offset, std::size_t count) {
        driver().MemcpyDtoHAsync(lane.pinned.handle, from + offset, count,
                                 lane.stream.handle);
        driver().StreamSynchronize(lane.stream.handle);
        std::memcpy(to + offset, lane.pinned.handle, count);
      });
}

} // namespace hetero::runtime::cuda
