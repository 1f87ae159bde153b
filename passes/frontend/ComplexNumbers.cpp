// Three steps leave no complex value:
//
//  1. Structured ops become generics on the parts (ComplexLoops.cpp).
//  2. Shaped types gain their last axis in place, and views are told of it.
//  3. Upstream expands the scalar ops, down to `complex.create`, `complex.re`
//     and `complex.im`, which then cancel.

#include "passes/frontend/ComplexNumbers.h"

#include "passes/frontend/Importable.h"
#include "passes/frontend/Retype.h"

#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isComplex(Type type) {
  return isa<ComplexType>(getElementTypeOrSelf(type));
}
bool isComplexShaped(Type type) {
  return isa<ShapedType>(type) && isComplex(type);
}

bool touches(Operation *op, bool (*test)(Type)) {
  return llvm::any_of(op->getOperandTypes(), test) ||
         llvm::any_of(op->getResultTypes(), test);
}

/// Types that cannot be imported stay as they are, and are refused there.
Type withParts(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!isComplexShaped(type) || !shaped.hasRank())
    return type;
  Type part = cast<ComplexType>(shaped.getElementType()).getElementType();
  SmallVector<int64_t> shape(shaped.getShape());
  shape.push_back(2);
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref || memref.getLayout().isIdentity())
    return shaped.clone(shape, part);
  if (!memref.isStrided())
    return type;
  // A launch brings the real strides.
  SmallVector<int64_t> strides(shape.size(), ShapedType::kDynamic);
  return MemRefType::get(
      shape, part,
      StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic, strides));
}

ElementsAttr withPartsOf(ElementsAttr value) {
  auto type = cast<ShapedType>(withParts(value.getType()));
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  auto dense = dyn_cast<DenseElementsAttr>(value);
  if (!dense)
    return value;
  if (!dense.isSplat())
    return DenseElementsAttr::getFromRawBuffer(type, dense.getRawData());
  SmallVector<char, 0> bytes;
  for (int64_t count = dense.getNumElements(); count > 0; --count)
    llvm::append_range(bytes, dense.getRawData());
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

/// One complex number in every element becomes a `linalg.fill`.
void turnSplatIntoFill(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value number;
  ValueRange sizes;
  if (auto splat = dyn_cast<tensor::SplatOp>(op)) {
    number = splat.getInput();
    sizes = splat.getDynamicSizes();
  } else if (SplatElementsAttr value; matchPattern(op, m_Constant(&value))) {
    number = complex::ConstantOp::create(
        builder, value.getElementType(),
        cast<ArrayAttr>(*value.value_begin<Attribute>()));
  } else {
    return;
  }
  Value empty =
      tensor::EmptyOp::create(builder, op->getResult(0).getType(), sizes);
  op->replaceAllUsesWith(linalg::FillOp::create(builder, number, empty));
  op->erase();
}

SmallVector<int64_t> followedBy(ArrayRef<int64_t> numbers, int64_t last) {
  SmallVector<int64_t> all(numbers);
  all.push_back(last);
  return all;
}

/// `rank` is the higher of the two.
template <typename Reshape>
void addGroup(Reshape op, int64_t rank) {
  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  if (groups.empty())
    groups.push_back(llvm::to_vector<2>(llvm::seq(rank + 1)));
  else
    groups.push_back({rank});
  Builder builder(op);
  op.setReassociationAttr(getReassociationIndicesAttribute(builder, groups));
}

void splitExtract(tensor::ExtractOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto read = [&](int64_t part) -> Value {
    SmallVector<Value> indices = op.getIndices();
    indices.push_back(arith::ConstantIndexOp::create(builder, part));
    return tensor::ExtractOp::create(
        builder, cast<ComplexType>(op.getType()).getElementType(),
        op.getTensor(), indices);
  };
  Value real = read(0), imaginary = read(1);
  op.replaceAllUsesWith(
      complex::CreateOp::create(builder, op.getType(), real, imaginary)
          .getResult());
  op.erase();
}

LogicalResult splitPadding(tensor::PadOp op) {
  Block &body = op.getRegion().front();
  Operation *yield = body.getTerminator();
  if (!hasEqualParts(yield->getOperand(0)))
    return refuse(op) << ": a complex padding must have equal parts, as 0 has";
  OpBuilder builder(yield);
  yield->setOperand(
      0, complex::ReOp::create(builder, op.getLoc(), yield->getOperand(0)));
  body.addArgument(builder.getIndexType(), op.getLoc());
  op.setStaticLow(followedBy(op.getStaticLow(), 0));
  op.setStaticHigh(followedBy(op.getStaticHigh(), 0));
  return success();
}

/// Step 2, for an op with a complex tensor or memref.
LogicalResult addAxis(Operation *op) {
  if (auto padding = dyn_cast<tensor::PadOp>(op))
    return splitPadding(padding);
  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case([](tensor::ExtractOp extract) { splitExtract(extract); })
      .Case<tensor::CollapseShapeOp, memref::CollapseShapeOp>(
          [](auto view) { addGroup(view, view.getSrcType().getRank()); })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>([](auto view) {
        addGroup(view, view.getResultType().getRank());
        view.setStaticOutputShape(followedBy(view.getStaticOutputShape(), 2));
      })
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp, memref::SubViewOp>(
          [](auto view) {
            view.setStaticOffsets(followedBy(view.getStaticOffsets(), 0));
            view.setStaticSizes(followedBy(view.getStaticSizes(), 2));
            view.setStaticStrides(followedBy(view.getStaticStrides(), 1));
          })
      .Case<linalg::GenericOp, arith::ConstantOp, func::CallOp, func::ReturnOp,
            tensor::EmptyOp, tensor::DimOp, tensor::CastOp, tensor::ConcatOp,
            memref::AllocOp, memref::AllocaOp, memref::DeallocOp, memref::DimOp,
            memref::CastOp, memref::CopyOp, memref::GetGlobalOp,
            ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
          [](auto) {})
      .Default([&](Operation *) { isKnown = false; });
  if (!isKnown)
    return refuse(op) << " on complex numbers";
  return success();
}

/// Step 3.
LogicalResult expandScalars(ModuleOp module) {
  module.walk([](arith::SelectOp op) {
    if (!isComplex(op.getType()))
      return;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    auto select = [&]<typename Part>(Part) -> Value {
      Value ifSo = Part::create(builder, op.getTrueValue());
      return arith::SelectOp::create(builder, op.getCondition(), ifSo,
                                     Part::create(builder, op.getFalseValue()));
    };
    Value real = select(complex::ReOp()), imaginary = select(complex::ImOp());
    op.replaceAllUsesWith(
        complex::CreateOp::create(builder, op.getType(), real, imaginary)
            .getResult());
    op.erase();
  });
  RewritePatternSet patterns(module.getContext());
  populateComplexToStandardConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalDialect<complex::ComplexDialect>();
  target.addLegalOp<complex::ConstantOp, complex::CreateOp, complex::ReOp,
                    complex::ImOp>();
  if (failed(applyPartialConversion(module, target, std::move(patterns))))
    return failure();

  SmallVector<Operation *> scalars;
  module.walk([&](Operation *op) {
    if (isa_and_present<complex::ComplexDialect>(op->getDialect()))
      scalars.push_back(op);
    OpBuilder builder(op);
    if (SmallVector<Value> folded; isa<complex::ReOp, complex::ImOp>(op) &&
                                   succeeded(builder.tryFold(op, folded)))
      op->replaceAllUsesWith(folded);
  });
  for (Operation *op : llvm::reverse(scalars))
    if (op->use_empty())
      op->erase();
  return success();
}

SmallVector<Operation *> findOps(ModuleOp module, bool (*test)(Type)) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (touches(op, test))
      ops.push_back(op);
  });
  return ops;
}

} // namespace

LogicalResult splitComplexNumbers(ModuleOp module) {
  if (findOps(module, isComplex).empty())
    return success();
  llvm::for_each(findOps(module, isComplexShaped), turnSplatIntoFill);
  SmallVector<Operation *> nests = findOps(module, isComplex);
  llvm::erase_if(nests, std::not_fn(llvm::IsaPred<linalg::LinalgOp>));
  for (Operation *op : nests)
    if (failed(splitComplexLoops(op)))
      return failure();
  for (Operation *op : findOps(module, isComplexShaped))
    if (failed(addAxis(op)))
      return failure();
  declareTypes(module, isComplexShaped);
  retype(module, withParts, [](TypedAttr value) -> TypedAttr {
    auto elements = dyn_cast<ElementsAttr>(value);
    return elements ? withPartsOf(elements) : value;
  });
  return expandScalars(module);
}

} // namespace hetero::passes
