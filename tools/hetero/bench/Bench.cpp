// `hetero bench`: compiles every row ahead, on all cores, then times them.

#include "codegen/reference/Parallel.h"
#include "runtime/Internal.h"
#include "tools/common/Files.h"
#include "tools/hetero/Json.h"
#include "tools/hetero/Text.h"
#include "tools/hetero/bench/Contest.h"
#include "tools/hetero/bench/Table.h"

#include <cmath>
#include <iostream>
#include <mutex>

#include <malloc.h>

namespace hetero::tool {

namespace {

/// Consecutive rows that differ at most in their schedules.
struct Problem {
  std::vector<Entry> entries;
  std::optional<Workload> workload;
  std::optional<reference::Reference> reference;
  std::optional<Kernel> naive;
  std::string error;
};

class Bench {
public:
  Bench(const Options &options, std::vector<Problem> problems)
      : options(options), problems(std::move(problems)),
        device(chooseDevice(options)), queue(device) {
    for (const std::string &name : options.peers)
      addPeer(lowerCase(name));
  }

  int run();

private:
  void addPeer(const std::string &name);
  bool needsNaive(const Problem &problem, double multiplications) const;
  Kernel kernelFor(const Workload &workload,
                   const codegen::CompileOptions &settings);
  void prepare(Problem &problem);
  void prepare(const Problem &problem, Entry &entry);
  void prepareAll();
  void measure(Problem &problem,
               const std::function<void(const Measurement &)> &report);

  const Options &options;
  std::vector<Problem> problems;
  Device device;
  Queue queue;
  std::vector<std::unique_ptr<Peer>> peers;
  std::vector<std::string> columns;
  std::mutex mutex;
  std::map<std::pair<GemmProblem, std::string>, Kernel> dynamicKernels;
};

} // namespace

void Bench::addPeer(const std::string &name) {
  if (name == "cublas-default")
    return addPeer("cublas");
  if (std::ranges::count(columns, name) > 0)
    return;
  if (name == "naive") {
    columns.push_back(name);
    return;
  }
  std::unique_ptr<Peer> peer = loadPeer(name, queue);
  if (!peer)
    return;
  columns.push_back(name);
  if (peer->hasDefault())
    columns.push_back(name + "-default");
  peers.push_back(std::move(peer));
}

/// In a suite, the naive kernel would take most of the time. So it sits out the
/// large rows that have a better yardstick.
bool Bench::needsNaive(const Problem &problem, double multiplications) const {
  constexpr double kLarge = 0x1p28;
  if (std::ranges::count(columns, "naive") == 0)
    return false;
  return options.suite.empty() || multiplications < kLarge ||
         std::ranges::none_of(
             peers,
             [&](const std::unique_ptr<Peer> &peer) {
               return peer->serves(
                   problem.entries.front().measurement.row.problem);
             });
}

Kernel Bench::kernelFor(const Workload &workload,
                        const codegen::CompileOptions &settings) {
  Kernel kernel = workload.program.kernel(device, settings);
  if (!options.dynamic || !workload.gemm)
    return kernel;
  GemmProblem anyRows = *workload.gemm;
  anyRows.m = 0;
  std::scoped_lock lock(mutex);
  return dynamicKernels.try_emplace({anyRows, settings.schedule}, kernel)
      .first->second;
}

void Bench::prepare(Problem &problem) {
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
  for (Entry &entry : problem.entries) {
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

void Bench::prepare(const Problem &problem, Entry &entry) {
  Measurement &measurement = entry.measurement;
  codegen::CompileOptions settings = compileOptionsOf(options);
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

void Bench::prepareAll() {
  reference::parallelFor(std::ssize(problems), 1, [&](auto i, auto) {
    try {
      prepare(problems[i]);
    } catch (const std::exception &error) {
      problems[i].error = error.what();
    }
  });
  std::vector<std::pair<const Problem *, Entry *>> rows;
  for (Problem &problem : problems)
    for (Entry &entry : problem.entries)
      rows.emplace_back(&problem, &entry);
  reference::parallelFor(std::ssize(rows), 1, [&](auto i, auto) {
    try {
      prepare(*rows[i].first, *rows[i].second);
    } catch (const std::exception &error) {
      rows[i].second->measurement.addError(error.what());
    }
  });
}

void Bench::measure(Problem &problem,
                    const std::function<void(const Measurement &)> &report) {
  // A long sweep runs in heats, each with the peers, so that a kernel that
  // takes the device down does not take all results with it.
  constexpr std::size_t kHeatSize = 32;
  std::span<Entry> waiting = problem.entries;
  try {
    if (std::ranges::any_of(waiting,
                            [](Entry &each) { return !!each.kernel; })) {
      Contest contest(*problem.workload, *problem.reference, queue);
      for (const std::unique_ptr<Peer> &peer : peers)
        contest.invite(*peer);
      if (problem.naive)
        contest.invite("naive", *problem.naive);
      while (!waiting.empty()) {
        std::span<Entry> heat =
            waiting.first(std::min(kHeatSize, waiting.size()));
        contest.run(heat, options.seconds);
        waiting = waiting.subspan(heat.size());
        for (const Entry &entry : heat)
          report(entry.measurement);
      }
    }
  } catch (const std::exception &error) {
    for (Entry &entry : waiting)
      if (entry.measurement.error.empty())
        entry.measurement.addError(error.what());
  }
  for (const Entry &entry : waiting)
    report(entry.measurement);
}

int Bench::run() {
  std::ostream &out = options.json ? std::cerr : std::cout;
  out << device.name() << ": " << device.info().model << '\n' << std::flush;
  double seconds = timeOnHost([&] { prepareAll(); });
  if (!options.suite.empty()) {
    out << "compiled in " << std::round(10 * seconds) / 10 << " s";
    if (std::int64_t cached = codegen::variantCounts().cached)
      out << ", with " << counted(cached, "kernel") << " from the cache";
    out << '\n';
  }
  std::vector<Measurement> rows;
  for (const Problem &problem : problems)
    for (const Entry &entry : problem.entries)
      rows.push_back(entry.measurement);
  Table table(out, columns, rows, options.printSchedule);
  std::optional<JsonArray> json;
  if (options.json)
    json.emplace(std::cout);

  std::size_t failures = 0;
  for (Problem &problem : problems) {
    measure(problem, [&](const Measurement &measurement) {
      table.add(measurement);
      if (json)
        json->add(measurement, device.info());
      if (measurement.error.empty())
        return;
      ++failures;
      std::cerr << "hetero: " << measurement.title() << ": "
                << measurement.error << '\n';
    });
  }
  table.summarize();
  if (failures != 0 && rows.size() > 1)
    std::cerr << "hetero: " << failures << " of " << rows.size()
              << " rows failed\n";
  return failures == 0 ? 0 : 1;
}

static std::vector<Problem> readProblems(const Options &options) {
  std::vector<Problem> problems;
  if (options.suite.empty()) {
    Problem &problem = problems.emplace_back();
    problem.workload = makeWorkload(options);
    Measurement &measurement = problem.entries.emplace_back().measurement;
    measurement.file = options.file;
    measurement.isGemm = options.file.empty();
    measurement.row.problem = problem.workload->gemm.value_or(GemmProblem());
    return problems;
  }
  for (const SuiteRow &row :
       parseSuite(readFile(options.suite), options.suite)) {
    if (problems.empty() ||
        problems.back().entries.back().measurement.row.problem != row.problem)
      problems.emplace_back();
    problems.back().entries.push_back({{row}});
  }
  return problems;
}

int benchCommand(const Options &options) {
  checkSeconds(options.seconds);
#ifdef __GLIBC__
  // Each row frees gigabytes that the next needs again. Were they handed back
  // to the system, page faults would take longer than all the timing.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
  return Bench(options, readProblems(options)).run();
}

} // namespace hetero::tool
