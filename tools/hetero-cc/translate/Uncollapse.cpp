#include "tools/hetero-cc/translate/Uncollapse.h"

#include "tools/hetero-cc/translate/Dataflow.h"

#include <algorithm>

namespace hetero::cc {
namespace {

using enum Node::Kind;

int loopDepth(const Node &node) {
  int depth = 0;
  for (const Node &child : node.children)
    depth = std::max(depth, loopDepth(child));
  return depth + (node.kind == For);
}

bool isSame(const Node &left, const Node &right) {
  return left.kind == right.kind && left.op == right.op &&
         left.type == right.type && left.value == right.value &&
         std::ranges::equal(left.children, right.children, isSame);
}

class Uncollapser {
public:
  Uncollapser(Syntax &syntax, Node &loop, int counter)
      : syntax(syntax), loop(loop), counter(counter),
        type(syntax.variables[counter].type) {}

  void run() {
    const Node &test = loop.children[1];
    const Node &less =
        test.op == Op::NotEqual && test.children[0].op == Op::Cast
            ? test.children[0].children[0]
            : test;
    const Node *quotient = findQuotient(loop.children[3]);
    if (!quotient || less.op != Op::Less ||
        !isSame(less.children[0], valueOf(counter)) ||
        !isFixed(less.children[1]))
      return;
    Node cells = less.children[1];
    Node width = quotient->children[1];
    int row = addCounter();
    int column = addCounter();
    Node body = loop.children[3];
    replace(body, width, row, column);

    Node cell = operation(
        Op::Add, {operation(Op::Mul, {valueOf(row), width}), valueOf(column)});
    body = make(Sequence, {make(Assign, {slot(counter), cell}), body});
    Node isWhole =
        operation(Op::Equal, {operation(Op::Rem, {cells, width}), constant(0)});
    loop = make(Sequence, {loop.children[0], make(Require, {isWhole}),
                           count(row, operation(Op::Div, {cells, width}),
                                 count(column, width, body))});
  }

private:
  [[nodiscard]] Node make(Node::Kind kind, std::vector<Node> children,
                          int value = 0) const {
    return {kind, Op::Constant, type, value, std::move(children), loop.offset};
  }
  [[nodiscard]] Node operation(Op op, std::vector<Node> children,
                               int value = 0) const {
    Node node = make(Operation, std::move(children), value);
    node.op = op;
    node.type = isComparison(op) ? kBool : op == Op::Slot ? kLong : type;
    return node;
  }
  [[nodiscard]] Node constant(int value) const {
    return operation(Op::Constant, {}, value);
  }
  [[nodiscard]] Node slot(int variable) const {
    return operation(Op::Slot, {}, variable);
  }
  [[nodiscard]] Node valueOf(int variable) const {
    return operation(Op::Load, {slot(variable)});
  }
  [[nodiscard]] Node count(int variable, Node end, Node body) const {
    Node next = operation(Op::Add, {valueOf(variable), constant(1)});
    return make(For, {make(Declare, {constant(0)}, variable),
                      operation(Op::Less, {valueOf(variable), std::move(end)}),
                      make(Assign, {slot(variable), next}), std::move(body)});
  }

  int addCounter() {
    syntax.variables.push_back({syntax.variables[counter].name, type});
    return static_cast<int>(syntax.variables.size()) - 1;
  }

  /// Whether it is plain arithmetic on what was there before the nest.
  [[nodiscard]] bool isFixed(const Node &node) const {
    if (node.op == Op::Slot)
      return node.value != counter &&
             !syntax.variables[node.value].expression.empty();
    return node.kind == Operation &&
           std::ranges::all_of(node.children, [&](const Node &child) {
             return isFixed(child);
           });
  }

  [[nodiscard]] bool dividesCounter(const Node &node) const {
    return (node.op == Op::Div || node.op == Op::Rem) &&
           isSame(node.children[0], valueOf(counter)) &&
           isFixed(node.children[1]);
  }

  [[nodiscard]] const Node *findQuotient(const Node &node) const {
    if (node.op == Op::Div && dividesCounter(node))
      return &node;
    for (const Node &child : node.children)
      if (const Node *found = findQuotient(child))
        return found;
    return nullptr;
  }

  void replace(Node &node, const Node &width, int row, int column) const {
    if (dividesCounter(node) && isSame(node.children[1], width))
      node = valueOf(node.op == Op::Div ? row : column);
    for (Node &child : node.children)
      replace(child, width, row, column);
  }

  Syntax &syntax;
  Node &loop;
  int counter;
  ScalarType type;
};

} // namespace

Syntax uncollapse(Syntax syntax) {
  std::vector<Node> &statements = syntax.body.children;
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
