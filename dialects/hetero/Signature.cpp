#include "dialects/hetero/Signature.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/SizeChecks.h"

using namespace mlir;

namespace hetero::ir {
namespace {

using Parameter = FunctionSignature::Parameter;
using Size = FunctionSignature::Size;

Attribute writeSize(Builder &builder, Size size) {
  if (size.formula)
    return size.formula;
  if (size.input < 0)
    return builder.getI64IntegerAttr(size.constant);
  return builder.getI64ArrayAttr({size.input, size.axis});
}

Attribute writeParameter(Builder &builder, const Parameter &parameter) {
  NamedAttrList fields;
  fields.set("type", TypeAttr::get(parameter.type));
  if (!parameter.isScalar)
    fields.set("sizes", builder.getArrayAttr(llvm::map_to_vector(
                            parameter.sizes, [&](Size size) {
                              return writeSize(builder, size);
                            })));
  if (!parameter.inPlaceInputs.empty())
    fields.set("in_place", builder.getI64ArrayAttr(parameter.inPlaceInputs));
  if (parameter.updatedInput >= 0)
    fields.set("updates", builder.getI64IntegerAttr(parameter.updatedInput));
  return fields.getDictionary(builder.getContext());
}

bool read(Attribute attribute, int64_t &number);
bool read(Attribute attribute, Size &size);
bool read(Attribute attribute, Parameter &parameter);

template <typename T>
bool read(Attribute attribute, SmallVectorImpl<T> &list) {
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  return array && llvm::all_of(array, [&](Attribute element) {
           return read(element, list.emplace_back());
         });
}

bool read(Attribute attribute, int64_t &number) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  if (!integer || !integer.getType().isSignlessInteger(64))
    return false;
  number = integer.getInt();
  return number >= 0;
}

bool read(Attribute attribute, Size &size) {
  if (auto list = dyn_cast<ArrayAttr>(attribute);
      list && !list.empty() && isa<StringAttr>(list[0])) {
    size.formula = list;
    return true;
  }
  SmallVector<int64_t> pair;
  if (!read(attribute, pair) || pair.size() != 2)
    return read(attribute, size.constant);
  size = {.input = pair[0], .axis = pair[1]};
  return true;
}

bool read(Attribute attribute, Parameter &parameter) {
  auto fields = dyn_cast<DictionaryAttr>(attribute);
  auto type = fields ? fields.getAs<TypeAttr>("type") : TypeAttr();
  if (!type)
    return false;
  parameter.type = type.getValue();
  parameter.isScalar = !fields.contains("sizes");
  auto readOptional = [&](StringRef name, auto &value) {
    return !fields.contains(name) || read(fields.get(name), value);
  };
  return (isElementType(parameter.type) ||
          parameter.type.isUnsignedInteger(8)) &&
         readOptional("sizes", parameter.sizes) &&
         readOptional("in_place", parameter.inPlaceInputs) &&
         readOptional("updates", parameter.updatedInput);
}

/// Whether every input and axis that `parameter` names exists.
bool refersTo(ArrayRef<Parameter> inputs, const Parameter &parameter) {
  auto isInput = [&](int64_t input) { return input < std::ssize(inputs); };
  auto exists = [&](Size size) {
    return size.input < 0 || (isInput(size.input) && size.axis >= 0 &&
                              size.axis < std::ssize(inputs[size.input].sizes));
  };
  auto isKnown = [&](Size size) {
    SizeEquation steps;
    return exists(size) &&
           (!size.formula || (readTerm(size.formula, steps) &&
                              llvm::all_of(steps, [&](const SizeTerm &step) {
                                return exists(step.size);
                              })));
  };
  return llvm::all_of(parameter.sizes, isKnown) &&
         llvm::all_of(parameter.inPlaceInputs, isInput) &&
         isInput(parameter.updatedInput);
}

} // namespace

DictionaryAttr FunctionSignature::toAttribute(MLIRContext *context) const {
  Builder builder(context);
  auto write = [&](ArrayRef<Parameter> parameters) {
    return builder.getArrayAttr(
        llvm::map_to_vector(parameters, [&](const Parameter &parameter) {
          return writeParameter(builder, parameter);
        }));
  };
  return builder.getDictionaryAttr(
      {{"inputs", write(inputs)}, {"outputs", write(outputs)}});
}

FailureOr<FunctionSignature>
FunctionSignature::fromAttribute(Attribute attribute,
                                 function_ref<InFlightDiagnostic()> emitError) {
  FunctionSignature signature;
  auto fields = dyn_cast_if_present<DictionaryAttr>(attribute);
  if (!fields || !read(fields.get("inputs"), signature.inputs) ||
      !read(fields.get("outputs"), signature.outputs))
    return emitError() << "needs a '" << kSignatureAttrName
                       << "' as hetero-infer-signature writes it";
  for (const Parameter &parameter :
       llvm::concat<Parameter>(signature.inputs, signature.outputs))
    if (!refersTo(signature.inputs, parameter))
      return emitError() << "has a '" << kSignatureAttrName
                         << "' that names an input or axis that it lacks";
  for (const Parameter &input : signature.inputs)
    if (llvm::any_of(input.sizes, [](Size size) { return bool(size.formula); }))
      return emitError() << "has a '" << kSignatureAttrName
                         << "' in which an input's size is a formula";
  return signature;
}

FunctionSignature statedSignatureOf(Operation *function) {
  Attribute stated = function->getAttr(kSignatureAttrName);
  if (!stated)
    return {};
  // The dialect has verified the attribute.
  return FunctionSignature::fromAttribute(
             stated, [&] { return function->emitOpError(); })
      .value_or(FunctionSignature());
}

SizeFormula findStatedSize(Attribute signature, BlockArgument argument,
                           int64_t axis) {
  auto element = [](Attribute fields, StringRef name, size_t index) {
    auto list = fields ? cast<DictionaryAttr>(fields).getAs<ArrayAttr>(name)
                       : ArrayAttr();
    return list && index < list.size() ? list[index] : Attribute();
  };
  Attribute size = element(
      element(signature, "inputs", argument.getArgNumber()), "sizes", axis);
  return size ? SizeFormula(size) : SizeFormula::ofAxis(argument, axis);
}

} // namespace hetero::ir
