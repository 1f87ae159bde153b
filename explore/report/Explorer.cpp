#include "explore/report/Explorer.h"

#include "compiler/support/Parallel.h"
#include "explore/report/Roof.h"
#include "explore/report/Usage.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"

namespace hetero::explore {

static double countBytes(const Workload &workload) {
  double bytes = 0;
  for (const auto *operands : {&workload.inputs, &workload.outputs})
    for (const ArrayShape &operand : *operands)
      bytes += static_cast<double>(reference::countElements(operand.sizes)) *
               static_cast<double>(runtime::bytesOf(operand.type));
  return bytes;
}

Explorer::Explorer(Workload given, std::string title,
                   std::optional<Device> chosen, runtime::TargetInfo info,
                   const compiler::CompileOptions &options)
    : workload(std::move(given)), device(std::move(chosen)),
      target(std::move(info)), guard(workload.guard()),
      reference(workload.makeReference(device)) {
  const compiler::Program &program = workload.program;
  report.title = std::move(title);
  if (device)
    report.device = concat(device->name(), ", ", device->info().model);
  report.bytes = countBytes(workload);
  for (const reference::Node &node : reference.plan().nodes)
    report.operations += node.product ? 2 * node.product->multiplications() : 0;

  for (const Rung &rung : planLadder(program, target, guard, options))
    report.steps.push_back({rung});
  const compiler::CompileOptions &last = report.steps.back().rung.options;
  report.plan = describeTilings(program, target, guard, last);
  report.snapshots = tracePasses(program, target, guard, last);
  report.pipeline = last.pipeline.empty() ? defaultPipeline() : last.pipeline;
}

std::optional<Kernel> Explorer::compile(RungResult &step) const {
  const compiler::Program &program = workload.program;
  const compiler::CompileOptions &settings = step.rung.options;
  std::string &schedules = step.measurement.schedule;
  for (const std::string &each : program.schedules(target, guard, settings))
    schedules += (schedules.empty() ? "" : "; ") + each;
  for (const Tiling &gemm :
       describeTilings(program, target, guard, settings).gemms)
    step.accumulatorRegisters =
        std::max(step.accumulatorRegisters, gemm.accumulatorRegisters);
  runtime::Variant variant = program.compile(target, guard, settings);
  step.kernels = findUsage(variant, report.plan.target, device);
  if (!device)
    return std::nullopt;
  // The code that is timed is the code that is described.
  return runtime::makeKernel(
      *device, program.signature(), [=, this](const runtime::Guard &actual) {
        return actual == guard ? variant
                               : program.compile(target, actual, settings);
      });
}

void Explorer::compile() {
  entries.resize(report.steps.size());
  compiler::parallelFor(std::ssize(entries), 1, [&](auto i, auto) {
    RungResult &step = report.steps[i];
    try {
      entries[i].kernel = compile(step);
    } catch (const std::exception &error) {
      step.measurement.addError(error.what());
    }
    entries[i].measurement = step.measurement;
  });
}

void Explorer::measure(const Queue &queue,
                       std::span<const std::unique_ptr<Peer>> peers,
                       double seconds) {
  if (!workload.gemm)
    workload.gemm = recognizeGemm(workload, reference.plan());
  Contest contest(workload, reference, queue);
  for (const std::unique_ptr<Peer> &peer : peers)
    contest.invite(*peer);
  contest.run(entries, seconds);
  for (std::size_t i = 0; i < entries.size(); ++i)
    report.steps[i].measurement = entries[i].measurement;
}

void Explorer::describeCode() {
  const compiler::Program &program = workload.program;
  const compiler::CompileOptions &settings = report.steps.back().rung.options;
  if (target.name.starts_with("sm_")) {
    report.codeFormat = "PTX";
    report.code = program.compile(target, guard, settings).images.front().bytes;
    return;
  }
  bool isHost = target.name == "host";
  report.codeFormat = isHost ? "LLVM IR" : "SPIR-V";
  report.code =
      program.print(isHost ? compiler::Stage::Llvm : compiler::Stage::SpirvText,
                    target, guard, settings);
}

void Explorer::describe() {
  if (!report.steps.back().kernels.empty())
    describeCode();
  report.roof = findRoof(report.plan, device);
}

} // namespace hetero::explore
