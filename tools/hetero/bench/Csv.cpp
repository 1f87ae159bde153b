#include "tools/hetero/bench/Csv.h"

#include <algorithm>
#include <array>

#include <iconv.h>

namespace hetero::tool {

/// Stops at the first character that is not valid.
static std::string toUtf8(std::string bytes, const char *encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1))
    return bytes;
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data();
  char *to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  // What cannot be converted stays, and is then refused with its line.
  return text.substr(0, text.size() - room) + std::string(from, left);
}

std::string normalizeText(std::string_view bytes) {
  std::string decoded(bytes);
  if (bytes.starts_with("\xff\xfe") || bytes.find('\0') == 1)
    decoded = toUtf8(decoded, "UTF-16LE");
  else if (bytes.starts_with("\xfe\xff") || bytes.starts_with('\0'))
    decoded = toUtf8(decoded, "UTF-16BE");

  using Replacement = std::pair<std::string_view, std::string_view>;
  static constexpr std::array<Replacement, 7> kReplacements = {{
      {"\r\n", "\n"},
      {"\r", "\n"},
      {"\ufeff", ""},
      {"\u200b", ""},
      {"\x1a", ""},
      {"\u00a0", " "},
      {"\u202f", " "},
  }};
  std::string text;
  for (std::string_view rest = decoded; !rest.empty();) {
    const auto *found =
        std::ranges::find_if(kReplacements, [&](const Replacement &each) {
          return rest.starts_with(each.first);
        });
    bool isPlain = found == kReplacements.end();
    text += isPlain ? rest.substr(0, 1) : found->second;
    rest.remove_prefix(isPlain ? 1 : found->first.size());
  }
  return text;
}

static std::string trim(const std::string &cell) {
  constexpr std::string_view kSpace = " \t\n";
  std::size_t first = cell.find_first_not_of(kSpace);
  if (first == std::string::npos)
    return {};
  return cell.substr(first, cell.find_last_not_of(kSpace) - first + 1);
}

/// Reads up to the end of a line that is outside quotes.
static CsvRecord takeRecord(std::string_view &text, char separator, int &line) {
  CsvRecord record = {line, {""}};
  bool &isQuoted = record.isUnclosed;
  while (!text.empty()) {
    char c = text.front();
    text.remove_prefix(1);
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

/// Not all that starts with `#` is one: a schedule's attribute is a cell, and
/// so is a formula's failure, such as `#DIV/0!`.
static bool startsWithComment(std::string_view text) {
  if (!text.starts_with('#'))
    return false;
  text.remove_prefix(1);
  std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
  bool isFailure =
      text.starts_with("N/A") ||
      (end > 0 && end < text.size() && (text[end] == '!' || text[end] == '?'));
  return !isFailure && !text.starts_with("hetero.");
}

std::vector<CsvRecord> splitCsv(std::string_view text, char separator) {
  std::vector<CsvRecord> records;
  for (int line = 1; !text.empty();) {
    // In the header, `#` alone stands over the numbers of the rows.
    bool isHeading = records.empty() && text.substr(1).starts_with(separator);
    if (startsWithComment(text) && !isHeading) {
      text.remove_prefix(std::min(text.size(), text.find('\n')));
      continue;
    }
    CsvRecord record = takeRecord(text, separator, line);
    if (!record.cells.empty())
      records.push_back(std::move(record));
  }
  return records;
}

} // namespace hetero::tool
