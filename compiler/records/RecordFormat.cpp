// Records cost their owners hours, so every release reads version 1 as it is
// here. test/compiler/records/records/ holds it to that.

#include "compiler/records/RecordFormat.h"

#include "hetero/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SHA256.h"

using llvm::StringRef;
namespace json = llvm::json;

namespace hetero::tuning {
namespace {

constexpr int64_t kFormatVersion = 1;
/// LLVM's parser recurses, and a record is a flat object.
constexpr size_t kMaxBrackets = 64;

template <typename T>
struct Field {
  const char *key;
  T RecordFields::*member;
};

constexpr std::array<Field<std::string>, 7> kTexts = {{
    {"hetero", &RecordFields::hetero},
    {"device", &RecordFields::device},
    {"driver", &RecordFields::driver},
    {"program", &RecordFields::program},
    {"arguments", &RecordFields::arguments},
    {"default", &RecordFields::defaultSchedule},
    {"schedule", &RecordFields::schedule},
}};
constexpr std::array<Field<int64_t>, 2> kNumbers = {{
    {"ns", &RecordFields::nanoseconds},
    {"default_ns", &RecordFields::defaultNanoseconds},
}};

[[noreturn]] void refuse(const llvm::Twine &why) {
  throw Error(Error::Code::InvalidArgument, why.str());
}

/// Of the values and not of the text, which an editor may lay out anew.
std::string checksumOf(const RecordFields &fields) {
  std::string lines;
  for (auto [key, member] : kTexts)
    lines += fields.*member + "\n";
  for (auto [key, member] : kNumbers)
    lines += std::to_string(fields.*member) + "\n";
  return digest(lines);
}

/// Those in strings, as in a schedule, do not nest.
size_t countBrackets(StringRef text) {
  size_t brackets = 0;
  bool isQuoted = false;
  for (size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    isQuoted ^= text[i] == '"';
    brackets += !isQuoted && (text[i] == '[' || text[i] == '{') ? 1 : 0;
  }
  return brackets;
}

json::Object parseObject(StringRef text) {
  if (countBrackets(text) > kMaxBrackets)
    refuse("it nests too deeply");
  llvm::Expected<json::Value> value = json::parse(text);
  if (!value)
    refuse("it is not JSON: " + llvm::toString(value.takeError()));
  json::Object *object = value->getAsObject();
  if (!object)
    refuse("it is not a JSON object");
  return std::move(*object);
}

int64_t numberOf(const json::Object &record, StringRef key) {
  std::optional<int64_t> number = record.getInteger(key);
  if (!number)
    refuse("it has no '" + key + "'");
  return *number;
}

std::string textOf(const json::Object &record, StringRef key) {
  std::optional<StringRef> text = record.getString(key);
  if (!text || text->empty())
    refuse("it has no '" + key + "'");
  return text->str();
}

} // namespace

std::string digest(std::string_view text) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)),
                     /*LowerCase=*/true)
      .substr(0, 32);
}

std::string printRecord(const RecordFields &fields) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", kFormatVersion);
    for (auto [key, member] : kTexts)
      out.attribute(key, fields.*member);
    for (auto [key, member] : kNumbers)
      out.attribute(key, fields.*member);
    out.attribute("checksum", checksumOf(fields));
  });
  return text + "\n";
}

RecordFields parseRecord(std::string_view text) {
  json::Object record = parseObject(text);
  if (int64_t version = numberOf(record, "version"); version != kFormatVersion)
    refuse(llvm::formatv("its format has version {0}, not {1}", version,
                         kFormatVersion));
  RecordFields fields;
  for (auto [key, member] : kTexts)
    fields.*member = textOf(record, key);
  for (auto [key, member] : kNumbers)
    fields.*member = numberOf(record, key);
  if (textOf(record, "checksum") != checksumOf(fields))
    refuse("it does not match its checksum");
  return fields;
}

} // namespace hetero::tuning
