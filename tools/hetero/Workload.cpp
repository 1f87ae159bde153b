#include "tools/hetero/Workload.h"

#include "codegen/tune/Records.h"
#include "dialects/hetero/Limits.h"
#include "runtime/Internal.h"
#include "tools/common/Files.h"
#include "tools/hetero/Dim.h"
#include "tools/hetero/Npy.h"
#include "tools/hetero/Text.h"

#include <iostream>
#include <map>
#include <mutex>
#include <set>

namespace hetero::tool {

using runtime::Parameter;
using runtime::Size;

template <typename T>
static std::vector<T> swapLastTwo(std::vector<T> values, bool swaps = true) {
  if (swaps)
    std::swap(values.rbegin()[0], values.rbegin()[1]);
  return values;
}

runtime::Guard Workload::guard() const {
  // Classify the arrays as they are stored, then turn the transposed ones back.
  runtime::Signature stored = program.signature();
  std::vector<Extents> sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    stored.inputs[i].sizes =
        swapLastTwo(stored.inputs[i].sizes, inputs[i].isTransposed);
    sizes.emplace_back(inputs[i].sizes);
  }
  runtime::Guard guard = runtime::denseGuard(stored, sizes);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    int last = static_cast<int>(inputs[i].sizes.size()) - 1;
    int &unit = guard.views[i].unitAxis;
    if (inputs[i].isTransposed && unit >= last - 1)
      unit = unit == last ? last - 1 : last;
  }
  return guard;
}

namespace {

/// The values of a signature's free sizes, as flags and files settle them.
class FreeSizes {
public:
  /// Says whether `size` can be `value`; if it is still open, it now is.
  bool bind(const Size &size, std::int64_t value) {
    if (size.input < 0)
      return size.constant == value;
    return values.try_emplace({size.input, size.axis}, value).first->second ==
           value;
  }

  std::optional<std::int64_t> find(const Size &size) const {
    if (size.input < 0)
      return size.constant;
    auto found = values.find({size.input, size.axis});
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }

  /// Such as `[?, 96]`.
  std::string describe(const std::vector<Size> &sizes) const {
    std::string text;
    for (const Size &size : sizes)
      text += concat(text.empty() ? "" : ", ",
                     find(size) ? std::to_string(*find(size)) : "?");
    return "[" + text + "]";
  }

  std::vector<Operand> resolve(const std::vector<Parameter> &parameters) const {
    constexpr std::int64_t kDefaultSize = 257;
    std::vector<Operand> operands;
    for (const Parameter &parameter : parameters) {
      operands.push_back({parameter.type});
      for (const Size &size : parameter.sizes)
        operands.back().sizes.push_back(find(size).value_or(kDefaultSize));
    }
    return operands;
  }

private:
  std::map<std::pair<int, int>, std::int64_t> values;
};

} // namespace

static void bindDim(const std::string &flag,
                    const std::vector<Parameter> &inputs, FreeSizes &free) {
  auto [input, axis, text] = splitDim(flag);
  std::int64_t value = parseSize("--dim's N", text);
  if (input >= inputs.size())
    fail("--dim ", flag, ": the program has ",
         counted(inputs.size(), "argument"), ", counted from 0");
  const std::vector<Size> &sizes = inputs[input].sizes;
  if (axis >= sizes.size() || !free.bind(sizes[axis], value))
    fail("--dim ", flag, ": argument ", input, " has the sizes ",
         free.describe(sizes));
}

static Array readScalar(const std::string &text, ElementType type) {
  Array scalar(type, {});
  if (std::optional<double> real = parseNumber<double>(text);
      real && runtime::isFloat(type)) {
    scalar.store(0, std::array{*real});
    return scalar;
  }
  if (std::optional<std::int64_t> integer = parseNumber<std::int64_t>(text)) {
    scalar.store(0, std::array{*integer});
    if (scalar.print(0) == std::to_string(*integer))
      return scalar;
  }
  fail("this is no value of the argument's type, ", runtime::nameOf(type));
}

static Array readInput(const std::string &source, const Parameter &parameter,
                       FreeSizes &free) {
  if (parameter.isScalar && !source.ends_with(".npy"))
    return readScalar(source, parameter.type);
  std::string bytes = readFile(source);
  Npy npy(bytes);
  std::string expected = free.describe(parameter.sizes);
  bool fits = npy.sizes.size() == parameter.sizes.size();
  for (std::size_t axis = 0; fits && axis < npy.sizes.size(); ++axis)
    fits = free.bind(parameter.sizes[axis], npy.sizes[axis]);
  if (!fits || !npy.holds(parameter.type))
    fail("the file holds ", npy.typeName(), " ", reference::toString(npy.sizes),
         ", but the program takes ", npyTypeName(parameter.type), " ",
         expected);
  return npy.toArray(parameter.type);
}

/// By argument. Those that are to be random have no entry.
static std::map<std::size_t, Array>
readInputs(const std::vector<std::string> &sources,
           const std::vector<Parameter> &parameters, FreeSizes &free) {
  std::map<std::size_t, Array> arrays;
  for (std::size_t i = 0; i < std::min(sources.size(), parameters.size());
       ++i) {
    try {
      if (sources[i] != "random")
        arrays.emplace(i, readInput(sources[i], parameters[i], free));
    } catch (const std::exception &error) {
      fail("argument ", i, " (", sources[i], "): ", error.what());
    }
  }
  if (!sources.empty() && sources.size() != parameters.size())
    fail("--input is given ", counted(sources.size(), "time"),
         ", but the program has ", counted(parameters.size(), "argument"),
         "; give each a file, a number or the word random");
  return arrays;
}

/// The parameters as their arrays are stored.
static std::vector<Parameter> storedInputs(const codegen::Program &program,
                                           const GemmProblem &problem) {
  std::vector<Parameter> inputs = program.signature().inputs;
  inputs[0].sizes = swapLastTwo(inputs[0].sizes, problem.transposesA());
  inputs[1].sizes = swapLastTwo(inputs[1].sizes, problem.transposesB());
  return inputs;
}

Workload makeWorkload(const GemmProblem &problem, bool leaveRowsDynamic) {
  Gemm gemm = problem.toGemm();
  if (leaveRowsDynamic)
    gemm.m = Gemm::kDynamic;
  auto program = codegen::Program::describe(gemm);
  FreeSizes free;
  free.bind(program.signature().inputs[0].sizes.rbegin()[1], problem.m);
  Workload workload = {{program, free.resolve(storedInputs(program, problem)),
                        free.resolve(program.signature().outputs)},
                       problem};
  workload.inputs[0].isTransposed = problem.transposesA();
  workload.inputs[1].isTransposed = problem.transposesB();
  return workload;
}

GemmProblem readGemmProblem(const Options &options) {
  GemmProblem problem;
  problem.setSizes(options.gemm);
  problem.set("batch", options.batch);
  problem.set("type", options.type);
  problem.set("layout", options.layout);
  problem.set("epilogue", options.epilogue);
  return problem;
}

static std::optional<codegen::Program>
readOriginal(const Options &options, const runtime::Signature &signature) {
  if (options.reference.empty())
    return std::nullopt;
  auto original =
      codegen::Program::parse(readFile(options.reference, ir::kMaxSourceBytes),
                              options.reference, options.entry);
  auto isAlike = [](const Parameter &x, const Parameter &y) {
    return x.type == y.type && x.isScalar == y.isScalar && x.sizes == y.sizes;
  };
  if (!std::ranges::equal(original.signature().inputs, signature.inputs,
                          isAlike) ||
      !std::ranges::equal(original.signature().outputs, signature.outputs,
                          isAlike))
    fail("--reference ", options.reference,
         " does not have the arguments and results of ", options.file);
  return original;
}

Workload makeWorkload(const Options &options) {
  FreeSizes free;
  if (!options.gemm.empty()) {
    GemmProblem problem = readGemmProblem(options);
    Workload workload = makeWorkload(problem, options.dynamic);
    workload.givenInputs = readInputs(
        options.inputs, storedInputs(workload.program, problem), free);
    return workload;
  }
  if (options.file.empty())
    fail("there is no problem: name an MLIR file, or give --gemm MxNxK");
  auto program = codegen::Program::parse(
      readFile(options.file, ir::kMaxSourceBytes),
      options.file == "-" ? "<stdin>" : options.file, options.entry);
  const runtime::Signature &signature = program.signature();
  for (const std::string &dim : options.dims)
    bindDim(dim, signature.inputs, free);
  auto given = readInputs(options.inputs, signature.inputs, free);
  return {{program, free.resolve(signature.inputs),
           free.resolve(signature.outputs), given,
           readOriginal(options, signature)},
          std::nullopt};
}

Device chooseDevice(const Options &options) {
  return options.device.empty() ? Device::best()
                                : Device::named(options.device);
}

codegen::CompileOptions compileOptionsOf(const Options &options) {
  return {.schedule = options.schedule,
          .pipeline = options.pipeline,
          .plugins = options.plugins,
          .useRecords = options.tuned,
          .useCache = true,
          .onWarning = printWarning};
}

std::vector<std::string> schedulesOn(const Device &device,
                                     const Workload &workload,
                                     const runtime::Guard &guard,
                                     const codegen::CompileOptions &settings) {
  return workload.program.schedules(
      runtime::targetOf(device), guard,
      tuning::withRecord(settings, workload.program, device, guard));
}

void printWarning(const std::string &message) {
  static std::mutex mutex;
  static std::set<std::string> printed;
  std::scoped_lock lock(mutex);
  if (printed.insert(message).second)
    std::cerr << "hetero: warning: " + message + "\n";
}

} // namespace hetero::tool
