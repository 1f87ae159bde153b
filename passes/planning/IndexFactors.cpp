#include "passes/planning/IndexFactors.h"

#include "dialects/hetero/Signature.h"
#include "dialects/hetero/SizeChecks.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {

using ir::SizeFormula;

bool dependsOn(const AxisFactors &placement, int64_t factor) {
  return llvm::any_of(placement, [&](const FactorList &list) {
    return llvm::is_contained(list, factor);
  });
}

/// Sizes that meet only inside a reshape, as the batch and the heads of Q and K
/// do, are not equal in the signature but have a check.
IndexFactors::IndexFactors(func::FuncOp function) : function(function) {
  auto checks = function->getAttrOfType<ArrayAttr>(ir::kSizeChecksAttrName);
  if (!checks)
    return;
  for (auto sides : checks.getAsRange<ArrayAttr>()) {
    SizeFormula kept = normalize(SizeFormula(sides[0]));
    SizeFormula other = normalize(SizeFormula(sides[1]));
    if (other.asConstant())
      std::swap(kept, other);
    if (other.asArgument() && !other.equals(kept) &&
        (kept.asArgument() || kept.asConstant()))
      tied[other.term()] = kept;
  }
}

int64_t IndexFactors::add(SizeFormula size, bool isWhole) {
  factors.push_back({size, isWhole});
  return std::ssize(factors) - 1;
}

FactorList IndexFactors::flatten(ArrayRef<int64_t> list) const {
  FactorList flat;
  for (int64_t factor : list)
    if (factors[factor].parts.empty())
      flat.push_back(factor);
    else
      flat.append(flatten(factors[factor].parts));
  return flat;
}

AxisFactors IndexFactors::flatten(const AxisFactors &placement) const {
  AxisFactors flat;
  for (const FactorList &list : placement)
    flat.push_back(flatten(list));
  return flat;
}

FactorList IndexFactors::join(const AxisFactors &placement) const {
  FactorList all;
  for (const FactorList &list : placement)
    all.append(flatten(list));
  return all;
}

SizeFormula IndexFactors::normalize(SizeFormula formula) const {
  if (!formula || formula.asConstant())
    return formula;
  return formula.substitute([&](int64_t input, int64_t axis) {
    BlockArgument argument = function.getArgument(input);
    SizeFormula size =
        axis < 0 ? SizeFormula::ofScalar(argument)
                 : ir::findStatedSize(function->getAttr(ir::kSignatureAttrName),
                                      argument, axis);
    while (SizeFormula next = tied.lookup(size.term()))
      size = next;
    return size;
  });
}

SizeFormula IndexFactors::sizeOf(ArrayRef<int64_t> list) const {
  return ir::productOf(function.getContext(),
                       llvm::map_to_vector(list, [&](int64_t factor) {
                         return factors[factor].size;
                       }));
}

SizeFormula IndexFactors::sizeOf(Value tensor, int64_t axis) const {
  return normalize(ir::formulaOf(tensor, axis));
}

SizeFormula IndexFactors::valueOf(Value scalar) const {
  return normalize(ir::formulaOf(scalar));
}

std::optional<FactorList> IndexFactors::splitOff(FactorList &list,
                                                 SizeFormula size) {
  list = flatten(list);
  FactorList taken;
  while (!size.equals(1)) {
    if (list.empty() || !size || size.equals(0))
      return std::nullopt;
    int64_t last = list.pop_back_val();
    SizeFormula own = factors[last].size;
    if (size.isMultipleOf(own)) {
      taken.insert(taken.begin(), last);
      size = SizeFormula::apply("/", {size, own});
      continue;
    }
    if (factors[last].isWhole || !own.isMultipleOf(size))
      return std::nullopt;
    int64_t outer = add(SizeFormula::apply("/", {own, size}), false);
    int64_t inner = add(size, false);
    factors[last].parts = {outer, inner};
    list.append({outer, inner});
  }
  return taken;
}

/// Shares `list` among neighbouring `axes` of `tensor`, from both ends. One
/// axis takes what the others leave, so its size need not be seen to match.
bool IndexFactors::distribute(FactorList list, Value tensor,
                              ArrayRef<int64_t> axes, AxisFactors &placement) {
  auto type = cast<RankedTensorType>(tensor.getType());
  auto own = llvm::filter_to_vector(
      axes, [&](int64_t axis) { return type.getDimSize(axis) != 1; });
  if (own.empty())
    return list.empty();
  for (; own.size() > 1; own.pop_back()) {
    FactorList rest = list;
    auto taken = splitOff(rest, sizeOf(tensor, own.back()));
    if (!taken)
      break;
    placement[own.back()] = *taken;
    list = rest;
  }
  list = flatten(list);
  for (int64_t axis : ArrayRef(own).drop_back())
    while (!sizeOf(placement[axis]).equals(sizeOf(tensor, axis))) {
      if (list.empty())
        return false;
      placement[axis].push_back(list.front());
      list.erase(list.begin());
    }
  placement[own.back()] = list;
  return true;
}

std::optional<AxisFactors> IndexFactors::cross(Operation *reshape, Value to,
                                               const AxisFactors &placement) {
  if (isa<tensor::CastOp>(reshape))
    return placement;
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(reshape);
  SmallVector<ReassociationIndices> groups =
      collapse ? collapse.getReassociationIndices()
               : cast<tensor::ExpandShapeOp>(reshape).getReassociationIndices();
  bool joinsAxes = (collapse != nullptr) == (to == reshape->getResult(0));
  AxisFactors crossed(cast<RankedTensorType>(to.getType()).getRank());
  for (auto [coarse, group] : llvm::enumerate(groups)) {
    if (joinsAxes)
      for (int64_t fine : group)
        crossed[coarse].append(placement[fine]);
    else if (!distribute(placement[coarse], to, group, crossed))
      return std::nullopt;
  }
  return flatten(crossed);
}

} // namespace hetero::passes
