#include "bindings/loops/Plan.h"

#include <cstdlib>
#include <type_traits>

namespace hetero::loops {
namespace {

/// A program keeps its plans for life, and may meet a later library. Raise this
/// with any change to the structs or to `Op`.
constexpr int kFormatVersion = 1;

template <typename Visit, typename T>
void visitFields(Visit &visit, T &item) {
  using Plain = std::remove_const_t<T>;
  auto each = [&](auto &...fields) { (visit(fields), ...); };
  if constexpr (std::is_same_v<Plain, CType>)
    each(item.kind, item.bits);
  else if constexpr (std::is_same_v<Plain, Term>)
    each(item.op, item.type, item.value, item.operands[0], item.operands[1],
         item.operands[2]);
  else if constexpr (std::is_same_v<Plain, LoopRange>)
    each(item.origin, item.end, item.step);
  else if constexpr (std::is_same_v<Plain, Constraint>)
    each(item.term, item.slope);
  else if constexpr (std::is_same_v<Plain, Footprint>)
    each(item.loops, item.hasLine, item.pieces);
  else if constexpr (std::is_same_v<Plain, Requirement>)
    each(item.condition, item.where, item.failure);
  else if constexpr (std::is_same_v<Plain, ArrayView>)
    each(item.address, item.type, item.where, item.isWritten,
         item.needsOldValues, item.isVariable);
  else
    each(item.place, item.deviceRuntime, item.terms, item.loops, item.workLoops,
         item.requirements, item.views, item.scalars, item.program);
}

/// Each number ends in a space. A list or a string follows its length.
struct Writer {
  template <typename T>
  void operator()(const T &item) {
    if constexpr (std::is_scalar_v<T>) {
      text += std::to_string(static_cast<std::int64_t>(item)) + ' ';
    } else if constexpr (std::is_same_v<T, std::string>) {
      (*this)(item.size());
      text += item;
    } else if constexpr (requires { item.size(); }) {
      (*this)(item.size());
      for (const auto &element : item)
        (*this)(element);
    } else {
      visitFields(*this, item);
    }
  }
  std::string text;
};

struct Reader {
  std::int64_t number() {
    char *end = nullptr;
    std::int64_t value = std::strtoll(next, &end, 10);
    next = end + 1;
    return value;
  }
  template <typename T>
  void operator()(T &item) {
    if constexpr (std::is_scalar_v<T>) {
      item = static_cast<T>(number());
    } else if constexpr (std::is_same_v<T, std::string>) {
      std::size_t size = number();
      item.assign(next, size);
      next += size;
    } else if constexpr (requires { item.size(); }) {
      item.resize(number());
      for (auto &element : item)
        (*this)(element);
    } else {
      visitFields(*this, item);
    }
  }
  const char *next;
};

} // namespace

std::string encode(const Plan &plan) {
  Writer writer;
  writer(kFormatVersion);
  writer(plan);
  return writer.text;
}

std::optional<Plan> decode(const char *text) {
  Reader reader{text};
  if (reader.number() != kFormatVersion)
    return std::nullopt;
  Plan plan;
  reader(plan);
  return plan;
}

std::optional<std::int64_t> apply(Op op, CType type, std::int64_t left,
                                  std::int64_t right) {
  std::uint64_t a = left;
  std::uint64_t b = right;
  bool isLess = type.isUnsigned() ? a < b : left < right;
  switch (op) {
  case Op::Add:
    return wrap(type, a + b);
  case Op::Sub:
    return wrap(type, a - b);
  case Op::Mul:
    return wrap(type, a * b);
  case Op::Div:
  case Op::Rem:
    if (right == 0 || (!type.isUnsigned() && right == -1))
      return std::nullopt;
    if (type.isUnsigned())
      return op == Op::Div ? a / b : a % b;
    return op == Op::Div ? left / right : left % right;
  case Op::And:
    return left & right;
  case Op::Or:
    return left | right;
  case Op::Xor:
    return left ^ right;
  case Op::Shl:
  case Op::Shr:
    if (right < 0 || right >= type.bits)
      return std::nullopt;
    if (op == Op::Shl)
      return wrap(type, a << b);
    return type.isUnsigned() ? static_cast<std::int64_t>(a >> b) : left >> b;
  case Op::Min:
    return isLess ? left : right;
  case Op::Max:
    return isLess ? right : left;
  case Op::Less:
    return isLess;
  case Op::LessEqual:
    return isLess || left == right;
  case Op::Equal:
    return left == right;
  case Op::NotEqual:
    return left != right;
  default:
    return std::nullopt;
  }
}

} // namespace hetero::loops
