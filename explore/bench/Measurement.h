// What `hetero bench` found for one row.

#ifndef HETERO_EXPLORE_BENCH_MEASUREMENT_H
#define HETERO_EXPLORE_BENCH_MEASUREMENT_H

#include "explore/bench/Suite.h"

#include <map>
#include <optional>

namespace hetero::explore {

struct Measurement {
  SuiteRow row;
  std::string file;   ///< If the program came from one.
  bool isGemm = true; ///< Whether `row.problem` describes the program.
  double multiplications = 0;
  std::string schedule; ///< Of each op, with `; ` between them.

  bool isCorrect = false;
  std::optional<double> microseconds;
  std::map<std::string, double> peers;
  std::string error;

  std::string title() const {
    return file.empty() ? row.problem.toString() : file;
  }

  void addError(const std::string &message) {
    error += (error.empty() ? "" : "; ") + message;
  }
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_BENCH_MEASUREMENT_H
