#include "compiler/builder/EmissionPlan.h"

#include "llvm/ADT/DenseSet.h"

namespace hetero::compiler {
namespace {

using Kind = ExprNode::Kind;

/// Of the nodes in one code. It keeps that well within the limit on a map's
/// size, and the recursion that writes it shallow.
constexpr int kMaxWeight = 128;

int weightOf(const ExprNode &node) {
  return node.kind >= Kind::Exp && node.kind <= Kind::Pow ? 8 : 1;
}

/// Each node after its operands. A program may be too deep for recursion.
std::vector<const ExprNode *> sortNodes(const std::vector<Expr> &outputs) {
  std::vector<const ExprNode *> sorted;
  llvm::DenseSet<const ExprNode *> seen;
  std::vector<std::pair<const ExprNode *, std::size_t>> path;
  auto enter = [&](const ExprNode &node) {
    if (!node.isFree && seen.insert(&node).second)
      path.emplace_back(&node, 0);
  };
  for (const Expr &output : outputs)
    for (enter(ExprNode::of(output)); !path.empty();) {
      auto &[node, next] = path.back();
      if (next < node->operands.size()) {
        enter(node->operand(next++));
      } else {
        sorted.push_back(node);
        path.pop_back();
      }
    }
  return sorted;
}

bool readsAtOwnPosition(const ExprNode &node, std::size_t operand) {
  if (node.kind == Kind::Gather)
    return operand > 0;
  return node.kind > Kind::Gather || node.kind == Kind::Epilogue;
}

} // namespace

EmissionPlan planEmission(const std::vector<Expr> &outputs) {
  EmissionPlan plan;
  // The root whose code each node is in. All its readers come before it here.
  llvm::DenseMap<const ExprNode *, const ExprNode *> homes;
  llvm::DenseMap<const ExprNode *, int> weights;
  for (const Expr &output : outputs)
    homes[&ExprNode::of(output)] = &ExprNode::of(output);

  auto joins = [&](const ExprNode &node, const ExprNode *home) {
    if (node.kind == Kind::Product)
      return plan.products.try_emplace(home, &node).second;
    return node.isScalarCode() &&
           (home->kind == Kind::Epilogue ||
            (weights[home] += weightOf(node)) <= kMaxWeight);
  };
  std::vector<const ExprNode *> sorted = sortNodes(outputs);
  for (const ExprNode *node : llvm::reverse(sorted)) {
    const ExprNode *home = homes.at(node);
    if (node->kind != Kind::Rearrange &&
        (home == node || !joins(*node, home))) {
      home = node;
      plan.roots.push_back(node);
      if (node->kind == Kind::Product)
        plan.products[node] = node;
    }
    for (std::size_t index : llvm::seq(node->operands.size())) {
      const ExprNode *operand = &node->operand(index);
      const ExprNode *wanted =
          readsAtOwnPosition(*node, index) ? home : operand;
      auto [known, isNew] = homes.try_emplace(operand, wanted);
      if (known->second != wanted)
        known->second = operand;
    }
  }
  std::ranges::reverse(plan.roots);
  return plan;
}

} // namespace hetero::compiler
