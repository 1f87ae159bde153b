// Each record has a file to itself, which is replaced by renaming. So processes
// need no lock, and none can lose or half read what another wrote.

#include "codegen/tune/Records.h"

#include "codegen/jit/ProgramState.h"
#include "codegen/jit/Source.h"
#include "runtime/Internal.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

#include <fcntl.h>
#include <unistd.h>

using llvm::StringRef;
namespace fs = llvm::sys::fs;
namespace json = llvm::json;

namespace hetero::tuning {
namespace {

constexpr int64_t kFormatVersion = 1;
/// Far above a record of thousands of ops.
constexpr uint64_t kMaxBytes = 4 << 20;
/// LLVM's parser recurses, and a record is a flat object.
constexpr size_t kMaxBrackets = 1024;

[[noreturn]] void refuse(const llvm::Twine &why) {
  throw Error(Error::Code::InvalidArgument, why.str());
}

std::string digest(StringRef text) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)),
                     /*LowerCase=*/true)
      .substr(0, 32);
}

/// Two devices of one model share their records.
std::string describe(const DeviceInfo &device) {
  return json::fixUTF8(llvm::formatv("{0} {1} x{2}", device.model,
                                     device.target, device.computeUnits)
                           .str());
}

std::string describe(const runtime::Guard &guard) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const runtime::ViewClass &view : guard.views)
    out << "unit " << view.unitAxis << (view.aligned ? " aligned" : "")
        << (view.whole ? " whole" : "") << ", ";
  for (const runtime::SizeRange &range : guard.ranges)
    out << llvm::formatv("{0}:{1} from {2} to {3}, ", range.input, range.axis,
                         range.min, range.max);
  return text + (guard.mayUseWorkspace ? "workspace" : "no workspace");
}

/// Of the program after the front end, so that its file's name, its comments
/// and the values of its large constants make no difference.
std::string fingerprint(const codegen::Program &program) {
  codegen::Session session;
  std::string text;
  llvm::raw_string_ostream out(text);
  codegen::readBack(session, program.state().bytecode)
      ->print(out, mlir::OpPrintingFlags().elideLargeElementsAttrs());
  return digest(text);
}

std::string folderOf(const Device &device) {
  llvm::SmallString<128> folder(StringRef(std::getenv("HETERO_CACHE_DIR")));
  if (folder.empty()) {
    if (!llvm::sys::path::cache_directory(folder) || folder.empty())
      return {};
    llvm::sys::path::append(folder, "hetero");
  }
  std::string name = describe(device.info());
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '-');
  llvm::sys::path::append(folder, "tuning", StringRef(name).take_back(128));
  return folder.str().str();
}

/// Everything that must be as it was for a record to hold. A schedule has
/// beaten one default with one compiler and driver, and may lose with others.
std::vector<std::pair<StringRef, std::string>>
conditionsOf(const codegen::Program &program, const Device &device,
             const runtime::Guard &guard) {
  return {{"hetero", HETERO_VERSION},
          {"device", describe(device.info())},
          {"driver", json::fixUTF8(device.info().driver)},
          {"program", fingerprint(program)},
          {"arguments", describe(guard)},
          {"default", program.schedule(runtime::targetOf(device), guard)}};
}

/// The file's bytes, if it exists. Throws if it is no file of this user alone.
std::optional<std::string> readPrivateFile(const std::string &path) {
  int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0 && errno == ENOENT)
    return std::nullopt;
  if (file < 0)
    refuse(llvm::errnoAsErrorCode().message());
  llvm::scope_exit closing([&] { ::close(file); });
  fs::file_status status;
  if (fs::status(file, status) || !fs::is_regular_file(status))
    refuse("it is not a regular file");
  if (status.getUser() != ::geteuid() ||
      (status.permissions() & (fs::group_write | fs::others_write)) != 0)
    refuse("other users can write it");
  if (status.getSize() > kMaxBytes)
    refuse(llvm::formatv("it has {0} bytes; the limit is {1}", status.getSize(),
                         kMaxBytes));
  auto bytes = llvm::MemoryBuffer::getOpenFile(file, path, status.getSize(),
                                               /*RequiresNullTerminator=*/true,
                                               /*IsVolatile=*/true);
  if (!bytes)
    refuse(bytes.getError().message());
  return (*bytes)->getBuffer().str();
}

json::Object parse(StringRef text) {
  // Those in strings, as in a schedule, do not nest.
  size_t brackets = 0;
  bool isQuoted = false;
  for (size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    isQuoted ^= text[i] == '"';
    brackets += !isQuoted && (text[i] == '[' || text[i] == '{') ? 1 : 0;
  }
  if (brackets > kMaxBrackets)
    refuse("it nests too deeply");
  llvm::Expected<json::Value> value = json::parse(text);
  if (!value)
    refuse("it is not JSON: " + llvm::toString(value.takeError()));
  json::Object *object = value->getAsObject();
  std::optional<int64_t> version =
      object ? object->getInteger("version") : std::nullopt;
  if (!version)
    refuse("it has no 'version'");
  if (*version != kFormatVersion)
    refuse(llvm::formatv("its format has version {0}, not {1}", *version,
                         kFormatVersion));
  return std::move(*object);
}

std::string textOf(const json::Object &record, StringRef field) {
  std::optional<StringRef> text = record.getString(field);
  if (!text || text->empty())
    refuse("it has no '" + field + "'");
  return text->str();
}

std::error_code writeWhole(const std::string &path, StringRef text) {
  if (std::error_code error =
          fs::create_directories(llvm::sys::path::parent_path(path),
                                 /*IgnoreExisting=*/true, fs::owner_all))
    return error;
  // LLVM's TempFile would install signal handlers in the caller's process.
  std::string draft = path + ".XXXXXX";
  int file = ::mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0)
    return llvm::errnoAsErrorCode();
  llvm::raw_fd_ostream out(file, /*shouldClose=*/false, /*unbuffered=*/true);
  out << text;
  std::error_code error = out.error();
  out.clear_error();
  if (!error && ::fsync(file) != 0)
    error = llvm::errnoAsErrorCode();
  ::close(file);
  if (!error)
    error = fs::rename(draft, path);
  if (error)
    ::unlink(draft.c_str());
  return error;
}

} // namespace

Record::Record(codegen::Program program, Device device, runtime::Guard guard)
    : program(std::move(program)), device(std::move(device)),
      guard(std::move(guard)) {}

std::string Record::path() const {
  std::string folder = folderOf(device);
  if (folder.empty())
    return {};
  return folder + "/" + digest(fingerprint(program) + describe(guard)) +
         ".json";
}

std::optional<std::string> Record::read(const Warn &warn) const {
  // Who has never tuned on this device does not pay for a fingerprint.
  if (!fs::is_directory(folderOf(device)))
    return std::nullopt;
  std::string file = path();
  try {
    std::optional<std::string> text = readPrivateFile(file);
    if (!text)
      return std::nullopt;
    json::Object record = parse(*text);
    for (const auto &[field, now] : conditionsOf(program, device, guard))
      if (std::string then = textOf(record, field); then != now)
        refuse(llvm::formatv("it is stale: its '{0}' was '{1:200}', and is now "
                             "'{2:200}'",
                             field, then, now));
    std::string schedule = textOf(record, "schedule");
    std::string legal = program.schedule(runtime::targetOf(device), guard,
                                         {.schedule = schedule});
    if (textOf(record, "checksum") != digest(schedule))
      refuse("its 'schedule' does not match its 'checksum'");
    return legal;
  } catch (const Error &error) {
    if (warn)
      warn("ignoring the tuning record " + file +
           " (tune again, or delete it): " + error.what());
    return std::nullopt;
  }
}

void Record::write(const std::string &schedule, double seconds,
                   double defaultSeconds) const {
  std::string file = path();
  if (file.empty())
    refuse("there is no folder for tuning records; set HETERO_CACHE_DIR");
  auto conditions = conditionsOf(program, device, guard);
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", kFormatVersion);
    for (const auto &[field, value] : conditions)
      out.attribute(field, value);
    out.attribute("schedule", schedule);
    out.attribute("checksum", digest(schedule));
    out.attribute("ns", std::llround(1e9 * seconds));
    out.attribute("default_ns", std::llround(1e9 * defaultSeconds));
  });
  if (std::error_code error = writeWhole(file, text + "\n"))
    refuse("cannot write the tuning record " + file + ": " + error.message());
}

codegen::CompileOptions withRecord(codegen::CompileOptions options,
                                   const codegen::Program &program,
                                   const Device &device,
                                   const runtime::Guard &guard) {
  if (options.useRecords && options.schedule.empty() &&
      options.pipeline.empty())
    options.schedule =
        Record(program, device, guard).read(options.onWarning).value_or("");
  return options;
}

} // namespace hetero::tuning
