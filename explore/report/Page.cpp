// The page is a fixed template. The report goes into it as JSON, from which the
// script builds text nodes, so nothing that a user wrote is ever read as HTML.

#include "explore/report/Report.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace hetero::explore {

namespace json = llvm::json;
/// Programs, paths and drivers' names need not be UTF-8.
using json::fixUTF8;

/// page.html with its style and scripts; Embed.cmake writes it.
static constexpr std::string_view kTemplate =
#include "explore/report/Page.inc"
    ;

static json::Value toJson(const KernelUsage &usage) {
  return json::Object{{"name", fixUTF8(usage.kernel)},
                      {"threads", usage.threads},
                      {"sharedBytes", usage.sharedBytes},
                      {"registers", json::toJSON(usage.registers)},
                      {"localBytes", json::toJSON(usage.localBytes)},
                      {"blocks", json::toJSON(usage.blocks)},
                      {"maxThreads", json::toJSON(usage.maxThreads)},
                      {"source", usage.source}};
}

static json::Value toJson(const Snapshot &snapshot) {
  return json::Object{{"name", fixUTF8(snapshot.pass)},
                      {"summary", snapshot.summary},
                      {"text", fixUTF8(snapshot.text)}};
}

static json::Value toJson(const Tiling &gemm) {
  return json::Object{{"schedule", gemm.schedule},
                      {"instruction", gemm.instruction},
                      {"type", gemm.operandType},
                      {"batch", gemm.batch},
                      {"sizes", json::Array(gemm.sizes)},
                      {"tile", json::Array(gemm.tile)},
                      {"workers", json::Array(gemm.workers)},
                      {"cluster", json::Array(gemm.cluster)},
                      {"vector", gemm.vector},
                      {"group", gemm.group},
                      {"stages", gemm.stages},
                      {"slices", gemm.slices},
                      {"teams", gemm.teams},
                      {"swapped", gemm.isSwapped},
                      {"promoted", gemm.isPromoted},
                      {"producerThreads", gemm.producerThreads},
                      {"accumulatorRegisters", gemm.accumulatorRegisters}};
}

static json::Value toJson(const RungResult &step);

template <typename T>
static json::Value toJson(const std::vector<T> &values) {
  json::Array array;
  for (const T &value : values)
    array.push_back(toJson(value));
  return array;
}

static json::Value toJson(const RungResult &step) {
  const Measurement &measurement = step.measurement;
  json::Object peers;
  for (const auto &[name, microseconds] : measurement.peers)
    peers[name] = microseconds;
  return json::Object{{"name", step.rung.name},
                      {"idea", step.rung.idea},
                      {"isDefault", step.rung.isDefault},
                      {"accumulatorRegisters", step.accumulatorRegisters},
                      {"schedule", fixUTF8(measurement.schedule)},
                      {"us", json::toJSON(measurement.microseconds)},
                      {"correct", measurement.isCorrect},
                      {"error", fixUTF8(measurement.error)},
                      {"peers", std::move(peers)},
                      {"kernels", toJson(step.kernels)}};
}

static json::Value toJson(const Report &report) {
  return json::Object{{"title", fixUTF8(report.title)},
                      {"device", fixUTF8(report.device)},
                      {"target", report.plan.target.name},
                      {"sharedLimit", report.plan.target.sharedBytes},
                      {"operations", report.operations},
                      {"bytes", report.bytes},
                      {"peakOperations", report.roof.operationsPerSecond},
                      {"peakBytes", report.roof.bytesPerSecond},
                      {"roofSource", report.roof.source},
                      {"steps", toJson(report.steps)},
                      {"gemms", toJson(report.plan.gemms)},
                      {"pipeline", fixUTF8(report.pipeline)},
                      {"passes", toJson(report.snapshots)},
                      {"codeFormat", report.codeFormat},
                      {"code", fixUTF8(report.code)}};
}

std::string renderPage(const Report &report) {
  constexpr std::string_view kMark = "{{report}}";
  std::size_t mark = kTemplate.find(kMark);
  std::string page(kTemplate.substr(0, mark));
  // Without `<`, no text can end the script element or open a comment in it.
  for (char c : llvm::formatv("{0}", toJson(report)).str()) {
    if (c == '<')
      page += "\\u003c";
    else
      page += c;
  }
  return page += kTemplate.substr(mark + kMark.size());
}

} // namespace hetero::explore
