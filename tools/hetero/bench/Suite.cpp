#include "tools/hetero/bench/Suite.h"

#include "tools/hetero/Text.h"
#include "tools/hetero/bench/Csv.h"

namespace hetero::tool {

using Cells = std::vector<std::string>;

static Cells namesIn(Cells cells) {
  std::ranges::transform(cells, cells.begin(), lowerCase);
  return cells;
}

static bool isHeader(const CsvRecord &record) {
  Cells names = namesIn(record.cells);
  return std::ranges::all_of(std::string_view("mnk"), [&](char name) {
    return std::ranges::count(names, std::string(1, name)) > 0;
  });
}

/// The header and what follows it. The header also tells the separator.
static std::vector<CsvRecord> findTable(const std::string &text) {
  for (char separator : {',', ';', '\t', '|'}) {
    std::vector<CsvRecord> records = splitCsv(text, separator);
    records.erase(records.begin(), std::ranges::find_if(records, isHeader));
    if (!records.empty())
      return records;
  }
  return {};
}

/// Undoes a spreadsheet's formatting of a whole number: `4,096` or `4096.00`.
static std::string plainSize(const std::string &name, const std::string &cell) {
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

static SuiteRow parseRow(const Cells &names, const CsvRecord &record) {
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

static void checkHeader(const Cells &names) {
  for (const std::string &name : names)
    if (!name.empty() && std::ranges::count(names, name) > 1)
      fail("there are two columns named '", name, "'");
}

std::vector<SuiteRow> parseSuite(std::string_view bytes,
                                 const std::string &name) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\x1f\x8b"))
    fail(name, ": this is a workbook or an archive; save the table as CSV");
  std::vector<CsvRecord> records = findTable(normalizeText(bytes));
  if (records.empty())
    fail(name, ": no line names the columns m, n and k");
  Cells names = namesIn(records.front().cells);
  std::vector<SuiteRow> rows;
  for (const CsvRecord &record : records) {
    try {
      // Files that were joined repeat their header.
      if (namesIn(record.cells) == names)
        checkHeader(names);
      else
        rows.push_back(parseRow(names, record));
    } catch (const std::runtime_error &error) {
      fail(name, ":", record.line, ": ", error.what());
    }
  }
  if (rows.empty())
    fail(name, ": there are no rows under the header");
  return rows;
}

} // namespace hetero::tool
