#include "tools/hetero/Table.h"

#include "explore/support/Text.h"

#include <cmath>
#include <iomanip>
#include <ostream>

using namespace hetero::explore;

namespace hetero::tool {

static constexpr int kTimeWidth = 12;
static constexpr int kRatioWidth = 9;

static std::string fixed(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

static std::string formatTime(double microseconds) {
  return fixed(microseconds, microseconds < 100 ? 2 : 1);
}

static std::string formatRatio(double ratio) {
  return fixed(ratio, ratio < 10 ? 3 : 1) + "x";
}

static int widthOf(const std::string &peer) {
  return std::max(kTimeWidth, static_cast<int>(peer.size()) + 5);
}

Table::Table(std::ostream &out, std::vector<std::string> peerNames,
             const std::vector<Measurement> &rows, bool showsSchedules)
    : out(out), peers(std::move(peerNames)), showsSchedules(showsSchedules) {
  const std::string groupHeading = "group";
  const std::string titleHeading = "problem";
  for (const Measurement &each : rows) {
    if (!each.row.group.empty())
      groupWidth = std::max(
          {groupWidth, groupHeading.size() + 2, each.row.group.size() + 2});
    titleWidth =
        std::max({titleWidth, titleHeading.size(), each.title().size()});
  }
  printLabel(groupWidth == 0 ? "" : groupHeading, titleHeading);
  out << std::setw(kTimeWidth) << "hetero us" << std::setw(kRatioWidth)
      << "TFLOP/s";
  for (const std::string &peer : peers)
    out << std::setw(widthOf(peer)) << peer + " us" << std::setw(kRatioWidth)
        << "ratio";
  out << "  check\n" << std::flush;
}

void Table::printLabel(const std::string &group,
                       const std::string &title) const {
  out << std::left << std::setw(groupWidth) << group << std::setw(titleWidth)
      << title << std::right;
}

void Table::add(const Measurement &measurement) {
  printLabel(measurement.row.group, measurement.title());
  std::optional<double> time = measurement.microseconds;
  double teraflops = time ? 2e-6 * measurement.multiplications / *time : 0;
  out << std::setw(kTimeWidth) << (time ? formatTime(*time) : "-")
      << std::setw(kRatioWidth)
      << (teraflops > 0 ? fixed(teraflops, teraflops < 10 ? 3 : 1) : "-");
  for (const std::string &peer : peers) {
    auto found = measurement.peers.find(peer);
    bool ran = time && found != measurement.peers.end();
    out << std::setw(widthOf(peer)) << (ran ? formatTime(found->second) : "-")
        << std::setw(kRatioWidth)
        << (ran ? formatRatio(found->second / *time) : "-");
  }
  out << (!time ? "  ERROR" : measurement.isCorrect ? "  ok" : "  WRONG");
  if (showsSchedules || !measurement.row.schedule.empty())
    out << "  "
        << (showsSchedules && time ? measurement.schedule
                                   : measurement.row.schedule);
  out << '\n' << std::flush;

  if (!time || !measurement.isCorrect)
    return;
  bool isRepeat = !counted.empty() &&
                  counted.back().row.group == measurement.row.group &&
                  counted.back().title() == measurement.title();
  if (!isRepeat)
    counted.push_back(measurement);
  else if (time < counted.back().microseconds)
    counted.back() = measurement;
}

void Table::summarize(const std::string &group, const std::string &peer) const {
  std::vector<std::pair<double, std::string>> ratios;
  double logarithms = 0;
  for (const Measurement &each : counted) {
    if (each.row.group != group || !each.peers.contains(peer))
      continue;
    ratios.emplace_back(each.peers.at(peer) / *each.microseconds, each.title());
    logarithms += std::log(ratios.back().first);
  }
  if (ratios.empty())
    return;
  auto [worst, title] = std::ranges::min(ratios);
  out << std::left << std::setw(groupWidth) << group << std::setw(16) << peer
      << std::right << std::setw(4) << ratios.size() << std::setw(kRatioWidth)
      << formatRatio(std::exp(logarithms / static_cast<double>(ratios.size())))
      << std::setw(kRatioWidth) << formatRatio(worst) << "  " << title << '\n';
}

void Table::summarize() const {
  if (counted.size() < 2 || peers.empty())
    return;
  std::vector<std::string> groups;
  for (const Measurement &each : counted)
    if (std::ranges::count(groups, each.row.group) == 0)
      groups.push_back(each.row.group);
  out << '\n'
      << std::left << std::setw(groupWidth) << (groupWidth == 0 ? "" : "group")
      << "against         rows  geomean    worst\n";
  for (const std::string &peer : peers)
    for (const std::string &group : groups)
      summarize(group, peer);
}

} // namespace hetero::tool
