// Compiles every row of a suite ahead, on all cores, then checks and times
// them.

#ifndef HETERO_EXPLORE_BENCH_BENCHMARK_H
#define HETERO_EXPLORE_BENCH_BENCHMARK_H

#include "explore/bench/Contest.h"

#include <mutex>

namespace hetero::explore {

struct BenchmarkOptions {
  compiler::CompileOptions compile; ///< A row's own schedule wins.
  double seconds = 0;               ///< For each problem.
  /// Rows that differ only in such sizes share a kernel.
  DynamicSizes dynamic = DynamicSizes::None;
  bool separatesLaunches = false; ///< See `Contest::separateLaunches`.
  bool racesNaive = false;
  bool isSuite = false;
};

class Benchmark {
public:
  using OnRow = std::function<void(const Measurement &)>;

  /// The peers must have been loaded for `queue`.
  Benchmark(const Queue &queue, std::vector<std::unique_ptr<Peer>> peers,
            BenchmarkOptions options);

  void add(const SuiteRow &row);
  /// `file` is where the program came from, if from any.
  void add(Workload workload, const std::string &file);

  /// A row that fails keeps its error, and stops no other.
  void compile();
  /// Each row, as far as it has been measured.
  [[nodiscard]] std::vector<Measurement> rows() const;
  /// Reports each row, in order, as soon as it has been measured.
  void measure(const OnRow &report);

private:
  /// Consecutive rows that differ at most in their schedules.
  struct ProblemRows {
    std::vector<ContestEntry> entries;
    std::optional<Workload> workload;
    std::optional<reference::Reference> reference;
    std::optional<Kernel> naive;
    std::string error;
  };

  bool needsNaive(const ProblemRows &problem, double multiplications) const;
  Kernel kernelFor(const Workload &workload,
                   const compiler::CompileOptions &settings);
  void prepare(ProblemRows &problem);
  void prepare(const ProblemRows &problem, ContestEntry &entry);
  void measure(ProblemRows &problem, const OnRow &report);

  BenchmarkOptions options;
  Device device;
  Queue queue;
  std::vector<std::unique_ptr<Peer>> peers;
  std::vector<ProblemRows> problems;
  std::mutex mutex;
  std::map<std::pair<GemmProblem, std::string>, Kernel> dynamicKernels;
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_BENCH_BENCHMARK_H
