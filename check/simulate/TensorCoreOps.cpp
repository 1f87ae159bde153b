// The instructions that a warp runs together. The layouts are those of the PTX
// ISA's "Matrix Fragments" and "Shared Memory Matrix Layout" sections, and
// share no code with the passes that they judge.

#include "check/simulate/Code.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

constexpr int64_t kLanes = ir::kWarpThreads;
/// Four neighbouring lanes share a row of accumulators, and eight rows make a
/// matrix.
constexpr int64_t kQuad = 4, kLines = 8, kRows = 16;

/// Emits `work`, which is done once for a warp and gets its lanes.
template <typename Work>
void emitForWarp(Translator &t, Work work) {
  t.emit([work](Thread &thread) {
    if (std::ssize(thread.warp->lanes) != kLanes)
      throw Fault("needs a warp of {0} threads, and has {1}", kLanes,
                  thread.warp->lanes.size());
    thread.asWarp([&] { work(ArrayRef(thread.warp->lanes)); });
  });
}

/// A warp's 16 rows of accumulators, of which each lane holds `size`.
struct WarpAccumulator {
  /// `a` and `b` are widened, with their lines along K.
  void add(ArrayRef<Thread *> lanes, ArrayRef<Word> a, ArrayRef<Word> b) const {
    int64_t depth = std::ssize(a) / kRows;
    for (int64_t lane = 0; lane < kLanes; ++lane)
      for (int64_t i = 0; i < size; ++i) {
        int64_t row = lane / kQuad + i / 2 % 2 * kLines;
        int64_t column = i / 4 * kLines + lane % kQuad * 2 + i % 2;
        Thread &thread = *lanes[lane];
        thread[to + i] = dot(format, fromZero ? 0 : thread[from + i],
                             &a[row * depth], &b[column * depth], depth);
      }
  }

  RegisterNumber from, to;
  int64_t size;
  NumberFormat format;
  bool fromZero = false;
};

DotOperand factorOf(Type element, bool isUnsigned) {
  return {NumberFormat::of(element), isUnsigned, element.isF32()};
}

/// An operand of `mma.sync` with `lines` rows or columns. Its registers go
/// through the lines eight at a time, and then on to the second half of K.
std::vector<Word> readFragments(ArrayRef<Thread *> lanes,
                                const Registers &registers, int64_t lines,
                                const DotOperand &factor,
                                const NumberFormat &sum) {
  int64_t packed = std::max<int64_t>(4 / factor.format.bytes, 1);
  int64_t depth = 2 * kQuad * packed, blocks = lines / kLines;
  std::vector<Word> elements(lines * depth);
  forEachPosition({kLanes, 2 * blocks, packed}, [&](const Indices &at) {
    int64_t lane = at[0], index = at[1], part = at[2];
    int64_t line = index % blocks * kLines + lane / kQuad;
    int64_t k = (index / blocks * kQuad + lane % kQuad) * packed + part;
    Word word = (*lanes[lane])[registers[index]] >> part * factor.format.bits;
    elements[line * depth + k] = factor.widen(factor.format.wrap(word), sum);
  });
  return elements;
}

/// The fields of a `wgmma` descriptor that the passes use.
struct WgmmaDescriptor {
  static constexpr Word kField = 0x3FFF;

  static Word encode(Word start, Word panelBytes, Word swizzle) {
    return (start >> 4 & kField) | (panelBytes >> 4 & kField) << 16 |
           Word{8 - llvm::Log2_64(swizzle)} << 62;
  }
  explicit WgmmaDescriptor(Word bits)
      : start(static_cast<int64_t>(bits & kField) << 4),
        panelBytes(static_cast<int64_t>(bits >> 16 & kField) << 4),
        swizzle(256 >> (bits >> 62)) {}

  int64_t start, panelBytes, swizzle;
};

/// An operand of `wgmma`.
struct SharedOperand {
  /// Starts to read `lines` rows of A or columns of B.
  std::vector<Word> read(Thread &thread, int64_t first, int64_t lines,
                         const NumberFormat &sum) const {
    constexpr int64_t kDepthBytes = 32;
    WgmmaDescriptor where(thread[descriptor]);
    int64_t bytes = factor.format.bytes, depth = kDepthBytes / bytes;
    std::vector<Word> elements;
    forEachPosition({lines, depth}, [&](const Indices &at) {
      int64_t place = first + at[0], k = at[1];
      int64_t offset =
          isTransposed ? place * bytes / where.swizzle * where.panelBytes +
                             k * where.swizzle + place * bytes % where.swizzle
                       : place * where.swizzle + k * bytes;
      Word address = swizzled(where.start + offset, where.swizzle);
      elements.push_back(factor.widen(
          factor.format.load(thread.read(address, bytes, bytes)), sum));
      if (address % ir::kVectorBytes == 0) {
        Span span = {static_cast<int64_t>(address), ir::kVectorBytes};
        thread.block->shared.startRead(span);
        thread.warp->products.open.push_back(span);
      }
    });
    return elements;
  }

  RegisterNumber descriptor;
  DotOperand factor;
  bool isTransposed;
};

/// `ldmatrix` and `stmatrix` move pairs of these.
constexpr NumberFormat kHalf = {16, 2};

/// Whether `fragment` is always the result of a `tile.to_fragment`, which loops
/// may have carried since, and so never that of a `wgmma`.
bool isMadeOfScalars(Value fragment, DenseSet<Value> &seen) {
  if (fragment.getDefiningOp<tile::ToFragmentOp>() ||
      !seen.insert(fragment).second)
    return true;
  auto argument = dyn_cast<BlockArgument>(fragment);
  auto loop = dyn_cast_if_present<scf::ForOp>(
      argument ? argument.getOwner()->getParentOp() : fragment.getDefiningOp());
  if (!loop)
    return false;
  if (!argument)
    argument =
        loop.getRegionIterArg(cast<OpResult>(fragment).getResultNumber());
  return isMadeOfScalars(loop.getTiedLoopInit(argument)->get(), seen) &&
         isMadeOfScalars(loop.getTiedLoopYieldedValue(argument)->get(), seen);
}

struct TensorCoreOps {
  void translate(tile::LdMatrixOp op) {
    emitForWarp(t, [address = ElementAddress(t, op.getMemory(), op.getIndex()),
                    to = t(op.getResults()), isTransposed = op.getTransposed()](
                       ArrayRef<Thread *> lanes) {
      std::array<const std::byte *, kLanes> lines;
      for (auto [line, lane] : llvm::zip(lines, lanes))
        line = lane->read(address(*lane), ir::kVectorBytes, ir::kVectorBytes);
      for (int64_t lane = 0; lane < kLanes; ++lane)
        for (size_t matrix = 0; matrix < to.size(); ++matrix) {
          auto element = [&](int64_t which) {
            int64_t row = lane / kQuad, column = lane % kQuad * 2 + which;
            if (isTransposed)
              std::swap(row, column);
            return kHalf.load(lines[matrix * kLines + row] +
                              column * kHalf.bytes);
          };
          (*lanes[lane])[to[matrix]] = element(0) | element(1) << kHalf.bits;
        }
    });
  }

  void translate(tile::StMatrixOp op) {
    if (op.getPairs().size() > kLanes / kLines)
      throw Fault("stores more than {0} matrices", kLanes / kLines);
    emitForWarp(t, [address = ElementAddress(t, op.getMemory(), op.getIndex()),
                    pairs = t(op.getPairs())](ArrayRef<Thread *> lanes) {
      for (size_t line = 0; line < pairs.size() * kLines; ++line) {
        std::byte *to = lanes[line]->write(address(*lanes[line]),
                                           ir::kVectorBytes, ir::kVectorBytes);
        for (int64_t column = 0; column < 2 * kQuad; ++column) {
          Thread &holder = *lanes[line % kLines * kQuad + column / 2];
          kHalf.store(holder[pairs[line / kLines] + column % 2],
                      to + column * kHalf.bytes);
        }
      }
    });
  }

  void translate(tile::MmaSyncOp op) {
    emitForWarp(
        t, [a = t(op.getA()), b = t(op.getB()),
            left = factorOf(op.getElement(), op.getUnsignedA()),
            right = factorOf(op.getElement(), op.getUnsignedB()),
            accumulators = WarpAccumulator{t(op.getAcc()), t(op.getResult()), 4,
                                           NumberFormat::of(op.getType())}](
               ArrayRef<Thread *> lanes) {
          accumulators.add(
              lanes, readFragments(lanes, a, kRows, left, accumulators.format),
              readFragments(lanes, b, kLines, right, accumulators.format));
        });
  }

  void translate(tile::MatrixDescriptorOp op) {
    if (!llvm::is_contained({32UL, 64UL, 128UL}, op.getSwizzle()))
      throw Fault("has a swizzle of {0}; it must be 32, 64 or 128",
                  op.getSwizzle());
    t.define([address = ElementAddress(t, op.getMemory(), op.getIndex()),
              panelBytes = op.getPanelBytes(),
              swizzle = op.getSwizzle()](Thread &thread) {
      return WgmmaDescriptor::encode(address(thread), panelBytes, swizzle);
    });
  }

  /// Each warp of the group takes 16 rows of A, and all of B.
  void translate(tile::WgmmaOp op) {
    tile::FragmentType type = op.getType();
    SharedOperand a = {t(op.getA()),
                       factorOf(op.getElementA(), op.getUnsignedA()),
                       op.getTransposedA()};
    SharedOperand b = {t(op.getB()),
                       factorOf(op.getElementB(), op.getUnsignedB()),
                       op.getTransposedB()};
    if (type.getSize() % 4 != 0 || a.factor.format.bits != b.factor.format.bits)
      throw Fault("has a shape that no wgmma has");
    WarpAccumulator accumulators = {
        t(op.getAcc()), t(op.getResult()), type.getSize(),
        NumberFormat::of(type.getElementType()), op.getFromZero()};
    Registers ofA;
    if (isa<tile::FragmentType>(op.getA().getType()))
      llvm::append_range(ofA, llvm::seq(a.descriptor, a.descriptor + 4));
    emitForWarp(t, [=](ArrayRef<Thread *> lanes) {
      Thread &thread = *lanes.front();
      int64_t top = thread.id % ir::kWarpgroupThreads / kLanes * kRows;
      accumulators.add(
          lanes,
          ofA.empty()
              ? a.read(thread, top, kRows, accumulators.format)
              : readFragments(lanes, ofA, kRows, a.factor, accumulators.format),
          b.read(thread, 0, 2 * accumulators.size, accumulators.format));
    });
  }

  void translate(NVVM::WgmmaFenceAlignedOp) {}
  void translate(NVVM::WgmmaGroupSyncAlignedOp) {
    emitForWarp(
        t, [](ArrayRef<Thread *> lanes) { lanes[0]->warp->products.commit(); });
  }
  void translate(NVVM::WgmmaWaitGroupSyncOp op) {
    emitForWarp(t, [pending = op.getGroup()](ArrayRef<Thread *> lanes) {
      lanes[0]->block->shared.finishReads(
          lanes[0]->warp->products.finish(pending));
    });
  }

  void translate(tile::ToFragmentOp op) {
    t.move(op.getElements(), op.getFragment());
  }
  void translate(tile::FromFragmentOp op) {
    // Groups that were committed after the fragment's own may still run.
    size_t commits = 0;
    if (auto source = op.getFragment().getDefiningOp<tile::WgmmaOp>();
        source && source->getBlock() == op->getBlock())
      for (Operation *next = source; next != op; next = next->getNextNode())
        commits += isa<NVVM::WgmmaGroupSyncAlignedOp>(next) ? 1 : 0;
    DenseSet<Value> seen;
    bool isOwn = isMadeOfScalars(op.getFragment(), seen);
    t.emit([commits, isOwn](Thread &thread) {
      const AsyncGroups &products = thread.warp->products;
      if (!isOwn && products.isBusy() && products.closed.size() >= commits)
        throw Fault(
            "takes accumulators from a wgmma that has not been waited for");
    });
    t.move(op.getFragment(), op.getElements());
  }

  Translator &t;
};

} // namespace

bool translateTensorCoreOp(Translator &translator, Operation *op) {
  using namespace tile;
  return dispatch<LdMatrixOp, StMatrixOp, MmaSyncOp, MatrixDescriptorOp,
                  WgmmaOp, NVVM::WgmmaFenceAlignedOp,
                  NVVM::WgmmaGroupSyncAlignedOp, NVVM::WgmmaWaitGroupSyncOp,
                  ToFragmentOp, FromFragmentOp>(op, TensorCoreOps{translator});
}

} // namespace hetero::simulate
