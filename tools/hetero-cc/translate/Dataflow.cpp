#include "tools/hetero-cc/translate/Dataflow.h"

#include "tools/hetero-cc/translate/TermPolynomial.h"

#include <algorithm>
#include <utility>

namespace hetero::cc {
namespace {

constexpr TermId kVoid = -1;
/// The numbers above are left for naming an array's axes.
constexpr int kMaxNestLoops = 48;
constexpr std::int64_t kMaxSteps = 2'000'000;

class Interpreter {
public:
  Interpreter(const Syntax &syntax, const std::set<int> &inMemory, Terms &terms)
      : syntax(syntax), inMemory(inMemory), terms(terms), algebra(terms) {
    for (int index = 0; index < std::ssize(syntax.variables); ++index) {
      const SlotVariable &variable = syntax.variables[index];
      if (variable.expression.empty() || inMemory.contains(index))
        continue;
      TermId root = terms.leaf(Op::Root, variable.type, index);
      state.values[index] = root;
      if (variable.name.starts_with('&') || variable.name == "this")
        terms.objects.insert(root);
    }
  }

  Dataflow run() {
    evaluate(syntax.body);
    return std::move(state.flow);
  }

private:
  using Values = std::map<int, TermId>;
  /// All that a trial run of some code must be able to undo.
  struct State {
    Dataflow flow; ///< Its `body` is the innermost one that is open.
    Values values;
    Context context;
    /// The loads since the last store or the start or end of a loop.
    std::vector<int> recentLoads;
  };

  TermId evaluate(const SyntaxNode &node) {
    if (++steps > kMaxSteps)
      throw Kept("it is too long");
    const std::vector<SyntaxNode> &children = node.children;
    auto variable = static_cast<int>(node.value);
    switch (node.kind) {
    case SyntaxNode::Kind::Operation:
      return operate(node);
    case SyntaxNode::Kind::Sequence: {
      TermId last = kVoid;
      for (const SyntaxNode &child : children)
        last = evaluate(child);
      return last;
    }
    case SyntaxNode::Kind::Declare: {
      TermId value =
          children.empty() ? undefined(variable) : valueOf(children[0]);
      state.values[variable] = value;
      break;
    }
    case SyntaxNode::Kind::Assign: {
      TermId value = evaluate(children[1]);
      if (value != kVoid)
        assign(valueOf(children[0]), value, node);
      break;
    }
    case SyntaxNode::Kind::For:
      runLoop(node);
      break;
    case SyntaxNode::Kind::Require: {
      TermId test = valueOf(children[0]);
      state.flow.checks.push_back({test, state.context});
      break;
    }
    }
    return kVoid;
  }

  TermId valueOf(const SyntaxNode &node) {
    TermId value = evaluate(node);
    if (value == kVoid)
      throw Kept("it uses an expression that has no value");
    return value;
  }

  TermId undefined(int variable) {
    return terms.leaf(Op::Undefined, syntax.variables[variable].type, variable);
  }

  TermId operate(const SyntaxNode &node) {
    const std::vector<SyntaxNode> &children = node.children;
    if (node.op == Op::Select)
      return branch(
          valueOf(children[0]), [&] { return evaluate(children[1]); },
          [&] { return evaluate(children[2]); });
    if (node.op == Op::Load)
      return load(valueOf(children[0]), node);
    if (node.op == Op::Slot && inMemory.contains(static_cast<int>(node.value)))
      return terms.leaf(Op::Root, kLong, node.value);
    Term term{node.op, node.type, node.value};
    for (std::size_t index = 0; index < children.size(); ++index)
      term.operands.at(index) = valueOf(children[index]);
    return findMember(terms.make(term));
  }

  [[nodiscard]] int objectAt(TermId address) const {
    Term place = terms[address];
    return place.op == Op::Slot ? syntax.variables[place.value].object : -1;
  }

  /// The variable at `address`, if that is in an object that the nest has made.
  TermId findMember(TermId address) {
    auto [base, bytes, unused] = terms[address].operands;
    if (terms[address].op != Op::Add || objectAt(base) < 0)
      return address;
    std::int64_t start = syntax.variables[terms[base].value].offset;
    for (int index = objectAt(base);
         index < std::ssize(syntax.variables) &&
         syntax.variables[index].object == objectAt(base);
         ++index)
      if (terms.integer(bytes) == syntax.variables[index].offset - start)
        return terms.leaf(Op::Slot, kLong, index);
    return address;
  }

  /// Runs both arms, and joins what they leave in the variables.
  template <typename First, typename Second>
  TermId branch(TermId test, First first, Second second) {
    if (std::optional<std::int64_t> known = terms.integer(test))
      return *known ? first() : second();
    auto under = [&](TermId condition, auto arm) {
      std::size_t depth = state.context.conditions.size();
      terms.splitConjunction(condition, state.context.conditions);
      TermId value = arm();
      state.context.conditions.resize(depth);
      return value;
    };
    Values before = state.values;
    TermId ifTrue = under(test, first);
    Values afterFirst = std::exchange(state.values, std::move(before));
    TermId ifFalse = under(terms.negate(test), second);
    for (auto [variable, value] : afterFirst) {
      TermId &other = state.values.try_emplace(variable, value).first->second;
      other = terms.select(test, value, other);
    }
    if (ifTrue == kVoid || ifFalse == kVoid)
      return kVoid;
    return terms.select(test, ifTrue, ifFalse);
  }

  TermId &slotAt(TermId address, CType type) {
    auto variable = static_cast<int>(terms[address].value);
    if (syntax.variables[variable].type != type ||
        !state.values.contains(variable))
      throw Kept("it reinterprets '" + syntax.variables[variable].name + "'");
    return state.values[variable];
  }

  /// Whether an address lies in an object that stands for a copy of itself.
  [[nodiscard]] bool isInCopy(TermId address) const {
    Term term = terms[address];
    if (term.op == Op::Select)
      return isInCopy(term.operands[1]) || isInCopy(term.operands[2]);
    return term.op == Op::Copy || ((term.op == Op::Add || term.op == Op::Sub) &&
                                   isInCopy(term.operands[0]));
  }

  /// Whether an address has a subscript inside the copy that it lies in.
  [[nodiscard]] bool isInArray(TermId address) const {
    Term term = terms[address];
    return term.op != Op::Copy &&
           (term.op != Op::Add || !terms.integer(term.operands[1]) ||
            isInArray(term.operands[0]));
  }

  void record(TermId address, TermId value, bool isStore,
              const SyntaxNode &node) {
    // The original of a copy's array might change while the copy is in use.
    if (isInCopy(address) && (isStore || isInArray(address)))
      throw Kept("it works on a copy of '" + node.name + "'");
    Dataflow &flow = state.flow;
    flow.body.push_back({false, static_cast<int>(flow.accesses.size())});
    flow.accesses.push_back(
        {address, value, isStore, state.context, node.offset, node.name});
  }

  TermId load(TermId address, const SyntaxNode &node) {
    Term place = terms[address];
    if (place.op == Op::Slot)
      return slotAt(address, node.type);
    if (place.op == Op::Select)
      return branch(
          place.operands[0], [&] { return load(place.operands[1], node); },
          [&] { return load(place.operands[2], node); });
    for (int index : state.recentLoads) {
      const MemoryUse &earlier = state.flow.accesses[index];
      const std::vector<TermId> &conditions = earlier.context.conditions;
      if (earlier.address == address &&
          terms[earlier.value].type == node.type &&
          std::ranges::mismatch(conditions, state.context.conditions).in1 ==
              conditions.end())
        return earlier.value;
    }
    auto index = static_cast<int>(state.flow.accesses.size());
    TermId value = terms.make({Op::Load, node.type, index, {address, -1, -1}});
    record(address, value, /*isStore=*/false, node);
    state.recentLoads.push_back(index);
    return value;
  }

  void assign(TermId address, TermId value, const SyntaxNode &node) {
    if (terms[address].op == Op::Slot) {
      // A member is made apart and then copied, which would leave this behind.
      if (objectAt(value) >= 0 && objectAt(value) == objectAt(address))
        throw Kept("it makes an object that points to itself");
      slotAt(address, terms[value].type) = value;
      state.flow.assigned.insert(static_cast<int>(terms[address].value));
      return;
    }
    record(address, value, /*isStore=*/true, node);
    state.recentLoads.clear();
  }

  /// Runs `code`, and gives the variables from before it that it assigns.
  template <typename Code>
  std::set<int> assignedBy(Code code) {
    Values before = state.values;
    std::set<int> earlier = std::exchange(state.flow.assigned, {});
    code();
    std::set<int> assigned = state.flow.assigned;
    state.flow.assigned.merge(earlier);
    std::erase_if(assigned, [&](int each) { return !before.contains(each); });
    return assigned;
  }

  /// Evaluates a loop's test or increment, and then restores the variables.
  /// Gives the result, and what `counter` had become.
  std::pair<TermId, TermId> tryOut(const SyntaxNode &node, int counter,
                                   bool mayAssign) {
    Values before = state.values;
    auto first = std::ssize(state.flow.accesses);
    TermId value = kVoid;
    bool assigns = !assignedBy([&] { value = evaluate(node); }).empty();
    if ((assigns && !mayAssign) ||
        std::any_of(state.flow.accesses.begin() + first,
                    state.flow.accesses.end(),
                    [](const MemoryUse &access) { return access.isStore; }))
      throw Kept("a loop's header does more than count");
    return {value, std::exchange(state.values, std::move(before))[counter]};
  }

  /// Finds the loop's step, and gives its variable its value in the body.
  void readIncrement(const SyntaxNode &node, int index, CountedLoop &loop) {
    int counter = loop.counter;
    CType type = syntax.variables[counter].type;
    const std::string &name = syntax.variables[counter].name;
    if (type.isFloat() || type.bits < 32)
      throw Kept("the counter '" + name + "' is a float or a narrow integer");
    auto indexOf = [&](TermId value) {
      return terms.make({Op::Index, type, 0, {value, -1, -1}});
    };
    loop.start = state.values[counter];
    loop.variable = state.values[counter] = indexOf(terms.counter(index));
    TermId next = tryOut(node, counter, /*mayAssign=*/true).second;
    TermPolynomial step;
    if (terms.traits(next).isComputable)
      step = algebra.of(next) - algebra.counter(index);
    if (step == 0 || algebra.countersOf(step) != 0)
      throw Kept("the counter '" + name + "' has no fixed step");
    loop.isReversed = step.constant().value_or(1) < 0;
    if (loop.isReversed)
      loop.variable = indexOf(algebra.termOf(algebra.counter(index) * -1));
    loop.step = algebra.termOf(loop.isReversed ? step * -1 : step);
    state.values[counter] = loop.variable;
  }

  /// What an iteration adds to a carried value, if that is always the same, as
  /// with `*p++`.
  std::optional<TermId> strideOf(TermId carried, TermId next) {
    constexpr double kMaxSize = 100;
    CType type = terms[next].type;
    if (type.isFloat() || type.bits < 32 || terms.traits(next).size > kMaxSize)
      return std::nullopt;
    TermId stride = algebra.termOf(algebra.of(next) - algebra.of(carried));
    Terms::Traits traits = terms.traits(stride);
    if (!traits.isComputable || traits.counters != 0 || traits.hasLoad)
      return std::nullopt;
    return stride;
  }

  /// `initial`, after the loop's variable has got from its start to `reached`.
  TermId advanced(TermId initial, TermId stride, const CountedLoop &loop,
                  TermId reached) {
    TermId count = terms.binary(Op::Sub, terms.cast(reached, kLong),
                                terms.cast(loop.start, kLong));
    TermId distance = terms.binary(Op::Mul, count, stride);
    return terms.binary(Op::Add, initial,
                        terms.cast(distance, terms[initial].type));
  }

  /// How a loop changes the variables from before it, as far as is known.
  struct Changes {
    std::set<int> carried;
    std::map<int, TermId> strides;
  };

  /// Gives false if it has had to add to `changes`.
  bool runIteration(const SyntaxNode &node, int counter, Changes &changes) {
    Dataflow &flow = state.flow;
    auto index = static_cast<int>(flow.loops.size());
    if (index == kMaxNestLoops)
      throw Kept("it has too many loops");
    flow.loops.emplace_back();
    flow.body.push_back({true, index});
    std::vector<BodyEntry> around = std::exchange(flow.body, {});
    CountedLoop loop{
        .counter = counter, .context = state.context, .offset = node.offset};
    state.context.loops |= only(index);
    state.recentLoads.clear();

    Values initial = state.values;
    std::map<int, std::int64_t> carries;
    for (int variable : changes.carried) {
      TermId &value = state.values[variable];
      carries[variable] = std::ssize(flow.carries);
      flow.carries.push_back({index, variable, value, kVoid});
      value = terms.leaf(Op::Carried, terms[value].type, carries[variable]);
    }
    Values placeholders = state.values;
    readIncrement(node.children[2], index, loop);
    loop.test = tryOut(node.children[1], counter, /*mayAssign=*/false).first;
    for (auto [variable, stride] : changes.strides) {
      state.values[variable] =
          advanced(initial[variable], stride, loop, loop.variable);
      loop.followers.push_back(variable);
    }

    std::set<int> assigned = assignedBy([&] { evaluate(node.children[3]); });
    if (assigned.contains(counter))
      throw Kept("the counter '" + syntax.variables[counter].name +
                 "' changes inside its loop");
    std::set<int> incremented = assignedBy([&] { evaluate(node.children[2]); });
    loop.incrementsOthers = incremented.size() > 1;
    assigned.merge(incremented);
    assigned.erase(counter);
    if (!std::ranges::includes(changes.carried, assigned)) {
      changes.carried.merge(assigned);
      changes.strides.clear();
      return false;
    }

    bool isSettled = true;
    for (auto [variable, carry] : carries) {
      TermId &value = state.values[variable];
      flow.carries[carry].next = value;
      if (!changes.strides.contains(variable) && !loop.isReversed &&
          terms.integer(loop.step) == 1) {
        if (auto stride = strideOf(placeholders[variable], value)) {
          changes.strides[variable] = *stride;
          isSettled = false;
        }
      }
      value = terms.leaf(Op::Final, terms[value].type, carry);
    }
    // A kernel runs only if a loop with fixed bounds is not empty.
    auto [tested, end, unused] = terms[loop.test].operands;
    if (terms[loop.test].op == Op::Less && tested == loop.variable &&
        (terms.traits(end).counters | terms.traits(loop.start).counters) == 0)
      for (auto [variable, stride] : changes.strides)
        state.values[variable] = advanced(initial[variable], stride, loop, end);

    state.values[counter] = undefined(counter);
    state.context = loop.context;
    state.recentLoads.clear();
    loop.body = std::exchange(flow.body, std::move(around));
    flow.loops[index] = std::move(loop);
    return isSettled;
  }

  static bool mentions(const SyntaxNode &node, int variable) {
    return (node.op == Op::Slot && node.value == variable) ||
           std::ranges::any_of(node.children, [&](const SyntaxNode &child) {
             return mentions(child, variable);
           });
  }

  /// References hide from the syntax which variables a loop changes, so trial
  /// runs find that out.
  void runLoop(const SyntaxNode &node) {
    evaluate(node.children[0]);
    State before = state;
    std::set<int> counters = assignedBy([&] { evaluate(node.children[2]); });
    std::erase_if(counters,
                  [&](int each) { return !mentions(node.children[1], each); });
    if (counters.size() != 1)
      throw Kept("it has a loop that does not count from one bound to another");
    Changes changes;
    do
      state = before;
    while (!runIteration(node, *counters.begin(), changes));
  }

  const Syntax &syntax;
  const std::set<int> &inMemory;
  Terms &terms;
  TermAlgebra algebra;
  State state;
  std::int64_t steps = 0;
};

} // namespace

Dataflow buildDataflow(const Syntax &syntax, const std::set<int> &inMemory,
                       Terms &terms) {
  return Interpreter(syntax, inMemory, terms).run();
}

DataUses::DataUses(const Dataflow &flow, const Terms &table) {
  std::vector<TermId> pending;
  for (int index = 0; index < std::ssize(flow.accesses); ++index) {
    const MemoryUse &access = flow.accesses[index];
    if (!access.isStore)
      continue;
    accesses.insert(index);
    pending.push_back(access.value);
    std::ranges::copy(access.context.conditions, std::back_inserter(pending));
  }
  while (!pending.empty()) {
    TermId id = pending.back();
    pending.pop_back();
    if (id < 0 || !terms.insert(id).second)
      continue;
    Term term = table[id];
    auto number = static_cast<int>(term.value);
    if (term.op == Op::Load) {
      accesses.insert(number);
    } else if (term.op == Op::Carried || term.op == Op::Final) {
      carries.insert(number);
      pending.push_back(flow.carries[number].initial);
      pending.push_back(flow.carries[number].next);
    } else {
      std::ranges::copy(term.operands, std::back_inserter(pending));
    }
  }
}

} // namespace hetero::cc
