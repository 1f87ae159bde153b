// A thread's numbers, and its ways to move memory: loads and stores, cp.async
// and TMA.

#include "check/simulate/Code.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

/// From the PTX ISA's `cp.async.bulk.tensor`.
constexpr int64_t kBoxAlignment = 128;

/// One box of a tensor map, and its place in shared memory.
class Box {
public:
  template <typename Op>
  Box(Translator &t, Op op)
      : map(t(op.getMap())), origin(t(op.getOrigin())),
        address(t, op.getMemory(), op.getIndex()) {
    if constexpr (std::is_same_v<Op, tile::TmaLoadIm2colOp>)
      offsets = t(op.getOffsets());
  }

  Span spanOf(const Thread &thread) const {
    auto start = static_cast<int64_t>(address(thread));
    if (start % kBoxAlignment != 0)
      throw Fault("uses byte {0}, which is not aligned to {1}", start,
                  kBoxAlignment);
    return {start,
            llvm::product_of(sizesOf(thread)) * tensorOf(thread).format.bytes};
  }

  void load(const Thread &thread, std::byte *shared) const {
    const NumberFormat &format = tensorOf(thread).format;
    bool tf32 = mapOf(thread).box.getTf32();
    visit(thread, [&](int64_t offset, std::byte *element) {
      Word value = element ? format.load(element) : 0;
      format.store(tf32 ? roundToTf32(value) : value, shared + offset);
    });
  }

  void store(const Thread &thread, const std::byte *shared) const {
    int64_t bytes = tensorOf(thread).format.bytes;
    visit(thread, [&](int64_t offset, std::byte *element) {
      if (element)
        std::memcpy(element, shared + offset, bytes);
    });
  }

private:
  const TensorMap &mapOf(const Thread &thread) const {
    return thread.launch->machine.tensorMaps.at(thread[map]);
  }
  GlobalTensor &tensorOf(const Thread &thread) const {
    return thread.launch->machine.tensor(mapOf(thread).tensor);
  }

  Indices sizesOf(const Thread &thread) const {
    tile::BoxAttr box = mapOf(thread).box;
    check(box, tensorOf(thread));
    Indices sizes(box.getSizes().asArrayRef());
    if (box.getClipped() && sizes.size() > 1)
      sizes[1] = (tensorOf(thread).sizes[box.getAxes()[1]] - 1) % sizes[1] + 1;
    return sizes;
  }

  /// The limits of `cuTensorMapEncodeTiled` that concern where data goes.
  void check(tile::BoxAttr box, const GlobalTensor &tensor) const {
    ArrayRef<int64_t> axes = box.getAxes(), sizes = box.getSizes();
    auto all = llvm::to_vector(llvm::seq(std::ssize(tensor.sizes)));
    if (axes.empty() || !std::ranges::is_permutation(axes, all) ||
        sizes.size() != axes.size() || origin.size() != axes.size() ||
        *llvm::min_element(sizes) < 1)
      throw Fault("has a box that does not fit a tensor of rank {0}",
                  all.size());
    for (DenseI64ArrayAttr list :
         {box.getLower(), box.getUpper(), box.getSteps()})
      if ((list ? list.size() : 0) != std::ssize(offsets))
        throw Fault("has {0} im2col offsets, which its box does not take",
                    offsets.size());
    if (box.getSwizzle() && sizes[0] * tensor.format.bytes != box.getSwizzle())
      throw Fault("has lines of {0} bytes under a swizzle of {1}",
                  sizes[0] * tensor.format.bytes, box.getSwizzle());
    if (tensor.origin % ir::kVectorBytes != 0)
      throw Fault("cannot start at byte {0} of a tensor", tensor.origin);
    for (int64_t axis : axes)
      if (int64_t stride = tensor.strides[axis];
          tensor.sizes[axis] > 1 &&
          (axis == axes[0] ? stride != 1
                           : stride * tensor.format.bytes % ir::kVectorBytes))
        throw Fault("cannot follow a stride of {0} along axis {1}", stride,
                    axis);
  }

  /// In im2col mode: moves `corner`, which is in the order of the box's axes,
  /// to the next window's.
  static void advance(Indices &corner, tile::BoxAttr box,
                      const GlobalTensor &tensor) {
    for (int64_t i = 0; i < box.getSteps().size(); ++i) {
      int64_t &own = corner[i + 1], lower = box.getLower()[i];
      int64_t end = tensor.sizes[box.getAxes()[i + 1]] + box.getUpper()[i];
      if (own < lower || own >= end)
        throw Fault("has a window's corner at {0}, outside {1} to {2}", own,
                    lower, end - 1);
      if ((own += box.getSteps()[i]) < end)
        return;
      own = lower;
    }
    ++corner.back();
  }

  /// Gives each element's offset in the span, and its address or null.
  void visit(const Thread &thread,
             function_ref<void(int64_t, std::byte *)> visitor) const {
    tile::BoxAttr box = mapOf(thread).box;
    GlobalTensor &tensor = tensorOf(thread);
    ArrayRef<int64_t> axes = box.getAxes();
    Indices sizes = sizesOf(thread);
    Indices start = readIndices(thread, origin), position = start;
    Indices tap = readIndices(thread, offsets);
    tap.push_back(0); // For the batch.
    Span span = spanOf(thread);
    Word next = span.start;
    forEachPosition(Indices(llvm::reverse(sizes)), [&](const Indices &place) {
      for (size_t i = 0; i < axes.size(); ++i)
        position[axes[i]] =
            start[i] + (i == 0 || offsets.empty() ? place[axes.size() - 1 - i]
                                                  : tap[i - 1]);
      if (!offsets.empty() && place.back() + 1 == sizes.front())
        advance(start, box, tensor);
      Word offset = swizzled(next, box.getSwizzle()) - span.start;
      if (std::cmp_greater_equal(offset, span.size))
        throw Fault("has a box that its swizzle does not keep together");
      visitor(static_cast<int64_t>(offset), tensor.find(position));
      next += tensor.format.bytes;
    });
  }

  RegisterNumber map;
  Registers origin, offsets;
  ElementAddress address;
};

struct ThreadOps {
  /// Grids and blocks have one dimension.
  template <typename Op, typename Compute>
  void defineAlongX(Op op, Compute compute) {
    if (op.getDimension() != gpu::Dimension::x)
      throw Fault("is simulated only along x");
    t.define(compute);
  }
  void translate(gpu::ThreadIdOp op) {
    defineAlongX(op, [](Thread &thread) { return thread.id; });
  }
  void translate(gpu::BlockIdOp op) {
    defineAlongX(op, [](Thread &thread) { return thread.block->number; });
  }
  void translate(gpu::BlockDimOp op) {
    defineAlongX(op, [](Thread &thread) { return thread.launch->threads; });
  }
  void translate(gpu::GridDimOp op) {
    defineAlongX(op, [](Thread &thread) {
      return thread.launch->clusters * thread.launch->clusterBlocks;
    });
  }
  void translate(tile::WarpIdOp) {
    t.define([](Thread &thread) { return thread.id / ir::kWarpThreads; });
  }
  void translate(tile::PinOp op) {
    t.define(
        [value = t(op.getValue())](Thread &thread) { return thread[value]; });
  }
  void translate(NVVM::ElectSyncOp) {
    t.define([](Thread &thread) { return thread.id % ir::kWarpThreads == 0; });
  }

  void translate(gpu::DynamicSharedMemoryOp) {
    t.define([](Thread &) { return 0; });
  }
  void translate(memref::ViewOp op) {
    t.define(ElementAddress(t, op.getSource(), op.getByteShift()));
  }

  void translate(tile::DataOp op) {
    t.define([from = t(op.getSource()),
              isView = isa<tile::ViewType>(op.getSource().getType())](
                 Thread &thread) {
      return isView ? addressOf(thread.launch->machine, thread[from])
                    : thread[from];
    });
  }

  void translate(tile::StrideOp op) {
    int64_t axis = op.getAxisAttr().getInt();
    if (axis >= op.getView().getType().getTensor().getRank())
      throw Fault("asks for axis {0}, which its view lacks", axis);
    t.define([view = t(op.getView()), axis](Thread &thread) {
      return axis < 0
                 ? 0
                 : thread.launch->machine.tensor(thread[view]).strides[axis];
    });
  }

  void translate(tile::MakeTensorMapOp op) {
    t.define([view = t(op.getView()), box = op.getBox()](Thread &thread) {
      std::vector<TensorMap> &maps = thread.launch->machine.tensorMaps;
      TensorMap map = {thread[view], box};
      if (!llvm::is_contained(maps, map))
        maps.push_back(map);
      return llvm::find(maps, map) - maps.begin();
    });
  }

  template <typename Op>
  void translateAccess(Op op, Value memory, Value value, bool isStore) {
    if (op.getIndices().size() != 1)
      throw Fault("is simulated only on flat memory");
    NumberFormat format = NumberFormat::of(value.getType());
    t.emit([=, address = ElementAddress(t, memory, op.getIndices()[0]),
            at = t(value),
            lanes = static_cast<int64_t>(lanesOf(value.getType())),
            alignment = static_cast<int64_t>(
                op.getAlignment().value_or(format.bytes))](Thread &thread) {
      int64_t size = lanes * format.bytes;
      if (isStore) {
        std::byte *to = thread.write(address(thread), size, alignment);
        for (int64_t i = 0; i < lanes; ++i)
          format.store(thread[at + i], to + i * format.bytes);
        return;
      }
      const std::byte *from = thread.read(address(thread), size, alignment);
      for (int64_t i = 0; i < lanes; ++i)
        thread[at + i] = format.load(from + i * format.bytes);
    });
  }
  void translate(memref::LoadOp op) {
    translateAccess(op, op.getMemRef(), op.getResult(), false);
  }
  void translate(memref::StoreOp op) {
    translateAccess(op, op.getMemRef(), op.getValue(), true);
  }
  void translate(tile::VnniOp op) {
    t.emit([acc = t(op.getAcc()), a = t(op.getA()), b = t(op.getB()),
            to = t(op.getResult()),
            lanes = lanesOf(op.getType())](Thread &thread) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        auto sum = static_cast<uint32_t>(thread[acc + lane]);
        for (int shift : {0, 8, 16, 24})
          sum += static_cast<uint8_t>(thread[a + lane] >> shift) *
                 static_cast<int8_t>(thread[b + lane] >> shift);
        thread[to + lane] = sum;
      }
    });
  }

  void translate(tile::LookUpOp op) {
    t.emit([table = t(op.getTable()), indices = t(op.getIndices()),
            to = t(op.getResult()),
            lanes = lanesOf(op.getType())](Thread &thread) {
      for (size_t lane = 0; lane < lanes; ++lane)
        thread[to + lane] = thread[table + thread[indices + lane] % lanes];
    });
  }

  void translate(vector::LoadOp op) {
    translateAccess(op, op.getBase(), op.getResult(), false);
  }
  void translate(vector::StoreOp op) {
    translateAccess(op, op.getBase(), op.getValueToStore(), true);
  }

  void translate(tile::CpAsyncOp op) {
    std::optional<RegisterNumber> count;
    if (op.getBytes())
      count = t(op.getBytes());
    t.emit(
        [count, from = ElementAddress(t, op.getSource(), op.getSourceIndex()),
         to =
             ElementAddress(t, op.getMemory(), op.getIndex())](Thread &thread) {
          constexpr int64_t kSize = ir::kVectorBytes;
          int64_t bytes = count ? static_cast<int64_t>(thread[*count]) : kSize;
          if (bytes > kSize)
            throw Fault("copies {0} bytes; the limit is {1}", bytes, kSize);
          Span span = {static_cast<int64_t>(to(thread)), kSize};
          std::byte *data = thread.write(span.start, kSize, kSize);
          std::fill_n(data, kSize, std::byte{0});
          if (bytes > 0)
            std::memcpy(data, thread.read(from(thread), bytes, kSize), bytes);
          thread.block->shared.startWrite(span);
          thread.copies.open.push_back(span);
        });
  }

  void translate(tile::TmaLoadOp op) { translateTmaLoad(op); }
  void translate(tile::TmaLoadIm2colOp op) { translateTmaLoad(op); }
  template <typename Op>
  void translateTmaLoad(Op op) {
    std::optional<RegisterNumber> mask;
    if (op.getMask())
      mask = t(op.getMask());
    t.emit([mask, box = Box(t, op),
            barrier = t(op.getBarrier())](Thread &thread) {
      KernelRun &launch = *thread.launch;
      Span span = box.spanOf(thread);
      thread.checkWrite(span.start);
      Word ranks = mask
                       ? thread[*mask]
                       : Word{1} << thread.block->number % launch.clusterBlocks;
      for (; ranks; ranks &= ranks - 1) {
        ThreadBlock &block = launch.blockOfRank(std::countr_zero(ranks));
        box.load(thread, block.shared.startWrite(span));
        Mbarrier &full = block.mbarrier(static_cast<int64_t>(thread[barrier]));
        full.incoming.push_back(span);
      }
    });
  }

  /// The bytes may hold anything: here, NaN.
  void translate(tile::TmaOmitOp op) {
    t.emit([address = ElementAddress(t, op.getMemory(), op.getIndex()),
            bytes = t(op.getBytes()),
            barrier = t(op.getBarrier())](Thread &thread) {
      Span span = {static_cast<int64_t>(address(thread)),
                   static_cast<int64_t>(thread[bytes])};
      thread.checkWrite(span.start);
      std::memset(thread.block->shared.startWrite(span), 0xFF, span.size);
      thread.block->mbarrier(static_cast<int64_t>(thread[barrier]))
          .incoming.push_back(span);
    });
  }

  void translate(tile::TmaStoreOp op) {
    t.emit([box = Box(t, op)](Thread &thread) {
      Span span = box.spanOf(thread);
      box.store(thread, thread.block->shared.startRead(span));
      thread.stores.open.push_back(span);
      thread.stores.commit();
    });
  }

  void translate(NVVM::CpAsyncBulkWaitGroupOp op) {
    t.emit([pending = op.getGroup()](Thread &thread) {
      thread.block->shared.finishReads(thread.stores.finish(pending));
    });
  }

  Translator &t;
};

} // namespace

bool translateThreadOp(Translator &translator, Operation *op) {
  using namespace tile;
  // Memory has one order here, registers no limit, and kernels do not overlap.
  return isa<PrefetchTensorMapOp, memref::PrefetchOp, NVVM::FenceProxyOp,
             NVVM::FenceMbarrierInitOp, NVVM::SetMaxRegisterOp,
             NVVM::GriddepcontrolOp, NVVM::PMEventOp>(op) ||
         dispatch<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp,
                  gpu::GridDimOp, WarpIdOp, PinOp, NVVM::ElectSyncOp,
                  gpu::DynamicSharedMemoryOp, memref::ViewOp, DataOp, StrideOp,
                  MakeTensorMapOp, memref::LoadOp, memref::StoreOp,
                  vector::LoadOp, vector::StoreOp, VnniOp, LookUpOp, CpAsyncOp,
                  TmaLoadOp, TmaLoadIm2colOp, TmaOmitOp, TmaStoreOp,
                  NVVM::CpAsyncBulkWaitGroupOp>(op, ThreadOps{translator});
}

} // namespace hetero::simulate
