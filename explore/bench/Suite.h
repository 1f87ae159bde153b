// Suite files: one product to a row.

#ifndef HETERO_EXPLORE_BENCH_SUITE_H
#define HETERO_EXPLORE_BENCH_SUITE_H

#include "explore/workload/GemmProblem.h"

#include <vector>

namespace hetero::explore {

struct SuiteRow {
  std::string group;
  GemmProblem problem;
  std::string schedule; ///< Empty for the default.
  /// Columns that mean nothing to Hetero, by name. They go on to the report.
  std::vector<std::pair<std::string, std::string>> notes;

  bool operator==(const SuiteRow &) const = default;
};

/// An error starts with `name` and the line.
std::vector<SuiteRow> parseSuite(std::string_view bytes,
                                 const std::string &name);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_BENCH_SUITE_H
