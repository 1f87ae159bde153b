#include "passes/vectorize/Evaluator.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "passes/vectorize/Im2col.h"

using namespace mlir;

namespace hetero::passes {

TypedAttr splatOf(Value tile) {
  SplatElementsAttr splat;
  return matchPattern(tile, m_Constant(&splat))
             ? splat.getSplatValue<TypedAttr>()
             : TypedAttr();
}

bool variesAlong(Value tile, int64_t axis) {
  if (auto load = tile.getDefiningOp<tile::LoadOp>())
    return tile::Window::of(load).spans(axis);
  auto map = tile.getDefiningOp<tile::MapOp>();
  if (!map)
    return !splatOf(tile);
  return !map.getBody()->getArgument(axis).use_empty() ||
         llvm::any_of(map.getInputs(),
                      [&](Value input) { return variesAlong(input, axis); });
}

int64_t lengthOf(Type fragment) {
  if (auto opaque = dyn_cast<tile::FragmentType>(fragment))
    return opaque.getSize();
  auto vector = dyn_cast<VectorType>(fragment);
  return vector ? vector.getNumElements() : 1;
}

SmallVector<Value> unpack(Builder &builder, Value fragment) {
  if (auto opaque = dyn_cast<tile::FragmentType>(fragment.getType()))
    return tile::FromFragmentOp::create(
               builder,
               SmallVector<Type>(opaque.getSize(), opaque.getElementType()),
               fragment)
        .getResults();
  if (isa<VectorType>(fragment.getType()))
    return vector::ToElementsOp::create(builder, fragment).getResults();
  return {fragment};
}

Value pack(Builder &builder, Type fragment, ValueRange elements) {
  if (isa<tile::FragmentType>(fragment))
    return tile::ToFragmentOp::create(builder, fragment, elements);
  if (isa<VectorType>(fragment))
    return builder.createOrFold<vector::FromElementsOp>(fragment, elements);
  return elements.front();
}

Access &Evaluator::accessTo(Value source) {
  std::unique_ptr<Access> &access = accesses[source];
  if (access)
    return *access;
  if (auto load = source.getDefiningOp<tile::LoadOp>())
    access =
        makeReader(group, tile::Window::of(load), layout, load.getCondition());
  else
    access = std::make_unique<SharedAccess>(group.builder, source, layout.base,
                                            layout.run);
  return *access;
}

/// Along an axis of size 1, every thread takes the input's only element.
Value Evaluator::readInput(tile::MapOp map, Value input, Offset offset) {
  ArrayRef<int64_t> own = tile::tileTypeOf(input).getShape(),
                    shape = map.getType().getShape();
  if (own == shape)
    return at(input, offset);
  std::array<bool, 2> isBroadcast = {own[0] != shape[0], own[1] != shape[1]};
  ThreadLayout narrow{.base = layout.base, .run = layout.run};
  std::unique_ptr<Evaluator> &evaluator = broadcasts[isBroadcast];
  for (int axis : {0, 1})
    if (isBroadcast[axis]) {
      offset[axis] = 0;
      narrow.run[axis] = 1;
      narrow.base[axis] = evaluator ? Value() : Int(group.builder, 0).get();
    }
  if (!evaluator)
    evaluator = std::make_unique<Evaluator>(group, narrow, held);
  Value &element = broadcastElements[input][offset];
  if (!element)
    element = evaluator->at(input, offset);
  return element;
}

Value Evaluator::runMap(tile::MapOp map, Offset offset) {
  Block &body = *map.getBody();
  IRMapping mapping;
  for (int axis : {0, 1})
    if (!body.getArgument(axis).use_empty())
      mapping.map(body.getArgument(axis),
                  (Int(group.builder, layout.base[axis]) + offset[axis]).get());
  for (auto [input, argument] :
       llvm::zip_equal(map.getInputs(), body.getArguments().drop_front(2)))
    mapping.map(argument, readInput(map, input, offset));
  for (Operation &op : body.without_terminator())
    group.builder.clone(op, mapping);
  return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
}

Value Evaluator::readHeld(const HeldTile &tile, Offset offset) {
  int64_t index = tile.indexOf(offset);
  int64_t length = lengthOf(tile.fragments.front().getType());
  Value fragment = tile.fragments[index / length];
  SmallVector<Value> &elements = unpacked[fragment];
  if (elements.empty())
    elements = unpack(group.builder, fragment);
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
      element.push_back(arith::ConstantOp::create(group.builder, splat));
    return element.front();
  }
  return accessTo(tile).read(offset);
}

void Evaluator::prefetch(Value tile, ArrayRef<Offset> offsets) {
  if (auto map = tile.getDefiningOp<tile::MapOp>()) {
    for (Value input : map.getInputs())
      if (tile::tileTypeOf(input).getShape() == map.getType().getShape())
        prefetch(input, offsets);
  } else if (tile.getDefiningOp<tile::LoadOp>()) {
    for (Offset offset : offsets)
      at(tile, offset);
  }
}

} // namespace hetero::passes
