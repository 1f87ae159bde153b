#include "compiler/builder/ExprNode.h"

#include "dialects/hetero/Limits.h"

namespace hetero {
namespace compiler {

using runtime::refuse;

/// A program may be a chain of any length, so this does not recurse: the
/// outermost call on a thread takes over the operands of all the others.
void ExprNode::destroy(ExprNode *node) {
  thread_local std::vector<Expr> *pending = nullptr;
  std::unique_ptr<ExprNode> owned(node);
  if (pending) {
    std::ranges::move(node->operands, std::back_inserter(*pending));
    return;
  }
  std::vector<Expr> operands = std::move(node->operands);
  pending = &operands;
  while (!operands.empty()) {
    Expr last = std::move(operands.back());
    operands.pop_back();
  }
  pending = nullptr;
}

Expr ExprNode::make(ExprNode node) {
  constexpr int kMaxDepth = 500;
  node.isOpen = node.kind <= Kind::Acc;
  node.isFree = node.isScalarCode() && node.kind != Kind::Gather;
  int depth = 0;
  for (const Expr &expr : node.operands) {
    const ExprNode &operand = of(expr);
    node.isOpen |= operand.isOpen;
    node.isFree &= operand.isFree;
    depth = std::max(depth, operand.depth);
    if (node.name.empty())
      node.name = operand.name;
  }
  node.depth = node.isOpen || node.isFree ? depth + 1 : 1;
  if (node.depth > kMaxDepth)
    refuse("an expression nests more than ", kMaxDepth, " deep");
  return Expr(
      std::shared_ptr<const ExprNode>(new ExprNode(std::move(node)), destroy));
}

std::string describe(const Expr &x) {
  const ExprNode &node = ExprNode::of(x);
  std::string text =
      runtime::concat(runtime::nameOf(node.type),
                      node.shape.empty() ? "" : toString(node.shape));
  if (node.name.empty())
    return text;
  const ExprNode &whole = node.kind == ExprNode::Kind::Complex
                              ? ExprNode::of(node.operands.back())
                              : node;
  if (whole.kind == ExprNode::Kind::Input ||
      node.kind == ExprNode::Kind::Number)
    return "'" + node.name + "' (" + text + ")";
  return text + " (from '" + node.name + "')";
}

void checkType(ElementType type) {
  if (type > ElementType::C128)
    refuse("there is no element type ", static_cast<int>(type));
}

void checkShape(const Dims &shape, std::string_view owner) {
  if (std::ssize(shape) > ir::kMaxRank)
    refuse(owner, " has the shape ", toString(shape), "; the limit is ",
           ir::kMaxRank, " axes, and a complex number's parts count as one");
  for (const Dim &size : shape)
    if (std::int64_t number = size.value().value_or(0);
        number < 0 || number > runtime::kMaxSize)
      refuse(owner, " has the size ", number, "; sizes go from 0 to ",
             runtime::kMaxSize);
}

int checkedAxis(const Expr &x, int axis, int rank) {
  if (axis < -rank || axis >= rank)
    refuse(describe(x), " has no axis ", axis);
  return axis < 0 ? axis + rank : axis;
}

static const ExprNode &closed(const Expr &x) {
  const ExprNode &node = ExprNode::of(x);
  if (node.isOpen)
    refuse("an expression of Expr::acc, perRow, perColumn, perElement or "
           "scalar has no type or shape, and can only be a Gemm's epilogue");
  return node;
}

} // namespace compiler

ElementType Expr::type() const { return compiler::closed(*this).type; }
const Dims &Expr::shape() const { return compiler::closed(*this).shape; }
int Expr::rank() const { return static_cast<int>(shape().size()); }

const Dim &Expr::size(int axis) const {
  return shape()[compiler::checkedAxis(*this, axis, rank())];
}

} // namespace hetero
