// All that `hetero explore` finds out about a program.

#ifndef HETERO_EXPLORE_REPORT_REPORT_H
#define HETERO_EXPLORE_REPORT_REPORT_H

#include "explore/bench/Measurement.h"
#include "explore/ladder/Explain.h"

namespace hetero::explore {

/// What one kernel takes of a multiprocessor.
struct KernelUsage {
  std::string kernel;
  int threads = 0;
  int sharedBytes = 0;
  std::optional<int> registers;  ///< That each thread starts with.
  std::optional<int> localBytes; ///< Of each thread's stack, as for spills.
  std::optional<int> blocks;     ///< That a multiprocessor holds at once.
  std::optional<int> maxThreads; ///< Likewise.
  std::string source;            ///< Of the figures, in words.
};

struct RungResult {
  Rung rung;
  Measurement measurement;          ///< It has no time if there is no device.
  std::vector<KernelUsage> kernels; ///< None if it did not compile.
  std::int64_t accumulatorRegisters = 0;
};

/// The most that a device can do; 0 where that is not known.
struct Roof {
  double operationsPerSecond = 0;
  double bytesPerSecond = 0;
  std::string source;
};

struct Report {
  std::string title;
  std::string device; ///< Empty if nothing ran.
  double operations = 0;
  double bytes = 0; ///< Of the arguments and results, each moved once.
  std::vector<RungResult> steps;
  Roof roof;

  // Of the last step.
  Tilings plan;
  std::string pipeline;
  std::vector<Snapshot> snapshots;
  std::string codeFormat, code;
};

/// One HTML file that needs no other.
std::string renderPage(const Report &report);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_REPORT_REPORT_H
