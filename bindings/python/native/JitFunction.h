// What `hetero.jit` compiles: a function of an MLIR module.

#ifndef HETERO_PYTHON_JITFUNCTION_H
#define HETERO_PYTHON_JITFUNCTION_H

#include "Site.h"
#include "hetero/Jit.h"

namespace hetero::python {

/// The arrays of a call choose the device, so it has a kernel for each.
class JitFunction {
public:
  /// Reads and checks the source, which messages call `path`. An empty string
  /// means the default.
  JitFunction(const nb::bytes &source, const nb::bytes &path,
              const std::string &entry, const std::string &schedule,
              std::optional<std::string> deviceName);
  /// Loads an artifact in place of compiling.
  JitFunction(const nb::bytes &artifact, std::optional<std::string> deviceName);

  /// `outs` is empty, or has an array or `None` for each result. Gives the
  /// results, without the memrefs that the function updates.
  nb::list call(const nb::tuple &arguments, const nb::tuple &outs);
  /// For a call with these arguments, or with dense ones if there are none.
  std::string schedule(const nb::tuple &arguments);
  /// Such as `f(float32[?, 8], float32) -> float32[?, 4]`.
  [[nodiscard]] std::string signature() const;
  [[nodiscard]] nb::bytes source() const;
  /// For each output: its dtype's name, the formulas of its sizes, and the
  /// input that it updates, or -1 for a result.
  [[nodiscard]] nb::list describeOutputs() const;

private:
  using Arrays = std::vector<std::optional<ForeignArray>>;

  [[nodiscard]] Arrays readArguments(const nb::tuple &arguments,
                                     ArrayLibrary::Context &context) const;
  [[nodiscard]] Arrays readOuts(const nb::tuple &outs,
                                ArrayLibrary::Context &context) const;
  /// Checks a call, and hands its launch to `use`, which says whether it ran
  /// it. If so, this gives the results.
  template <typename Use>
  nb::list withLaunch(const nb::tuple &arguments, const nb::tuple &outs,
                      const Use &use);
  void describe(const Kernel &kernel);
  [[nodiscard]] Kernel compile(const Device &device) const;
  Kernel kernelFor(const Device &device);

  /// Gives the source as `bytes`. A large one is not kept in memory.
  nb::object readSource;
  bool isArtifact = false;
  JitOptions options;
  std::optional<std::string> deviceName;
  std::vector<Kernel> kernels;
  std::string name;
  std::vector<ParameterInfo> inputs, outputs;
};

} // namespace hetero::python

#endif // HETERO_PYTHON_JITFUNCTION_H
