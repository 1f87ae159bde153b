// The legal schedules of a program, and which of them lie near each other.

#ifndef HETERO_EXPLORE_TUNE_SCHEDULESPACE_H
#define HETERO_EXPLORE_TUNE_SCHEDULESPACE_H

#include "compiler/program/Program.h"

namespace hetero::explore {

/// A point is a schedule for each op, as `Program::schedule` prints them. Each
/// list below holds at most `count` points that differ from `base` in one op,
/// and no point is ever given twice.
class HETERO_API ScheduleSpace {
public:
  using Points = std::vector<std::string>;

  /// Without `isRanked`, the heuristic's candidates come in a shuffled order.
  ScheduleSpace(const compiler::Program &program,
                const runtime::TargetInfo &target, const runtime::Guard &guard,
                bool isRanked);
  ScheduleSpace(const ScheduleSpace &) = delete;
  ScheduleSpace &operator=(const ScheduleSpace &) = delete;
  ~ScheduleSpace();

  /// Keeps a point out of all lists.
  void exclude(const std::string &point);

  /// The heuristic's candidates, the most promising first.
  Points guesses(const std::string &base, std::size_t count);
  /// The same, those most like `base` first. They are whole designs, so they
  /// lead where no change of one field can.
  Points relatives(const std::string &base, std::size_t count);
  /// `base` with one field a step larger or smaller.
  Points neighbours(const std::string &base, std::size_t count);
  /// `base` with one field as it is in `other`, or as far again from that.
  Points blends(const std::string &base, const std::string &other,
                std::size_t count);

  /// What the cost model knows about the first op of a point, which is a GEMM.
  cost::AnyProfile profile(const std::string &point);

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_TUNE_SCHEDULESPACE_H
