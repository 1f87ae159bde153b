#include "explore/bench/Csv.h"

#include <algorithm>

namespace hetero::explore {

static std::string trim(const std::string &cell) {
  constexpr std::string_view kSpace = " \t\n";
  std::size_t first = cell.find_first_not_of(kSpace);
  if (first == std::string::npos)
    return {};
  return cell.substr(first, cell.find_last_not_of(kSpace) - first + 1);
}

/// Lines end in LF, CRLF or CR, and each of those is given as LF.
static char takeCharacter(std::string_view &text) {
  char c = text.front();
  text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return c == '\r' ? '\n' : c;
}

/// Reads up to the end of a line that is outside quotes.
static CsvRecord takeRecord(std::string_view &text, char separator, int &line) {
  CsvRecord record = {line, {""}, text.starts_with('#')};
  bool &isQuoted = record.isUnclosed;
  while (!text.empty()) {
    char c = takeCharacter(text);
    line += c == '\n' ? 1 : 0;
    std::string &cell = record.cells.back();
    if (c == '"' && isQuoted && text.starts_with('"')) {
      cell += c;
      text.remove_prefix(1);
    } else if (c == '"' && (isQuoted || trim(cell).empty())) {
      isQuoted = !isQuoted;
    } else if (c == '\n' && !isQuoted) {
      break;
    } else if (c == separator && !isQuoted) {
      record.cells.emplace_back();
    } else {
      cell += c;
    }
  }
  std::ranges::transform(record.cells, record.cells.begin(), trim);
  while (!record.cells.empty() && record.cells.back().empty())
    record.cells.pop_back();
  return record;
}

std::vector<CsvRecord> splitCsv(std::string_view text, char separator) {
  std::vector<CsvRecord> records;
  for (int line = 1; !text.empty();) {
    std::string_view first = text.substr(0, text.find_first_of("\r\n"));
    if (first == "#" || first.starts_with("# ")) {
      text.remove_prefix(first.size());
      continue;
    }
    CsvRecord record = takeRecord(text, separator, line);
    if (!record.cells.empty())
      records.push_back(std::move(record));
  }
  return records;
}

} // namespace hetero::explore
