#include "tools/hetero-cc/translate/Terms.h"

#include <bit>

namespace hetero::cc {

std::vector<int> membersOf(LoopSet loops) {
  std::vector<int> members;
  for (; loops != 0; loops &= loops - 1)
    members.push_back(std::countr_zero(loops));
  return members;
}

std::optional<std::int64_t> Terms::integer(TermId id) const {
  if (id < 0 || table[id].op != Op::Constant || table[id].type.isFloat())
    return std::nullopt;
  return table[id].value;
}

TermId Terms::make(Term term) {
  if (std::optional<TermId> simpler = simplify(term))
    return *simpler;
  auto [entry, isNew] = ids.try_emplace(term, table.size());
  if (isNew)
    table.push_back(term);
  return entry->second;
}

TermId Terms::binary(Op op, TermId left, TermId right) {
  return make(
      {op, isComparison(op) ? kBool : table[left].type, 0, {left, right, -1}});
}

TermId Terms::negate(TermId test) {
  return binary(Op::Xor, test, leaf(Op::Constant, kBool, 1));
}

std::optional<TermId> Terms::asInteger(TermId id) {
  Term term = table[id];
  if (term.type != CType{CType::Kind::Float, 64})
    return std::nullopt;
  auto [a, b, unused] = term.operands;
  if (term.op == Op::Cast && !table[a].type.isFloat() &&
      table[a].type.bits <= 32)
    return cast(a, kLong);
  if (term.op != Op::Function)
    return std::nullopt;
  std::string_view name = kMathFunctions[term.value].name;
  if ((name != "fmin" && name != "fmax") || !asInteger(a) || !asInteger(b))
    return std::nullopt;
  return binary(name == "fmin" ? Op::Min : Op::Max, *asInteger(a),
                *asInteger(b));
}

std::optional<TermId> Terms::simplifySelect(const Term &term) {
  auto [test, ifTrue, ifFalse] = term.operands;
  if (std::optional<std::int64_t> known = integer(test))
    return *known ? ifTrue : ifFalse;
  if (ifTrue == ifFalse)
    return ifTrue;
  Term comparison = table[test];
  if (term.type.isFloat() ||
      (comparison.op != Op::Less && comparison.op != Op::LessEqual))
    return std::nullopt;
  auto [low, high, unused] = comparison.operands;
  if (ifTrue == low && ifFalse == high)
    return binary(Op::Min, low, high);
  if (ifTrue == high && ifFalse == low)
    return binary(Op::Max, low, high);
  return std::nullopt;
}

std::optional<TermId> Terms::simplify(const Term &term) {
  auto [a, b, c] = term.operands;
  if (term.op == Op::Select)
    return simplifySelect(term);
  if (term.op == Op::Cast) {
    if (table[a].type == term.type)
      return a;
    if (term.type.isFloat())
      return std::nullopt;
    if (std::optional<std::int64_t> known = integer(a))
      return leaf(Op::Constant, term.type, loops::wrap(term.type, *known));
    if (std::optional<TermId> exact = asInteger(a))
      return cast(*exact, term.type);
  }
  if (term.op < Op::Add || term.op > Op::NotEqual)
    return std::nullopt;
  Term left = table[a];
  if (isComparison(term.op) && asInteger(a) && asInteger(b))
    return binary(term.op, *asInteger(a), *asInteger(b));
  if (left.type.isFloat())
    return std::nullopt;

  std::optional<std::int64_t> right = integer(b);
  if (integer(a) && right)
    if (auto result = loops::apply(term.op, left.type, left.value, *right))
      return leaf(Op::Constant, term.type, *result);
  if ((term.op == Op::Add && right == 0) || (term.op == Op::Mul && right == 1))
    return a;
  auto [x, y, z] = left.operands;
  if (term.op == Op::NotEqual && right == 0 && left.op == Op::Cast &&
      table[x].type == kBool)
    return x;
  if (term.op != Op::Xor || term.type != kBool || right != 1)
    return std::nullopt;

  // Negations move inwards, so that an `else` has conditions of the same form.
  if (left.op == Op::Xor && integer(y) == 1)
    return x;
  if (left.op == Op::Select && (integer(y) == 1 || integer(z) == 0))
    return select(negate(x), negate(z), negate(y));
  if (!isComparison(left.op) || table[x].type.isFloat())
    return std::nullopt;
  if (left.op == Op::Equal || left.op == Op::NotEqual)
    return binary(left.op == Op::Equal ? Op::NotEqual : Op::Equal, x, y);
  return binary(left.op == Op::Less ? Op::LessEqual : Op::Less, y, x);
}

void Terms::splitConjunction(TermId test, std::vector<TermId> &parts) const {
  auto [first, second, otherwise] = table[test].operands;
  if (table[test].op == Op::Select && integer(otherwise) == 0) {
    splitConjunction(first, parts);
    splitConjunction(second, parts);
  } else if (integer(test) != 1) {
    parts.push_back(test);
  }
}

TermId Terms::substitute(TermId id, const std::map<int, TermId> &counters) {
  if (id < 0 || traits(id).counters == 0)
    return id;
  Term term = table[id];
  if (term.op == Op::Counter) {
    auto found = counters.find(static_cast<int>(term.value));
    return found == counters.end() ? id : found->second;
  }
  for (TermId &operand : term.operands)
    operand = substitute(operand, counters);
  return make(term);
}

void Terms::redefine(TermId index, TermId value) {
  ids.erase(table[index]);
  table[index].operands[0] = value;
  knownTraits.clear();
}

bool Terms::isInObject(TermId address) const {
  const Term &term = table[address];
  if (term.op == Op::Copy || (term.op == Op::Add && integer(term.operands[1])))
    return isInObject(term.operands[0]);
  return objects.contains(address);
}

Terms::Traits Terms::traits(TermId id) {
  if (auto found = knownTraits.find(id); found != knownTraits.end())
    return found->second;
  Term term = table[id];
  Traits all;
  all.isComputable = !term.type.isFloat() && term.op <= Op::NotEqual;
  if (term.op == Op::Counter)
    all.counters = only(static_cast<int>(term.value));
  all.hasLoad = term.op == Op::Load;
  all.isRisky = all.hasLoad && !isInObject(term.operands[0]);
  for (TermId operand : term.operands) {
    if (operand < 0)
      continue;
    Traits part = traits(operand);
    all.counters |= part.counters;
    all.isComputable &= part.isComputable;
    all.isRisky |= part.isRisky;
    all.hasLoad |= part.hasLoad;
    all.size += part.size;
  }
  constexpr double kMaxSize = 2000;
  all.isComputable &= all.size <= kMaxSize;
  return knownTraits[id] = all;
}

} // namespace hetero::cc
