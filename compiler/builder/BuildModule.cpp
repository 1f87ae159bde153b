#include "compiler/builder/BuildModule.h"

#include "compiler/builder/Complex.h"
#include "compiler/builder/ProgramEmitter.h"
#include "passes/frontend/Cleanup.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace hetero::compiler {

/// The tensors and numbers as kernels see them.
static std::vector<Expr> storedOf(std::vector<Expr> values) {
  for (Expr &value : values)
    value = isComplex(value) ? toPairs(value) : value;
  return values;
}

OwningModule buildModule(Session &session, const ProgramBuilder &program,
                         AssertSizes assertSizes) {
  if (program.outputs().empty())
    runtime::refuse("the program '", program.name(), "' has no output");
  MLIRContext *context = session.context();
  context->loadDialect<cf::ControlFlowDialect, func::FuncDialect,
                       ir::HeteroDialect, math::MathDialect>();
  OwningModule module = ModuleOp::create(UnknownLoc::get(context));
  ImplicitLocOpBuilder builder(module->getLoc(), module->getBodyRegion());
  auto function = func::FuncOp::create(builder, program.name(),
                                       builder.getFunctionType({}, {}));
  ProgramEmitter emitter(function.addEntryBlock());
  for (const Expr &input : storedOf(program.inputs())) {
    emitter.addArgument(ExprNode::of(input));
    if (assertSizes == AssertSizes::Yes)
      emitter.assertSizes(ExprNode::of(input));
  }
  SmallVector<Value> results = emitter.emit(storedOf(program.outputs()));
  builder.setInsertionPointToEnd(&function.front());
  func::ReturnOp::create(builder, results);
  passes::updateFunctionType(function);
  session.check(verify(*module), Error::Code::InvalidArgument);
  return module;
}

} // namespace hetero::compiler
