#include "check/reference/ReadGraph.h"

#include "check/reference/Functions.h"
#include "compiler/program/ProgramState.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "passes/legalize/Activations.h"
#include "runtime/support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::reference {

using ir::Role;

[[noreturn]] static void refuse(Operation *op, const std::string &what = {}) {
  throw Error(Error::Code::Unsupported, "the reference cannot interpret " +
                                            what +
                                            op->getName().getStringRef().str());
}

static ScalarType integerOf(int bits) {
  using enum ElementType;
  return {bits <= 8 ? I8 : bits <= 16 ? I16 : bits <= 32 ? I32 : I64, bits};
}

static ScalarType scalarTypeOf(Type shaped) {
  using enum ElementType;
  Type type = getElementTypeOrSelf(shaped);
  int bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  if (type.isIntOrIndex() && bits <= 64)
    return integerOf(bits);
  for (auto [matches, element] :
       {std::pair(type.isF64(), F64), std::pair(type.isF32(), F32),
        std::pair(type.isF16(), F16), std::pair(type.isBF16(), BF16),
        std::pair(isa<Float8E4M3FNType>(type), E4M3),
        std::pair(isa<Float8E5M2Type>(type), E5M2)})
    if (matches)
      return {element, bits};
  throw Error(Error::Code::Unsupported,
              llvm::formatv("the reference has no type {0}", type).str());
}

/// The step for a second result has `#1` after the name of its op.
static Step readStep(OpResult result) {
  Operation *op = result.getOwner();
  Step step = {op->getName().getStringRef().str()};
  if (result.getResultNumber() != 0)
    step.op += "#1";
  step.type = scalarTypeOf(result.getType());
  if (op->getNumOperands() != 0)
    step.operandType = scalarTypeOf(op->getOperand(0).getType());
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    step.predicate = stringifyEnum(compare.getPredicate());
  else if (auto compare = dyn_cast<arith::CmpIOp>(op))
    step.predicate = stringifyEnum(compare.getPredicate());
  else if (auto cast = dyn_cast<arith::TruncFOp>(op);
           cast && cast.getRoundingmode())
    step.predicate = stringifyEnum(*cast.getRoundingmode());
  else if (auto index = dyn_cast<ir::IndexOp>(op))
    step.integer = static_cast<int64_t>(index.getAxis());
  else if (auto real = op->getAttrOfType<FloatAttr>("value"))
    step.real = real.getValueAsDouble();
  else if (auto integer = op->getAttrOfType<IntegerAttr>("value"))
    step.integer = integer.getValue().getSExtValue();
  return step;
}

static Array readConstant(DenseElementsAttr elements) {
  Array array(scalarTypeOf(elements.getType()).element,
              elements.getType().getShape().vec());
  int64_t index = 0;
  if (runtime::isFloat(array.type()))
    for (const APFloat &value : elements.getValues<APFloat>())
      array.store(index++, std::array{value.convertToDouble()});
  else
    for (const APInt &value : elements.getValues<APInt>())
      array.store(index++, std::array{value.getSExtValue()});
  return array;
}

/// Adds a step, and gives its register. All reads must have been added.
static int append(Node &node, Step step) {
  // A float's bits reach another float by way of an integer.
  if (step.op == "arith.bitcast" && runtime::isFloat(step.type.element) &&
      runtime::isFloat(step.operandType.element)) {
    Step toBits = step;
    toBits.type = step.operandType = integerOf(step.type.bits);
    step.operands = {append(node, std::move(toBits))};
  }
  node.steps.push_back(std::move(step));
  return (node.product ? 1 : 0) + node.reads.size() + node.steps.size() - 1;
}

static int appendCast(Node &node, int operand, Type source, Type target) {
  if (source == target)
    return operand;
  const char *fromFloat =
      isa<FloatType>(target) ? "arith.truncf" : "arith.fptosi";
  const char *fromInteger =
      isa<FloatType>(target) ? "arith.sitofp" : "arith.trunci";
  return append(node, {isa<FloatType>(source) ? fromFloat : fromInteger,
                       {operand},
                       scalarTypeOf(target),
                       scalarTypeOf(source)});
}

static const char *nameOf(passes::ActivationMatch::Kind kind) {
  if (kind == passes::ActivationMatch::Kind::Silu)
    return kSiluOp;
  return kind == passes::ActivationMatch::Kind::Gelu ? kGeluOp : kGeluErfOp;
}

/// Gives the registers of the yielded values.
static std::vector<int> appendBody(Node &node, Block &body,
                                   ArrayRef<int> arguments) {
  DenseMap<Value, int> registers;
  for (auto [argument, number] : llvm::zip(body.getArguments(), arguments))
    registers[argument] = number;
  for (Operation &op : body.without_terminator())
    for (OpResult result : op.getResults()) {
      Step step = readStep(result);
      for (Value operand : op.getOperands())
        step.operands.push_back(registers[operand]);
      if (isa<ir::ExtractOp>(op)) {
        step.integer = step.operands.front();
        step.operands.erase(step.operands.begin());
      }
      if (auto activation = passes::ActivationMatch::endingWith(&op)) {
        step.op = nameOf(activation->kind);
        step.operands = {registers[activation->x]};
      }
      registers[result] = append(node, std::move(step));
    }
  std::vector<int> yielded;
  for (Value value : body.getTerminator()->getOperands())
    yielded.push_back(registers[value]);
  return yielded;
}

namespace {

class GraphReader {
public:
  explicit GraphReader(const std::map<std::size_t, Array> &given)
      : given(given) {}

  Graph read(func::FuncOp function, const std::vector<ArrayLayout> &inputs) {
    layouts = inputs;
    for (BlockArgument argument : function.getArguments())
      numbers[argument] = argument.getArgNumber();
    for (Operation &op : function.front().without_terminator())
      readOp(&op);
    for (Value result : function.front().getTerminator()->getOperands())
      plan.results.push_back(numbers[result]);
    return std::move(plan);
  }

private:
  const ArrayLayout &layoutOf(Value value) { return layouts[numbers[value]]; }

  void readOp(Operation *op) {
    for (OpResult result : op->getResults()) {
      Node node = readNode(result);
      node.type = scalarTypeOf(result.getType()).element;
      numbers[result] = layouts.size();
      layouts.push_back({node.sizes, rowMajorStrides(node.sizes)});
      plan.nodes.push_back(std::move(node));
    }
  }

  Node readNode(OpResult result) {
    Operation *op = result.getOwner();
    if (auto gemm = dyn_cast<ir::GemmOp>(op))
      return readGemm(gemm);
    if (auto map = dyn_cast<ir::MapOp>(op))
      return readMap(map);
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
      return readSlice(slice);
    if (ir::isReshapeOp(op))
      return readReshape(op);
    if (auto reduce = dyn_cast<ir::ReduceOp>(op))
      return readReduce(reduce, result.getResultNumber());
    Node node;
    if (isa<tensor::DimOp>(op)) {
      node.constant = Array(ElementType::I64, {});
      node.constant->store(0, std::array{sizeFrom(op->getResult(0))});
      return node;
    }
    if (DenseElementsAttr elements; matchPattern(op, m_Constant(&elements))) {
      node.constant = readConstant(elements);
      node.sizes = node.constant->sizes();
      return node;
    }
    if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
      refuse(op);
    Step step = readStep(result);
    for (Value operand : op->getOperands())
      step.operands.push_back(addRead(node, operand, {}));
    node.result = append(node, std::move(step));
    return node;
  }

  int64_t evaluate(ir::SizeFormula formula) {
    std::optional<int64_t> number =
        formula
            .substitute([&](int64_t input, int64_t axis) {
              if (axis < 0 && !given.contains(input))
                return ir::SizeFormula();
              return ir::SizeFormula::ofConstant(
                  formula.term().getContext(),
                  axis < 0 ? std::stoll(given.at(input).print(0))
                           : layouts[input].sizes.at(axis));
            })
            .asConstant();
    if (!number)
      throw Error(Error::Code::Unsupported,
                  "a size depends on an integer argument, so the reference "
                  "needs that argument's value");
    return *number;
  }

  int64_t sizeFrom(OpFoldResult size) { return evaluate(ir::formulaOf(size)); }

  /// A copy of `source`, read from `offset` on with these strides.
  Node readCopy(Value source, Sizes sizes, Sizes strides, int64_t offset = 0) {
    return {.sizes = std::move(sizes),
            .reads = {{numbers[source], std::move(strides), offset}}};
  }

  Node readSlice(tensor::ExtractSliceOp op) {
    ArrayLayout source = layoutOf(op.getSource()), slice;
    llvm::SmallBitVector dropped = op.getDroppedDims();
    int64_t offset = 0;
    for (auto [axis, first, size, step] : llvm::enumerate(
             op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
      int64_t begin = sizeFrom(first), count = sizeFrom(size);
      auto [low, high] =
          std::minmax({begin, begin + (count - 1) * sizeFrom(step)});
      if (count < 0 || (count > 0 && (low < 0 || high >= source.sizes[axis])))
        throw Error(Error::Code::InvalidArgument,
                    "at these sizes, a slice reaches outside its tensor");
      offset += begin * source.strides[axis];
      if (dropped[axis])
        continue;
      slice.sizes.push_back(count);
      slice.strides.push_back(sizeFrom(step) * source.strides[axis]);
    }
    return readCopy(op.getSource(), slice.sizes, slice.strides, offset);
  }

  /// The source is first copied to row-major order, which an input may lack.
  Node readReshape(Operation *op) {
    ArrayLayout source = layoutOf(op->getOperand(0));
    Node dense = readCopy(op->getOperand(0), source.sizes, source.strides);
    dense.type = scalarTypeOf(op->getResult(0).getType()).element;
    Node node;
    for (ir::SizeFormula size : ir::formulasOf(op->getResult(0)))
      node.sizes.push_back(evaluate(size));
    if (countElements(node.sizes) != countElements(source.sizes))
      throw Error(Error::Code::InvalidArgument,
                  "a tensor of " + toString(source.sizes) +
                      " cannot be reshaped to " + toString(node.sizes));
    node.reads = {
        {static_cast<int>(layouts.size()), rowMajorStrides(node.sizes)}};
    layouts.push_back({source.sizes, rowMajorStrides(source.sizes)});
    plan.nodes.push_back(std::move(dense));
    return node;
  }

  /// Gives the register that the value's elements will be in, or the number of
  /// its gather.
  int addRead(Node &node, Value value, ArrayRef<int64_t> axes) {
    if (ir::isGathered(axes)) {
      node.gathers.push_back({numbers[value], layoutOf(value)});
      return node.gathers.size() - 1;
    }
    Read read = {numbers[value], Sizes(node.sizes.size())};
    for (auto [axis, stride] : llvm::zip(axes, layoutOf(value).strides))
      if (axis >= 0)
        read.strides[axis] += stride;
    node.reads.push_back(std::move(read));
    return (node.product ? 1 : 0) + node.reads.size() - 1;
  }

  Node readMap(ir::MapOp map) {
    Node node;
    node.sizes = map.getType().getShape().vec();
    ValueRange given = map.getSizes();
    for (int64_t &size : node.sizes) {
      if (ShapedType::isDynamic(size) && !given.empty()) {
        size = sizeFrom(given.front());
        given = given.drop_front();
      }
    }
    SmallVector<int> arguments;
    for (auto [index, input] : llvm::enumerate(map.getInputs())) {
      ArrayRef<int64_t> axes = map.getAxesOfInput(index);
      if (llvm::is_contained(axes, ir::kSummedAxis))
        refuse(map, "an internal form of ");
      for (auto [axis, size] : llvm::zip(axes, layoutOf(input).sizes))
        if (axis >= 0)
          node.sizes[axis] = size;
      arguments.push_back(addRead(node, input, axes));
    }
    node.result = appendBody(node, map.getBody().front(), arguments)[0];
    return node;
  }

  Node readReduce(ir::ReduceOp op, unsigned result) {
    if (op.getSlices())
      refuse(op, "an internal form of ");
    Node node{.result = static_cast<int>(result)};
    Reduction &reduction = node.reduction.emplace();
    SmallVector<int64_t> followed;
    for (auto [axis, size] :
         llvm::enumerate(layoutOf(op.getInputs().front()).sizes)) {
      bool isReduced = llvm::is_contained(op.getAxes(), axis);
      followed.push_back(isReduced ? -1 : std::ssize(node.sizes));
      (isReduced ? reduction.extents : node.sizes).push_back(size);
    }
    auto everyAxis = llvm::to_vector(llvm::seq(std::ssize(node.sizes)));
    SmallVector<int> arguments;
    for (Value init : op.getInits())
      arguments.push_back(addRead(node, init, everyAxis));
    for (Value input : op.getInputs()) {
      arguments.push_back(addRead(node, input, followed));
      Sizes &strides = reduction.strides.emplace_back();
      for (int64_t axis : op.getAxes())
        strides.push_back(layoutOf(input).strides[axis]);
    }
    Block &body = op.getBody().front();
    reduction.nexts = appendBody(node, body, arguments);
    auto add =
        body.getTerminator()->getOperand(result).getDefiningOp<arith::AddFOp>();
    reduction.isUnorderedSum =
        op.getUnordered() && add &&
        llvm::is_contained(add->getOperands(), body.getArgument(result)) &&
        llvm::is_contained(add->getOperands(),
                           body.getArgument(op.getNumResults() + result));
    return node;
  }

  /// The type of the tensor that `value` is a widened multiple of, if there is
  /// one. It follows a tensor into the map that makes it, and back out.
  static std::optional<ElementType> findUnscaledType(Value value,
                                                     int depth = 8) {
    if (depth == 0)
      return std::nullopt;
    if (auto map = value.getDefiningOp<ir::MapOp>())
      value = map.getBody().front().getTerminator()->getOperand(0);
    auto map = dyn_cast<ir::MapOp>(value.getParentBlock()->getParentOp());
    if (!map)
      return std::nullopt;
    if (auto argument = dyn_cast<BlockArgument>(value))
      return findUnscaledType(map.getInputs()[argument.getArgNumber()],
                              depth - 1);
    Operation *op = value.getDefiningOp();
    if (isa<arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp>(op))
      return scalarTypeOf(op->getOperand(0).getType()).element;
    if (!isa<arith::MulFOp>(op))
      return std::nullopt;
    auto left = findUnscaledType(op->getOperand(0), depth - 1);
    auto right = findUnscaledType(op->getOperand(1), depth - 1);
    return !left || (right && bytesOf(*right) < bytesOf(*left)) ? right : left;
  }

  /// Whether a few maps and views lead to `value` from a power, and whether a
  /// reduction is among their sources or reads one of them.
  static bool isSoftmax(Value value) {
    constexpr size_t kMostOps = 16;
    SmallVector<Operation *> ops = {value.getDefiningOp()};
    bool hasPower = false, hasReduction = false;
    for (size_t next = 0; next < std::min(ops.size(), kMostOps); ++next) {
      Operation *op = ops[next];
      hasReduction |= isa_and_present<ir::ReduceOp>(op);
      if (auto map = dyn_cast_if_present<ir::MapOp>(op))
        hasPower |= !map.getBody().getOps<math::ExpOp>().empty();
      else if (!ir::isViewOp(op))
        continue;
      hasReduction |= llvm::any_of(op->getUsers(), llvm::IsaPred<ir::ReduceOp>);
      for (Value operand : op->getOperands())
        if (isa<TensorType>(operand.getType()))
          ops.push_back(operand.getDefiningOp());
    }
    return hasPower && hasReduction;
  }

  Factor readFactor(Value value, ArrayRef<Role> roles, bool isUnsigned) {
    Factor factor = {numbers[value],
                     {1, 1, 1},
                     {0, 0, 0},
                     isUnsigned,
                     findUnscaledType(value)};
    for (auto [axis, role] : llvm::enumerate(roles)) {
      int position = role == Role::Batch ? 0 : role == Role::K ? 2 : 1;
      factor.sizes[position] = layoutOf(value).sizes[axis];
      factor.strides[position] = layoutOf(value).strides[axis];
    }
    return factor;
  }

  Product readProduct(ir::GemmOp gemm) {
    if (gemm.getPlanes() || gemm.getSlices())
      refuse(gemm, "an internal form of ");
    Product product = {
        readFactor(gemm.getA(), gemm.getRolesOfA(), gemm.getUnsignedA()),
        readFactor(gemm.getB(), gemm.getRolesOfB(), gemm.getUnsignedB())};
    if (Value ends = gemm.getEnds())
      product.ends = {numbers[ends], layoutOf(ends)};
    else
      product.batch =
          (product.a.sizes[0] == 1 ? product.b : product.a).sizes[0];
    product.accumulatorType = scalarTypeOf(gemm.getAccumulatorType()).element;
    if (gemm.getPrecision() != ir::Precision::Exact)
      product.precision = gemm.getPrecision() == ir::Precision::Tf32
                              ? Precision::Tf32
                              : Precision::F32x;
    else if (isSoftmax(gemm.getA()) || isSoftmax(gemm.getB()))
      product.precision = Precision::Softmax;
    return product;
  }

  /// Adds the reads and steps of `alpha * sum + beta * C`.
  int appendScaling(Node &node, ir::GemmOp gemm) {
    auto everyAxis = llvm::to_vector(llvm::seq<int64_t>(node.sizes.size()));
    int alpha = gemm.getAlpha() ? addRead(node, gemm.getAlpha(), {}) : -1;
    int beta = gemm.getBeta() ? addRead(node, gemm.getBeta(), {}) : -1;
    int c = gemm.getC() ? addRead(node, gemm.getC(), everyAxis) : -1;
    Type accumulatorType = gemm.getAccumulatorType();
    ScalarType type = scalarTypeOf(accumulatorType);
    auto scale = [&](int factor, int value) {
      return factor < 0 ? value
                        : append(node, {kScaleOp, {factor, value}, type, type});
    };
    int sum = scale(alpha, 0);
    if (c < 0)
      return sum;
    c = appendCast(node, c, getElementTypeOrSelf(gemm.getC()), accumulatorType);
    return append(
        node, {isa<FloatType>(accumulatorType) ? "arith.addf" : "arith.addi",
               {sum, scale(beta, c)},
               type,
               type});
  }

  Node readGemm(ir::GemmOp gemm) {
    Node node;
    const Product &product = node.product.emplace(readProduct(gemm));
    for (Role role : gemm.getRolesOfResult())
      node.sizes.push_back(role == Role::M   ? product.m()
                           : role == Role::N ? product.n()
                                             : product.batch);
    SmallVector<int> arguments = {0};
    for (auto [index, input] : llvm::enumerate(gemm.getInputs()))
      arguments.push_back(addRead(node, input, gemm.getAxesOfInput(index)));
    arguments[0] = appendScaling(node, gemm);
    node.result =
        gemm.getEpilogue().empty()
            ? appendCast(node, arguments[0], gemm.getAccumulatorType(),
                         gemm.getType().getElementType())
            : appendBody(node, gemm.getEpilogue().front(), arguments)[0];
    return node;
  }

  Graph plan;
  DenseMap<Value, int> numbers;
  const std::map<std::size_t, Array> &given;
  std::vector<ArrayLayout> layouts;
};

} // namespace

Graph readGraph(const compiler::Program &program,
                const std::vector<ArrayLayout> &inputs,
                const std::map<std::size_t, Array> &given) {
  compiler::Session session;
  compiler::OwningModule module = compiler::loadUnfused(program, session);
  return GraphReader(given).read(*module->getOps<func::FuncOp>().begin(),
                                 inputs);
}

} // namespace hetero::reference
