// Tables as spreadsheets save them.

#ifndef HETERO_EXPLORE_BENCH_CSV_H
#define HETERO_EXPLORE_BENCH_CSV_H

#include <string>
#include <string_view>
#include <vector>

namespace hetero::explore {

struct CsvRecord {
  int line = 0;
  /// Without quotes, the space around them, or empty ones at the end.
  std::vector<std::string> cells;
  bool startsWithHash = false; ///< With `#`, outside quotes.
  bool isUnclosed = false;     ///< A quote in it runs to the end of the file.
};

/// Leaves out empty records, and comments, which start with `#` and a space.
std::vector<CsvRecord> splitCsv(std::string_view text, char separator);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_BENCH_CSV_H
