#include "tools/hetero/Flags.h"

#include "dialects/hetero/Limits.h"
#include "explore/support/Text.h"
#include "explore/workload/Npy.h"
#include "explore/workload/Npz.h"
#include "hetero/Load.h"
#include "runtime/Internal.h"
#include "runtime/artifact/Format.h"
#include "runtime/artifact/SizeChecks.h"
#include "tools/common/Files.h"
#include "tools/hetero/DimFlag.h"

#include <iostream>
#include <map>
#include <mutex>
#include <set>

using namespace hetero::explore;

namespace hetero::tool {

using runtime::Parameter;
using runtime::Size;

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

  runtime::OperandLookup lookup() const {
    return [this](const runtime::SizeOperand &size) {
      constexpr std::int64_t kDefaultSize = 257;
      return find({.input = size.input, .axis = size.axis})
          .value_or(kDefaultSize);
    };
  }

  std::vector<ArrayShape>
  resolve(const std::vector<Parameter> &parameters) const {
    std::vector<ArrayShape> operands;
    for (const Parameter &parameter : parameters) {
      operands.push_back({parameter.type});
      for (const Size &size : parameter.sizes)
        operands.back().sizes.push_back(
            runtime::evaluateExtent(size, lookup()));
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

static Array readArray(const std::string &bytes, const Parameter &parameter,
                       FreeSizes &free) {
  Npy npy(bytes);
  std::string expected =
      free.describe({parameter.sizes.begin(),
                     parameter.sizes.begin() +
                         static_cast<std::ptrdiff_t>(parameter.publicRank())});
  bool fits = npy.sizes.size() == parameter.publicRank();
  for (std::size_t axis = 0; fits && axis < npy.sizes.size(); ++axis)
    fits = free.bind(parameter.sizes[axis], npy.sizes[axis]);
  if (!fits || !npy.holds(parameter.publicType()))
    fail("the file holds ", npy.typeName(), " ", reference::toString(npy.sizes),
         ", but the program takes ", npyTypeName(parameter.publicType()), " ",
         expected);
  return npy.toArray(parameter.publicType());
}

static Array readInput(const std::string &source, const Parameter &parameter,
                       FreeSizes &free) {
  if (source.ends_with(".npz"))
    fail("an .npz file gives all the arguments, and must be the only --input");
  if (parameter.isScalar && !source.ends_with(".npy"))
    return readScalar(source, parameter.type);
  return readArray(readFile(source), parameter, free);
}

/// The arrays in0, in1, ... or arr_0, arr_1, ..., or else all, as they were
/// saved.
static std::vector<NpzMember> pickArguments(std::vector<NpzMember> members) {
  for (const char *prefix : {"in", "arr_"}) {
    std::vector<NpzMember> numbered;
    for (auto found = members.begin();
         (found = std::ranges::find(members, concat(prefix, numbered.size()),
                                    &NpzMember::name)) != members.end();)
      numbered.push_back(*found);
    if (!numbered.empty())
      return numbered;
  }
  return members;
}

static std::map<std::size_t, Array>
readArchive(const std::string &path, const std::vector<Parameter> &parameters,
            FreeSizes &free) {
  std::string bytes = readFile(path), place = path;
  std::map<std::size_t, Array> arrays;
  try {
    std::vector<NpzMember> members = pickArguments(listNpz(bytes));
    if (members.size() != parameters.size())
      fail("it has ", counted(members.size(), "argument"),
           ", but the program has ", parameters.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      place = concat("argument ", i, " (", members[i].name, " in ", path, ")");
      arrays.emplace(i, readArray(members[i].unpack(), parameters[i], free));
    }
  } catch (const std::exception &error) {
    fail(place, ": ", error.what());
  }
  return arrays;
}

/// By argument. Those that are to be random have no entry.
static std::map<std::size_t, Array>
readInputs(const std::vector<std::string> &sources,
           const std::vector<Parameter> &parameters, FreeSizes &free) {
  if (sources.size() == 1 && sources.front().ends_with(".npz"))
    return readArchive(sources.front(), parameters, free);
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

/// The parameters of a `--gemm`, with the sizes that their arrays are stored
/// in.
static std::vector<Parameter> storedInputs(const Workload &workload) {
  std::vector<Parameter> inputs = workload.program.signature().inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (workload.inputs[i].isTransposed)
      std::swap(inputs[i].sizes.rbegin()[0], inputs[i].sizes.rbegin()[1]);
  return inputs;
}

static GemmProblem readGemmProblem(const Options &options) {
  const std::string &text = options.gemm;
  if (std::ranges::count(lowerCase(text), 'x') != 2)
    fail("--gemm is '", text, "'; it must be MxNxK, such as 512x256x64");
  std::size_t first = text.find_first_of("xX");
  std::size_t second = text.find_last_of("xX");
  GemmProblem problem;
  problem.set("m", text.substr(0, first));
  problem.set("n", text.substr(first + 1, second - first - 1));
  problem.set("k", text.substr(second + 1));
  problem.set("batch", options.batch);
  problem.set("type", options.type);
  problem.set("layout", options.layout);
  problem.set("epilogue", options.epilogue);
  return problem;
}

static std::optional<compiler::Program>
readOriginal(const Options &options, const runtime::Signature &signature) {
  if (options.reference.empty())
    return std::nullopt;
  auto original =
      compiler::Program::parse(readFile(options.reference, ir::kMaxSourceBytes),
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

/// Loads an artifact into `loaded`, if that is not null.
static compiler::Program readProgram(const Options &options,
                                     std::optional<Kernel> *loaded) {
  std::string source = readFile(options.file, ir::kMaxSourceBytes);
  std::string name = options.file == "-" ? "<stdin>" : options.file;
  if (!loaded || !source.starts_with(runtime::kArtifactMagic))
    return compiler::Program::parse(source, name, options.entry);
  if (!options.entry.empty() || !options.schedule.empty() ||
      !options.pipeline.empty() || !options.plugins.empty() ||
      options.printSchedule || options.checkEachPass)
    fail(name, " is a compiled artifact, so the flags that concern compiling "
               "do not apply");
  if (options.check && options.reference.empty())
    fail(name, " is a compiled artifact; to check it, give its source as "
               "--reference");
  Device device = chooseDevice(options);
  try {
    return compiler::Program::ofSignature(runtime::signatureOf(
        loaded->emplace(load(device, std::as_bytes(std::span(source))))));
  } catch (const Error &error) {
    fail(name, ": ", error.what());
  }
}

Workload readWorkload(const Options &options, std::optional<Kernel> *loaded) {
  FreeSizes free;
  if (!options.gemm.empty()) {
    Workload workload =
        makeWorkload(readGemmProblem(options), options.dynamicSizes());
    workload.givenInputs =
        readInputs(options.inputs, storedInputs(workload), free);
    return workload;
  }
  if (options.file.empty())
    fail("there is no problem: name an MLIR file, or give --gemm MxNxK");
  compiler::Program program = readProgram(options, loaded);
  const runtime::Signature &signature = program.signature();
  for (const std::string &dim : options.dims)
    bindDim(dim, signature.inputs, free);
  auto given = readInputs(options.inputs, signature.inputs, free);
  Workload workload{program, free.resolve(signature.inputs),
                    free.resolve(signature.outputs), given,
                    readOriginal(options, signature)};
  // An artifact must serve every head size.
  if (options.emit != "artifact")
    workload.program = program.withSizes(program.headSizesIn(workload.guard()));
  return workload;
}

Device chooseDevice(const Options &options) {
  return options.device.empty() ? Device::best()
                                : Device::named(options.device);
}

compiler::CompileOptions compileOptionsOf(const Options &options) {
  return {.schedule = options.schedule,
          .pipeline = options.pipeline,
          .plugins = options.plugins,
          .useRecords = options.tuned,
          .useCache = true,
          .onWarning = printWarning};
}

void checkSeconds(double seconds) {
  constexpr double kMaxSeconds = 3600;
  if (!(seconds >= 0 && seconds <= kMaxSeconds))
    fail("--seconds is ", seconds, "; it must be from 0 to ", kMaxSeconds);
}

std::unique_ptr<Peer> choosePeer(const std::string &name, const Queue &queue) {
  if (!isPeer(name))
    fail("--vs names '", name,
         "'; the peers are cublas, clblast, openblas and naive");
  std::unique_ptr<Peer> peer = loadPeer(name, queue);
  if (!peer)
    std::cerr << "hetero: " << name << " does not run beside "
              << queue.device().name() << ", and is left out\n";
  return peer;
}

void printWarning(const std::string &message) {
  static std::mutex mutex;
  static std::set<std::string> printed;
  std::scoped_lock lock(mutex);
  if (printed.insert(message).second)
    std::cerr << "hetero: warning: " + message + "\n";
}

} // namespace hetero::tool
