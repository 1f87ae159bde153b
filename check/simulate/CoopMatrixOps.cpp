// Vulkan's cooperative matrices, in the nominal layout of `tile.coop_mma`: the
// threads of a subgroup have equal parts of a matrix, in row-major order.

#include "check/simulate/Code.h"
#include "dialects/hetero/HeteroAttrs.h"
#include "dialects/hetero/MatrixInstruction.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

/// A matrix in the registers of a subgroup.
struct SubgroupMatrix {
  Word &at(ArrayRef<Thread *> lanes, int64_t row, int64_t column) const {
    int64_t index = row * columns + column;
    return (*lanes[index / size])[first + index % size];
  }

  RegisterNumber first;
  int64_t size, rows, columns;
};

struct CoopMatrixOps {
  /// Emits `work`, which is done once for each subgroup and gets its lanes.
  template <typename Work>
  void emitForSubgroups(Work work) {
    t.emit([work, threads = target.subgroupThreads](Thread &thread) {
      ArrayRef<Thread *> warp = thread.warp->lanes;
      if (std::ssize(warp) % threads != 0)
        throw Fault("needs whole subgroups of {0} threads", threads);
      thread.asWarp([&] {
        for (; !warp.empty(); warp = warp.drop_front(threads))
          work(warp.take_front(threads));
      });
    });
  }

  SubgroupMatrix matrixOf(Value fragment, tile::LayoutRole role) {
    auto type = cast<tile::FragmentType>(fragment.getType());
    std::array<int64_t, 2> shape = target.matrixShape;
    if (role != tile::LayoutRole::Accumulator)
      shape[1 - llvm::to_underlying(role)] =
          ir::cooperativeDepth(type.getElementType(), target);
    int64_t elements = shape[0] * shape[1];
    if (elements == 0 ||
        llvm::divideCeilSigned(elements, target.subgroupThreads) !=
            type.getSize())
      throw Fault("has a matrix that the target lacks");
    return {t(fragment), type.getSize(), shape[0], shape[1]};
  }

  void translate(tile::CoopLoadOp op) {
    SubgroupMatrix to = matrixOf(op, op.getRole());
    NumberFormat format = NumberFormat::of(op.getType().getElementType());
    bool isTransposed = op.getTransposed();
    int64_t stride = op.getStrideAttr().getInt() * format.bytes;
    int64_t length = isTransposed ? to.rows : to.columns;
    int64_t lines = to.rows * to.columns / length;
    // Vulkan wants lines aligned to their own size, or to 16 bytes.
    int64_t alignment =
        std::min<int64_t>(length * format.bytes, ir::kVectorBytes);
    emitForSubgroups([=, address =
                             ElementAddress(t, op.getMemory(), op.getIndex())](
                         ArrayRef<Thread *> lanes) {
      Word start = address(*lanes.front());
      if (llvm::any_of(lanes,
                       [&](Thread *lane) { return address(*lane) != start; }))
        throw Fault("gets different addresses from the threads of a subgroup");
      for (int64_t line = 0; line < lines; ++line) {
        const std::byte *from = lanes.front()->read(
            start + line * stride, length * format.bytes, alignment);
        for (int64_t i = 0; i < length; ++i)
          (isTransposed ? to.at(lanes, i, line) : to.at(lanes, line, i)) =
              format.load(from + i * format.bytes);
      }
    });
  }

  void translate(tile::CoopMmaOp op) {
    using enum tile::LayoutRole;
    DotOperand factor = {NumberFormat::of(op.getA().getType().getElementType()),
                         op.getIsUnsigned(), false};
    emitForSubgroups([factor, a = matrixOf(op.getA(), A),
                      b = matrixOf(op.getB(), B),
                      from = matrixOf(op.getAcc(), Accumulator),
                      to = matrixOf(op, Accumulator),
                      format = NumberFormat::of(op.getType().getElementType())](
                         ArrayRef<Thread *> lanes) {
      int64_t depth = std::min(a.columns, b.rows);
      std::vector<Word> rows, columns;
      forEachPosition({a.rows, depth}, [&](const Indices &at) {
        rows.push_back(factor.widen(a.at(lanes, at[0], at[1]), format));
      });
      forEachPosition({b.columns, depth}, [&](const Indices &at) {
        columns.push_back(factor.widen(b.at(lanes, at[1], at[0]), format));
      });
      forEachPosition({to.rows, to.columns}, [&](const Indices &at) {
        to.at(lanes, at[0], at[1]) =
            dot(format, from.at(lanes, at[0], at[1]), &rows[at[0] * depth],
                &columns[at[1] * depth], depth);
      });
    });
  }

  Translator &t;
  ir::Target target;
};

} // namespace

bool translateCoopMatrixOp(Translator &translator, Operation *op) {
  using tile::CoopLoadOp, tile::CoopMmaOp;
  return isa<CoopLoadOp, CoopMmaOp>(op) &&
         dispatch<CoopLoadOp, CoopMmaOp>(
             op, CoopMatrixOps{translator,
                               ir::findTarget(op).value_or(ir::Target())});
}

} // namespace hetero::simulate
