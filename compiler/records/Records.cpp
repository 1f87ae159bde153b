// Each record has a file to itself, which is replaced by renaming. So processes
// need no lock, and none can lose or half read what another wrote.

#include "compiler/records/Records.h"

#include "compiler/cache/PrivateFolder.h"
#include "compiler/program/PoolConstants.h"
#include "compiler/program/ProgramState.h"
#include "compiler/records/RecordFormat.h"
#include "compiler/records/RecordedSigns.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/SizeChecks.h"
#include "runtime/Internal.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <atomic>

using hetero::cache::PrivateFolder;
using llvm::StringRef;
using llvm::json::fixUTF8;

namespace hetero::tuning {
namespace {

/// Far above a record of thousands of ops.
constexpr uint64_t kMaxBytes = 4 << 20;

std::atomic<int64_t> writes = 0;

bool leaveChoiceToRecords(const compiler::CompileOptions &options) {
  return options.useRecords && options.schedule.empty() &&
         options.pipeline.empty();
}

runtime::Guard classOf(runtime::Guard guard) {
  for (runtime::SizeRange &range : guard.ranges)
    range = widen(range);
  return guard;
}

/// Two devices of one model share their records.
std::string describe(const DeviceInfo &device) {
  return fixUTF8(llvm::formatv("{0} {1} x{2}", device.model, device.target,
                               device.computeUnits)
                     .str());
}

std::string describe(const runtime::Guard &guard) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const runtime::ViewClass &view : guard.views)
    out << "unit " << view.unitAxis << (view.aligned ? " aligned" : "")
        << (view.whole ? " whole" : "") << (view.joins ? " joins" : "") << ", ";
  for (const runtime::SizeRange &range : guard.ranges)
    out << llvm::formatv("{0}:{1} from {2} to {3}, ", range.input, range.axis,
                         range.min, range.max);
  return text + (guard.mayUseWorkspace ? "workspace" : "no workspace");
}

/// Of the program after the front end, so that its file's name, its comments,
/// its size checks and the values of its large constants make no difference.
std::string fingerprintOf(const compiler::Program &program) {
  compiler::Session session;
  std::string text;
  llvm::raw_string_ostream out(text);
  compiler::OwningModule module =
      compiler::readBack(session, program.state().bytecode);
  compiler::elideConstants(*module);
  compiler::entryOf(*module)->removeAttr(ir::kSizeChecksAttrName);
  useRecordedSigns(compiler::entryOf(*module));
  module->print(out, mlir::OpPrintingFlags().elideLargeElementsAttrs());
  return digest(text);
}

std::string nameOf(const std::string &fingerprint,
                   const runtime::Guard &guard) {
  return digest(fingerprint + describe(guard)) + ".json";
}

std::string folderOf(const Device &device) {
  std::string name = describe(device.info());
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '-');
  return cache::pathInCache("tuning/" + StringRef(name).take_back(128).str());
}

/// A record for here and now, with no result yet.
RecordFields circumstancesOf(const compiler::Program &program,
                             const Device &device,
                             const runtime::Guard &guard) {
  return {.hetero = HETERO_VERSION,
          .device = describe(device.info()),
          .driver = fixUTF8(device.info().driver),
          .program = fingerprintOf(program),
          .arguments = describe(guard),
          .defaultSchedule =
              program.schedule(runtime::targetOf(device), guard)};
}

/// A schedule has beaten one default with one driver, and may lose with others.
/// A new release alone does not make it stale.
void checkFresh(const RecordFields &then, const RecordFields &now) {
  auto check = [&](const char *key, std::string RecordFields::*member) {
    if (then.*member != now.*member)
      throw std::runtime_error(
          llvm::formatv("it is stale: its '{0}' was '{1:200}', and is now "
                        "'{2:200}'",
                        key, then.*member, now.*member));
  };
  check("device", &RecordFields::device);
  check("driver", &RecordFields::driver);
  check("program", &RecordFields::program);
  check("arguments", &RecordFields::arguments);
  check("default", &RecordFields::defaultSchedule);
}

} // namespace

runtime::SizeRange widen(runtime::SizeRange range) {
  // Beyond this a size fills any device, and the schedule hardly changes.
  constexpr int64_t kLarge = 32768;
  int64_t size = range.max;
  range.min = 0;
  range.max = 8;
  while (size > range.max && range.max < runtime::kMaxSize) {
    range.min = range.max + 1;
    range.max =
        std::min(range.max * (range.max < kLarge ? 2 : 4), runtime::kMaxSize);
  }
  return range;
}

Record::Record(compiler::Program program, Device device, runtime::Guard guard)
    : program(std::move(program)), device(std::move(device)),
      guard(classOf(std::move(guard))) {}

std::string Record::name() const {
  return nameOf(fingerprintOf(program), guard);
}

std::string Record::path() const {
  std::string folder = folderOf(device);
  return folder.empty() ? "" : folder + "/" + name();
}

std::optional<std::string> Record::read(const Warn &warn) const {
  try {
    // Who has never tuned on this device does not pay for a fingerprint.
    std::optional<PrivateFolder> folder = PrivateFolder::open(folderOf(device));
    std::optional<std::string> text =
        folder ? folder->read(name(), kMaxBytes) : std::nullopt;
    if (!text)
      return std::nullopt;
    RecordFields record = parseRecord(*text);
    checkFresh(record, circumstancesOf(program, device, guard));
    // This refuses a schedule that is not legal. As a whole attribute, it is
    // not completed into one that was never timed.
    std::string exact;
    for (llvm::StringRef part : llvm::split(record.schedule, ';'))
      exact += (exact.empty() ? "" : ";") +
               (part.contains('#') ? part.str()
                                   : "#hetero.schedule<" + part.str() + ">");
    return program.schedule(runtime::targetOf(device), guard,
                            {.schedule = exact});
  } catch (const std::runtime_error &error) {
    if (warn)
      warn("ignoring the tuning record " + path() +
           " (tune again, or delete it): " + error.what());
    return std::nullopt;
  }
}

void Record::write(const std::string &schedule, double seconds,
                   double defaultSeconds) const {
  std::string place = folderOf(device);
  if (place.empty())
    throw Error(Error::Code::InvalidArgument,
                "there is no folder for tuning records; set HETERO_CACHE_DIR");
  RecordFields record = circumstancesOf(program, device, guard);
  record.schedule = schedule;
  record.nanoseconds = std::llround(1e9 * seconds);
  record.defaultNanoseconds = std::llround(1e9 * defaultSeconds);
  try {
    PrivateFolder folder = PrivateFolder::create(place);
    folder.sweep(folder.list());
    folder.write(name(), printRecord(record),
                 PrivateFolder::Durability::Precious);
    ++writes;
  } catch (const std::runtime_error &error) {
    throw Error(Error::Code::InvalidArgument,
                "cannot write the tuning record " + path() + ": " +
                    error.what());
  }
}

/// Only the names are taken on trust; `Record::read` checks folder and file.
void RecordFinder::listFolder() {
  schedules.clear();
  std::error_code error;
  for (llvm::sys::fs::directory_iterator file(folderOf(device), error), end;
       !error && file != end; file.increment(error))
    schedules.try_emplace(llvm::sys::path::filename(file->path()).str());
  if (!schedules.empty() && fingerprint.empty())
    fingerprint = fingerprintOf(program);
}

std::string RecordFinder::scheduleFor(const runtime::Guard &guard) {
  if (!leaveChoiceToRecords(options))
    return options.schedule;
  std::scoped_lock lock(mutex);
  if (int64_t now = writes; now != writesSeen) {
    listFolder();
    writesSeen = now;
  }
  auto found = schedules.empty()
                   ? schedules.end()
                   : schedules.find(nameOf(fingerprint, classOf(guard)));
  if (found == schedules.end())
    return "";
  std::optional<std::string> &schedule = found->second;
  if (!schedule)
    schedule = withRecord(options, program, device, guard).schedule;
  return *schedule;
}

compiler::CompileOptions withRecord(compiler::CompileOptions options,
                                    const compiler::Program &program,
                                    const Device &device,
                                    const runtime::Guard &guard) {
  if (leaveChoiceToRecords(options))
    options.schedule =
        Record(program, device, guard).read(options.onWarning).value_or("");
  return options;
}

} // namespace hetero::tuning
