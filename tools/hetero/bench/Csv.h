// Tables as spreadsheets save them.

#ifndef HETERO_TOOLS_HETERO_BENCH_CSV_H
#define HETERO_TOOLS_HETERO_BENCH_CSV_H

#include <string>
#include <string_view>
#include <vector>

namespace hetero::tool {

struct CsvRecord {
  int line = 0;
  /// Without quotes, the space around them, or empty ones at the end.
  std::vector<std::string> cells;
  bool isUnclosed = false; ///< A quote in it runs to the end of the file.
};

/// UTF-8 with plain line ends and spaces, from UTF-8 or UTF-16 with any.
std::string normalizeText(std::string_view bytes);

/// Leaves out empty records, and comments, which start with `#`.
std::vector<CsvRecord> splitCsv(std::string_view text, char separator);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_BENCH_CSV_H
