// A suite file is refused by name, or gives rows that can be run and written
// again. How a spreadsheet ends its lines makes no difference to either.

#include "explore/bench/Suite.h"
#include "explore/support/Text.h"
#include "runtime/artifact/Artifact.h"
#include "test/fuzz/Fuzz.h"

#include <variant>

namespace hetero::fuzz {
namespace {

using explore::SuiteRow;
using Rows = std::vector<SuiteRow>;

/// The rows, or the error.
std::variant<Rows, std::string> read(std::string_view bytes) {
  try {
    return explore::parseSuite(bytes, "suite.csv");
  } catch (const std::runtime_error &error) {
    return error.what();
  }
}

bool isPlain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return c == '\n' || c == '\t' || (c >= ' ' && c <= '~');
  });
}

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char &c : text)
    result += c == from ? to : std::string_view(&c, 1);
  return result;
}

void checkRow(SuiteRow row) {
  const explore::GemmProblem &p = row.problem;
  for (std::int64_t size : {p.m, p.n, p.k, p.batch})
    require(size >= 0 && size <= runtime::kMaxSize, "a size is in range");
  require(p.layout.size() == 2, "a layout has a letter for A and for B");

  row = {.problem = p, .schedule = isPlain(row.schedule) ? row.schedule : ""};
  std::string file = explore::concat(
      "m,n,k,batch,type,layout,epilogue,schedule\n", p.m, ',', p.n, ',', p.k,
      ',', p.batch, ',', p.type, ',', p.layout, ',', p.epilogue, ",\"",
      replaced(row.schedule, '"', "\"\""), '"');
  require(explore::parseSuite(file, "again.csv") == Rows{row},
          "a row that is written reads back");
}

} // namespace

void checkInput(std::string_view bytes) {
  std::variant<Rows, std::string> result = read(bytes);
  if (isPlain(bytes))
    require(read("\ufeff" + replaced(bytes, '\n', "\r\n")) == result,
            "a byte-order mark and CRLF change nothing");
  if (const auto *error = std::get_if<std::string>(&result)) {
    require(error->starts_with("suite.csv:"), "an error names the file");
    return;
  }
  require(!std::get<Rows>(result).empty(), "a suite has rows");
  std::ranges::for_each(std::get<Rows>(result), checkRow);
}

} // namespace hetero::fuzz
