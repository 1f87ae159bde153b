#include "explore/bench/Benchmark.h"

#include "compiler/support/Parallel.h"
#include "explore/support/Text.h"

namespace hetero::explore {

Benchmark::Benchmark(const Queue &queue,
                     std::vector<std::unique_ptr<Peer>> peers,
                     BenchmarkOptions options)
    : options(std::move(options)), device(queue.device()), queue(queue),
      peers(std::move(peers)) {}

void Benchmark::add(const SuiteRow &row) {
  if (problems.empty() ||
      problems.back().entries.back().measurement.row.problem != row.problem)
    problems.emplace_back();
  problems.back().entries.push_back({{row}});
}

void Benchmark::add(Workload workload, const std::string &file) {
  ProblemRows &problem = problems.emplace_back();
  Measurement &measurement = problem.entries.emplace_back().measurement;
  measurement.file = file;
  measurement.isGemm = workload.gemm.has_value();
  measurement.row.problem = workload.gemm.value_or(GemmProblem());
  problem.workload = std::move(workload);
}

std::vector<Measurement> Benchmark::rows() const {
  std::vector<Measurement> all;
  for (const ProblemRows &problem : problems)
    for (const ContestEntry &entry : problem.entries)
      all.push_back(entry.measurement);
  return all;
}

/// In a suite, the naive kernel would take most of the time. So it sits out the
/// large rows that have a better yardstick.
bool Benchmark::needsNaive(const ProblemRows &problem,
                           double multiplications) const {
  constexpr double kLarge = 0x1p28;
  if (!options.racesNaive)
    return false;
  return !options.isSuite || multiplications < kLarge ||
         std::ranges::none_of(
             peers,
             [&](const std::unique_ptr<Peer> &peer) {
               return peer->serves(
                   problem.entries.front().measurement.row.problem);
             });
}

Kernel Benchmark::kernelFor(const Workload &workload,
                            const compiler::CompileOptions &settings) {
  Kernel kernel = workload.program.kernel(device, settings);
  if (options.dynamic == DynamicSizes::None || !workload.gemm)
    return kernel;
  GemmProblem anySize = *workload.gemm;
  anySize.m = 0;
  if (options.dynamic == DynamicSizes::All)
    anySize.n = anySize.k = 0;
  std::scoped_lock lock(mutex);
  return dynamicKernels.try_emplace({anySize, settings.schedule}, kernel)
      .first->second;
}

void Benchmark::prepare(ProblemRows &problem) {
  if (!problem.workload)
    problem.workload = makeWorkload(
        problem.entries.front().measurement.row.problem, options.dynamic);
  Workload &workload = *problem.workload;
  problem.reference = workload.makeReference(device);
  double multiplications = 0;
  for (const reference::Node &node : problem.reference->plan().nodes)
    multiplications += node.product ? node.product->multiplications() : 0;
  if (!workload.gemm)
    workload.gemm = recognizeGemm(workload, problem.reference->plan());
  for (ContestEntry &entry : problem.entries) {
    entry.measurement.multiplications = multiplications;
    entry.measurement.isGemm = workload.gemm.has_value();
    entry.measurement.row.problem = workload.gemm.value_or(GemmProblem());
  }
  if (needsNaive(problem, multiplications)) {
    problem.naive =
        workload.source().kernel(device, {reference::naiveSchedule(device)});
    Arguments(workload, queue).prepare(*problem.naive);
  }
}

void Benchmark::prepare(const ProblemRows &problem, ContestEntry &entry) {
  Measurement &measurement = entry.measurement;
  compiler::CompileOptions settings = options.compile;
  if (!measurement.row.schedule.empty())
    settings.schedule = measurement.row.schedule;
  measurement.schedule = settings.schedule;
  if (!problem.error.empty())
    fail(problem.error);
  const Workload &workload = *problem.workload;
  Kernel kernel = kernelFor(workload, settings);
  runtime::Guard guard = Arguments(workload, queue).prepare(kernel);
  std::string chosen;
  for (const std::string &schedule :
       schedulesOn(device, workload, guard, settings))
    chosen += (chosen.empty() ? "" : "; ") + schedule;
  measurement.schedule = chosen;
  entry.kernel = kernel;
}

void Benchmark::compile() {
  compiler::parallelFor(std::ssize(problems), 1, [&](auto i, auto) {
    try {
      prepare(problems[i]);
    } catch (const std::exception &error) {
      problems[i].error = error.what();
    }
  });
  std::vector<std::pair<const ProblemRows *, ContestEntry *>> waiting;
  for (ProblemRows &problem : problems)
    for (ContestEntry &entry : problem.entries)
      waiting.emplace_back(&problem, &entry);
  compiler::parallelFor(std::ssize(waiting), 1, [&](auto i, auto) {
    try {
      prepare(*waiting[i].first, *waiting[i].second);
    } catch (const std::exception &error) {
      waiting[i].second->measurement.addError(error.what());
    }
  });
}

void Benchmark::measure(ProblemRows &problem, const OnRow &report) {
  // A long sweep runs in heats, each with the peers, so that a kernel that
  // takes the device down does not take all results with it.
  constexpr std::size_t kHeatSize = 32;
  std::span<ContestEntry> waiting = problem.entries;
  try {
    if (std::ranges::any_of(waiting,
                            [](ContestEntry &each) { return !!each.kernel; })) {
      Contest contest(*problem.workload, *problem.reference, queue);
      if (options.separatesLaunches)
        contest.separateLaunches();
      for (const std::unique_ptr<Peer> &peer : peers)
        contest.invite(*peer);
      if (problem.naive)
        contest.invite("naive", *problem.naive);
      while (!waiting.empty()) {
        std::span<ContestEntry> heat =
            waiting.first(std::min(kHeatSize, waiting.size()));
        contest.run(heat, options.seconds);
        waiting = waiting.subspan(heat.size());
        for (const ContestEntry &entry : heat)
          report(entry.measurement);
      }
    }
  } catch (const std::exception &error) {
    for (ContestEntry &entry : waiting)
      if (entry.measurement.error.empty())
        entry.measurement.addError(error.what());
  }
  for (const ContestEntry &entry : waiting)
    report(entry.measurement);
}

void Benchmark::measure(const OnRow &report) {
  for (ProblemRows &problem : problems)
    measure(problem, report);
}

} // namespace hetero::explore
