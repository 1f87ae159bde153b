// Quantised weights arrive as a map that gathers, for example
//
//   %w = hetero.map (%bytes[gather, gather], %scales[gather, gather]) {
//     code = bytes[n, k / 2] >> (k % 2 * 4) & 15
//     (code - 8) * scales[n, k / 128]
//   }
//
// Taken as it stands, that is two guarded loads for each element. But a tile of
// 64 x 256 weights needs just a tile of 64 x 128 bytes and one of 64 x 2
// scales, and TMA can fetch those. So this file looks for
//
//  1. the codes: a bit field of a gathered integer (BitFields.cpp), or else an
//     input of bytes that has an element for each of the operand's; and
//  2. gathers at the quotient of K by a multiple of 16.
//
// Each must follow the operand's other axes, and be known to be large enough.
// Whatever else the map does, and whatever else it gathers, stays as it is.

#include "passes/planning/PackedInputs.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "passes/planning/BitFields.h"
#include "passes/planning/Sites.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;

/// No thread's run of elements, and no vector of a CPU, is longer.
constexpr int64_t kLeastGroup = 16;

/// A position of the map, divided by a constant.
struct Quotient {
  int64_t axis, divisor = 1;
};

std::optional<Quotient> matchQuotient(Value index) {
  Operation *op = index.getDefiningOp();
  if (auto position = dyn_cast_if_present<ir::IndexOp>(op))
    return Quotient{static_cast<int64_t>(position.getAxis())};
  // No index needs more than 31 bits.
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return index.getType().isIndex() ||
                   index.getType().getIntOrFloatBitWidth() >= 32
               ? matchQuotient(op->getOperand(0))
               : std::nullopt;
  bool shifts = isa_and_present<arith::ShRUIOp, arith::ShRSIOp>(op);
  if (!shifts &&
      !isa_and_present<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op))
    return std::nullopt;
  int64_t constant = getConstantIntValue(op->getOperand(1)).value_or(0);
  std::optional<Quotient> inner = matchQuotient(op->getOperand(0));
  if (!inner || constant < 1 || constant > (shifts ? 30 : INT32_MAX))
    return std::nullopt;
  inner->divisor *= shifts ? int64_t{1} << constant : constant;
  return inner->divisor <= INT32_MAX ? inner : std::nullopt;
}

class InputFinder {
public:
  explicit InputFinder(const ProductOperand &operand)
      : map(operand.map), roles(operand.roles),
        depthAxis(llvm::find(roles, Role::K) - roles.begin()) {}

  std::optional<PackedInput> findFields();
  std::optional<PackedInput> findBytes();
  std::optional<PackedInput> matchGroups(ir::ExtractOp gather);

private:
  bool place(PackedInput &input, ir::ExtractOp gather, size_t alongK);
  bool reaches(const PackedInput &input, int64_t own, int64_t axis);

  ir::MapOp map;
  ArrayRef<Role> roles;
  int64_t depthAxis;
};

/// Whether the input's axis `own` has all that the map's `axis` needs.
bool InputFinder::reaches(const PackedInput &input, int64_t own, int64_t axis) {
  bool isK = axis == depthAxis;
  int64_t factor = isK ? input.factor : 1, period = isK ? input.period() : 1;
  ir::SizeFormula has = ir::formulaOf(input.get(), own);
  ir::SizeFormula needs = ir::formulaOf(map, axis);
  if (auto size = has.asConstant(), extent = needs.asConstant(); size && extent)
    return *size * factor / period * period >= *extent;
  auto number = [&](int64_t value) {
    return ir::SizeFormula::ofConstant(map.getContext(), value);
  };
  if ((has * number(factor)).equals(needs))
    return needs.isMultipleOf(number(period));
  auto function = map->getParentOfType<func::FuncOp>();
  if (isK || !function)
    return false;
  FreeSizeIndex free(function);
  cost::SizeOrigin origin = free.extentOf(map, axis);
  return origin.free >= 0 && origin == free.extentOf(input.get(), own);
}

/// Fills in the tensor behind `gather`, and says whether it will do.
bool InputFinder::place(PackedInput &input, ir::ExtractOp gather,
                        size_t alongK) {
  input.use = &map.getInputsMutable()[cast<BlockArgument>(gather.getTensor())
                                          .getArgNumber()];
  for (auto [own, index] : llvm::enumerate(gather.getIndices())) {
    std::optional<Quotient> at =
        own == alongK ? Quotient{depthAxis} : matchQuotient(index);
    if (!at || at->divisor != 1 ||
        llvm::is_contained(input.roles, roles[at->axis]) ||
        !reaches(input, static_cast<int64_t>(own), at->axis))
      return false;
    input.roles.push_back(roles[at->axis]);
  }
  return llvm::count_if(input.roles, [](Role r) { return r >= Role::M; }) == 2;
}

std::optional<PackedInput> InputFinder::findFields() {
  for (const BitField &field : findBitFields(map, depthAxis)) {
    PackedInput input{.element = field.value,
                      .factor = field.count,
                      .order = field.order,
                      .isSigned = field.isSigned};
    if (place(input, field.gather, field.alongK))
      return input;
  }
  return std::nullopt;
}

std::optional<PackedInput> InputFinder::findBytes() {
  for (BlockArgument element : map.getBody().getArguments()) {
    ArrayRef<int64_t> axes = map.getAxesOfInput(element.getArgNumber());
    if (axes.size() != roles.size() || axes.size() < 2 ||
        *llvm::min_element(axes) < 0 || !element.getType().isInteger(8))
      continue;
    PackedInput input{{&map.getInputsMutable()[element.getArgNumber()]},
                      element};
    for (int64_t axis : axes)
      input.roles.push_back(roles[axis]);
    if (std::ranges::is_permutation(input.roles, roles))
      return input;
  }
  return std::nullopt;
}

std::optional<PackedInput> InputFinder::matchGroups(ir::ExtractOp gather) {
  for (auto [own, index] : llvm::enumerate(gather.getIndices())) {
    std::optional<Quotient> at = matchQuotient(index);
    if (!at || at->axis != depthAxis || at->divisor % kLeastGroup != 0)
      continue;
    PackedInput input{.element = gather, .factor = at->divisor};
    if (place(input, gather, own))
      return input;
  }
  return std::nullopt;
}

} // namespace

int64_t PackedInput::period() const {
  return order ? std::max(factor, int64_t{1} << order->size()) : factor;
}

SmallVector<PackedInput> findPackedInputs(const ProductOperand &operand) {
  if (!operand.map)
    return {};
  InputFinder finder(operand);
  std::optional<PackedInput> codes = finder.findFields();
  codes = codes ? codes : finder.findBytes();
  if (!codes)
    return {};
  SmallVector<PackedInput> inputs = {*codes};
  for (Operation *op : findDecodingOps(operand.map, inputs))
    if (auto gather = dyn_cast<ir::ExtractOp>(op))
      if (std::optional<PackedInput> groups = finder.matchGroups(gather))
        inputs.push_back(*groups);
  return inputs;
}

SmallVector<Operation *> findDecodingOps(ir::MapOp map,
                                         ArrayRef<PackedInput> inputs) {
  DenseSet<Operation *> needed = {map.getBody().front().getTerminator()};
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(map.getBody().front())) {
    if (!needed.contains(&op))
      continue;
    ops.push_back(&op);
    for (Value operand : op.getOperands())
      if (std::ranges::find(inputs, operand, &PackedInput::element) ==
          inputs.end())
        needed.insert(operand.getDefiningOp());
  }
  std::ranges::reverse(ops);
  return ops;
}

} // namespace hetero::passes
