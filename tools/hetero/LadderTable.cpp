#include "tools/hetero/LadderTable.h"

#include "explore/support/Text.h"

#include <iomanip>

using namespace hetero::explore;

namespace hetero::tool {

static constexpr int kNameWidth = 15;
static constexpr int kCellWidth = 10;

static std::string fixed(double value, int digits) {
  return concat(std::fixed, std::setprecision(digits), value);
}

/// The kernel that multiplies has the most shared memory, or else registers.
static KernelUsage mainKernel(const RungResult &step) {
  if (step.kernels.empty())
    return {};
  return std::ranges::max(step.kernels, {}, [](const KernelUsage &usage) {
    return std::pair(usage.sharedBytes, usage.registers);
  });
}

static void printRow(std::ostream &out, const std::string &name,
                     const std::vector<std::string> &cells,
                     const std::string &remark) {
  out << std::left << std::setw(kNameWidth) << name << std::right;
  for (const std::string &cell : cells)
    out << std::setw(kCellWidth) << cell;
  out << (remark.empty() ? "" : "  ") << remark << '\n';
}

/// The time, the speed, and the gain over a time before.
static std::vector<std::string> timeCells(const Report &report, double time,
                                          std::optional<double> before) {
  return {fixed(time, 1),
          report.operations > 0 ? fixed(report.operations / time / 1e3, 1)
                                : "-",
          before ? fixed(*before / time, 2) + "x" : ""};
}

static std::vector<std::string> usageCells(const KernelUsage &usage) {
  return {concat(usage.threads),
          usage.registers ? concat(*usage.registers) : "-",
          fixed(usage.sharedBytes / 1024.0, 1)};
}

void printLadder(std::ostream &out, const Report &report, bool showsSchedules) {
  using Cells = std::vector<std::string>;
  bool isTimed = !report.device.empty();
  printRow(out, "step",
           isTimed ? Cells{"us", "GFLOP/s", "gain", "check"}
                   : Cells{"threads", "registers", "KiB"},
           "what it adds");
  std::optional<double> before;
  std::map<std::string, double> peers;
  for (const RungResult &step : report.steps) {
    const Measurement &measurement = step.measurement;
    Cells cells =
        isTimed ? Cells{"-", "-", "", "failed"} : usageCells(mainKernel(step));
    if (measurement.microseconds) {
      cells = timeCells(report, *measurement.microseconds, before);
      cells.emplace_back(measurement.isCorrect ? "ok" : "WRONG");
      before = measurement.microseconds;
      peers = measurement.peers;
    }
    printRow(out, step.rung.name, cells,
             step.rung.idea + (step.rung.isDefault ? " (the default)" : ""));
    if (showsSchedules)
      out << "    " << measurement.schedule << '\n';
  }
  for (const auto &[name, time] : peers)
    printRow(
        out, name, timeCells(report, time, before),
        concat(std::setw(kCellWidth), "", "Its gain is over the last step"));
  out << std::flush;
}

} // namespace hetero::tool
