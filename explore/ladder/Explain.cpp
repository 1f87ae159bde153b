#include "explore/ladder/Explain.h"

#include "compiler/program/PoolConstants.h"
#include "compiler/program/ProgramState.h"
#include "compiler/program/RunPasses.h"
#include "compiler/program/Specialize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "dialects/tile/Names.h"
#include "explore/ladder/AttentionLadder.h"
#include "passes/Pipelines.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/planning/Occupancy.h"
#include "passes/raise/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace hetero::compiler;

namespace hetero::explore {
namespace {

std::string printBriefly(ModuleOp module) {
  tile::useNames(*module.getContext());
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags()
                           .elideLargeElementsAttrs()
                           .elideLargeResourceString()
                           .assumeVerified());
  return text;
}

/// The passes that `build` adds, by name. Their options have their defaults.
std::vector<std::string> namesOf(BuildPipeline build) {
  OpPassManager manager(ModuleOp::getOperationName(),
                        OpPassManager::Nesting::Implicit);
  build(manager);
  std::string nested;
  llvm::raw_string_ostream stream(nested);
  manager.printAsTextualPipeline(stream);
  std::vector<std::string> names;
  for (StringRef step : llvm::split(nested, ','))
    names.emplace_back(
        step.substr(step.rfind('(') + 1).split('{').first.rtrim(')'));
  return names;
}

void record(Session &session, OwningModule &module, ArrayRef<std::string> steps,
            const CompileOptions &options, std::vector<Snapshot> &snapshots) {
  for (const std::string &step : steps) {
    runSteps(session, module, step, options);
    StringRef name = StringRef(step).split('{').first;
    const PassInfo *pass = PassInfo::lookup(name);
    snapshots.push_back({name.str(),
                         pass ? pass->getPassDescription().str() : "",
                         printBriefly(*module)});
  }
}

/// A variant's module before its first pass, and the GEMMs in it.
struct Specialized {
  Specialized(const Program &program, const runtime::TargetInfo &info,
              const runtime::Guard &guard, const CompileOptions &options)
      : module(specialize(session, program.state(), info, guard,
                          options.schedule)),
        target((*module)
                   ->getAttrOfType<ir::TargetAttr>(ir::kTargetAttrName)
                   .getValue()) {}

  /// Runs `hetero-select-schedule`.
  std::vector<ScheduledProblem> schedule() {
    runPasses(session, module, [](OpPassManager &manager) {
      parsePipeline("hetero-select-schedule", manager);
    });
    std::vector<ScheduledProblem> gemms;
    module->walk([&](Operation *op) {
      if (ir::isKernelOp(op) && !ir::productsOf(op).empty())
        gemms.push_back(
            {passes::Problem::of(op),
             op->getAttrOfType<ir::ScheduleAttr>("schedule").getValue()});
    });
    module->walk([&](ir::AttentionOp op) {
      attentions.push_back(passes::AttentionProblem::of(op));
      attentionSchedules.push_back(op.getScheduleAttr().getValue());
    });
    return gemms;
  }

  std::string print(const ir::Schedule &schedule) {
    return printSchedule(ir::ScheduleAttr::get(session.context(), schedule));
  }

  Session session;
  OwningModule module;
  ir::Target target;
  /// `schedule` fills these.
  std::vector<passes::AttentionProblem> attentions;
  std::vector<ir::Schedule> attentionSchedules;
};

/// Multiply-adds in a cycle with `instruction`, or 0 if it cannot take the
/// problem's types, even split.
double rateOf(const ir::MatrixInstruction &instruction,
              const passes::Problem &problem, const ir::Target &target) {
  auto typeOf = [&](const passes::Problem &p) {
    return instruction.operandType(p.a.type,
                                   {p.a.type, p.b.type, p.accumulatorType,
                                    p.precision == ir::Precision::Tf32});
  };
  bool splits = instruction.usesTensorCores &&
                (problem.precision == ir::Precision::F32x ||
                 (problem.accumulatorType.isInteger() && !typeOf(problem)));
  passes::Problem split = problem.scheduled({.splitPrecision = splits});
  Type type = typeOf(split);
  if (!type || !instruction.shape(type, /*columns=*/0, target))
    return 0;
  return instruction.peakRate(type, target) /
         static_cast<double>(split.terms());
}

/// The same with the best of the target's instructions.
double bestRate(const passes::Problem &problem, const ir::Target &target) {
  double best = 0;
  for (const ir::MatrixInstruction *each : ir::MatrixInstruction::all())
    if (each->isAvailable(target) && each->isSingleThreaded == target.isCpu())
      best = std::max(best, rateOf(*each, problem, target));
  return best;
}

Tiling describe(const ScheduledProblem &gemm, const ir::Target &target) {
  const ir::Schedule &s = gemm.schedule;
  passes::Problem kernel = gemm.problem.scheduled(s);
  passes::ThreadPlan threads =
      passes::planThreads(s, kernel.accumulatorBytes(s));
  auto [rows, columns] = passes::registerTile(s);
  return {.instruction = s.mma().keyword.str(),
          .operandType = llvm::formatv("{0}", gemm.problem.a.type),
          .batch = kernel.batch,
          .sizes = {kernel.m, kernel.n, kernel.k},
          .tile = s.tile,
          .workers = s.workers,
          .cluster = s.cluster,
          .vector = s.vector,
          .group = s.group,
          .stages = s.stages,
          .slices = s.splitK,
          .teams = s.teams,
          .isSwapped = s.swap,
          .isPromoted = s.promote,
          .producerThreads = threads.producers,
          .accumulatorRegisters =
              s.mma().isSingleThreaded
                  ? rows *
                        (passes::sumsAlongK(s) ? columns : columns / s.vector)
                  : threads.accumulatorRegisters,
          .peakRate = bestRate(gemm.problem, target)};
}

/// Attention's schedule has the tile of its second product.
Tiling describe(const passes::AttentionProblem &attention,
                const ir::Schedule &schedule, const ir::Target &target) {
  passes::Problem product{.batch = attention.batch,
                          .m = attention.queries,
                          .n = attention.width,
                          .k = attention.keys,
                          .a = {.type = attention.weightType},
                          .b = attention.v,
                          .result = attention.result,
                          .accumulatorType = attention.accumulatorType,
                          .precision = attention.allowsTf32
                                           ? ir::Precision::Tf32
                                           : ir::Precision::Exact};
  Tiling tiling = describe({product, schedule}, target);
  if (!schedule.mma().isSingleThreaded) {
    passes::ThreadPlan threads =
        passes::planThreads(schedule, attention.accumulatorBytes(schedule));
    tiling.producerThreads = threads.producers;
    tiling.accumulatorRegisters = threads.accumulatorRegisters;
  }
  return tiling;
}

} // namespace

std::string defaultPipeline() {
  return llvm::join(namesOf([](OpPassManager &manager) {
                      passes::buildLoweringPipeline(manager);
                    }),
                    ",");
}

std::vector<Snapshot> tracePasses(const Program &program,
                                  const runtime::TargetInfo &target,
                                  const runtime::Guard &guard,
                                  const CompileOptions &options) {
  Specialized variant(program, target, guard, options);
  Session &session = variant.session;
  embedConstants(*variant.module, program.state().constants);
  OwningModule source = program.state().loadSource(session);
  std::vector<Snapshot> snapshots = {
      {"source", "The program as it was read", printBriefly(*source)}};
  if (!program.state().isResumed && passes::hasLoopNests(*source))
    record(session, source, {"hetero-raise-loops"}, {}, snapshots);
  if (!program.state().isResumed)
    record(session, source, namesOf(passes::buildFrontendPipeline), {},
           snapshots);
  snapshots.push_back({"target and views",
                       "The driver notes the device and the arguments' layouts",
                       printBriefly(*variant.module)});
  record(session, variant.module, listSteps(*variant.module, options), options,
         snapshots);
  return snapshots;
}

std::vector<Rung> planLadder(const Program &program,
                             const runtime::TargetInfo &target,
                             const runtime::Guard &guard,
                             const CompileOptions &options) {
  if (program.state().isLowered)
    throw Error(Error::Code::InvalidArgument,
                "this IR is already lowered, and can take no other schedule; "
                "explore the program that it came from");
  Specialized variant(program, target, guard, {});
  std::vector<ScheduledProblem> gemms = variant.schedule();
  std::vector<Rung> rungs;
  bool endsInDefault = false;
  std::vector<ir::Schedule> defaults = variant.attentionSchedules;
  for (const ScheduledProblem &gemm : gemms)
    defaults.push_back(gemm.schedule);
  for (const LadderStep &step :
       gemms.empty() && !defaults.empty()
           ? listAttentionSteps(variant.attentions, variant.target)
           : listLadderSteps(gemms, variant.target)) {
    rungs.push_back({step.name, step.idea, {variant.print(step.schedule)}});
    endsInDefault = !defaults.empty() && llvm::all_equal(defaults) &&
                    defaults.front() == step.schedule;
  }
  if (!endsInDefault)
    rungs.push_back({"default", "The schedule that Hetero chooses by itself"});
  rungs.back().options = {};
  rungs.back().isDefault = endsInDefault;
  if (!options.schedule.empty() || !options.pipeline.empty() ||
      !options.plugins.empty())
    rungs.push_back(
        {"yours", "The schedule and passes that you gave", options});
  return rungs;
}

Tilings describeTilings(const Program &program,
                        const runtime::TargetInfo &target,
                        const runtime::Guard &guard,
                        const CompileOptions &options) {
  Specialized variant(program, target, guard, options);
  Tilings plan{.target = target};
  for (const ScheduledProblem &gemm : variant.schedule()) {
    plan.gemms.push_back(describe(gemm, variant.target));
    plan.gemms.back().schedule = variant.print(gemm.schedule);
  }
  for (auto [attention, schedule] :
       llvm::zip_equal(variant.attentions, variant.attentionSchedules)) {
    plan.gemms.push_back(describe(attention, schedule, variant.target));
    plan.gemms.back().schedule = variant.print(schedule);
  }
  plan.target.multiprocessors = variant.target.multiprocessors;
  plan.target.sharedBytes = variant.target.sharedBytes;
  plan.target.maxThreads = variant.target.maxThreads;
  plan.target.gigabytesPerSecond = variant.target.gigabytesPerSecond;
  return plan;
}

Occupancy estimateOccupancy(int threads, int registers, int sharedBytes,
                            const runtime::TargetInfo &target) {
  int64_t maxThreads = passes::threadsPerMultiprocessor(
      ir::Target::named(target.name).value_or(ir::Target()).chip);
  int64_t blocks = passes::blocksThatFit(threads, std::max(registers, 1),
                                         sharedBytes, target.sharedBytes);
  return {static_cast<int>(std::min(blocks, maxThreads / threads)),
          static_cast<int>(maxThreads)};
}

} // namespace hetero::explore
