#include "tools/hetero-cc/translate/PrintMlir.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace hetero::cc {
namespace {

using std::to_string;
using Text = std::string;

Text nameOf(CType type) {
  return (type.isFloat() ? "f" : "i") + to_string(type.bits);
}

/// Memory has no type of one bit.
CType storedAs(CType type) { return {type.kind, 8 * type.bytes()}; }

/// Integer scalars are all passed in 64 bits, so that their sign is no matter.
CType passedAs(CType type) { return type.isFloat() ? type : kLong; }

Text opFor(Op op, CType type) {
  struct Spelling {
    const char *forSigned, *forUnsigned, *forFloat;
  };
  static const std::map<Op, Spelling> spellings = {
      {Op::Add, {"addi", "addi", "addf"}},
      {Op::Sub, {"subi", "subi", "subf"}},
      {Op::Mul, {"muli", "muli", "mulf"}},
      {Op::Div, {"divsi", "divui", "divf"}},
      {Op::Rem, {"remsi", "remui"}},
      {Op::And, {"andi", "andi"}},
      {Op::Or, {"ori", "ori"}},
      {Op::Xor, {"xori", "xori"}},
      {Op::Shl, {"shli", "shli"}},
      {Op::Shr, {"shrsi", "shrui"}},
      {Op::Min, {"minsi", "minui"}},
      {Op::Max, {"maxsi", "maxui"}},
      {Op::Less, {"cmpi slt,", "cmpi ult,", "cmpf olt,"}},
      {Op::LessEqual, {"cmpi sle,", "cmpi ule,", "cmpf ole,"}},
      {Op::Equal, {"cmpi eq,", "cmpi eq,", "cmpf oeq,"}},
      {Op::NotEqual, {"cmpi ne,", "cmpi ne,", "cmpf une,"}}};
  const Spelling &spelling = spellings.at(op);
  return Text("arith.") + (type.isFloat()      ? spelling.forFloat
                           : type.isUnsigned() ? spelling.forUnsigned
                                               : spelling.forSigned);
}

const char *castFor(CType from, CType to) {
  if (from.isFloat() && to.isFloat())
    return from.bits < to.bits ? "extf" : "truncf";
  if (from.isFloat())
    return to.isUnsigned() ? "fptoui" : "fptosi";
  if (to.isFloat())
    return from.isUnsigned() ? "uitofp" : "sitofp";
  return from.bits > to.bits ? "trunci" : from.isUnsigned() ? "extui" : "extsi";
}

/// Hexadecimal, which is exact and also serves infinities.
Text literalOf(const Term &constant) {
  if (constant.type == kBool)
    return constant.value ? "true" : "false";
  Text type = " : " + nameOf(constant.type);
  if (!constant.type.isFloat())
    return to_string(loops::wrap({CType::Kind::Signed, constant.type.bits},
                                 constant.value)) +
           type;
  std::uint64_t bits = constant.value;
  if (constant.type.bits == 32)
    bits = std::bit_cast<std::uint32_t>(
        static_cast<float>(std::bit_cast<double>(bits)));
  return "0x" + llvm::utohexstr(bits) + type;
}

/// Signed sums carry no `nsw`: they wrap where they overflow.
class Printer {
public:
  Printer(const Dataflow &flow, const DataUses &uses, IterationSpace &space,
          const Views &views, Terms &terms,
          const std::function<Text(std::size_t)> &locate)
      : flow(flow), uses(uses), space(space), views(views), terms(terms),
        algebra(terms), locate(locate) {}

  MlirFunction print() {
    location = locate(flow.loops.at(0).offset);
    Text start = location;
    for (const loops::ArrayView &view : views.all)
      addView(view);
    printBody(flow.body);
    return {"func.func @nest(" + llvm::join(arguments, ", ") + ") {\n" + body +
                "  return\n} " + start + "\n",
            scalars};
  }

private:
  void line(const Text &text) {
    body += Text(2 * depth, ' ') + text + " " + location + "\n";
  }

  /// Gives the result of an op, which is printed unless it is in scope.
  Text pure(const Text &op) {
    auto [entry, isNew] = scope.ops.try_emplace(op);
    if (isNew)
      entry->second = effect(op);
    return entry->second;
  }

  Text effect(const Text &op) {
    Text name = "%" + to_string(values++);
    line(name + " = " + op);
    return name;
  }

  Text addArgument(const Text &type) {
    Text name = "%arg" + to_string(arguments.size());
    arguments.push_back(name + ": " + type);
    return name;
  }

  Text scalar(TermId id, const Text &type) {
    auto [entry, isNew] = scalarNames.try_emplace({id, type});
    if (isNew) {
      entry->second = addArgument(type);
      scalars.push_back(id);
    }
    return entry->second;
  }

  void addView(const loops::ArrayView &view) {
    if (view.where.loops.empty() && !view.isWritten) {
      addArgument(viewTypes.emplace_back(nameOf(passedAs(view.type))));
      return;
    }
    Text type = "memref<";
    for (int loop : view.where.loops) {
      std::optional<std::int64_t> size = space.tripCount(loop).constant();
      type += (size ? to_string(*size) : "?") + "x";
    }
    type += nameOf(storedAs(view.type)) + ">";
    Text name = addArgument(viewTypes.emplace_back(type));
    for (std::int64_t axis = 0; axis < std::ssize(view.where.loops); ++axis) {
      TermPolynomial size = space.tripCount(view.where.loops[axis]);
      if (size.constant())
        continue;
      Text dim = pure("memref.dim " + name + ", " + fixed(axis) + " : " + type);
      if (std::optional<Text> known = fromSizes(size))
        line("cf.assert " +
             pure("arith.cmpi eq, " + dim + ", " + *known + " : index") +
             ", \"the arrays' sizes must agree\"");
      else
        sizes.emplace_back(size, dim);
    }
  }

  Text onIndices(const char *op, const Text &left, const Text &right) {
    return pure("arith." + Text(op) + " " + left + ", " + right + " : index");
  }

  std::optional<Text> fromSizes(const TermPolynomial &value) {
    for (const auto &[size, name] : sizes)
      if (std::optional<std::int64_t> excess = (value - size).constant())
        return *excess == 0 ? name : onIndices("addi", name, fixed(*excess));
    return std::nullopt;
  }

  /// An index that has no counter in it.
  Text fixed(const TermPolynomial &value) {
    if (std::optional<std::int64_t> constant = value.constant())
      return pure("arith.constant " + to_string(*constant) + " : index");
    if (std::optional<Text> known = fromSizes(value))
      return *known;
    return scalar(algebra.termOf(value), "index");
  }

  /// What one step of a loop's MLIR counter adds to its own counter.
  TermPolynomial scaleOf(int loop) {
    return space.bounds[loop].isAxis ? space.bounds[loop].step : 1;
  }

  Text affine(const TermPolynomial &value) {
    TermPolynomial rest = value;
    Text sum;
    for (int loop : membersOf(algebra.countersOf(value))) {
      TermPolynomial slope = *algebra.slope(value, loop);
      rest = rest + slope * (space.bounds[loop].origin - algebra.counter(loop));
      Text part = "%i" + to_string(loop);
      if (slope * scaleOf(loop) != 1)
        part = onIndices("muli", part, fixed(slope * scaleOf(loop)));
      sum = sum.empty() ? part : onIndices("addi", sum, part);
    }
    if (sum.empty())
      return fixed(rest);
    return rest == 0 ? sum : onIndices("addi", sum, fixed(rest));
  }

  Text convert(const Text &value, CType from, CType to) {
    if (nameOf(from) == nameOf(to))
      return value;
    return pure("arith." + Text(castFor(from, to)) + " " + value + " : " +
                nameOf(from) + " to " + nameOf(to));
  }

  Text valueOf(TermId id) {
    if (auto found = scope.terms.find(id); found != scope.terms.end())
      return found->second;
    Text name = compute(id);
    return scope.terms[id] = name;
  }

  Text compute(TermId id) {
    Term term = terms[id];
    Text type = nameOf(term.type);
    switch (term.op) {
    case Op::Constant:
      return pure("arith.constant " + literalOf(term));
    case Op::Root:
      return convert(scalar(id, nameOf(passedAs(term.type))),
                     passedAs(term.type), term.type);
    case Op::Counter:
      return pure("arith.index_cast " + affine(algebra.of(id)) +
                  " : index to i64");
    case Op::Carried:
      return "%carry" + to_string(term.value);
    case Op::Final:
      return "%final" + to_string(term.value);
    case Op::Cast:
    case Op::Index:
    case Op::Copy:
      return convert(valueOf(term.operands[0]), terms[term.operands[0]].type,
                     term.type);
    default:
      break;
    }
    std::vector<Text> operands;
    for (TermId operand : term.operands)
      if (operand >= 0)
        operands.push_back(valueOf(operand));
    Text list = " " + llvm::join(operands, ", ") + " : ";
    if (term.op == Op::Select)
      return pure("arith.select" + list + type);
    if (term.op == Op::Function)
      return pure(Text(kMathFunctions[term.value].op) + list + type);
    CType operandType = terms[term.operands[0]].type;
    return pure(opFor(term.op, operandType) + list + nameOf(operandType));
  }

  void printAccess(int index) {
    const MemoryUse &access = flow.accesses[index];
    const Views::Use &use = views.ofAccess.at(index);
    const loops::ArrayView &view = views.all[use.view];
    location = locate(access.offset);
    Text name = "%arg" + to_string(use.view);
    if (use.subscripts.empty() && !view.isWritten) {
      scope.terms[access.value] = convert(name, passedAs(view.type), view.type);
      return;
    }
    std::vector<Text> subscripts;
    subscripts.reserve(use.subscripts.size());
    for (int loop : use.subscripts)
      subscripts.push_back("%i" + to_string(loop));
    Text element = name + "[" + llvm::join(subscripts, ", ") +
                   "] : " + viewTypes[use.view];
    CType stored = storedAs(view.type);
    if (!access.isStore) {
      scope.terms[access.value] =
          convert(effect("memref.load " + element), stored, view.type);
      return;
    }
    Text value = convert(valueOf(access.value), view.type, stored);
    if (!access.context.conditions.empty()) {
      Text old = effect("memref.load " + element);
      for (TermId test : access.context.conditions)
        value = pure("arith.select " + valueOf(test) + ", " + value + ", " +
                     old + " : " + nameOf(stored));
    }
    line("memref.store " + value + ", " + element);
  }

  /// `LOWER to UPPER step STEP`, counted from the origin of the loop's box.
  Text rangeOf(int loop) {
    const LoopBounds &bounds = space.bounds[loop];
    bool isScaled = scaleOf(loop) != 1;
    auto extreme = [&](const std::vector<TermPolynomial> &all, const char *op) {
      Text result;
      for (const TermPolynomial &bound : all) {
        if (isScaled && algebra.countersOf(bound) != 0)
          throw Kept("a loop's bound follows a counter in an uneven way");
        Text next = isScaled && bound == bounds.end
                        ? fixed(space.tripCount(loop))
                        : affine(bound - bounds.origin);
        result = result.empty() ? next : onIndices(op, result, next);
      }
      return result;
    };
    Text lower = extreme(bounds.lowers, "maxsi");
    Text upper = extreme(bounds.uppers, "minsi");
    return lower + " to " + upper + " step " +
           fixed(isScaled ? 1 : bounds.step);
  }

  void printLoop(int loop) {
    Text start = location = locate(flow.loops[loop].offset);
    Text header = "scf.for %i" + to_string(loop) + " = " + rangeOf(loop);
    std::vector<TermId> nextValues;
    std::vector<Text> results, initial, types, yielded;
    for (int number : uses.carries) {
      const Carry &carry = flow.carries[number];
      if (carry.loop != loop)
        continue;
      nextValues.push_back(carry.next);
      results.push_back("%final" + to_string(number));
      initial.push_back("%carry" + to_string(number) + " = " +
                        valueOf(carry.initial));
      types.push_back(nameOf(terms[carry.initial].type));
    }
    if (!results.empty())
      header = llvm::join(results, ", ") + " = " + header + " iter_args(" +
               llvm::join(initial, ", ") + ") -> (" + llvm::join(types, ", ") +
               ")";
    body += Text(2 * depth++, ' ') + header + " {\n";
    Scope outer = scope;
    printBody(flow.loops[loop].body);
    yielded.reserve(nextValues.size());
    for (TermId next : nextValues)
      yielded.push_back(valueOf(next));
    if (!yielded.empty())
      line("scf.yield " + llvm::join(yielded, ", ") + " : " +
           llvm::join(types, ", "));
    scope = std::move(outer);
    --depth;
    location = start;
    line("}");
  }

  void printBody(const std::vector<BodyEntry> &statements) {
    for (BodyEntry statement : statements) {
      if (statement.isLoop)
        printLoop(statement.index);
      else if (uses.accesses.contains(statement.index))
        printAccess(statement.index);
    }
  }

  const Dataflow &flow;
  const DataUses &uses;
  IterationSpace &space;
  const Views &views;
  Terms &terms;
  TermAlgebra algebra;
  const std::function<Text(std::size_t)> &locate;

  /// The values that the current block can use.
  struct Scope {
    std::map<Text, Text> ops;
    std::map<TermId, Text> terms;
  } scope;
  std::vector<Text> arguments, viewTypes;
  std::vector<TermId> scalars;
  std::map<std::pair<TermId, Text>, Text> scalarNames;
  /// Each size that an argument's axis has, with its `memref.dim`.
  std::vector<std::pair<TermPolynomial, Text>> sizes;
  Text body, location;
  std::size_t depth = 1;
  int values = 0;
};

} // namespace

MlirFunction printMlir(const Dataflow &flow, const DataUses &uses,
                       IterationSpace &space, const Views &views, Terms &terms,
                       const std::function<std::string(std::size_t)> &locate) {
  return Printer(flow, uses, space, views, terms, locate).print();
}

} // namespace hetero::cc
