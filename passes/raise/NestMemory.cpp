// A window is read and written in the first of these ways that applies:
//
//  1. It is the window that was last written, and its values are at hand.
//  2. It is the whole array or a slice of it, perhaps reshaped.
//  3. It is gathered. To write it, each element of the array works out from its
//     position whether it is in the window, and gathers its new value.
//
// A slice is checked by each launch and a gather is never out of range, so no
// access leaves its array even where the loops would have.

#include "passes/raise/NestMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::raise {

struct NestMemory::Slice {
  SmallVector<OpFoldResult> offsets, sizes, strides;
  /// Without the axes that the window has one position along.
  RankedTensorType type;
  /// The window's axes that make up each axis of `type`.
  SmallVector<ReassociationIndices> groups;
  bool isWhole = true;
};

namespace {

Value castTo(ImplicitLocOpBuilder &builder, Type type, Value tensor) {
  return tensor.getType() == type
             ? tensor
             : tensor::CastOp::create(builder, type, tensor);
}

IndexPolynomial magnitudeOf(const IndexPolynomial &stride) {
  return stride.looksNegative() ? -stride : stride;
}

/// The elements that the digits after the first span, for each suffix.
Polynomials findSpans(const ReachedElements &window,
                      const ReachedElements::Subscript &subscript) {
  Polynomials spans(subscript.digits.size());
  IndexPolynomial span = 1;
  for (size_t index = spans.size(); index-- > 0;) {
    const ReachedElements::Digit &digit = subscript.digits[index];
    spans[index] = span;
    span = span + magnitudeOf(digit.stride) * (window.ends[digit.axis] - 1);
  }
  return spans;
}

} // namespace

/// Tests each subscript at the two corners of the box where it is least and
/// greatest, provided that the loops reach them.
void NestMemory::checkCorners(const ArrayAccess &access, const Space &space) {
  for (auto [index, size] : llvm::enumerate(access.array->sizes)) {
    IndexPolynomial subscript = space.translate(access.subscripts[index]);
    if (!algebra.isLinear(subscript))
      continue;
    for (bool isGreatest : {true, false}) {
      Substitution corner;
      for (Var axis : space.axes())
        corner[axis] =
            subscript.coefficientOf(axis).looksNegative() == isGreatest
                ? 0
                : algebra[axis].a - 1;
      Polynomials reached = output.whenNotEmpty(space.axes());
      for (const IndexPolynomial &constraint : space.taken().constraints)
        reached.push_back(algebra.substitute(constraint, corner));
      IndexPolynomial extreme = algebra.substitute(subscript, corner);
      output.require(isGreatest ? size - 1 - extreme : extreme, reached,
                     access.op->getLoc(),
                     "subscript " + Twine(index) + " of " + access.array->name +
                         (isGreatest ? " runs past the end of the array"
                                     : " is negative"));
    }
  }
}

std::optional<ReachedElements> NestMemory::locate(const ArrayAccess &access,
                                                  const Space &space) {
  bool isReached = space.hasEntered(access.path);
  if (isReached && space.isSettled() && space.taken().conditions.empty())
    checkCorners(access, space);
  ReachedElements window;
  for (auto [original, size] :
       llvm::zip(access.subscripts, access.array->sizes)) {
    IndexPolynomial whole = space.translate(original);
    if (!algebra.isLinear(whole))
      return std::nullopt;
    Vars axes = algebra.countersOf(whole);
    // A fixed subscript may be out of range where the loops are empty.
    window.isInside &=
        (isReached && space.isBox() && !axes.empty()) ||
        (algebra.proves(whole) && algebra.proves(size - 1 - whole));
    llvm::sort(axes, [&](Var x, Var y) {
      IndexPolynomial p = whole.coefficientOf(x), q = whole.coefficientOf(y);
      return std::tuple(p.degree(), p.height(), y) >
             std::tuple(q.degree(), q.height(), x);
    });
    ReachedElements::Subscript &subscript = window.subscripts.emplace_back();
    subscript.base = whole;
    for (Var axis : axes) {
      IndexPolynomial stride = whole.coefficientOf(axis);
      subscript.base = subscript.base - stride * IndexPolynomial::of(axis);
      size_t position = llvm::find(window.axes, axis) - window.axes.begin();
      subscript.digits.push_back({stride, position});
      if (position == window.axes.size()) {
        window.axes.push_back(axis);
        window.ends.push_back(algebra[axis].a);
      }
    }
  }
  return window;
}

std::optional<NestMemory::Slice>
NestMemory::sliceOf(const NestArray &array, const ReachedElements &window) {
  if (!window.isInside)
    return std::nullopt;
  Slice slice;
  SmallVector<int64_t> shape;
  size_t nextAxis = 0;
  for (auto [subscript, size] : llvm::zip(window.subscripts, array.sizes)) {
    IndexPolynomial base = subscript.base, step = 1, count = 1, end = 1;
    if (!subscript.digits.empty()) {
      step = subscript.digits.back().stride;
      if (step.asConstant().value_or(0) <= 0)
        return std::nullopt;
      ReassociationIndices &group = slice.groups.emplace_back();
      for (const ReachedElements::Digit &digit : subscript.digits) {
        if (digit.axis != nextAxis)
          return std::nullopt;
        group.push_back(nextAxis++);
      }
      // Several digits must be those of a dense array.
      IndexPolynomial dense = step;
      for (const ReachedElements::Digit &digit :
           llvm::reverse(subscript.digits)) {
        if (digit.stride != dense)
          return std::nullopt;
        dense = dense * algebra.whole(window.ends[digit.axis]);
        end = end * window.ends[digit.axis];
        count = count * algebra.max(window.ends[digit.axis], 0);
      }
      shape.push_back(count.asConstant().value_or(ShapedType::kDynamic));
      // An empty window may lie anywhere, but an empty slice may not.
      if (!algebra.proves(base) || !algebra.proves(size - base))
        base = base * algebra.min(count, 1);
    }
    if (algebra.proves(base + step * (count - 1) - size))
      return std::nullopt;
    slice.isWhole &=
        !subscript.digits.empty() && base == 0 && step == 1 &&
        (count == size || (end == size && subscript.digits.size() == 1));
    slice.offsets.push_back(output.foldedOf(base));
    slice.sizes.push_back(output.foldedOf(count));
    slice.strides.push_back(output.foldedOf(step));
  }
  slice.type = RankedTensorType::get(shape, getElementTypeOrSelf(array.root));
  return slice;
}

const NestMemory::Version &NestMemory::versionOf(const NestArray &array,
                                                 size_t version) {
  std::vector<Version> &known = versions[&array];
  if (known.empty()) {
    Value tensor = array.root;
    auto type = cast<ShapedType>(tensor.getType());
    if (array.isInLoop)
      tensor = tensor::EmptyOp::create(
          output.builder,
          llvm::map_to_vector(array.sizes,
                              [&](const IndexPolynomial &size) {
                                return output.foldedOf(size);
                              }),
          type.getElementType());
    else if (isa<MemRefType>(type))
      tensor = bufferization::ToTensorOp::create(
          output.builder,
          RankedTensorType::get(type.getShape(), type.getElementType()), tensor,
          /*restrict=*/true, /*writable=*/false);
    known.push_back({0, tensor});
  }
  return *llvm::find_if(llvm::reverse(known), [&](const Version &each) {
    return each.firstReader <= version;
  });
}

Value NestMemory::tensorOf(const NestArray &array, size_t version) {
  return versionOf(array, version).tensor;
}

std::optional<Field> NestMemory::read(const NestArray &array, size_t version,
                                      const ReachedElements &window) {
  const Version &found = versionOf(array, version);
  if (found.values && found.window.coincides(window))
    return Field{found.values, window.axes};
  std::optional<Slice> slice = sliceOf(array, window);
  if (!slice)
    return std::nullopt;
  Value tensor = found.tensor;
  if (!slice->isWhole)
    tensor = tensor::ExtractSliceOp::create(output.builder, slice->type, tensor,
                                            slice->offsets, slice->sizes,
                                            slice->strides);
  if (slice->groups.size() < window.axes.size()) {
    SmallVector<OpFoldResult> sizes = llvm::map_to_vector(
        window.axes, [&](Var axis) { return output.sizeOf(axis); });
    tensor = tensor::ExpandShapeOp::create(
        output.builder, slice->type.clone(decomposeMixedValues(sizes).first),
        castTo(output.builder, slice->type, tensor), slice->groups, sizes);
  }
  return Field{tensor, window.axes};
}

/// Different points of a window are different elements if each stride is at
/// least what the shorter ones span.
void NestMemory::requireDistinct(const ArrayAccess &store,
                                 const ReachedElements &window) {
  for (const ReachedElements::Subscript &subscript : window.subscripts)
    for (auto [digit, span] :
         llvm::zip(subscript.digits, findSpans(window, subscript))) {
      Polynomials when = output.whenNotEmpty(window.axes);
      when.push_back(window.ends[digit.axis] - 2);
      output.require(magnitudeOf(digit.stride) - span, when, store.op->getLoc(),
                     "the rows of " + store.array->name +
                         " overlap: its leading dimension is less than the "
                         "length of a row");
    }
}

Value NestMemory::scatter(const NestArray &array, const ReachedElements &window,
                          Value values, Value before) {
  Body body(output);
  ImplicitLocOpBuilder &at = body.builder;
  auto build = [&](const IndexPolynomial &x) {
    return output.build(at, x, [&](Var axis) { return body.position(axis); });
  };
  Value inside = body.test({});
  auto require = [&](arith::CmpIPredicate predicate, Value x, Value y) {
    inside = at.createOrFold<arith::AndIOp>(
        arith::CmpIOp::create(at, predicate, x, y), inside);
  };
  Vars axes;
  SmallVector<Value> indices(window.axes.size());
  for (auto [subscript, size] : llvm::zip(window.subscripts, array.sizes)) {
    axes.push_back(algebra.newAxis(size));
    IndexPolynomial offset = IndexPolynomial::of(axes.back()) - subscript.base;
    for (const ReachedElements::Digit &digit : subscript.digits)
      if (digit.stride.looksNegative())
        offset = offset - digit.stride * (window.ends[digit.axis] - 1);
    Value rest = build(offset), zero = build(0);
    if (!algebra.proves(offset))
      require(arith::CmpIPredicate::sge, rest, zero);
    for (auto [digit, span] :
         llvm::zip(subscript.digits, findSpans(window, subscript))) {
      // The stride of an axis with one position may be anything.
      Value stride =
          build(algebra.max(algebra.max(magnitudeOf(digit.stride), span), 1));
      Value index = at.createOrFold<arith::DivUIOp>(rest, stride);
      rest = at.createOrFold<arith::RemUIOp>(rest, stride);
      const IndexPolynomial &end = window.ends[digit.axis];
      require(arith::CmpIPredicate::slt, index, build(end));
      if (digit.stride.looksNegative())
        index = arith::SubIOp::create(at, build(end - 1), index);
      if (Value earlier = std::exchange(indices[digit.axis], index))
        require(arith::CmpIPredicate::eq, index, earlier);
    }
    if (getConstantIntValue(rest) != 0)
      require(arith::CmpIPredicate::eq, rest, zero);
  }
  Value changed = body.gather(values, indices);
  Value old = body.read({before, axes});
  return body.finish(arith::SelectOp::create(at, inside, changed, old), axes)
      .tensor;
}

void NestMemory::write(const ArrayAccess &store, size_t statement,
                       const ReachedElements &window, const Field &field) {
  const NestArray &array = *store.array;
  requireDistinct(store, window);
  Version last = versionOf(array, statement);
  Value before =
      last.values && last.window.coincides(window) ? last.before : last.tensor;
  Value values = broadcast(output, field, window.axes).tensor, tensor = values;
  std::optional<Slice> slice = sliceOf(array, window);
  if (slice && slice->groups.size() < window.axes.size())
    tensor =
        tensor::CollapseShapeOp::create(output.builder, values, slice->groups);
  if (!slice)
    tensor = scatter(array, window, values, before);
  else if (!slice->isWhole)
    tensor = tensor::InsertSliceOp::create(
        output.builder, castTo(output.builder, slice->type, tensor), before,
        slice->offsets, slice->sizes, slice->strides);
  tensor = castTo(output.builder, before.getType(), tensor);
  versions[&array].push_back({statement + 1, tensor, before, values, window});
}

void NestMemory::flush() {
  for (auto &[array, known] : versions)
    if (known.size() > 1 && !array->isInLoop)
      bufferization::MaterializeInDestinationOp::create(
          output.builder, Type(), known.back().tensor, array->root,
          /*restrict=*/false, /*writable=*/true);
}

} // namespace hetero::raise
