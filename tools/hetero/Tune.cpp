// `hetero tune`

#include "explore/bench/Suite.h"
#include "explore/support/Text.h"
#include "explore/tune/Tuner.h"
#include "tools/common/Files.h"
#include "tools/hetero/Flags.h"

#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

#include <unistd.h>

using namespace hetero::explore;

namespace hetero::tool {
namespace {

/// What a shell reports for a program that Ctrl-C has ended.
constexpr int kInterruptedStatus = 128 + SIGINT;

std::atomic<bool> wasInterrupted = false;

/// The first Ctrl-C only ends the search; a second ends the process.
void catchInterrupt() {
  struct sigaction action = {};
  action.sa_handler = [](int) { wasInterrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
}

std::string microseconds(double seconds) {
  return concat(std::fixed, std::setprecision(2), 1e6 * seconds, " us");
}

/// A line on standard error. A terminal's is kept up to date; elsewhere there
/// is a new one for each better schedule.
class ProgressLine {
public:
  void show(const TuneResult &best) {
    std::string text =
        concat("  ", best.tried, " tried, best ", microseconds(best.seconds),
               ", default ", microseconds(best.defaultSeconds));
    clear();
    if (isTerminal)
      std::cerr << text;
    else if (best.schedule != shown)
      std::cerr << text << '\n';
    shown = best.schedule;
  }

  void clear() const { std::cerr << (isTerminal ? "\r\033[K" : ""); }

private:
  bool isTerminal = isatty(STDERR_FILENO) != 0;
  std::string shown;
};

void report(const SearchResult &outcome) {
  const TuneResult &found = outcome.found;
  std::cout << "  " << found.tried << " tried: best "
            << microseconds(found.seconds) << ", default "
            << microseconds(found.defaultSeconds) << ", speed-up "
            << concat(std::fixed, std::setprecision(3),
                      found.defaultSeconds / found.seconds)
            << "\n  best: " << found.schedule << '\n';
  if (outcome.winner != found.schedule)
    std::cout << "  kept: " << outcome.winner << '\n';
  if (found.record.empty())
    fail("the result was not recorded");
  std::cout << "  recorded in " << found.record << '\n' << std::flush;
}

void tuneOne(const std::string &title, const Workload &workload,
             const std::string &start, const Device &device,
             const Options &options) {
  std::cout << title << '\n' << std::flush;
  ProgressLine line;
  auto onProgress = [&](const TuneResult &best, const std::string &next) {
    if (options.printSchedule && !next.empty()) {
      line.clear();
      std::cerr << "  trying " << next << '\n';
    }
    line.show(best);
    return !wasInterrupted;
  };
  auto onWarning = [&](const std::string &message) {
    line.clear();
    printWarning(message);
  };
  SearchResult outcome = tuneWorkload(
      workload, Arguments(workload, Queue(device)).guard(), device,
      {.seconds = options.tuneSeconds,
       .start = options.fromNaive ? reference::naiveSchedule(device) : start,
       .isRanked = !options.noRanking,
       .onProgress = onProgress,
       .onWarning = onWarning});
  line.clear();
  report(outcome);
}

/// A row that fails does not keep the others from being tuned.
int tuneSuite(const std::vector<SuiteRow> &rows, const Device &device,
              const Options &options) {
  int status = 0;
  for (const SuiteRow &row : rows) {
    if (wasInterrupted)
      break;
    try {
      tuneOne(row.problem.toString(),
              makeWorkload(row.problem, options.dynamicSizes()),
              row.schedule.empty() ? options.schedule : row.schedule, device,
              options);
    } catch (const std::exception &error) {
      std::cerr << "hetero: " << row.problem.toString() << ": " << error.what()
                << '\n';
      status = 1;
    }
  }
  return status;
}

} // namespace

int tuneCommand(const Options &options) {
  std::vector<SuiteRow> rows;
  std::optional<Workload> workload;
  if (options.suite.empty())
    workload = readWorkload(options);
  else
    rows = parseSuite(readFile(options.suite), options.suite);
  Device device = chooseDevice(options);
  std::cout << device.name() << ": " << device.info().model << '\n';
  catchInterrupt();
  if (workload)
    tuneOne(workload->gemm ? workload->gemm->toString() : options.file,
            *workload, options.schedule, device, options);
  int status = tuneSuite(rows, device, options);
  return wasInterrupted ? kInterruptedStatus : status;
}

} // namespace hetero::tool
