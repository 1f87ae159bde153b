// A tuning record is refused, or is printed and parsed back unchanged. Few
// inputs pass the checksum, so each also serves as the fields of a new record.

#include "compiler/records/RecordFormat.h"
#include "hetero/Error.h"
#include "test/fuzz/Fuzz.h"

#include <optional>

namespace hetero::fuzz {
namespace {

using tuning::RecordFields;

std::optional<RecordFields> read(std::string_view text) {
  try {
    return tuning::parseRecord(text);
  } catch (const Error &error) {
    require(error.code() != Error::Code::Internal, "a refusal says why");
    return std::nullopt;
  }
}

void checkNewRecord(std::string_view bytes) {
  std::string text = "x";
  std::uint64_t hash = 0;
  for (unsigned char byte : bytes) {
    text += static_cast<char>(byte % 128);
    hash = hash * 31 + byte;
  }
  RecordFields fields = {
      "1",     "cpu",     "none", "f",
      "dense", "default", text,   static_cast<std::int64_t>(hash),
      1};
  std::string record = tuning::printRecord(fields);
  require(read(record) == fields, "a new record reads back");

  record[hash / 8 % record.size()] ^= static_cast<char>(1 << hash % 8);
  require(read(record).value_or(fields) == fields,
          "a flipped bit never gives other fields");
}

} // namespace

void checkInput(std::string_view bytes) {
  if (std::optional<RecordFields> fields = read(bytes))
    require(read(tuning::printRecord(*fields)) == fields,
            "what is printed parses back");
  checkNewRecord(bytes);
}

} // namespace hetero::fuzz
