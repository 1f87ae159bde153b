#include "JitFunction.h"

#include "Devices.h"
#include "Interpreter.h"
#include "Realign.h"
#include "hetero/Load.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

namespace hetero::python {

static bool isResult(const ParameterInfo &output) {
  return output.updatedInput < 0;
}

/// Integers stay integers, since a double cannot hold all 64 bits of one.
static Input numberOf(nb::handle number, std::size_t index,
                      ArrayLibrary::Context &context) {
  // A tensor of one element passes for a number, and may be traced or dual.
  if (const ArrayLibrary *library = ArrayLibrary::ofType(number.type()))
    library->checkNumber(number, context);
  if (std::int64_t whole = 0;
      PyIndex_Check(number.ptr()) && nb::try_cast(number, whole))
    return whole;
  if (double real = 0; nb::try_cast(number, real))
    return real;
  refuseType("input ", index, " must be a number, not ",
             nb::inst_name(number).c_str());
}

JitFunction::JitFunction(const nb::bytes &source, const nb::bytes &path,
                         const std::string &entry, const std::string &schedule,
                         std::optional<std::string> deviceName)
    : readSource(nb::module_::import_("hetero._source").attr("keep")(source)),
      options{.entry = entry, .schedule = schedule, .onWarning = queueWarning},
      deviceName(std::move(deviceName)) {
  if (path.size() > 0)
    options.sourceName = path.c_str();
  describe(kernelFor(deviceNamed(this->deviceName.value_or("host"))));
}

JitFunction::JitFunction(const nb::bytes &artifact,
                         std::optional<std::string> deviceName)
    : readSource(nb::module_::import_("hetero._source").attr("keep")(artifact)),
      isArtifact(true), deviceName(std::move(deviceName)) {
  try {
    describe(kernelFor(deviceNamed(this->deviceName.value_or("host"))));
  } catch (const Error &error) {
    // An artifact for a GPU need have no code for the host.
    if (this->deviceName || error.code() != Error::Code::Unsupported)
      throw;
    describe(kernelFor(Device::best()));
  }
}

void JitFunction::describe(const Kernel &kernel) {
  name = kernel.name();
  inputs = kernel.inputs();
  outputs = kernel.outputs();
}

static std::string textOf(const ParameterInfo &parameter) {
  std::string sizes;
  for (std::int64_t size : parameter.sizes)
    sizes += message(sizes.empty() ? "" : ", ",
                     size < 0 ? "?" : std::to_string(size));
  return message(nameOf(parameter.type),
                 parameter.isScalar ? "" : message("[", sizes, "]"));
}

std::string JitFunction::signature() const {
  std::string taken, given;
  for (const ParameterInfo &input : inputs)
    taken += (taken.empty() ? "" : ", ") + textOf(input);
  for (const ParameterInfo &output : outputs)
    if (isResult(output))
      given += (given.empty() ? "" : ", ") + textOf(output);
  if (std::ranges::count_if(outputs, isResult) > 1)
    given = "(" + given + ")";
  return message(name, "(", taken, ") -> ", given.empty() ? "None" : given);
}

nb::bytes JitFunction::source() const {
  return nb::cast<nb::bytes>(readSource());
}

nb::list JitFunction::describeOutputs() const {
  nb::list descriptions;
  for (std::size_t index = 0; index < outputs.size(); ++index)
    descriptions.append(nb::make_tuple(
        nameOf(outputs[index].type), kernels.front().outputSizeFormulas(index),
        outputs[index].updatedInput));
  return descriptions;
}

Kernel JitFunction::compile(const Device &device) const {
  nb::bytes source = this->source();
  std::string_view text(source.c_str(), source.size());
  auto make = [&] {
    return withoutGil([&] {
      return isArtifact ? load(device, std::as_bytes(std::span(text)))
                        : jit(device, text, options);
    });
  };
  if (device.info().api != DeviceInfo::Api::Cuda)
    return make();
  // A stream or a CUDA graph may run the code after Python has dropped this
  // object, and nothing tells us when. So it stays, once for each text.
  using Key = std::array<std::string, 4>;
  static auto &kept = *new std::map<Key, Kernel>;
  nb::object digest = nb::module_::import_("hashlib").attr("sha256")(source);
  Key key = {device.name(), options.entry, options.schedule,
             nb::str(digest.attr("hexdigest")()).c_str()};
  if (auto found = kept.find(key); found != kept.end())
    return found->second;
  return kept.emplace(key, make()).first->second;
}

Kernel JitFunction::kernelFor(const Device &device) {
  auto find = [&] {
    return std::ranges::find(kernels, device, &Kernel::device);
  };
  if (auto found = find(); found != kernels.end())
    return *found;
  Kernel kernel = compile(device);
  // Another thread may have come first while the GIL was released.
  auto found = find();
  return found != kernels.end() ? *found : kernels.emplace_back(kernel);
}

JitFunction::Arrays
JitFunction::readArguments(const nb::tuple &arguments,
                           ArrayLibrary::Context &context) const {
  if (arguments.size() != inputs.size())
    refuseType("the kernel takes ", inputs.size(), " inputs, but was given ",
               arguments.size());
  Arrays arrays(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index)
    if (!inputs[index].isScalar)
      arrays[index].emplace(arguments[index], "input " + std::to_string(index),
                            context);
  for (const ParameterInfo &output : outputs)
    if (!isResult(output))
      arrays[output.updatedInput]->requireWritable();
  return arrays;
}

JitFunction::Arrays
JitFunction::readOuts(const nb::tuple &outs,
                      ArrayLibrary::Context &context) const {
  Arrays arrays(outputs.size());
  if (outs.empty())
    return arrays;
  std::size_t results = std::ranges::count_if(outputs, isResult);
  if (outs.size() != results)
    refuseType("the kernel has ", results, " results, but out has ",
               outs.size());
  std::size_t next = 0;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!isResult(outputs[index]))
      continue;
    if (nb::object out = outs[next++]; !out.is_none())
      arrays[index]
          .emplace(out, "output " + std::to_string(index), context)
          .requireWritable();
  }
  return arrays;
}

template <typename Use>
nb::list JitFunction::withLaunch(const nb::tuple &arguments,
                                 const nb::tuple &outs, const Use &use) {
  ArrayLibrary::Context context;
  Arrays read = readArguments(arguments, context);
  Arrays written = readOuts(outs, context);
  std::vector<const ForeignArray *> given;
  for (const Arrays *arrays : {&read, &written})
    for (const std::optional<ForeignArray> &array : *arrays)
      given.push_back(array ? &*array : nullptr);
  Site site(given, deviceName);
  Kernel kernel = kernelFor(site.device());
  for (Arrays *arrays : {&read, &written})
    for (std::optional<ForeignArray> &array : *arrays)
      if (array)
        realign(site, *array,
                arrays == &read ? AccessKind::Read : AccessKind::Write);

  std::vector<Input> values;
  values.reserve(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index)
    values.push_back(read[index] ? site.tensor(*read[index])
                                 : numberOf(arguments[index], index, context));
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const ParameterInfo &output = outputs[index];
    if (!isResult(output))
      written[index] = read[output.updatedInput];
    else if (!written[index])
      written[index] =
          site.allocate(output.type, kernel.outputSizes(index, values));
    tensors.push_back(site.tensor(*written[index]));
  }
  if (!use(site, kernel, values, tensors))
    return {};

  nb::list results;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const ForeignArray &array = *written[index];
    bool isCallers = given[inputs.size() + index] || !isResult(outputs[index]);
    if (isCallers)
      finishWriting(site, array);
    if (isResult(outputs[index]))
      results.append(isCallers ? array.object : site.result(array));
  }
  return results;
}

nb::list JitFunction::call(const nb::tuple &arguments, const nb::tuple &outs) {
  return withLaunch(arguments, outs,
                    [](const Site &site, const Kernel &kernel,
                       List<Input> values, List<Tensor> tensors) {
                      site.launch(kernel, values, tensors);
                      return true;
                    });
}

std::string JitFunction::schedule(const nb::tuple &arguments) {
  if (arguments.empty()) {
    Kernel kernel = kernels.front();
    return withoutGil([&] { return kernel.schedule(); });
  }
  std::string text;
  withLaunch(arguments, nb::tuple(),
             [&](const Site &, const Kernel &kernel, List<Input> values,
                 List<Tensor> tensors) {
               text =
                   withoutGil([&] { return kernel.schedule(values, tensors); });
               return false;
             });
  return text;
}

} // namespace hetero::python
