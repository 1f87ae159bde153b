// The table that `hetero bench` prints, a row at a time.

#ifndef HETERO_TOOLS_HETERO_TABLE_H
#define HETERO_TOOLS_HETERO_TABLE_H

#include "explore/bench/Measurement.h"

#include <iosfwd>

namespace hetero::tool {

class Table {
public:
  /// Prints the heading. `rows` is needed only for the widths of the columns.
  Table(std::ostream &out, std::vector<std::string> peers,
        const std::vector<explore::Measurement> &rows, bool showsSchedules);

  void add(const explore::Measurement &measurement);
  /// Prints each group's geometric mean and worst row against each peer. Only
  /// correct rows count, and of a problem's schedules only the fastest.
  void summarize() const;

private:
  void printLabel(const std::string &group, const std::string &title) const;
  void summarize(const std::string &group, const std::string &peer) const;

  std::ostream &out;
  std::vector<std::string> peers;
  bool showsSchedules;
  std::size_t groupWidth = 0;
  std::size_t titleWidth = 0;
  std::vector<explore::Measurement> counted;
};

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_TABLE_H
