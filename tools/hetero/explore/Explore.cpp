// `hetero explore`: compiles each rung of the ladder, races them, and reports.

#include "codegen/reference/Parallel.h"
#include "runtime/Internal.h"
#include "tools/common/Files.h"
#include "tools/hetero/Text.h"
#include "tools/hetero/bench/Contest.h"
#include "tools/hetero/explore/LadderTable.h"
#include "tools/hetero/explore/Roof.h"
#include "tools/hetero/explore/Usage.h"

#include <filesystem>

namespace hetero::tool {
namespace {

/// The device that `--device` names, or one that has the target of `--target`.
std::optional<Device> findDevice(const Options &options) {
  if (options.target.empty())
    return chooseDevice(options);
  for (const Device &device : Device::all())
    if (device.info().target == options.target && device.info().problem.empty())
      return device;
  return std::nullopt;
}

double countBytes(const Workload &workload) {
  double bytes = 0;
  for (const auto *operands : {&workload.inputs, &workload.outputs})
    for (const Operand &operand : *operands)
      bytes += static_cast<double>(reference::countElements(operand.sizes)) *
               static_cast<double>(runtime::bytesOf(operand.type));
  return bytes;
}

class Explorer {
public:
  explicit Explorer(const Options &options)
      : options(options), workload(makeWorkload(options)),
        device(findDevice(options)),
        target(device ? runtime::targetOf(*device)
                      : runtime::TargetInfo{options.target}),
        guard(workload.guard()), reference(workload.makeReference(device)) {}

  int run();

private:
  void plan();
  std::optional<Kernel> compile(Step &step) const;
  void measure(const Device &device, std::vector<Entry> &entries);
  void describeCode();
  void writePage(std::ostream &out, bool hasFailed);

  const Options &options;
  Workload workload;
  std::optional<Device> device;
  runtime::TargetInfo target;
  runtime::Guard guard;
  reference::Reference reference;
  Report report;
};

/// Whatever is wrong with the user's schedule or passes shows here, before any
/// time is spent.
void Explorer::plan() {
  const codegen::Program &program = workload.program;
  report.title =
      workload.gemm ? workload.gemm->toString() : std::string(options.file);
  if (device)
    report.device = concat(device->name(), ", ", device->info().model);
  report.bytes = countBytes(workload);
  for (const reference::Node &node : reference.plan().nodes)
    report.operations += node.product ? 2 * node.product->multiplications() : 0;

  for (const codegen::Rung &rung :
       codegen::planLadder(program, target, guard, compileOptionsOf(options)))
    report.steps.push_back({rung});
  const codegen::CompileOptions &last = report.steps.back().rung.options;
  report.plan = codegen::describePlan(program, target, guard, last);
  report.snapshots = codegen::tracePasses(program, target, guard, last);
  report.pipeline =
      last.pipeline.empty() ? codegen::defaultPipeline() : last.pipeline;
}

std::optional<Kernel> Explorer::compile(Step &step) const {
  const codegen::Program &program = workload.program;
  const codegen::CompileOptions &settings = step.rung.options;
  std::string &schedules = step.measurement.schedule;
  for (const std::string &each : program.schedules(target, guard, settings))
    schedules += (schedules.empty() ? "" : "; ") + each;
  for (const codegen::Tiling &gemm :
       codegen::describePlan(program, target, guard, settings).gemms)
    step.sumRegisters = std::max(step.sumRegisters, gemm.sumRegisters);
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

void Explorer::measure(const Device &device, std::vector<Entry> &entries) {
  Queue queue(device);
  if (!workload.gemm)
    workload.gemm = recognizeGemm(workload, reference.plan());
  std::vector<std::unique_ptr<Peer>> peers;
  for (const std::string &name : options.peers)
    if (lowerCase(name) != "naive") // That is the first step.
      if (std::unique_ptr<Peer> peer = loadPeer(lowerCase(name), queue))
        peers.push_back(std::move(peer));
  Contest contest(workload, reference, queue);
  for (const std::unique_ptr<Peer> &peer : peers)
    contest.invite(*peer);
  contest.run(entries, options.seconds);
}

void Explorer::describeCode() {
  const codegen::Program &program = workload.program;
  const codegen::CompileOptions &settings = report.steps.back().rung.options;
  if (target.name.starts_with("sm_")) {
    report.codeFormat = "PTX";
    report.code = program.compile(target, guard, settings).images.front().bytes;
    return;
  }
  bool isHost = target.name == "host";
  report.codeFormat = isHost ? "LLVM IR" : "SPIR-V";
  report.code =
      program.print(isHost ? codegen::Stage::Llvm : codegen::Stage::SpirvText,
                    target, guard, settings);
}

/// The page of a failed run shows what failed, but is not worth a good one.
void Explorer::writePage(std::ostream &out, bool hasFailed) {
  bool isFile = !isStandardOutput(options.page);
  if (hasFailed && isFile && std::filesystem::is_regular_file(options.page)) {
    out << "left " << options.page << " as it was, since a step failed\n";
    return;
  }
  if (!report.steps.back().kernels.empty())
    describeCode();
  report.roof = findRoof(report.plan, device);
  writeFiles({{options.page, {renderPage(report)}}});
  if (isFile)
    out << "wrote " << options.page << '\n';
}

int Explorer::run() {
  plan();
  std::ostream &out = isStandardOutput(options.page) ? std::cerr : std::cout;
  out << report.title << " on "
      << (device ? report.device : target.name + ", with no such device")
      << '\n'
      << std::flush;

  std::vector<Entry> entries(report.steps.size());
  reference::parallelFor(std::ssize(entries), 1, [&](auto i, auto) {
    Step &step = report.steps[i];
    try {
      entries[i].kernel = compile(step);
    } catch (const std::exception &error) {
      step.measurement.addError(error.what());
    }
    entries[i].measurement = step.measurement;
  });
  if (device)
    measure(*device, entries);
  int status = 0;
  for (std::size_t i = 0; i < entries.size(); ++i)
    report.steps[i].measurement = entries[i].measurement;
  printLadder(out, report, options.printSchedule);
  for (const Step &step : report.steps) {
    if (step.measurement.error.empty())
      continue;
    std::cerr << "hetero: " << step.rung.name << ": " << step.measurement.error
              << '\n';
    status = 1;
  }

  writePage(out, status != 0);
  return status;
}

} // namespace

int exploreCommand(const Options &options) {
  checkSeconds(options.seconds);
  return Explorer(options).run();
}

} // namespace hetero::tool
