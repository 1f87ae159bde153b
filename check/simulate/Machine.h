// The device that the simulator pretends to be.
//
// It behaves in the worst way that a real one may, so that a missing wait shows
// on every run: a thread runs on alone until it has to wait, and asynchronous
// work ends only when it is waited for. Until then, the shared memory that such
// work writes cannot be read, and what it reads cannot be written.

#ifndef HETERO_CHECK_SIMULATE_MACHINE_H
#define HETERO_CHECK_SIMULATE_MACHINE_H

#include "check/simulate/Numbers.h"
#include "dialects/tile/TileOps.h"

#include <deque>
#include <list>
#include <map>

namespace hetero::simulate {

using Indices = llvm::SmallVector<int64_t, 6>;

/// Calls `visit` with each position in an array of `sizes`, in row-major order.
void forEachPosition(llvm::ArrayRef<int64_t> sizes,
                     llvm::function_ref<void(const Indices &)> visit);

struct GlobalTensor {
  /// The element at `position`, or null outside the tensor.
  std::byte *find(llvm::ArrayRef<int64_t> position);
  /// The same, where outside is a fault.
  std::byte *at(llvm::ArrayRef<int64_t> position);

  NumberFormat format;
  Indices sizes, strides;
  std::vector<std::byte> bytes;
  int64_t origin = 0; ///< The byte at which a slice's first element is.
};

struct TensorMap {
  Word tensor = 0;
  tile::BoxAttr box;

  bool operator==(const TensorMap &) const = default;
};

/// Global memory. A tensor, a view or a tensor map is its number here.
struct Machine {
  /// Has no meaningful elements yet. With `unit`, it is laid out as the runtime
  /// lays out a temporary, and otherwise dense.
  Word allocate(mlir::Type element, const Indices &sizes, int64_t unit = -1);
  GlobalTensor &tensor(Word number);

  std::deque<GlobalTensor> tensors;
  std::vector<TensorMap> tensorMaps;
  /// Of the element that a `hetero` op is computing.
  Indices position;
};

/// A memref is an address. Those of global memory have their tensor's number,
/// plus one, above this bit.
inline constexpr int kOffsetBits = 40;

/// The address of a tensor's first element.
inline Word addressOf(Machine &machine, Word tensor) {
  return ((tensor + 1) << kOffsetBits) + machine.tensor(tensor).origin;
}

/// Where TMA and `wgmma` keep the byte that would be at `address`.
inline Word swizzled(Word address, int64_t swizzle) {
  return swizzle ? address ^ (address >> 3 & (swizzle - ir::kVectorBytes))
                 : address;
}

/// Bytes of shared memory.
struct Span {
  int64_t start = 0, size = 0;
};

/// Asynchronous work that is waited for in the order in which it was committed.
struct AsyncGroups {
  void commit() { closed.push_back(std::exchange(open, {})); }
  /// Ends all but the last `pending` groups, and gives their spans.
  std::vector<Span> finish(size_t pending);
  bool isBusy() const;
  bool touches(Span span) const;

  std::vector<Span> open;
  std::list<std::vector<Span>> closed;
};

struct Barrier {
  /// Says whether this was the last of `count` arrivals.
  bool arrive(int64_t count);

  int64_t arrived = 0, rounds = 0;
};

struct Mbarrier {
  void arrive(int64_t expectedBytes = 0);
  /// Starts the next phase, if this one has all its arrivals and bytes.
  void settle();

  int64_t count = 1, arrived = 0, missingBytes = 0, phases = 0;
  std::vector<Span> incoming; ///< Copies that will count towards it.
};

class SharedMemory {
public:
  void reset(int64_t size);
  const std::byte *read(Span span);
  std::byte *write(Span span);
  /// Asynchronous accesses, which last until the matching `finish`.
  const std::byte *startRead(Span span);
  std::byte *startWrite(Span span);
  void finishReads(llvm::ArrayRef<Span> spans);
  void finishWrites(llvm::ArrayRef<Span> spans);

private:
  enum class State : uint8_t { Unwritten, Incoming, Written };
  struct Shadow {
    State state = State::Unwritten;
    uint16_t readers = 0;
  };

  llvm::MutableArrayRef<Shadow> shadowOf(Span span);

  std::vector<std::byte> bytes;
  std::vector<Shadow> shadows;
};

/// Where a `tile.ring` lies, until `hetero-map-to-gpu` lowers it.
struct Ring {
  Span stage(int64_t number) const {
    return {start + number * stageBytes, stageBytes};
  }
  /// The stage that holds `address`, or -1.
  int64_t stageAt(int64_t address) const;
  /// Its mbarriers take no memory, and have negative addresses.
  static int64_t full(int64_t stage) { return -1 - 2 * stage; }
  static int64_t empty(int64_t stage) { return -2 - 2 * stage; }

  tile::Signal signal = tile::Signal::Barriers;
  int64_t stages = 0, start = 0, stageBytes = 0;
  Indices offsets; ///< Of the buffers within a stage.
};

/// The last thing that a thread did with a stage.
enum class StageUse : uint8_t { Free, Acquired, Committed, Held, Released };

struct Code;
struct KernelRun;
struct Thread;

struct Warp {
  std::vector<Thread *> lanes;
  Barrier barrier;
  AsyncGroups products; ///< What its asynchronous products still read.
};

struct ThreadBlock {
  Mbarrier &mbarrier(int64_t address);

  int64_t number = 0;
  int64_t running = 0; ///< Threads that have not ended.
  SharedMemory shared;
  std::vector<Warp> warps;
  std::map<int64_t, Barrier> barriers;
  std::map<int64_t, Mbarrier> mbarriers;
  /// For each stage of the ring, the fills begun and the releases, by all
  /// threads.
  std::vector<int64_t> fills, releases;
};

/// Before `hetero-vectorize`, one of these stands for a whole consumer group.
struct Thread {
  /// Yields to the other threads, and then runs the same instruction again.
  void retry() {
    --next;
    isPaused = true;
  }
  /// Waits at `barrier` for `count` threads, the last of which calls `last`.
  /// Unless this gives true, the instruction must return, and is run again.
  bool meet(Barrier &barrier, int64_t count,
            llvm::function_ref<void()> last = {});
  /// Has the warp meet, and does `work` once for all its lanes.
  void asWarp(llvm::function_ref<void()> work);
  /// The same protocol as `meet`.
  bool waitFor(Mbarrier &barrier, Word parity);

  /// Each checks that the thread may use this part of the ring.
  void checkRead(int64_t address) const;
  void checkWrite(int64_t address) const;
  /// Memory of either kind. `address` must be a multiple of `alignment`.
  const std::byte *read(Word address, int64_t size, int64_t alignment) const;
  std::byte *write(Word address, int64_t size, int64_t alignment) const;

  Word &operator[](size_t index) const { return registers[index]; }

  Word *registers = nullptr;
  KernelRun *launch = nullptr;
  ThreadBlock *block = nullptr;
  Warp *warp = nullptr;
  int64_t id = 0;
  size_t next = 0;
  bool isPaused = false;
  int64_t awaitedRound = 0, awaitedClusterRound = 0;
  int64_t awaitedStage = -1; ///< For the message, should the wait never end.
  AsyncGroups copies, stores;
  std::vector<StageUse> stages;
};

/// One run of a kernel, or of the function around the kernels.
struct KernelRun {
  /// Runs the clusters one after another. `arguments` fill the first registers.
  /// Throws `hetero::Error`.
  void run(llvm::ArrayRef<Word> arguments);
  /// For an access to its shared memory, which is a fault once it has exited.
  ThreadBlock &blockOfRank(int64_t rank);

  Machine &machine;
  const Code &code;
  int64_t threads = 1, workerThreads = 1, warpThreads = 1;
  int64_t clusters = 1, clusterBlocks = 1;
  int64_t sharedBytes = 0;

  std::vector<ThreadBlock> blocks; ///< Of the cluster that is running.
  Barrier clusterBarrier;
};

} // namespace hetero::simulate

#endif // HETERO_CHECK_SIMULATE_MACHINE_H
