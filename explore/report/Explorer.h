// Compiles each rung of the ladder, races them, and fills in a report.

#ifndef HETERO_EXPLORE_REPORT_EXPLORER_H
#define HETERO_EXPLORE_REPORT_EXPLORER_H

#include "explore/bench/Contest.h"
#include "explore/report/Report.h"

namespace hetero::explore {

/// The methods are the steps, in their order. Without a device, the rungs are
/// compiled for `target` and `measure` is left out.
class Explorer {
public:
  /// Plans the ladder. Whatever is wrong with the schedule or the passes in
  /// `options` is thrown here, before any time is spent.
  Explorer(Workload workload, std::string title, std::optional<Device> device,
           runtime::TargetInfo target, const compiler::CompileOptions &options);

  /// A rung that fails keeps its error, and stops no other.
  void compile();
  /// The peers must have been loaded for `queue`.
  void measure(const Queue &queue, std::span<const std::unique_ptr<Peer>> peers,
               double seconds);
  /// Adds what only the page shows: the final code and the roofline.
  void describe();

  [[nodiscard]] const Report &findings() const { return report; }

private:
  std::optional<Kernel> compile(RungResult &step) const;
  void describeCode();

  Workload workload;
  std::optional<Device> device;
  runtime::TargetInfo target;
  runtime::Guard guard;
  reference::Reference reference;
  Report report;
  std::vector<ContestEntry> entries; ///< One for each of the report's steps.
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_REPORT_EXPLORER_H
