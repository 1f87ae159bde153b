// The page is a fixed template. The report goes into it as JSON, from which the
// script builds text nodes, so nothing that a user wrote is ever read as HTML.

#include "tools/hetero/explore/Report.h"

#include <nlohmann/json.hpp>

namespace hetero::tool {

using Json = nlohmann::ordered_json;

/// page.html with its style and scripts; Embed.cmake writes it.
static constexpr std::string_view kTemplate =
#include "tools/hetero/Page.inc"
    ;

template <typename T>
static Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

static Json toJson(const Usage &usage) {
  return {{"name", usage.kernel},
          {"threads", usage.threads},
          {"sharedBytes", usage.sharedBytes},
          {"registers", orNull(usage.registers)},
          {"localBytes", orNull(usage.localBytes)},
          {"blocks", orNull(usage.blocks)},
          {"maxThreads", orNull(usage.maxThreads)},
          {"source", usage.source}};
}

static Json toJson(const codegen::Snapshot &snapshot) {
  return {{"name", snapshot.pass},
          {"summary", snapshot.summary},
          {"text", snapshot.text}};
}

static Json toJson(const codegen::Tiling &gemm) {
  return {{"schedule", gemm.schedule},
          {"instruction", gemm.instruction},
          {"type", gemm.operandType},
          {"batch", gemm.batch},
          {"sizes", gemm.sizes},
          {"tile", gemm.tile},
          {"workers", gemm.workers},
          {"cluster", gemm.cluster},
          {"vector", gemm.vector},
          {"group", gemm.group},
          {"stages", gemm.stages},
          {"slices", gemm.slices},
          {"teams", gemm.teams},
          {"swapped", gemm.isSwapped},
          {"promoted", gemm.isPromoted},
          {"producerThreads", gemm.producerThreads},
          {"sumRegisters", gemm.sumRegisters}};
}

static Json toJson(const Step &step);

template <typename T>
static Json toJson(const std::vector<T> &values) {
  Json array = Json::array();
  for (const T &value : values)
    array.push_back(toJson(value));
  return array;
}

static Json toJson(const Step &step) {
  const Measurement &measurement = step.measurement;
  return {{"name", step.rung.name},
          {"idea", step.rung.idea},
          {"isDefault", step.rung.isDefault},
          {"sumRegisters", step.sumRegisters},
          {"schedule", measurement.schedule},
          {"us", orNull(measurement.microseconds)},
          {"correct", measurement.isCorrect},
          {"error", measurement.error},
          {"peers", measurement.peers},
          {"kernels", toJson(step.kernels)}};
}

static Json toJson(const Report &report) {
  return {{"title", report.title},
          {"device", report.device},
          {"target", report.plan.target.name},
          {"sharedLimit", report.plan.target.sharedBytes},
          {"operations", report.operations},
          {"bytes", report.bytes},
          {"peakOperations", report.roof.operationsPerSecond},
          {"peakBytes", report.roof.bytesPerSecond},
          {"roofSource", report.roof.source},
          {"steps", toJson(report.steps)},
          {"gemms", toJson(report.plan.gemms)},
          {"pipeline", report.pipeline},
          {"passes", toJson(report.snapshots)},
          {"codeFormat", report.codeFormat},
          {"code", report.code}};
}

std::string renderPage(const Report &report) {
  constexpr std::string_view kMark = "{{report}}";
  std::size_t mark = kTemplate.find(kMark);
  std::string page(kTemplate.substr(0, mark));
  // Without `<`, no text can end the script element or open a comment in it.
  for (char c :
       toJson(report).dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (c == '<')
      page += "\\u003c";
    else
      page += c;
  }
  return page += kTemplate.substr(mark + kMark.size());
}

} // namespace hetero::tool
