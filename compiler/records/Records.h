// Tuning records: a JSON file for each device and problem. See docs/tuning.md.

#ifndef HETERO_COMPILER_RECORDS_RECORDS_H
#define HETERO_COMPILER_RECORDS_RECORDS_H

#include "compiler/program/Program.h"

#include <optional>

namespace hetero::tuning {

using Warn = std::function<void(const std::string &)>;

/// The place of the record for one device, program and class of arguments.
class HETERO_API Record {
public:
  Record(compiler::Program program, Device device, runtime::Guard guard);

  /// Empty where the process has no folder for caches.
  [[nodiscard]] std::string path() const;

  /// The recorded schedule, if there is one and it can be trusted. `warn`, if
  /// given, hears why not.
  [[nodiscard]] std::optional<std::string> read(const Warn &warn = {}) const;

  /// Replaces the file in one step, or throws and leaves it as it was.
  void write(const std::string &schedule, double seconds,
             double defaultSeconds) const;

private:
  [[nodiscard]] std::string name() const;

  compiler::Program program;
  Device device;
  runtime::Guard guard;
};

/// `options` with the recorded schedule, if they leave the choice to records.
HETERO_API compiler::CompileOptions withRecord(compiler::CompileOptions options,
                                               const compiler::Program &program,
                                               const Device &device,
                                               const runtime::Guard &guard);

} // namespace hetero::tuning

#endif // HETERO_COMPILER_RECORDS_RECORDS_H
