#include "QuantizedWeights.h"

#include "Interpreter.h"
#include "Realign.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <map>

namespace hetero::python {
namespace {

constexpr std::array<std::string_view, 3> kFormats = {"int4", "int8", "fp4"};
constexpr std::array<std::string_view, 3> kGgufTypes = {"Q4_0", "Q8_0",
                                                        "MXFP4"};
constexpr std::array kParts = {"codes", "scales", "zero_points", "row_order"};

/// The enumerator in the place of `given`.
template <typename Enum>
Enum formatNamed(const std::array<std::string_view, 3> &names,
                 std::string_view given) {
  const auto *found = std::ranges::find(names, given);
  if (found == names.end())
    refuse("format is '", given, "'; it must be one of '", names[0], "', '",
           names[1], "', '", names[2], "'");
  return static_cast<Enum>(found - names.begin());
}

Extents extentsOf(const Expr &value) {
  Extents sizes = extentsOfRank(value.rank());
  for (int axis = 0; axis < value.rank(); ++axis)
    sizes[axis] = value.size(axis).value().value_or(0);
  return sizes;
}

/// Gives the outputs of `program`, which has an input for each of `arrays`.
/// `key` and the arrays' types and shapes must say all there is to it. Kernels
/// are kept for good, since streams and CUDA graphs may still run them.
nb::list run(const ProgramBuilder &program, std::string key,
             std::vector<ForeignArray> &arrays,
             std::optional<std::string_view> device) {
  std::vector<const ForeignArray *> given;
  given.reserve(arrays.size());
  for (const ForeignArray &array : arrays) {
    given.push_back(&array);
    key += message(' ', nameOf(array.type), array.sizes);
  }
  Site site(given, device);
  key += site.device().name();
  static auto &kernels = *new std::map<std::string, Kernel>;
  if (!kernels.contains(key))
    kernels.emplace(key, withoutGil([&] {
                      return jit(site.device(), program,
                                 {.onWarning = queueWarning});
                    }));

  std::vector<Input> inputs;
  inputs.reserve(arrays.size());
  for (ForeignArray &array : arrays) {
    realign(site, array, AccessKind::Read);
    inputs.emplace_back(site.tensor(array));
  }
  std::vector<ForeignArray> written;
  std::vector<Tensor> outputs;
  for (const Expr &value : program.outputs())
    outputs.push_back(site.tensor(
        written.emplace_back(site.allocate(value.type(), extentsOf(value)))));
  site.launch(kernels.at(key), inputs, outputs);
  nb::list results;
  for (const ForeignArray &array : written)
    results.append(site.result(array));
  return results;
}

QuantizedExpr build(std::string_view source, const std::vector<Expr> &x,
                    std::string_view format, std::int64_t group, bool flag,
                    std::string_view dtype) {
  auto optional = [&](std::size_t index) {
    return index < x.size() ? std::optional(x[index]) : std::nullopt;
  };
  if (source == "gptq")
    return fromGptq(x.at(0), x.at(1), x.at(2), {group, flag, optional(3)});
  if (source == "awq")
    return fromAwq(x.at(0), x.at(1), x.at(2));
  if (source == "gguf")
    return fromGguf(x.at(0), formatNamed<GgufType>(kGgufTypes, format),
                    typeNamed(dtype, "the weights"));
  if (source == "mxfp4")
    return fromMxfp4(x.at(0), x.at(1), typeNamed(dtype, "the weights"));
  auto own = formatNamed<Quantization::Format>(kFormats, format);
  return source == "codes"
             ? fromCodes(own, x.at(0), x.at(1), optional(2), group)
             : quantize(x.at(0), own, group, flag);
}

} // namespace

QuantizedWeights::QuantizedWeights(std::string_view format, std::int64_t rows,
                                   std::int64_t columns, std::int64_t group,
                                   std::string_view dtype,
                                   const nb::tuple &arrays)
    : form{.rows = rows,
           .columns = columns,
           .group = group,
           .format = formatNamed<Quantization::Format>(kFormats, format),
           .type = typeNamed(dtype, "the weights"),
           .hasZeroPoints = !arrays[2].is_none(),
           .hasRowOrder = !arrays[3].is_none()},
      arrays(arrays) {
  ArrayLibrary::Context context;
  std::vector<ForeignArray> parts = read("", context);
  form.scaleType = parts[1].type;
  ProgramBuilder program;
  addInputs(program, "weights", form);
  for (std::size_t index = 0; index < parts.size(); ++index)
    if (const Expr &wanted = program.inputs()[index];
        parts[index].type != wanted.type() ||
        parts[index].sizes != extentsOf(wanted))
      refuse(parts[index].name, " has shape ", parts[index].sizes,
             " and dtype ", nameOf(parts[index].type), ", but ", format,
             " weights of shape ", Extents{rows, columns}, " in groups of ",
             group, " need ", extentsOf(wanted), " and ",
             nameOf(wanted.type()));
}

std::vector<ForeignArray>
QuantizedWeights::read(const std::string &name,
                       ArrayLibrary::Context &context) const {
  std::vector<ForeignArray> parts;
  parts.reserve(kParts.size());
  for (std::size_t index = 0; index < kParts.size(); ++index)
    if (nb::object array = arrays[index]; index < 2 || !array.is_none())
      parts.emplace_back(array, name + kParts[index], context);
  return parts;
}

nb::object
QuantizedWeights::dequantize(std::optional<std::string_view> device) const {
  ArrayLibrary::Context context;
  std::vector<ForeignArray> parts = read("", context);
  ProgramBuilder program("dequantize");
  program.output(hetero::dequantize(addInputs(program, "weights", form)));
  std::string key =
      message("dequantize ", kFormats[static_cast<std::size_t>(form.format)],
              ' ', form.rows, ' ', form.group, ' ', nameOf(form.type));
  return run(program, key, parts, device)[0];
}

nb::tuple packWeights(std::string_view source, const nb::dict &arrays,
                      std::string_view format, std::int64_t group, bool flag,
                      std::string_view dtype,
                      std::optional<std::string_view> device) {
  ArrayLibrary::Context context;
  ProgramBuilder program("pack_weights");
  std::vector<ForeignArray> read;
  read.reserve(arrays.size());
  for (auto [name, object] : arrays) {
    const ForeignArray &array =
        read.emplace_back(object, nb::cast<std::string>(name), context);
    program.input(array.name, array.type,
                  Dims(array.sizes.begin(), array.sizes.end()));
  }
  QuantizedExpr weights =
      build(source, program.inputs(), format, group, flag, dtype);
  addOutputs(program, weights);
  nb::list results = run(
      program, message(source, ' ', format, ' ', group, ' ', flag, ' ', dtype),
      read, device);
  const Quantization &form = weights.form;
  if (!form.hasZeroPoints)
    results.insert(2, nb::none());
  if (!form.hasRowOrder)
    results.append(nb::none());
  return nb::make_tuple(kFormats[static_cast<std::size_t>(form.format)],
                        form.rows, form.columns, form.group, nameOf(form.type),
                        nb::tuple(results));
}

} // namespace hetero::python
