// The counters in a store's subscripts become the axes of its result. Any other
// loop around it is summed over, which needs the store to be an update. A loop
// that only computes a value, in an iteration argument, is summed over where
// that value is used.

#include "passes/raise/Statements.h"

#include "passes/raise/NestMemory.h"
#include "passes/raise/Products.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace hetero::raise {
namespace {

class StatementEmitter {
public:
  StatementEmitter(Nest &nest, NestMemory &memory, size_t number)
      : nest(nest), output(nest.output), memory(memory), number(number),
        statement(nest.statements[number]) {}

  void run();

private:
  /// Scalar code for each point of a space.
  struct Code : Body {
    Code(Output &output, const Space &space) : Body(output), space(space) {}
    const Space &space;
    IRMapping values;
  };

  Value evaluate(Code &code, Value value);
  Value evaluate(Code &code, const IndexPolynomial &x);
  Value evaluate(Code &code, Condition condition);
  Value load(Code &code, const ArrayAccess &access, size_t version);
  Field compute(const Space &space, Value value);
  SmallVector<Field> compute(const Space &space, const Mask &mask);
  Field addTerms(const Space &space, Field start, const Sum &sum);
  void store(const ArrayAccess &access);

  Nest &nest;
  Output &output;
  NestMemory &memory;
  size_t number;
  const NestStatement &statement;
};

void appendSubscripts(Polynomials &subscripts, const Accesses &accesses) {
  for (const ArrayAccess *access : accesses)
    llvm::append_range(subscripts, access->subscripts);
}

Value StatementEmitter::evaluate(Code &code, const IndexPolynomial &x) {
  return output.build(code.builder, code.space.translate(x), [&](Var number) {
    const IndexVariable &variable = output.algebra[number];
    if (variable.kind != IndexVariable::Varying)
      return code.position(number);
    return getValueOrCreateCastToIndexLike(code.builder, code.builder.getLoc(),
                                           code.builder.getIndexType(),
                                           evaluate(code, variable.value));
  });
}

Value StatementEmitter::evaluate(Code &code, Condition condition) {
  Value value = evaluate(code, condition.value);
  if (condition.isTrue)
    return value;
  return arith::XOrIOp::create(code.builder, value,
                               code.constant(value.getType(), 1));
}

Value StatementEmitter::load(Code &code, const ArrayAccess &access,
                             size_t version) {
  auto gather = [&](Code &into) {
    SmallVector<Value> indices;
    for (const IndexPolynomial &subscript : access.subscripts)
      indices.push_back(evaluate(into, subscript));
    return into.gather(memory.tensorOf(*access.array, version), indices);
  };
  std::optional<ReachedElements> window = memory.locate(access, code.space);
  if (!window)
    return gather(code);
  if (std::optional<Field> field = memory.read(*access.array, version, *window))
    return code.read(*field);
  // In the array's own order, so that neighbours are read together.
  Code copy(output, code.space);
  return code.read(copy.finish(gather(copy), window->axes));
}

Value StatementEmitter::evaluate(Code &code, Value value) {
  if (Value known = code.values.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (nest.scopes.isInvariant(value) && !isa_and_present<arith::ConstantOp>(op))
    return value;
  Value result;
  if (!op) {
    IndexPolynomial count =
        *nest.scopes.readInduction(cast<BlockArgument>(value));
    result = getValueOrCreateCastToIndexLike(
        code.builder, value.getLoc(), value.getType(), evaluate(code, count));
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    Value start = loop.getTiedLoopInit(cast<OpResult>(value))->get();
    result = code.read(addTerms(code.space, compute(code.space, start),
                                Sum(nest.sumOf(value))));
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    Value condition = evaluate(code, branch.getCondition());
    Value yes = evaluate(code, branch.thenYield().getOperand(index));
    Value no = evaluate(code, branch.elseYield().getOperand(index));
    result = arith::SelectOp::create(code.builder, condition, yes, no);
  } else if (!isScalarArithmetic(op)) {
    const ArrayAccess &access = nest.accessOf(op);
    result = load(code, access, statement.versions.at(&access));
  } else {
    for (Value operand : op->getOperands())
      code.values.map(operand, evaluate(code, operand));
    code.builder.clone(*op, code.values);
    return code.values.lookup(value);
  }
  code.values.map(value, result);
  return result;
}

Field StatementEmitter::compute(const Space &space, Value value) {
  Code code(output, space);
  return code.finish(evaluate(code, value));
}

SmallVector<Field> StatementEmitter::compute(const Space &space,
                                             const Mask &mask) {
  SmallVector<Field> fields;
  for (const IndexPolynomial &constraint : mask.constraints) {
    Body body(output);
    fields.push_back(body.finish(body.test({constraint})));
  }
  for (Condition condition : mask.conditions) {
    Code code(output, space);
    fields.push_back(code.finish(evaluate(code, condition)));
  }
  return fields;
}

/// Also sums over the open counters of `space`.
Field StatementEmitter::addTerms(const Space &space, Field start,
                                 const Sum &sum) {
  for (const Summand &term : sum.terms) {
    Space inner = space;
    inner.enter(term.scopes);
    Polynomials subscripts;
    appendSubscripts(subscripts, nest.loadsOf(term));
    inner.simplify(subscripts);
    Vars summed = inner.close(inner.openCounters());
    if (output.hasFailed())
      break;
    SmallVector<Field> masks = compute(inner, inner.takeMask());
    SmallVector<SummandFactor> factors;
    for (Value factor : term.factors) {
      Operation *cast = factor.getDefiningOp();
      bool widens = factor.getType() == term.type &&
                    isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(cast) &&
                    cast->getOperand(0).getType().getIntOrFloatBitWidth() >= 8;
      factors.push_back({compute(inner, widens ? cast->getOperand(0) : factor),
                         widens && isa<arith::ExtUIOp>(cast)});
    }
    start = accumulate(output, start, term, factors, masks, summed);
  }
  return start;
}

void StatementEmitter::store(const ArrayAccess &access) {
  Location loc = access.op->getLoc();
  Algebra &algebra = output.algebra;
  Space space(output);
  space.enter(access.path);
  Polynomials subscripts = access.subscripts;
  appendSubscripts(subscripts, statement.loads);
  space.simplify(subscripts, access.subscripts.size());
  SetVector<Var> written;
  for (const IndexPolynomial &subscript : access.subscripts)
    written.insert_range(algebra.countersOf(space.translate(subscript)));
  space.close(written.getArrayRef());
  Mask mask = space.takeMask();
  if (output.hasFailed())
    return;
  std::optional<ReachedElements> window = memory.locate(access, space);
  if (!window)
    return output.fail(loc, "a subscript of this store depends on data, or is "
                            "not linear in the loops' counters");
  bool isSummed = !space.openCounters().empty();
  if (isSummed && !statement.accumulator)
    return output.fail(loc, "several iterations store to the same element "
                            "here, and do not just add to it");

  if (isSummed) {
    // Whether the store stays in its array also depends on the summed loops.
    Space whole = space;
    whole.close(whole.openCounters());
    whole.takeMask();
    memory.locate(access, whole);
  }

  auto readOld = [&] {
    Code code(output, space);
    return code.finish(load(code, access, number), window->axes);
  };
  Field values = isSummed ? addTerms(space, readOld(), statement.update)
                          : compute(space, statement.value);
  if (!mask.isEmpty()) {
    Body body(output);
    Value value = body.read(values), old = body.read(readOld());
    for (const Field &counts : compute(space, mask))
      value =
          arith::SelectOp::create(body.builder, body.read(counts), value, old);
    values = body.finish(value, window->axes);
  }
  memory.write(access, number, *window, values);
}

void StatementEmitter::run() {
  Value value = statement.value;
  output.builder.setLoc(statement.store ? statement.store->op->getLoc()
                                        : value.getLoc());
  if (statement.store)
    return store(*statement.store);
  Field single = broadcast(output, compute(Space(output), value), {});
  Value scalar =
      tensor::ExtractOp::create(output.builder, single.tensor, ValueRange());
  Operation *last = scalar.getDefiningOp();
  value.replaceUsesWithIf(scalar, [&](OpOperand &use) {
    return last->isBeforeInBlock(
        last->getBlock()->findAncestorOpInBlock(*use.getOwner()));
  });
}

} // namespace

void emitStatements(Nest &nest) {
  NestMemory memory(nest.output);
  for (size_t number : llvm::seq(nest.statements.size()))
    if (!nest.output.hasFailed())
      StatementEmitter(nest, memory, number).run();
  memory.flush();
}

} // namespace hetero::raise
