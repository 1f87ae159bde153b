#include "dialects/hetero/SizeChecks.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

namespace hetero::ir {
namespace {

std::optional<int64_t> readNumber(Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  if (!number || !number.getType().isSignlessInteger(64))
    return std::nullopt;
  return number.getInt();
}

/// Reads `[input]` or `[input, axis]`.
bool readArgument(ArrayAttr list, ArrayRef<Type> arguments,
                  SizeEquation &steps) {
  int64_t input = readNumber(list[0]).value_or(-1);
  if (input < 0 || input >= std::ssize(arguments) || list.size() > 2)
    return false;
  if (list.size() == 1) {
    steps.push_back({.size = {.input = input, .axis = -1}});
    return arguments[input].isIntOrIndex();
  }
  int64_t axis = readNumber(list[1]).value_or(-1);
  steps.push_back({.size = {.input = input, .axis = axis}});
  auto type = dyn_cast<ShapedType>(arguments[input]);
  return type && type.hasRank() && axis >= 0 && axis < type.getRank();
}

bool readTerm(Attribute term, ArrayRef<Type> arguments, SizeEquation &steps) {
  if (std::optional<int64_t> constant = readNumber(term)) {
    steps.push_back({.size = {.constant = *constant}});
    return true;
  }
  auto list = dyn_cast<ArrayAttr>(term);
  if (!list || list.empty())
    return false;
  auto name = dyn_cast<StringAttr>(list[0]);
  if (!name)
    return readArgument(list, arguments, steps);
  for (Attribute operand : llvm::drop_begin(list))
    if (!readTerm(operand, arguments, steps))
      return false;
  steps.push_back({.op = name.getValue()});
  return !name.empty();
}

} // namespace

FailureOr<SmallVector<SizeEquation>>
readSizeChecks(FunctionOpInterface function) {
  SmallVector<SizeEquation> checks;
  Attribute attribute = function->getAttr(kSizeChecksAttrName);
  if (!attribute)
    return checks;
  auto readCheck = [&](Attribute check) {
    auto pair = dyn_cast<ArrayAttr>(check);
    SizeEquation &steps = checks.emplace_back();
    return pair && pair.size() == 2 &&
           readTerm(pair[0], function.getArgumentTypes(), steps) &&
           readTerm(pair[1], function.getArgumentTypes(), steps);
  };
  auto list = dyn_cast<ArrayAttr>(attribute);
  if (!list || !llvm::all_of(list, readCheck))
    return function.emitOpError()
           << "needs pairs of sizes of its arguments as '"
           << kSizeChecksAttrName << "'";
  return checks;
}

} // namespace hetero::ir
