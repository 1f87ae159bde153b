// A `concat`, a `pad` and an `insert_slice` are maps that gather their parts. A
// part that a cheap map computes need not be written out first:
//
//   %n = map (%x) { negf }
//   %y = map (%n[gather]) { extract %n[i - 8] }
//
// becomes
//
//   %y = map (%x[gather]) { i - 8 is in range ? negf(extract %x[i - 8]) : 0 }
//
// A gather may read an element many times, so the part's map must
//  1. have no other reader and no schedule;
//  2. read at most one tensor, which leaves the number of loads as it was; and
//  3. be a few simple ops.

#include "passes/frontend/FuseGathers.h"

#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"
#include "passes/frontend/SplitCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr unsigned kMaxPartOps = 8;
constexpr unsigned kMaxGathersOfPart = 4;

bool isSimple(Operation &op) {
  return isa<ir::IndexOp, ir::YieldOp>(op) ||
         (isa<arith::ArithDialect>(op.getDialect()) &&
          !isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp, arith::DivUIOp,
               arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp,
               arith::CeilDivSIOp, arith::CeilDivUIOp>(op));
}

/// The map behind an input of `reader`, if the rules let `reader` compute it.
ir::MapOp findPart(ir::MapOp reader, unsigned input) {
  auto part = reader.getInputs()[input].getDefiningOp<ir::MapOp>();
  if (!part || !ir::isGathered(reader.getAxesOfInput(input)) ||
      part.getSchedule() || !part->hasOneUse() ||
      llvm::count_if(part.getInputs(), rankOf) > 1)
    return {};
  for (unsigned index : llvm::seq<unsigned>(part.getInputs().size()))
    if (llvm::is_contained(part.getAxesOfInput(index), ir::kSummedAxis))
      return {};
  Block &code = part.getBody().front(), &own = reader.getBody().front();
  // The part's sizes and scalars become inputs too.
  int64_t inputs = std::ssize(reader.getInputs()) +
                   std::ssize(part.getInputs()) + rankOf(part);
  bool fits = llvm::hasNItemsOrLess(code, kMaxPartOps) &&
              llvm::hasNItemsOrLess(own, kMaxFusedOps / 2) &&
              llvm::hasNItemsOrLess(own.getArgument(input).getUses(),
                                    kMaxGathersOfPart) &&
              inputs <= kMaxFusedInputs;
  return fits && llvm::all_of(code, isSimple) ? part : nullptr;
}

class GatherFuser {
public:
  explicit GatherFuser(ir::MapOp reader)
      : reader(reader), loc(reader.getLoc()), builder(reader), code(loc) {}

  /// The map that replaces the reader, and computes its `input` by itself.
  ir::MapOp run(unsigned input, ir::MapOp part);

private:
  Value computeAt(ir::MapOp part, ValueRange indices);

  ir::MapOp reader;
  Location loc;
  OpBuilder builder;
  ScalarCode code;
  SizeTracer sizes;
};

Value GatherFuser::computeAt(ir::MapOp part, ValueRange indices) {
  OpBuilder &inner = code.builder();
  Block &body = part.getBody().front();
  IRMapping mapping;
  for (auto [index, input] : llvm::enumerate(part.getInputs())) {
    ArrayRef<int64_t> axes = part.getAxesOfInput(index);
    if (body.getArgument(index).use_empty())
      continue;
    SmallVector<Value> at = llvm::map_to_vector(axes, [&](int64_t axis) {
      return axis < 0 ? code.position(ir::kBroadcastAxis) : indices[axis];
    });
    mapping.map(body.getArgument(index),
                axes.empty() ? code.read(input) : code.gather(input, at));
  }
  for (Operation &op : body.without_terminator()) {
    if (auto index = dyn_cast<ir::IndexOp>(op))
      mapping.map(index.getResult(), indices[index.getAxis()]);
    else
      inner.clone(op, mapping);
  }
  Value value = mapping.lookup(body.getTerminator()->getOperand(0));
  // A gather from a transposed tensor gives its own zeros.
  if (auto gather = value.getDefiningOp<ir::ExtractOp>();
      gather &&
      std::ranges::is_permutation(SmallVector<Value>(gather.getIndices()),
                                  SmallVector<Value>(indices)))
    return value;
  Value zero =
      arith::ConstantOp::create(inner, loc, inner.getZeroAttr(value.getType()));
  for (auto [index, size] :
       llvm::zip_equal(indices, sizes.buildSizes(builder, part))) {
    Value isInside = arith::CmpIOp::create(
        inner, loc, arith::CmpIPredicate::ult, index,
        code.read(getValueOrCreateConstantIndexOp(builder, loc, size)));
    value = arith::SelectOp::create(inner, loc, isInside, value, zero);
  }
  return value;
}

ir::MapOp GatherFuser::run(unsigned input, ir::MapOp part) {
  Block &body = reader.getBody().front();
  IRMapping mapping;
  for (auto [index, value] : llvm::enumerate(reader.getInputs()))
    if (index != input)
      mapping.map(body.getArgument(index),
                  code.read(value, reader.getAxesOfInput(index)));
  for (Operation &op : body.without_terminator()) {
    auto gather = dyn_cast<ir::ExtractOp>(op);
    if (!gather || gather.getTensor() != body.getArgument(input)) {
      code.builder().clone(op, mapping);
      continue;
    }
    SmallVector<Value> indices =
        llvm::map_to_vector(gather.getIndices(),
                            [&](Value index) { return mapping.lookup(index); });
    mapping.map(gather.getResult(), computeAt(part, indices));
  }
  ir::MapOp fused = code.finishMap(
      builder, mapping.lookup(body.getTerminator()->getOperand(0)),
      sizes.buildSizes(builder, reader));
  fused.setScheduleAttr(reader.getScheduleAttr());
  return fused;
}

} // namespace

bool fuseIntoGathers(Block &body) {
  bool changed = false;
  for (ir::MapOp map : llvm::to_vector(body.getOps<ir::MapOp>()))
    for (unsigned input = 0; input < map.getInputs().size();) {
      ir::MapOp part = findPart(map, input);
      if (!part) {
        ++input;
        continue;
      }
      ir::MapOp fused = GatherFuser(map).run(std::exchange(input, 0), part);
      map.replaceAllUsesWith(fused.getResult());
      std::exchange(map, fused).erase();
      part.erase();
      changed = true;
    }
  return changed;
}

} // namespace hetero::passes
