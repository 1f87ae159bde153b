#include "passes/raise/Nest.h"

#include "passes/raise/Space.h"
#include "passes/raise/TensorLoops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::raise {

struct Nest::Demand {
  DenseSet<Value> seen;
  Accesses loads;
};

bool isScalarArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         llvm::all_of(op->getResultTypes(),
                      [](Type type) { return type.isIntOrIndexOrFloat(); });
}

const NestArray *Nest::readArray(Value root) {
  if (auto known = arrays.find(root); known != arrays.end())
    return known->second.get();
  auto array = std::make_unique<NestArray>(NestArray{root});
  auto type = cast<ShapedType>(root.getType());
  auto argument = dyn_cast<BlockArgument>(root);
  Operation *op = root.getDefiningOp();
  bool isLocal = isa_and_present<memref::AllocOp, memref::AllocaOp>(op);
  // Distinct memrefs of these kinds share no element.
  if (!isLocal &&
      !(scopes.isInvariant(root) &&
        (argument || isa<TensorType>(type) || isa<memref::GetGlobalOp>(op))))
    output.fail(root.getLoc(),
                "an array that it uses comes from here, and is no argument, "
                "allocation or constant, nor a plain view of one");
  array->name = argument ? "argument " + std::to_string(argument.getArgNumber())
                         : "a local array";
  array->isInLoop = isLocal && !scopes.pathTo(op).empty();
  if (isLocal) {
    Space space(output);
    space.enter(scopes.pathTo(op));
    Vars counters = space.openCounters(), axes = space.close(counters);
    for (auto [counter, axis] : llvm::zip_equal(counters, axes)) {
      IndexPolynomial own = IndexPolynomial::of(counter);
      array->sizes.push_back(output.algebra.max(output.algebra[axis].a, 0));
      array->leadingSubscripts.push_back(own - space.translate(own) +
                                         IndexPolynomial::of(axis));
    }
  }
  for (int64_t axis : llvm::seq(type.getRank())) {
    array->sizes.push_back(
        isLocal && type.isDynamicDim(axis)
            ? scopes.read(op->getOperand(type.getDynamicDimIndex(axis)))
            : output.algebra.size(root, axis));
    if (!output.algebra.isInvariant(array->sizes.back()))
      output.fail(root.getLoc(), "the size of this array varies");
  }
  return (arrays[root] = std::move(array)).get();
}

void Nest::readAccess(Operation *op, Value array, ValueRange indices) {
  Polynomials subscripts;
  for (Value index : indices)
    subscripts.push_back(scopes.readSubscript(index));
  auto read = [&](OpFoldResult part) -> IndexPolynomial {
    auto value = dyn_cast<Value>(part);
    return value ? scopes.readSubscript(value) : *getConstantIntValue(part);
  };
  while (Operation *view = array.getDefiningOp()) {
    auto strided = dyn_cast<memref::ReinterpretCastOp>(view);
    auto flat = strided ? dyn_cast<MemRefType>(strided.getSource().getType())
                        : MemRefType();
    if (flat && flat.getRank() == 1 && flat.getLayout().isIdentity() &&
        (!strided.getSource().getDefiningOp() ||
         !isa<ViewLikeOpInterface>(strided.getSource().getDefiningOp()))) {
      IndexPolynomial place = read(strided.getMixedOffsets().front());
      for (auto [subscript, stride] :
           llvm::zip_equal(subscripts, strided.getMixedStrides()))
        place = place + scopes.multiply(subscript, read(stride));
      subscripts = {place};
    } else if (!isa<memref::CastOp, memref::AssumeAlignmentOp>(view) ||
               !isa<MemRefType>(view->getOperand(0).getType())) {
      break;
    }
    array = view->getOperand(0);
  }
  const NestArray *root = readArray(array);
  subscripts.insert(subscripts.begin(), root->leadingSubscripts.begin(),
                    root->leadingSubscripts.end());
  size_t order = accesses.size();
  accesses[op] = std::make_unique<ArrayAccess>(
      ArrayAccess{op, root, subscripts, scopes.pathTo(op), order});
}

void Nest::readOp(Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return readAccess(op, load.getMemRef(), load.getIndices());
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return readAccess(op, extract.getTensor(), extract.getIndices());
  if (auto store = dyn_cast<memref::StoreOp>(op)) {
    readAccess(op, store.getMemRef(), store.getIndices());
    statements.emplace_back(&accessOf(op), store.getValue());
    return;
  }
  if (isa<scf::ForOp, scf::IfOp>(op)) {
    if (yieldsArray(op))
      return output.fail(op->getLoc(), "'" + op->getName().getStringRef() +
                                           "' yields a whole array");
    for (Region &region : op->getRegions())
      for (Operation &nested : region.getOps())
        if (!output.hasFailed())
          readOp(&nested);
    return;
  }
  if (isa<scf::WhileOp>(op))
    return output.fail(op->getLoc(), "the number of iterations of this "
                                     "'scf.while' is not known when it starts");
  bool isNested = isa<scf::ForOp, scf::IfOp>(op->getParentOp());
  if (isNested && !isScalarArithmetic(op) &&
      !isa<scf::YieldOp, memref::AllocOp, memref::AllocaOp, memref::DeallocOp,
           memref::CastOp, memref::ReinterpretCastOp>(op))
    output.fail(op->getLoc(), "it holds '" + op->getName().getStringRef() +
                                  "', and a nest may hold only loads, stores, "
                                  "branches, and scalar arith and math ops");
}

void Nest::demand(ArrayRef<const Scope *> path, Demand &found) {
  for (const Scope *scope : path)
    for (Condition condition : scope->conditions)
      demand(condition.value, found);
}

void Nest::demand(const Summand &term, Demand &found) {
  demand(term.scopes, found);
  for (Value factor : term.factors)
    demand(factor, found);
}

/// Finds the loads behind `value`, and checks that ops on whole arrays can
/// compute it.
void Nest::demand(Value value, Demand &found) {
  if (scopes.isInvariant(value) || !found.seen.insert(value).second)
    return;
  Operation *op = value.getDefiningOp();
  if (!op) {
    if (!scopes.readInduction(cast<BlockArgument>(value)))
      output.fail(value.getParentBlock()->getParentOp()->getLoc(),
                  "a value that this loop carries is used before the loop "
                  "ends, so each iteration needs the one before it");
    return;
  }
  auto result = cast<OpResult>(value);
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    std::optional<Sum> sum = matchLoopSum(scopes, result);
    if (!sum)
      return output.fail(
          op->getLoc(),
          "a value that this loop carries is no sum, product, minimum or "
          "maximum of terms that are independent of it");
    demand(loop.getTiedLoopInit(result)->get(), found);
    for (const Summand &term : sum->terms)
      demand(term, found);
    sums.try_emplace(value, *sum);
    return;
  }
  if (auto branch = dyn_cast<scf::IfOp>(op))
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      demand(yield.getOperand(result.getResultNumber()), found);
  else if (accesses.contains(op))
    found.loads.insert(&accessOf(op));
  else if (!isScalarArithmetic(op))
    return output.fail(op->getLoc(), "it uses the result of '" +
                                         op->getName().getStringRef() + "'");
  for (Value operand : op->getOperands()) {
    // A subscript may come from the operands of a view.
    while (isa<ShapedType>(operand.getType()) &&
           isa_and_present<memref::CastOp, memref::ReinterpretCastOp>(
               operand.getDefiningOp())) {
      for (Value part : operand.getDefiningOp()->getOperands().drop_front())
        demand(part, found);
      operand = operand.getDefiningOp()->getOperand(0);
    }
    if (!isa<ShapedType>(operand.getType()))
      demand(operand, found);
  }
}

Accesses Nest::loadsOf(const Summand &term) {
  Demand found;
  demand(term, found);
  return found.loads;
}

void Nest::readStatement(NestStatement &statement) {
  Demand found;
  const ArrayAccess *store = statement.store;
  if (store)
    demand(store->path, found);
  Accesses inConditions = found.loads;
  demand(statement.value, found);
  statement.loads = found.loads;
  if (!store || output.hasFailed())
    return;
  auto loopsOf = [](const ArrayAccess *access) {
    return llvm::filter_to_vector(access->path, [](const Scope *scope) {
      return scope->counter.has_value();
    });
  };
  for (const ArrayAccess *load : found.loads) {
    if (load->array != store->array || load->subscripts != store->subscripts ||
        loopsOf(load) != loopsOf(store) || inConditions.contains(load))
      continue;
    std::optional<Sum> sum =
        matchSum(scopes, statement.value, load->op->getResult(0));
    if (!sum || llvm::any_of(sum->terms, [&](const Summand &term) {
          return loadsOf(term).contains(load);
        }))
      continue;
    statement.accumulator = load;
    statement.update = *sum;
    statement.loads.remove(load);
    return;
  }
}

void Nest::read(ArrayRef<Operation *> ops) {
  Block &function = *ops.front()->getBlock();
  scopes.readAssertions(function);
  for (Operation *op : ops)
    if (!output.hasFailed())
      readOp(op);
  if (output.hasFailed())
    return;
  DenseSet<Operation *> own(llvm::from_range, ops);
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (!scopes.isInvariant(result) &&
          llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !own.contains(function.findAncestorOpInBlock(*user));
          }))
        statements.emplace_back(nullptr, result);
  for (NestStatement &statement : statements)
    readStatement(statement);
}

} // namespace hetero::raise
