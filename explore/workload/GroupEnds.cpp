#include "explore/workload/GroupEnds.h"

#include "compiler/program/ProgramState.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/SizeChecks.h"
#include "dialects/hetero/Views.h"
#include "runtime/cost/Formula.h"
#include "runtime/support/Elements.h"

#include <numeric>
#include <random>

using namespace mlir;

namespace hetero::explore {

/// Nothing if M depends on more than the arguments' sizes.
static std::optional<int64_t> countRows(const Workload &workload,
                                        ir::GemmOp gemm) {
  ir::SizeFormula rows = ir::formulaOf(gemm, gemm.getType().getRank() - 2);
  ir::SizeEquation steps;
  if (!rows || !rows.dependsOnlyOnShapes() || !ir::readTerm(rows.term(), steps))
    return std::nullopt;
  cost::Formula formula;
  for (const auto &[op, size] : steps)
    formula.push_back({op.str(),
                       {size.constant, static_cast<int>(size.input),
                        static_cast<int>(size.axis)}});
  std::vector<cost::StepResult> results =
      cost::evaluate(formula, [&](const cost::SizeOperand &size) {
        return workload.inputs[size.input].layout().sizes[size.axis];
      });
  return results.empty() ? std::nullopt : std::optional(results[0].value);
}

void drawGroupEnds(const Workload &workload,
                   const std::vector<reference::Array> &arrays) {
  auto mayBeEnds = [&](size_t input) {
    const reference::Array &array = arrays[input];
    return !workload.givenInputs.contains(input) && array.count() > 0 &&
           array.sizes().size() == 1 && !runtime::isFloat(array.type());
  };
  if (llvm::none_of(llvm::seq(arrays.size()), mayBeEnds))
    return;
  compiler::Session session;
  compiler::OwningModule module =
      compiler::readBack(session, workload.source().state().bytecode);
  module->walk([&](ir::GemmOp gemm) {
    auto argument = dyn_cast_if_present<BlockArgument>(Value(gemm.getEnds()));
    if (!argument || !mayBeEnds(argument.getArgNumber()))
      return;
    const reference::Array &array = arrays[argument.getArgNumber()];
    std::vector<int64_t> ends(array.count());
    std::mt19937_64 random(argument.getArgNumber());
    for (int64_t row = countRows(workload, gemm).value_or(0); row > 0; --row)
      ++ends[random() % ends.size()];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    array.store(0, ends);
  });
}

} // namespace hetero::explore
