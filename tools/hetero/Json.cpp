#include "tools/hetero/Json.h"

#include "explore/support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

#include <iomanip>
#include <ostream>

using namespace hetero::explore;

namespace hetero::tool {

namespace json = llvm::json;
/// Names come from drivers and from users, and need not be UTF-8.
using json::fixUTF8;

/// One object on one line, with its keys in the order that they are written.
static std::string
printObject(llvm::function_ref<void(json::OStream &)> writeAttributes) {
  std::string line;
  llvm::raw_string_ostream stream(line);
  json::OStream object(stream);
  object.object([&] { writeAttributes(object); });
  return line;
}

/// To the nanosecond, where LLVM would print 17 digits.
static void writeTime(json::OStream &object, llvm::StringRef key,
                      std::optional<double> microseconds) {
  object.attributeBegin(key);
  object.rawValue(microseconds
                      ? concat(std::fixed, std::setprecision(3), *microseconds)
                      : "null");
  object.attributeEnd();
}

static void writeRow(json::OStream &object, const Measurement &measurement) {
  // A suite's own column gives way to a key of the same name.
  llvm::StringSet<> taken = {"us", "correct", "peers", "device", "model"};
  if (!measurement.error.empty())
    taken.insert("error");

  object.attribute("group", fixUTF8(measurement.row.group));
  if (!measurement.file.empty())
    object.attribute("file", fixUTF8(measurement.file));
  if (measurement.isGemm) {
    const GemmProblem &problem = measurement.row.problem;
    object.attribute("m", problem.m);
    object.attribute("n", problem.n);
    object.attribute("k", problem.k);
    object.attribute("batch", problem.batch);
    object.attribute("type", problem.type);
    object.attribute("layout", problem.layout);
    object.attribute("epilogue", problem.epilogue);
  }
  for (const auto &[name, value] : measurement.row.notes)
    if (!taken.contains(name))
      object.attribute(name, value);
}

JsonArray::JsonArray(std::ostream &out) : out(out) { out << "[\n"; }

JsonArray::~JsonArray() { out << "]\n"; }

void JsonArray::addLine(const std::string &line) {
  out << (isEmpty ? " " : ",") << line << '\n' << std::flush;
  isEmpty = false;
}

void JsonArray::add(const DeviceInfo &device) {
  addLine(printObject([&](json::OStream &object) {
    object.attribute("name", device.name);
    object.attribute("model", fixUTF8(device.model));
    object.attribute("kind", device.kind == DeviceInfo::Kind::Gpu   ? "gpu"
                             : device.kind == DeviceInfo::Kind::Cpu ? "cpu"
                                                                    : "other");
    object.attribute("driver", fixUTF8(device.driver));
    object.attribute("target", device.target);
    object.attribute("compute_units", device.computeUnits);
    object.attribute("memory_bytes", device.memoryBytes);
    object.attribute("f64", device.hasF64);
    object.attribute("hardware", device.hardware);
    object.attribute("usable", device.problem.empty());
    if (!device.problem.empty()) {
      object.attribute("problem", fixUTF8(device.problem));
      object.attribute("remedy", fixUTF8(device.remedy));
    }
  }));
}

void JsonArray::add(const Measurement &measurement, const DeviceInfo &device) {
  addLine(printObject([&](json::OStream &object) {
    writeRow(object, measurement);
    writeTime(object, "us", measurement.microseconds);
    object.attribute("correct", measurement.isCorrect);
    object.attributeObject("peers", [&] {
      for (const auto &peer : measurement.peers)
        writeTime(object, peer.first, peer.second);
    });
    object.attribute("device", device.name);
    object.attribute("model", fixUTF8(device.model));
    object.attribute("schedule", fixUTF8(measurement.schedule));
    if (!measurement.error.empty())
      object.attribute("error", fixUTF8(measurement.error));
  }));
}

} // namespace hetero::tool
