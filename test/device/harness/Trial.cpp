#include "test/device/harness/Trial.h"

#include "explore/workload/Arguments.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>

namespace hetero::test {
namespace {

constexpr int64_t kFaultsShown = 6;
constexpr std::size_t kWorkspaceGuard = 4096;
constexpr std::uint8_t kWorkspacePoison = 0xff; // NaN in every float type.

bool isRight(double actual, double expected, double bound, ElementType type) {
  if (std::isnan(expected))
    return std::isnan(actual);
  if (bound == 0 || std::isinf(expected))
    return actual == roundTo(type, expected);
  return roundTo(type, expected - bound) <= actual &&
         actual <= roundTo(type, expected + bound);
}

std::string strayWritesIn(const GuardedTensor::Snapshot &snapshot) {
  if (snapshot.changedOutside.empty())
    return "";
  std::ostringstream text;
  text << snapshot.changedOutside.size()
       << " elements outside the view changed, at offsets";
  int64_t count = std::min(kFaultsShown, std::ssize(snapshot.changedOutside));
  for (int64_t offset : std::span(snapshot.changedOutside).first(count))
    text << ' ' << offset;
  return text.str() + '\n';
}

std::string labelled(const char *kind, std::size_t index,
                     const std::string &faults) {
  return faults.empty() ? "" : kind + std::to_string(index) + ": " + faults;
}

bool guardsAreIntact(const Queue &queue, const Buffer &workspace) {
  std::vector<std::uint8_t> guards(2 * kWorkspaceGuard);
  Buffer end =
      workspace.slice(workspace.bytes() - kWorkspaceGuard, kWorkspaceGuard);
  queue.read(workspace, guards.data(), kWorkspaceGuard).wait();
  queue.read(end, &guards[kWorkspaceGuard], kWorkspaceGuard).wait();
  return guards == std::vector(guards.size(), kWorkspacePoison);
}

} // namespace

std::string describe(const TestProgram &program) {
  std::ostringstream text;
  auto add = [&](const char *kind, const Operand &operand) {
    text << "// " << kind << ' ';
    for (Axis axis : operand.axes)
      text << operand.values.sizes()[axis] << 'x';
    text << nameOf(operand.type) << ", " << describe(operand.view) << '\n';
  };
  for (const Operand &input : program.inputs)
    add("input", input);
  for (const Result &result : program.results)
    add(result.inPlaceOf ? "result in place" : "result", result.operand);
  if (program.workspace == Workspace::None)
    text << "// no workspace\n";
  if (!program.options.schedule.empty())
    text << "// schedule: " << program.options.schedule << '\n';
  return text.str() + program.mlir;
}

runtime::Guard guardOf(const TestProgram &program,
                       const runtime::Signature &signature) {
  Device host = Device::named("host");
  Trial trial{Queue(host), program};
  runtime::Guard guard = explore::guardOf(host, signature, trial.inputArguments,
                                          trial.resultArguments);
  guard.mayUseWorkspace = program.workspace != Workspace::None;
  return guard;
}

Kernel kernelFor(const Device &device, const TestProgram &program) {
  // Never destroyed, since the drivers may have shut down by then.
  static auto &kernels = *new std::map<std::array<std::string, 4>, Kernel>;
  static std::mutex mutex;
  std::array key = {device.name(), program.mlir, program.options.schedule,
                    program.options.pipeline};
  std::unique_lock lock(mutex);
  if (auto known = kernels.find(key); known != kernels.end())
    return known->second;
  lock.unlock();
  JitOptions options = program.options;
  options.useCache = options.useTuningRecords = false;
  Kernel kernel = jit(device, program.mlir, options);
  lock.lock();
  return kernels.emplace(key, kernel).first->second;
}

std::string compare(const Array &actual, const Result &result) {
  const Array &expected = result.operand.values;
  std::ostringstream examples;
  examples.precision(result.operand.type == F64 ? 17 : 10);
  int64_t wrong = 0, all = 0;
  Index first = expected.sizes(), last = {};
  forEachIndex(expected.sizes(), [&](const Index &at) {
    ++all;
    if (isRight(actual[at], expected[at], result.bound[at],
                result.operand.type))
      return;
    for (Axis axis : {Batch, Row, Column}) {
      first[axis] = std::min(first[axis], at[axis]);
      last[axis] = std::max(last[axis], at[axis]);
    }
    if (++wrong <= kFaultsShown)
      examples << "  [" << at[Batch] << ", " << at[Row] << ", " << at[Column]
               << "] is " << actual[at] << ", not " << expected[at] << " +- "
               << result.bound[at] << '\n';
  });
  if (wrong == 0)
    return "";
  std::ostringstream text;
  text << wrong << " of " << all << " elements are wrong, in batches "
       << first[Batch] << '-' << last[Batch] << ", rows " << first[Row] << '-'
       << last[Row] << ", columns " << first[Column] << '-' << last[Column]
       << '\n';
  return text.str() + examples.str();
}

Trial::Trial(const Queue &queue, TestProgram toRun)
    : queue(queue), program(std::move(toRun)) {
  using Contents = GuardedTensor::Contents;
  for (const Operand &operand : program.inputs) {
    std::optional<GuardedTensor> &input = inputs.emplace_back();
    if (operand.axes.empty()) {
      inputArguments.emplace_back(operand.values[{}]);
      continue;
    }
    input.emplace(queue, operand, Contents::Values);
    inputArguments.emplace_back(input->tensor());
  }
  for (const Result &result : program.results) {
    if (result.inPlaceOf)
      results.push_back(*std::exchange(inputs[*result.inPlaceOf], {}));
    else
      results.emplace_back(queue, result.operand, Contents::Poison);
    resultArguments.push_back(results.back().tensor());
  }
}

std::optional<Buffer> Trial::makeWorkspace(const Kernel &kernel) {
  if (program.workspace == Workspace::Queue)
    return std::nullopt;
  std::size_t bytes =
      program.workspace == Workspace::None
          ? 0
          : kernel.workspaceBytes(inputArguments, resultArguments);
  // A second launch gets whatever the first one left behind.
  if (!guardedWorkspace) {
    guardedWorkspace.emplace(queue.device(), bytes + 2 * kWorkspaceGuard);
    queue.fill(*guardedWorkspace, kWorkspacePoison).wait();
  }
  return guardedWorkspace->slice(kWorkspaceGuard, bytes);
}

Event Trial::launch(const Kernel &kernel, const Queue &on) {
  return on.launch(kernel, inputArguments, resultArguments,
                   {.workspace = makeWorkspace(kernel)});
}

std::string Trial::faults() const {
  std::string text;
  for (std::size_t i = 0; i < results.size(); ++i) {
    GuardedTensor::Snapshot snapshot = results[i].read();
    text += labelled("result ", i,
                     compare(snapshot.values, program.results[i]) +
                         strayWritesIn(snapshot));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i])
      continue;
    GuardedTensor::Snapshot snapshot = inputs[i]->read();
    text += labelled("input ", i,
                     (snapshot.changedInside ? "was written to\n" : "") +
                         strayWritesIn(snapshot));
  }
  if (guardedWorkspace && !guardsAreIntact(queue, *guardedWorkspace))
    text += "memory next to the workspace changed\n";
  return text;
}

Array Trial::result(std::size_t index) const {
  return results[index].read().values;
}

std::string faultsOf(const Device &device, TestProgram program) {
  Kernel kernel = kernelFor(device, program);
  Trial trial(Queue(device), std::move(program));
  trial.launch(kernel).wait();
  return trial.faults();
}

} // namespace hetero::test
