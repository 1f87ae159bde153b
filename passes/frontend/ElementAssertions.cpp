// An exported embedding asserts, for each element of its result, that the token
// is in range. The map that gathers stays free of side effects, so that it can
// be fused. The conditions make a kernel of their own, which visits only the
// loops that they depend on:
//
//   %codes[token] = the number of the first assertion that fails, or 0
//   %code = the greatest of %codes
//   hetero.assert %code, [messages]

#include "passes/frontend/ElementAssertions.h"

#include "passes/frontend/Importable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

namespace hetero::passes {

static Value buildGreatest(OpBuilder &builder, Location loc, Value codes) {
  if (rankOf(codes) == 0)
    return codes;
  Value zero = arith::ConstantIntOp::create(builder, loc, 0, 32);
  auto greatest = ir::ReduceOp::create(builder, loc, codes, zero,
                                       identityAxes(rankOf(codes)));
  greatest.setUnordered(true);
  Block &body = greatest->getRegion(0).front();
  OpBuilder inner = OpBuilder::atBlockEnd(&body);
  Value greater = arith::MaxUIOp::create(inner, loc, body.getArgument(0),
                                         body.getArgument(1));
  ir::YieldOp::create(inner, loc, greater);
  return greatest->getResult(0);
}

LogicalResult importElementAssertions(LoopNest &nest) {
  auto assertions = llvm::to_vector(nest.body.getOps<cf::AssertOp>());
  if (assertions.empty())
    return success();
  if (nest.op.getNumReductionLoops() != 0)
    return refuse(assertions.front()) << ": it is inside a reduction";
  SetVector<int64_t> varying;
  SmallVector<StringRef> messages;
  for (cf::AssertOp assertion : assertions) {
    varying.insert_range(nest.loopsOf(assertion.getArg()));
    messages.push_back(assertion.getMsg());
  }
  ArrayRef<int64_t> loops = varying.getArrayRef();

  Location loc = assertions.front().getLoc();
  ScalarCode code(loc);
  auto constant = [&](int64_t number) -> Value {
    return arith::ConstantIntOp::create(code.builder(), loc, number, 32);
  };
  Value first = constant(0);
  for (int64_t index : llvm::reverse(llvm::seq(std::ssize(assertions)))) {
    Value condition = assertions[index].getArg();
    Value holds =
        code.readAs(condition.getType(), nest.buildMap(condition, loops),
                    identityAxes(std::ssize(loops)));
    first = arith::SelectOp::create(code.builder(), loc, holds, first,
                                    constant(index + 1));
  }
  OpBuilder &builder = nest.context.builder;
  Value codes = code.finishMap(builder, first, nest.sizesOf(loops));
  ir::AssertOp::create(builder, loc, buildGreatest(builder, loc, codes),
                       builder.getStrArrayAttr(messages));
  return success();
}

void buildDeviceAssertion(OpBuilder &builder, Location loc, Value condition,
                          StringRef message) {
  ScalarCode code(loc);
  ImplicitLocOpBuilder inner(loc, code.builder());
  Value holds = code.readAs(inner.getI1Type(), condition, {});
  Value passed = arith::ConstantIntOp::create(inner, 0, 32);
  Value failed = arith::ConstantIntOp::create(inner, 1, 32);
  Value which = arith::SelectOp::create(inner, holds, passed, failed);
  ir::AssertOp::create(builder, loc, code.finishMap(builder, which, {}),
                       builder.getStrArrayAttr(message));
}

} // namespace hetero::passes
