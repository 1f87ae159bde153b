#include "explore/bench/Suite.h"

#include "compiler/support/Utf8.h"
#include "explore/bench/Csv.h"
#include "explore/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

namespace hetero::explore {

using Cells = std::vector<std::string>;

static Cells namesIn(Cells cells) {
  std::ranges::transform(cells, cells.begin(), lowerCase);
  return cells;
}

/// Throws for bytes that are not UTF-8. Unless `isNote`, also for a character
/// that cannot be seen, which would make a name or a value another than it
/// looks.
static void checkCharacters(const std::string &cell, bool isNote = false) {
  namespace unicode = llvm::sys::unicode;
  const auto *next = reinterpret_cast<const llvm::UTF8 *>(cell.data());
  for (const llvm::UTF8 *end = next + cell.size(); next != end;) {
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&next, end, &code, llvm::strictConversion) !=
            llvm::conversionOK ||
        code == 0)
      fail("this line is not text in UTF-8; save the table as CSV in UTF-8");
    auto c = static_cast<int>(code);
    bool isNoBreakSpace = c == 0xa0 || c == 0x202f;
    bool isVisible = unicode::isPrintable(c) && !unicode::isFormatting(c);
    if (!isNote && c != '\t' && c != '\n' && (isNoBreakSpace || !isVisible))
      fail("a cell holds the invisible character U+",
           llvm::utohexstr(code, /*LowerCase=*/false, /*Width=*/4),
           "; remove it, and save the table as CSV in UTF-8");
  }
}

static bool isHeader(const CsvRecord &record) {
  Cells names = namesIn(record.cells);
  return std::ranges::all_of(std::string_view("mnk"), [&](char name) {
    return std::ranges::count(names, std::string(1, name)) > 0;
  });
}

/// The header and what follows it. The header also tells the separator.
static std::vector<CsvRecord> findTable(std::string_view text) {
  for (char separator : {',', ';', '\t', '|'}) {
    std::vector<CsvRecord> records = splitCsv(text, separator);
    records.erase(records.begin(), std::ranges::find_if(records, isHeader));
    if (!records.empty())
      return records;
  }
  return {};
}

/// Reads `4.096E+03`. With fewer digits, the spreadsheet may have rounded it.
static std::optional<std::string> withoutExponent(const std::string &name,
                                                  const std::string &cell) {
  std::size_t at = lowerCase(cell).find("e+");
  if (at == std::string::npos)
    return std::nullopt;
  std::string digits = cell.substr(0, at);
  if (digits.find_first_of(".,") == 1)
    digits.erase(1, 1);
  else if (digits.size() != 1)
    return std::nullopt;
  auto exponent = parseNumber<std::uint8_t>(cell.substr(at + 2));
  if (!exponent || !parseNumber<std::uint64_t>(digits))
    return std::nullopt;
  std::size_t length = *exponent + 1;
  if (digits.size() < length)
    fail(name, " is '", cell,
         "', which may have been rounded; write it in digits alone");
  if (digits.find_first_not_of('0', length) != std::string::npos)
    return std::nullopt;
  return digits.substr(0, length);
}

/// Undoes a spreadsheet's formatting of a whole number: `4,096` or `4096.00`.
static std::string plainSize(const std::string &name, const std::string &cell) {
  if (std::optional<std::string> digits = withoutExponent(name, cell))
    return *digits;
  std::string text = cell;
  std::size_t mark = text.find_last_of(".,");
  if (mark != std::string::npos &&
      text.find_first_not_of('0', mark + 1) == std::string::npos) {
    bool couldBeGroup = text.size() - mark == 4;
    if (couldBeGroup && mark <= 3)
      fail(name, " is '", cell, "', which may mean ", text.substr(0, mark),
           " or ", text.substr(0, mark), "000; write it in digits alone");
    if (!couldBeGroup || text.find(text[mark]) == mark)
      text.resize(mark);
  }
  // Only groups of exactly three digits are joined; the rest is then refused.
  for (std::size_t at = text.size(); at > 4; at -= 4) {
    if (text.find_first_of(".,' _", at - 4) != at - 4)
      break;
    text.erase(at - 4, 1);
  }
  return parseNumber<std::int64_t>(text) ? text : cell;
}

static constexpr std::array kOptionalColumns = {"batch", "type", "layout",
                                                "epilogue", "schedule"};

static SuiteRow parseRow(const Cells &names, const CsvRecord &record) {
  // Only a schedule, as `#hetero.schedule<>`, has a reason to start so.
  if (const std::string &first = record.cells.front();
      record.startsWithHash &&
      !(names.front() == "schedule" && first.starts_with("#hetero."))) {
    checkCharacters(first);
    fail("the line starts with '", first,
         "'; put a space after the # of a comment, or quotes around a cell");
  }
  if (record.isUnclosed)
    fail("a quote is never closed");
  if (record.cells.size() > names.size())
    fail("the row has ", record.cells.size(), " cells and the header ",
         names.size(), "; put quotes around a cell that holds a separator");
  SuiteRow row;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string &name = names[i];
    std::string cell = i < record.cells.size() ? record.cells[i] : "";
    bool isRequired = name == "m" || name == "n" || name == "k";
    if (name.empty() || (cell.empty() && !isRequired))
      continue;
    bool isNote = !isRequired && name != "group" &&
                  std::ranges::count(kOptionalColumns, name) == 0;
    checkCharacters(cell, isNote);
    if (isRequired || name == "batch")
      cell = plainSize(name, cell);
    if (name == "group")
      row.group = lowerCase(cell);
    else if (name == "schedule")
      row.schedule = cell;
    else if (!row.problem.set(name, cell))
      row.notes.emplace_back(name, cell);
  }
  return row;
}

static bool saysTotal(const std::string &cell) {
  std::string word = lowerCase(cell);
  if (word.ends_with(':'))
    word.pop_back();
  return word == "total" || word == "totals" || word == "grand total" ||
         word == "sum";
}

/// Whether the record is a spreadsheet's sum of `rows`, and so no product. One
/// that only says so is refused, since it could be either.
static bool isTotal(const Cells &names, const CsvRecord &record,
                    const std::vector<SuiteRow> &rows) {
  auto label = std::ranges::find_if(record.cells, saysTotal);
  if (label == record.cells.end() || record.isUnclosed)
    return false;
  for (auto [name, size] : {std::pair("m", &GemmProblem::m),
                            {"n", &GemmProblem::n},
                            {"k", &GemmProblem::k}}) {
    std::size_t column = std::ranges::find(names, name) - names.begin();
    std::string cell = column < record.cells.size() ? record.cells[column] : "";
    std::int64_t sum = 0;
    for (const SuiteRow &row : rows)
      sum += row.problem.*size;
    if (!cell.empty() && !saysTotal(cell) &&
        plainSize(name, cell) != std::to_string(sum))
      fail("the row says '", *label, "', but its ", name, " is ", cell,
           " and those above add up to ", sum,
           "; delete the row, or use another word");
  }
  return true;
}

/// Whether one letter is missing, added or changed, or two are exchanged.
static bool isOneSlipFrom(std::string_view text, std::string_view word) {
  auto [inText, inWord] = std::ranges::mismatch(text, word);
  text.remove_prefix(inText - text.begin());
  word.remove_prefix(inWord - word.begin());
  while (!text.empty() && !word.empty() && text.back() == word.back()) {
    text.remove_suffix(1);
    word.remove_suffix(1);
  }
  return (text.size() <= 1 && word.size() <= 1) ||
         (text.size() == 2 && std::ranges::is_permutation(text, word));
}

static void checkHeader(const Cells &names) {
  for (const std::string &name : names)
    checkCharacters(name);
  // Such a column would pass for a note, and its rows take the default.
  for (const char *known : kOptionalColumns)
    for (const std::string &name : names)
      if (isOneSlipFrom(name, known) && std::ranges::count(names, known) == 0)
        fail("the column '", name, "' may mean '", known,
             "'; call it that, or something less like it");
  for (const std::string &name : names)
    if (!name.empty() && std::ranges::count(names, name) > 1)
      fail("there are two columns named '", name, "'");
}

/// Calls `visit` for each record, and puts the file and the line in its errors.
static void forEachRecord(const std::vector<CsvRecord> &records,
                          const std::string &file,
                          llvm::function_ref<void(const CsvRecord &)> visit) {
  for (const CsvRecord &record : records) {
    try {
      visit(record);
    } catch (const std::runtime_error &error) {
      fail(file, ":", record.line, ": ", error.what());
    }
  }
}

std::vector<SuiteRow> parseSuite(std::string_view bytes,
                                 const std::string &name) {
  std::string converted;
  std::optional<llvm::StringRef> text = compiler::toUtf8(bytes, converted);
  if (!text)
    fail(name, ": the file starts as UTF-16, but is not valid UTF-16");
  std::vector<CsvRecord> records = findTable(*text);
  if (records.empty()) {
    // An odd character may be what hides the header.
    forEachRecord(splitCsv(*text, ','), name, [](const CsvRecord &record) {
      checkCharacters(llvm::join(record.cells, ","));
    });
    fail(name, ": no line names the columns m, n and k");
  }
  Cells names = namesIn(records.front().cells);
  std::vector<SuiteRow> rows;
  forEachRecord(records, name, [&](const CsvRecord &record) {
    // Files that were joined repeat their header.
    if (namesIn(record.cells) == names)
      checkHeader(names);
    else if (!isTotal(names, record, rows))
      rows.push_back(parseRow(names, record));
  });
  if (rows.empty())
    fail(name, ": there are no rows under the header");
  return rows;
}

} // namespace hetero::explore
