#include "tools/hetero/Json.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <ostream>

namespace hetero::tool {

using Json = nlohmann::ordered_json;

/// Names come from drivers and from users' files, and need not be UTF-8.
static std::string dump(const Json &object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

static double toNanosecond(double microseconds) {
  return std::round(microseconds * 1000) / 1000;
}

JsonArray::JsonArray(std::ostream &out) : out(out) { out << "[\n"; }

JsonArray::~JsonArray() { out << "]\n"; }

void JsonArray::addLine(const std::string &line) {
  out << (isEmpty ? " " : ",") << line << '\n' << std::flush;
  isEmpty = false;
}

void JsonArray::add(const DeviceInfo &device) {
  Json object;
  object["name"] = device.name;
  object["model"] = device.model;
  object["kind"] = device.kind == DeviceInfo::Kind::Gpu   ? "gpu"
                   : device.kind == DeviceInfo::Kind::Cpu ? "cpu"
                                                          : "other";
  object["driver"] = device.driver;
  object["target"] = device.target;
  object["compute_units"] = device.computeUnits;
  object["memory_bytes"] = device.memoryBytes;
  object["f64"] = device.hasF64;
  object["usable"] = device.problem.empty();
  if (!device.problem.empty()) {
    object["problem"] = device.problem;
    object["remedy"] = device.remedy;
  }
  addLine(dump(object));
}

void JsonArray::add(const Measurement &measurement, const DeviceInfo &device) {
  Json object;
  object["group"] = measurement.row.group;
  if (!measurement.file.empty())
    object["file"] = measurement.file;
  if (measurement.isGemm) {
    const GemmProblem &problem = measurement.row.problem;
    object["m"] = problem.m;
    object["n"] = problem.n;
    object["k"] = problem.k;
    object["batch"] = problem.batch;
    object["type"] = problem.type;
    object["layout"] = problem.layout;
    object["epilogue"] = problem.epilogue;
  }
  for (const auto &[name, value] : measurement.row.notes)
    object.emplace(name, value);
  object["us"] = measurement.microseconds
                     ? Json(toNanosecond(*measurement.microseconds))
                     : Json();
  object["correct"] = measurement.isCorrect;
  object["peers"] = Json::object();
  for (const auto &[name, microseconds] : measurement.peers)
    object["peers"][name] = toNanosecond(microseconds);
  object["device"] = device.name;
  object["model"] = device.model;
  object["schedule"] = measurement.schedule;
  if (!measurement.error.empty())
    object["error"] = measurement.error;
  addLine(dump(object));
}

} // namespace hetero::tool
