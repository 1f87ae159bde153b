#include "passes/vectorize/Evaluator.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::passes {

TypedAttr splatOf(Value tile) {
  SplatElementsAttr splat;
  return matchPattern(tile, m_Constant(&splat))
             ? splat.getSplatValue<TypedAttr>()
             : TypedAttr();
}

int64_t lengthOf(Type piece) {
  if (auto fragment = dyn_cast<tile::FragmentType>(piece))
    return fragment.getSize();
  auto vector = dyn_cast<VectorType>(piece);
  return vector ? vector.getNumElements() : 1;
}

SmallVector<Value> unpack(Builder &builder, Value piece) {
  if (auto fragment = dyn_cast<tile::FragmentType>(piece.getType()))
    return tile::FromFragmentOp::create(
               builder,
               SmallVector<Type>(fragment.getSize(), fragment.getElementType()),
               piece)
        .getResults();
  if (isa<VectorType>(piece.getType()))
    return vector::ToElementsOp::create(builder, piece).getResults();
  return {piece};
}

Value pack(Builder &builder, Type piece, ValueRange elements) {
  if (isa<tile::FragmentType>(piece))
    return tile::ToFragmentOp::create(builder, piece, elements);
  if (isa<VectorType>(piece))
    return builder.createOrFold<vector::FromElementsOp>(piece, elements);
  return elements.front();
}

bool Evaluator::canEvaluate(Value tile, bool held) {
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    return llvm::all_of(map.getInputs(),
                        [&](Value input) { return canEvaluate(input, held); });
  if (!tile::isTile(tile.getType()) || splatOf(tile) ||
      tile.getDefiningOp<tile::LoadOp>())
    return true;
  Operation *source = isa<BlockArgument>(tile)
                          ? tile.getParentBlock()->getParentOp()
                          : tile.getDefiningOp();
  return held && isa<scf::ForOp, tile::MmaOp, tile::MmaWaitOp>(source);
}

Access &Evaluator::accessTo(Value source) {
  std::unique_ptr<Access> &access = accesses[source];
  if (access)
    return *access;
  if (auto load = source.getDefiningOp<tile::LoadOp>())
    access = std::make_unique<GlobalAccess>(team, tile::Window::of(load), share,
                                            load.getCondition());
  else
    access = std::make_unique<SharedAccess>(team.builder, source, share.base,
                                            share.run);
  return *access;
}

Value Evaluator::runMap(tile::MapOp map, Offset offset) {
  Block &body = *map.getBody();
  IRMapping mapping;
  for (int axis : {0, 1})
    if (!body.getArgument(axis).use_empty())
      mapping.map(body.getArgument(axis),
                  (Int(team.builder, share.base[axis]) + offset[axis]).get());
  for (auto [input, argument] :
       llvm::zip_equal(map.getInputs(), body.getArguments().drop_front(2)))
    mapping.map(argument, at(input, offset));
  for (Operation &op : body.without_terminator())
    team.builder.clone(op, mapping);
  return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
}

Value Evaluator::readHeld(const Pieces &pieces, Offset offset) {
  int64_t index = llvm::find(share.offsets, offset) - share.offsets.begin();
  int64_t length = lengthOf(pieces.front().getType());
  Value piece = pieces[index / length];
  SmallVector<Value> &elements = unpacked[piece];
  if (elements.empty())
    elements = unpack(team.builder, piece);
  return elements[index % length];
}

Value Evaluator::at(Value tile, Offset offset) {
  if (held && held->contains(tile))
    return readHeld(held->at(tile), offset);
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    return runMap(map, offset);
  if (TypedAttr splat = splatOf(tile)) {
    SmallVector<Value> &element = unpacked[tile];
    if (element.empty())
      element.push_back(arith::ConstantOp::create(team.builder, splat));
    return element.front();
  }
  return accessTo(tile).read(offset);
}

void Evaluator::prefetch(Value tile, ArrayRef<Offset> offsets) {
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    for (Value input : map.getInputs())
      prefetch(input, offsets);
  else if (tile.getDefiningOp<tile::LoadOp>())
    for (Offset offset : offsets)
      at(tile, offset);
}

} // namespace hetero::passes
