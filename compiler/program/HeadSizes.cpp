// Attention's kernel is compiled for its head sizes. So where a program leaves
// them to run time, each set of them gets a program of its own. That differs
// only in its signature, which planning reads, and its lengths stay free.

#include "compiler/program/ProgramState.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/Signature.h"
#include "passes/planning/FuseAttention.h"

using namespace mlir;

namespace hetero::compiler {

std::vector<runtime::SizeRange>
Program::headSizesIn(const runtime::Guard &guard) const {
  std::vector<runtime::SizeRange> needed;
  auto add = [&](int free) {
    if (free >= 0 && !llvm::is_contained(needed, guard.ranges[free]))
      needed.push_back(guard.ranges[free]);
  };
  for (const cost::OpShape &heads : impl->freeHeads) {
    cost::LaunchSizes sizes = heads.at(runtime::freeSizesOf(guard));
    if (std::min(sizes.n, sizes.k) < 1 ||
        std::max(sizes.n, sizes.k) > passes::kMaxHeadSize)
      continue;
    for (const cost::SizeOrigin &size : {heads.n, heads.k}) {
      add(size.free);
      for (const cost::SizeStep &step : size.formula)
        add(step.size.input);
    }
  }
  return needed;
}

Program Program::withSizes(const std::vector<runtime::SizeRange> &sizes) const {
  if (sizes.empty())
    return *this;
  // The runtime's signature and the attribute have the same form.
  auto fix = [&](auto &signature) {
    for (auto *parameters : {&signature.inputs, &signature.outputs})
      for (auto &parameter : *parameters)
        for (auto &size : parameter.sizes)
          for (const runtime::SizeRange &range : sizes)
            if (size.input == range.input && size.axis == range.axis)
              size = {.constant = range.max};
  };
  Session session;
  OwningModule module = readBack(session, impl->bytecode);
  func::FuncOp function = entryOf(*module);
  ir::FunctionSignature stated =
      session.take(ir::FunctionSignature::fromAttribute(
                       function->getAttr(ir::kSignatureAttrName),
                       [&] { return function.emitOpError(); }),
                   Error::Code::Internal);
  fix(stated);
  function->setAttr(ir::kSignatureAttrName,
                    stated.toAttribute(session.context()));

  auto state = std::make_shared<State>(*impl);
  fix(state->signature);
  state->bytecode = toBytecode(session, *module);
  state->freeHeads.clear();
  return Program(std::move(state));
}

} // namespace hetero::compiler
