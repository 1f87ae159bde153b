// The text of a tuning record. docs/tuning.md describes it.

#ifndef HETERO_COMPILER_RECORDS_RECORDFORMAT_H
#define HETERO_COMPILER_RECORDS_RECORDFORMAT_H

#include "hetero/Export.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace hetero::tuning {

struct RecordFields {
  std::string hetero;
  std::string device;
  std::string driver;
  std::string program;
  std::string arguments;
  std::string defaultSchedule;
  std::string schedule;
  std::int64_t nanoseconds = 0;
  std::int64_t defaultNanoseconds = 0;

  bool operator==(const RecordFields &) const = default;
};

/// The texts must be UTF-8, and not empty.
HETERO_API std::string printRecord(const RecordFields &fields);

/// Takes any bytes. Throws `hetero::Error` unless they are a whole record, as
/// this release or an earlier one printed it.
HETERO_API RecordFields parseRecord(std::string_view text);

/// The first 128 bits of the SHA-256, in hexadecimal.
std::string digest(std::string_view text);

} // namespace hetero::tuning

#endif // HETERO_COMPILER_RECORDS_RECORDFORMAT_H
