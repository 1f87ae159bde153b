#include "tools/hetero-cc/translate/Uncollapse.h"

#include "tools/hetero-cc/translate/Dataflow.h"

#include <algorithm>

namespace hetero::cc {
namespace {

using enum SyntaxNode::Kind;

int loopDepth(const SyntaxNode &node) {
  int depth = 0;
  for (const SyntaxNode &child : node.children)
    depth = std::max(depth, loopDepth(child));
  return depth + (node.kind == For);
}

bool isSame(const SyntaxNode &left, const SyntaxNode &right) {
  return left.kind == right.kind && left.op == right.op &&
         left.type == right.type && left.value == right.value &&
         std::ranges::equal(left.children, right.children, isSame);
}

class Uncollapser {
public:
  Uncollapser(Syntax &syntax, SyntaxNode &loop, int counter)
      : syntax(syntax), loop(loop), counter(counter),
        type(syntax.variables[counter].type) {}

  void run() {
    const SyntaxNode &test = loop.children[1];
    const SyntaxNode &less =
        test.op == Op::NotEqual && test.children[0].op == Op::Cast
            ? test.children[0].children[0]
            : test;
    const SyntaxNode *quotient = findQuotient(loop.children[3]);
    if (!quotient || less.op != Op::Less ||
        !isSame(less.children[0], valueOf(counter)) ||
        !isFixed(less.children[1]))
      return;
    SyntaxNode cells = less.children[1];
    SyntaxNode width = quotient->children[1];
    int row = addCounter();
    int column = addCounter();
    SyntaxNode body = loop.children[3];
    replace(body, width, row, column);

    SyntaxNode cell = operation(
        Op::Add, {operation(Op::Mul, {valueOf(row), width}), valueOf(column)});
    body = make(Sequence, {make(Assign, {slot(counter), cell}), body});
    SyntaxNode isWhole =
        operation(Op::Equal, {operation(Op::Rem, {cells, width}), constant(0)});
    loop = make(Sequence, {loop.children[0], make(Require, {isWhole}),
                           count(row, operation(Op::Div, {cells, width}),
                                 count(column, width, body))});
  }

private:
  [[nodiscard]] SyntaxNode make(SyntaxNode::Kind kind,
                                std::vector<SyntaxNode> children,
                                int value = 0) const {
    return {kind, Op::Constant, type, value, std::move(children), loop.offset};
  }
  [[nodiscard]] SyntaxNode operation(Op op, std::vector<SyntaxNode> children,
                                     int value = 0) const {
    SyntaxNode node = make(Operation, std::move(children), value);
    node.op = op;
    node.type = isComparison(op) ? kBool : op == Op::Slot ? kLong : type;
    return node;
  }
  [[nodiscard]] SyntaxNode constant(int value) const {
    return operation(Op::Constant, {}, value);
  }
  [[nodiscard]] SyntaxNode slot(int variable) const {
    return operation(Op::Slot, {}, variable);
  }
  [[nodiscard]] SyntaxNode valueOf(int variable) const {
    return operation(Op::Load, {slot(variable)});
  }
  [[nodiscard]] SyntaxNode count(int variable, SyntaxNode end,
                                 SyntaxNode body) const {
    SyntaxNode next = operation(Op::Add, {valueOf(variable), constant(1)});
    return make(For, {make(Declare, {constant(0)}, variable),
                      operation(Op::Less, {valueOf(variable), std::move(end)}),
                      make(Assign, {slot(variable), next}), std::move(body)});
  }

  int addCounter() {
    syntax.variables.push_back({syntax.variables[counter].name, type});
    return static_cast<int>(syntax.variables.size()) - 1;
  }

  /// Whether it is plain arithmetic on what was there before the nest.
  [[nodiscard]] bool isFixed(const SyntaxNode &node) const {
    if (node.op == Op::Slot)
      return node.value != counter &&
             !syntax.variables[node.value].expression.empty();
    return node.kind == Operation &&
           std::ranges::all_of(node.children, [&](const SyntaxNode &child) {
             return isFixed(child);
           });
  }

  [[nodiscard]] bool dividesCounter(const SyntaxNode &node) const {
    return (node.op == Op::Div || node.op == Op::Rem) &&
           isSame(node.children[0], valueOf(counter)) &&
           isFixed(node.children[1]);
  }

  [[nodiscard]] const SyntaxNode *findQuotient(const SyntaxNode &node) const {
    if (node.op == Op::Div && dividesCounter(node))
      return &node;
    for (const SyntaxNode &child : node.children)
      if (const SyntaxNode *found = findQuotient(child))
        return found;
    return nullptr;
  }

  void replace(SyntaxNode &node, const SyntaxNode &width, int row,
               int column) const {
    if (dividesCounter(node) && isSame(node.children[1], width))
      node = valueOf(node.op == Op::Div ? row : column);
    for (SyntaxNode &child : node.children)
      replace(child, width, row, column);
  }

  Syntax &syntax;
  SyntaxNode &loop;
  int counter;
  CType type;
};

} // namespace

Syntax uncollapse(Syntax syntax) {
  std::vector<SyntaxNode> &statements = syntax.body.children;
  if (statements.size() != 1 || statements[0].kind != For ||
      loopDepth(syntax.body) != 2)
    return syntax;
  Terms terms;
  Dataflow flow = buildDataflow(syntax, {}, terms);
  auto top =
      std::ranges::find(flow.loops, statements[0].offset, &CountedLoop::offset);
  if (top != flow.loops.end() && terms.integer(top->start) == 0 &&
      terms.integer(top->step) == 1 && !top->isReversed &&
      !top->incrementsOthers)
    Uncollapser(syntax, statements[0], top->counter).run();
  return syntax;
}

} // namespace hetero::cc
