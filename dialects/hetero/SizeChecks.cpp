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

/// Whether `term` is well formed, and `arguments` have what it names.
bool readTermOf(ArrayRef<Type> arguments, Attribute term, SizeEquation &steps) {
  return readTerm(term, steps) &&
         llvm::all_of(steps, [&](const SizeTerm &step) {
           int64_t input = step.size.input, axis = step.size.axis;
           if (input < 0 || input >= std::ssize(arguments))
             return input < 0;
           auto type = dyn_cast<ShapedType>(arguments[input]);
           return axis < 0 ? arguments[input].isIntOrIndex()
                           : type && type.hasRank() && axis < type.getRank();
         });
}

} // namespace

bool readTerm(Attribute term, SizeEquation &steps) {
  if (std::optional<int64_t> constant = readNumber(term)) {
    steps.push_back({.size = {.constant = *constant}});
    return true;
  }
  auto list = dyn_cast<ArrayAttr>(term);
  if (!list || list.empty())
    return false;
  auto name = dyn_cast<StringAttr>(list[0]);
  if (!name) {
    int64_t input = readNumber(list[0]).value_or(-1);
    int64_t axis = list.size() == 2 ? readNumber(list[1]).value_or(-1) : -1;
    steps.push_back({.size = {.input = input, .axis = axis}});
    return input >= 0 && (axis >= 0 || list.size() == 1);
  }
  for (Attribute operand : llvm::drop_begin(list))
    if (!readTerm(operand, steps))
      return false;
  steps.push_back({.op = name.getValue()});
  return std::ssize(list) - 1 == SizeFormula::countOperands(name);
}

FailureOr<SmallVector<SizeAssertion>>
readAssertions(FunctionOpInterface function) {
  SmallVector<SizeAssertion> assertions;
  Attribute attribute = function->getAttr(kAssertionsAttrName);
  if (!attribute)
    return assertions;
  auto read = [&](Attribute assertion) {
    auto pair = dyn_cast<ArrayAttr>(assertion);
    if (!pair || pair.size() != 2 || !isa<StringAttr>(pair[1]))
      return false;
    assertions.push_back({.message = cast<StringAttr>(pair[1]).getValue()});
    return readTermOf(function.getArgumentTypes(), pair[0],
                      assertions.back().condition);
  };
  auto list = dyn_cast<ArrayAttr>(attribute);
  if (!list || !llvm::all_of(list, read))
    return function.emitOpError()
           << "needs pairs of a condition on its arguments and a message as '"
           << kAssertionsAttrName << "'";
  return assertions;
}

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
           readTermOf(function.getArgumentTypes(), pair[0], steps) &&
           readTermOf(function.getArgumentTypes(), pair[1], steps);
  };
  auto list = dyn_cast<ArrayAttr>(attribute);
  if (!list || !llvm::all_of(list, readCheck))
    return function.emitOpError()
           << "needs pairs of sizes of its arguments as '"
           << kSizeChecksAttrName << "'";
  return checks;
}

} // namespace hetero::ir
