// Tuning records: a JSON file for each device and problem. See docs/tuning.md.

#ifndef HETERO_COMPILER_RECORDS_RECORDS_H
#define HETERO_COMPILER_RECORDS_RECORDS_H

#include "compiler/program/Program.h"

#include <map>
#include <mutex>
#include <optional>

namespace hetero::tuning {

using Warn = std::function<void(const std::string &)>;

/// The sizes that share their records with the range's largest.
HETERO_API runtime::SizeRange widen(runtime::SizeRange range);

/// The place of the record for one device, program and class of arguments. The
/// class has the guard's ranges widened.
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

/// Finds the records of one program, quickly enough for a launch. It looks at
/// the folder once, and again after this process has written a record. Any
/// thread may use it.
class RecordFinder {
public:
  RecordFinder(compiler::Program program, Device device,
               compiler::CompileOptions options)
      : program(std::move(program)), device(std::move(device)),
        options(std::move(options)) {}

  /// The schedule of `withRecord`.
  std::string scheduleFor(const runtime::Guard &guard);

private:
  void listFolder();

  const compiler::Program program;
  const Device device;
  const compiler::CompileOptions options;
  std::mutex mutex;
  std::int64_t writesSeen = -1;
  std::string fingerprint;
  /// By the name of the file, which is read when a launch first needs it.
  std::map<std::string, std::optional<std::string>> schedules;
};

/// `options` with the recorded schedule, if they leave the choice to records.
HETERO_API compiler::CompileOptions withRecord(compiler::CompileOptions options,
                                               const compiler::Program &program,
                                               const Device &device,
                                               const runtime::Guard &guard);

} // namespace hetero::tuning

#endif // HETERO_COMPILER_RECORDS_RECORDS_H
