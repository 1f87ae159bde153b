// `hetero-demo`: the classic table for two 2048 x 2048 int32 matrices.

#include "explore/bench/Contest.h"
#include "explore/support/Text.h"

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <thread>

using namespace hetero;
using namespace hetero::explore;

extern "C" void multiply_with_openacc(int n, const std::uint32_t *a,
                                      const std::uint32_t *b, std::uint32_t *c);

namespace {

constexpr std::int64_t kSize = 2048;

/// The first `rows` rows of the product. Each row is as much work as any other.
Workload makeSlice(std::int64_t rows) {
  return makeWorkload({.m = rows, .n = kSize, .k = kSize, .type = "i32"});
}

/// Checks a function that multiplies A by B into C, and gives its own time.
template <typename Function>
Measurement measureFunction(std::int64_t rows, Function function) {
  Workload workload = makeSlice(rows);
  std::vector<Array> inputs = workload.makeInputs();
  Array result(ElementType::I32, {rows, kSize});
  double seconds =
      function(reinterpret_cast<const std::uint32_t *>(inputs[0].data()),
               reinterpret_cast<const std::uint32_t *>(inputs[1].data()),
               reinterpret_cast<std::uint32_t *>(result.data()));
  reference::Verdict verdict = compareAll(
      {result}, workload.makeReference(std::nullopt).evaluate(inputs));
  return {.row = {.problem = *workload.gemm},
          .isCorrect = verdict.wrong == 0,
          .microseconds = 1e6 * seconds,
          .error = verdict.message};
}

Measurement measureLoop(std::int64_t rows, [[maybe_unused]] bool isParallel) {
  return measureFunction(rows, [=](const auto *a, const auto *b, auto *c) {
    return timeOnHost([=] {
#pragma omp parallel for if (isParallel)
      for (std::int64_t i = 0; i < rows; ++i) {
        for (std::int64_t j = 0; j < kSize; ++j) {
          std::uint32_t sum = 0;
          for (std::int64_t k = 0; k < kSize; ++k)
            sum += a[(i * kSize) + k] * b[(k * kSize) + j];
          c[(i * kSize) + j] = sum;
        }
      }
    });
  });
}

#ifdef HETERO_HAS_CC
/// The time includes the copies. The first call, which compiles, is left out.
Measurement measureOpenAcc(const Device &device) {
  setenv("HETERO_DEVICE", device.name().c_str(), /*replace=*/1);
  return measureFunction(kSize, [](const auto *a, const auto *b, auto *c) {
    auto multiply = [=] { multiply_with_openacc(kSize, a, b, c); };
    multiply();
    return timeOnHost(multiply);
  });
}
#endif

Measurement measureKernel(const Device &device, std::int64_t rows,
                          const std::string &schedule) {
  Workload workload = makeSlice(rows);
  ContestEntry entry = {{{.problem = *workload.gemm}}};
  try {
    entry.kernel = workload.program.kernel(device, {schedule});
    Contest(workload, workload.makeReference(device), Queue(device))
        .run({&entry, 1}, /*seconds=*/0.3);
  } catch (const std::exception &error) {
    entry.measurement.addError(error.what());
  }
  return entry.measurement;
}

class DemoTable {
public:
  DemoTable() {
    std::cout << "C = A B, for two " << kSize << " x " << kSize
              << " matrices of int32\n\n";
    printRow("device", "program", "time in ms", "speed-up", "check");
  }

  void add(const std::string &device, const std::string &program,
           const Measurement &measurement) {
    std::int64_t rows = measurement.row.problem.m;
    hasFailed |= !measurement.isCorrect;
    if (!measurement.microseconds) {
      printRow(device, program, "-", "-", measurement.error);
      return;
    }
    double time = *measurement.microseconds / 1000 * kSize / rows;
    baseline = baseline.value_or(time);
    auto fixed = [](double value) {
      int decimals = value < 10 ? 2 : value < 100 ? 1 : 0;
      return concat(std::fixed, std::setprecision(decimals), value);
    };
    printRow(device, program, (rows < kSize ? "~" : "") + fixed(time),
             fixed(*baseline / time) + "x",
             !measurement.isCorrect ? measurement.error
             : rows < kSize         ? concat("exact (", rows, " rows)")
                                    : "exact");
  }

  bool hasFailed = false;

private:
  static void printRow(const std::string &device, const std::string &program,
                       const std::string &time, const std::string &speedUp,
                       const std::string &check) {
    std::cout << std::left << std::setw(10) << device << std::setw(24)
              << program << std::right << std::setw(11) << time << std::setw(11)
              << speedUp << "  " << check << '\n'
              << std::flush;
  }

  std::optional<double> baseline;
};

int runDemo() {
  // Enough rows to keep every core busy for a good part of a second.
  std::int64_t slice = std::clamp<std::int64_t>(
      32 * std::thread::hardware_concurrency(), 32, kSize);
  DemoTable table;
  table.add("-", "triple loop, one thread", measureLoop(32, false));
#ifdef _OPENMP
  table.add("-", "triple loop, OpenMP", measureLoop(slice, true));
#endif

  std::string legend;
  bool hasDevice = false;
  for (const Device &device : Device::all()) {
    const DeviceInfo &info = device.info();
    legend += concat(std::left, std::setw(10), info.name, info.model,
                     info.problem.empty() ? "" : ": " + info.problem, '\n');
    if (!info.problem.empty())
      continue;
    hasDevice = true;
    std::int64_t rows = info.kind == DeviceInfo::Kind::Gpu ? kSize : slice;
    table.add(info.name, "naive kernel",
              measureKernel(device, rows, reference::naiveSchedule(device)));
    table.add(info.name, "Hetero", measureKernel(device, kSize, {}));
  }
#ifdef HETERO_HAS_CC
  if (hasDevice) {
    Device best = Device::best();
    table.add(best.name(), "OpenACC by hetero-cc", measureOpenAcc(best));
  }
#endif
  std::cout << "\n~         estimated from a slice of the rows\n" << legend;
  if (!hasDevice)
    fail("no device can be used; `hetero devices` says why");
  return table.hasFailed ? 1 : 0;
}

} // namespace

int main() {
  try {
    return runDemo();
  } catch (const std::exception &error) {
    std::cerr << "hetero-demo: " << error.what() << '\n';
    return 1;
  }
}
