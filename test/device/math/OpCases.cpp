#include "test/device/math/OpCases.h"

#include "dialects/hetero/Limits.h"

#include <map>
#include <sstream>

namespace hetero::test {
namespace {

using Form = ir::ScalarOp::Form;

template <typename... Parts>
std::string join(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Lists the cases of one op.
class Cases {
public:
  Cases(const ir::ScalarOp &op, std::vector<OpCase> &all) : op(op), all(all) {}

  void add() {
    std::vector<Scalar> types(kFloats.begin(), kFloats.end());
    types.insert(types.end(), kIntegers.begin(), kIntegers.end());
    types.push_back(kIndex);
    for (const Scalar &type : types) {
      addForAnyType(type);
      if (type.isFloat())
        addForFloat(type);
      else
        addForInteger(type);
      for (const Scalar &to : types)
        if (casts(type, to))
          addCast(type, to);
    }
  }

private:
  /// `%r$ = op predicate, %x$, %y$ : types`, with types that default to the
  /// first's.
  void addPlain(const std::vector<Scalar> &operands, const Scalar &result,
                const std::string &predicate = "", std::string types = "") {
    if (types.empty())
      types = operands[0].name;
    constexpr std::array kNames = {"%x$", "%x$, %y$", "%x$, %y$, %z$"};
    all.push_back(
        {&op, operands, result,
         join("%r$ = ", op.name, " ", predicate, predicate.empty() ? "" : ", ",
              kNames[operands.size() - 1], " : ", types),
         predicate});
  }

  void addPair(const std::vector<Scalar> &operands, const Scalar &second,
               std::string_view types) {
    std::string rest =
        join(" = ", op.name, operands.size() == 1 ? " %x$" : " %x$, %y$", " : ",
             types);
    all.push_back({&op, operands, operands[0], "%r$, %other$" + rest});
    all.push_back({&op, operands, second, "%other$, %r$" + rest, "#1"});
  }

  void addForAnyType(const Scalar &type) {
    if (op.form == Form::Select)
      addPlain({kBoolean, type, type}, type, "", std::string(type.name));
    if (op.form != Form::Constant)
      return;
    std::string value = type.isFloat()
                            ? join("0x", std::hex, type.encode(type.largest()))
                            : join(type.toSigned(Bits{1} << (type.width - 1)));
    all.push_back({&op,
                   {type},
                   type,
                   join("%r$ = arith.constant ", value, " : ", type.name)});
  }

  void addForFloat(const Scalar &type) {
    if (op.name == "math.clampf")
      all.push_back(
          {&op,
           {type, type, type},
           type,
           join("%r$ = math.clampf %x$ to [%y$, %z$] : ", type.name)});
    else if (op.form == Form::FloatTernary)
      addPlain({type, type, type}, type);
    else if (op.form == Form::FloatUnary)
      addPlain({type}, type);
    else if (op.form == Form::FloatBinary)
      addPlain({type, type}, type);
    else if (op.form == Form::FloatToPair)
      addPair({type}, type, type.name);
    else if (op.form == Form::FloatTest)
      addPlain({type}, kBoolean);
    else if (op.form == Form::FloatCompare)
      for (const char *predicate :
           {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq",
            "ugt", "uge", "ult", "ule", "une", "uno", "true"})
        addPlain({type, type}, kBoolean, predicate);
    else if (op.form == Form::FloatByInteger)
      addPowers(type);
  }

  /// A narrow float takes the path of f32, so one kind of exponent will do.
  void addPowers(const Scalar &type) {
    for (const Scalar &exponent : kIntegers)
      if (type.width >= 32 || exponent.width == 32)
        addPlain({type, exponent}, type, "",
                 join(type.name, ", ", exponent.name));
  }

  void addForInteger(const Scalar &type) {
    if (op.form == Form::IntegerUnary)
      addPlain({type}, type);
    else if (op.form == Form::IntegerBinary)
      addPlain({type, type}, type);
    else if (op.form == Form::IntegerToPair)
      addPair({type, type}, type, type.name);
    else if (op.form == Form::IntegerWithCarry)
      addPair({type, type}, kBoolean, join(type.name, ", i1"));
    else if (op.form == Form::IntegerCompare)
      for (const char *predicate :
           {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"})
        addPlain({type, type}, kBoolean, predicate);
  }

  [[nodiscard]] bool casts(const Scalar &from, const Scalar &to) const {
    if (from == kIndex || to == kIndex)
      return op.form == Form::IndexCast && from != to && !from.isFloat() &&
             !to.isFloat();
    if (op.form == Form::Bitcast)
      return from.width == to.width && from != to;
    if (from.isFloat() != to.isFloat())
      return op.form ==
             (to.isFloat() ? Form::IntegerToFloat : Form::FloatToInteger);
    if (from.width < to.width)
      return op.form ==
             (to.isFloat() ? Form::FloatExtend : Form::IntegerExtend);
    return from.width > to.width &&
           op.form ==
               (to.isFloat() ? Form::FloatTruncate : Form::IntegerTruncate);
  }

  void addCast(const Scalar &from, const Scalar &to) {
    std::vector<std::string> modes = {""};
    if (op.form == Form::FloatTruncate)
      modes.insert(modes.end(), {"to_nearest_even", "to_nearest_away", "upward",
                                 "downward", "toward_zero"});
    for (const std::string &mode : modes)
      all.push_back({&op,
                     {from},
                     to,
                     join("%r$ = ", op.name, " %x$ ", mode, " : ", from.name,
                          " to ", to.name),
                     mode});
  }

  const ir::ScalarOp &op;
  std::vector<OpCase> &all;
};

/// Adds the cast `op` to `code`, unless the types are the same, and gives the
/// name of its result.
std::string convert(std::string &code, const std::string &from,
                    std::string_view op, std::string_view fromType,
                    std::string_view toType) {
  if (fromType == toType)
    return from;
  std::string to = join(from, "_", toType);
  code += join(to, " = arith.", op, " ", from, " : ", fromType, " to ", toType,
               "\n");
  return to;
}

std::string replaceAll(std::string text, const std::string &part,
                       const std::string &by) {
  for (std::size_t at = text.find(part); at != std::string::npos;
       at = text.find(part, at + by.size()))
    text.replace(at, part.size(), by);
  return text;
}

/// No less than the compiler counts for the case and the casts round it.
std::int64_t sizeOf(const OpCase &use) {
  std::int64_t size = use.op->instructions + 6;
  for (const Scalar &type : use.operands)
    size += type.isFloat() && type.width < 32 ? 42 : 2;
  return size + (use.result.isFloat() && use.result.width < 32 ? 42 : 0);
}

} // namespace

std::vector<OpCase> allOpCases() {
  std::vector<OpCase> all;
  for (const ir::ScalarOp &op : ir::kScalarOps)
    Cases(op, all).add();
  return all;
}

std::vector<Batch> Batch::split(const std::vector<OpCase> &cases,
                                std::size_t columns) {
  // Every row computes every case, so long batches would cost time too.
  constexpr std::size_t kMaxCases = 64;
  constexpr std::int64_t kRoom = ir::kMaxCodeSize - 64;
  std::vector<Batch> batches;
  std::int64_t size = 0;
  for (const OpCase &use : cases) {
    size += sizeOf(use);
    if (batches.empty() || size > kRoom ||
        batches.back().cases.size() == kMaxCases) {
      batches.push_back({.columns = columns});
      size = sizeOf(use);
    }
    batches.back().cases.push_back(use);
    batches.back().samples.push_back(
        samplesFor(use.operands, use.result, columns));
  }
  return batches;
}

std::string Batch::source(bool asReals) const {
  std::string element = asReals ? "f64" : "i64";
  std::string code = join("%row = hetero.index 0\n%chosen = arith.constant ",
                          asReals ? "0.0" : "0", " : ", element, "\n");
  std::string chosen = "%chosen";
  // The name that each operand has in each type.
  std::map<std::string, std::string> operands;
  auto read = [&](const std::string &name, const Scalar &type) {
    std::string &known = operands[join(name, type.name)];
    std::string bits = join("i", type.width);
    std::string &narrow = operands[name + bits];
    if (narrow.empty())
      narrow = convert(code, name, "trunci", "i64", bits);
    if (known.empty())
      known = convert(code, narrow, type == kIndex ? "index_cast" : "bitcast",
                      bits, type.name);
    return known;
  };

  for (std::size_t row = 0; row < cases.size(); ++row) {
    const OpCase &use = cases[row];
    if (asReals && !use.result.isFloat())
      continue;
    std::string text = use.text;
    for (std::size_t i = 0; i < use.operands.size(); ++i) {
      std::string name = join('%', "xyz"[i]);
      text = replaceAll(text, name + "$", read(name, use.operands[i]));
    }
    code += replaceAll(text, "$", join(row)) + "\n";
    std::string value = join("%r", row);
    std::string bits = join("i", use.result.width);
    if (asReals) {
      value = convert(code, value, "extf", use.result.name, "f64");
    } else {
      value =
          convert(code, value, use.result == kIndex ? "index_cast" : "bitcast",
                  use.result.name, bits);
      value = convert(code, value, "extui", bits, "i64");
    }
    code += join("%row", row, " = arith.constant ", row, " : index\n", "%is",
                 row, " = arith.cmpi eq, %row, %row", row, " : index\n",
                 "%chosen", row, " = arith.select %is", row, ", ", value, ", ",
                 chosen, " : ", element, "\n");
    chosen = join("%chosen", row);
  }
  return join("!T = tensor<", cases.size(), "x", columns, "xi64>\n",
              "!R = tensor<", cases.size(), "x", columns, "x", element, ">\n",
              "func.func @cases(%xs: !T, %ys: !T, %zs: !T) -> !R {\n"
              "%rs = hetero.map (%xs, %ys, %zs) : !T, !T, !T -> !R {\n"
              "^bb0(%x: i64, %y: i64, %z: i64):\n",
              code, "hetero.yield ", chosen, " : ", element,
              "\n}\nreturn %rs : !R\n}\n");
}

std::vector<Bits> Batch::operand(std::size_t index) const {
  std::vector<Bits> elements;
  for (const std::vector<Sample> &row : samples)
    for (const Sample &sample : row)
      elements.push_back(sample[index]);
  return elements;
}

} // namespace hetero::test
