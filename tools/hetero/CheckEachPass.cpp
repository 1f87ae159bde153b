// `hetero run --check-each-pass`

#include "check/simulate/Simulate.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"
#include "tools/hetero/Flags.h"

#include <iomanip>

using namespace hetero::explore;

namespace hetero::tool {

static runtime::TargetInfo chooseTarget(const Options &options,
                                        const compiler::Program &program) {
  if (!options.target.empty())
    return {options.target};
  if (options.device.empty() && !program.statedTarget().empty())
    return {program.statedTarget()};
  return runtime::targetOf(chooseDevice(options));
}

std::vector<Array> checkEachPass(std::ostream &out, const Options &options,
                                 const Workload &workload) {
  constexpr int kNameWidth = 26;
  runtime::TargetInfo target = chooseTarget(options, workload.program);
  runtime::Guard guard = workload.guard();
  compiler::CompileOptions settings = compileOptionsOf(options);
  if (options.printSchedule)
    for (const std::string &schedule :
         workload.program.schedules(target, guard, settings))
      out << schedule << '\n';

  std::vector<Array> inputs = workload.makeInputs();
  std::vector<simulate::ArrayArgument> arguments;
  arguments.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    arguments.push_back({inputs[i], workload.inputs[i].layout()});

  std::vector<reference::Bounds> bounds;
  std::vector<Array> results;
  auto judge = [&](const simulate::PassOutcome &outcome) {
    bool isFirst = outcome.pass.empty();
    std::string problem = outcome.fault;
    if (problem.empty() && isFirst)
      bounds = workload.makeReference(std::nullopt).evaluate(inputs);
    if (problem.empty())
      problem = compareAll(outcome.results, bounds).message;
    const char *verdict = !problem.empty()      ? "WRONG"
                          : outcome.isUnchanged ? "no change to the IR"
                          : isFirst && workload.source().isLowered()
                              ? "taken as right, with no --reference"
                              : "right";
    out << std::left << std::setw(kNameWidth)
        << (isFirst ? "input" : outcome.pass) << ' ' << verdict << '\n'
        << std::flush;
    if (!problem.empty() && isFirst)
      fail("the IR is wrong before any pass has run:\n", problem);
    if (!problem.empty())
      fail(outcome.pass, " is the first pass that changes the result:\n",
           problem);
    results = outcome.results;
  };
  simulate::runEachPass(workload.program, target, guard, settings, arguments,
                        judge);
  out << "no pass changes the result (" << target.name << ", simulated)\n";
  return results;
}

} // namespace hetero::tool
