#include "test/device/harness/RandomWeights.h"

#include "test/device/harness/Mlir.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace hetero::test {
namespace {

using std::to_string;

constexpr std::array<double, 8> kFp4 = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

class WeightsDraw {
public:
  WeightsDraw(Dice &dice, ElementType type, int64_t largestSize);
  TestProgram build() &&;

private:
  enum class Levels : std::uint8_t { Unsigned, Signed, Fp4 };

  std::vector<int> drawOrder();
  [[nodiscard]] int64_t fieldOf(int64_t k) const;
  [[nodiscard]] double levelOf(int64_t code) const;
  std::string addInput(ElementType element, const Array &values,
                       const View &view, bool hasStaticRows = true);
  Array addWeights(const std::string &name);

  // These append to `code`, and give the name of the value.
  std::string emit(const std::string &op);
  std::string apply(const char *op, const std::string &x, int64_t constant);
  std::string emitCode();
  std::string emitLevel(const std::string &field, const std::string &group);
  std::string decodingCode();

  Dice &dice;
  ElementType type;
  Levels levels = dice.oneOf(
      {Levels::Unsigned, Levels::Unsigned, Levels::Signed, Levels::Fp4});
  int bits = levels == Levels::Fp4 ? 4 : dice.oneOf({4, 4, 4, 8, 8, 2});
  ElementType word = dice.oneOf({I32, I32, I8});
  int64_t fields = 8 * bytesOf(word) / bits;
  std::vector<int> order = drawOrder();
  /// With eight bits, only signed codes leave each level exact in bf16.
  bool hasZeroPoints = levels != Levels::Fp4 &&
                       (bits < 8 || levels == Levels::Signed) && !dice.oneIn(3);
  ElementType scaleType = dice.oneIn(4) ? dice.oneOf({F16, F32}) : type;
  int64_t group = dice.oneOf({32, 32, 64, 128, 128, 256, 16, 96, 24});
  int64_t m, n, k;
  View ofWords, ofGroups;
  TestProgram program;
  std::vector<std::string> parameters;
  std::string body, code;
  int values = 0;
};

View drawView(Dice &dice, bool isColumnMajor) {
  return {.pitch = dice.oneOf({Pitch::Aligned, Pitch::Aligned, Pitch::Aligned,
                               Pitch::Dense, Pitch::Odd}),
          .columnMajor = isColumnMajor != dice.oneIn(5)};
}

WeightsDraw::WeightsDraw(Dice &dice, ElementType type, int64_t largestSize)
    : dice(dice), type(type),
      m(dice.between(1, dice.oneOf({int64_t{1}, int64_t{20}, largestSize}))),
      n(dice.between(2, largestSize)),
      k(dice.oneIn(4) ? dice.between(2, 3 * largestSize)
                      : 128 * dice.between(1, 4)),
      ofWords(drawView(dice, true)), ofGroups(drawView(dice, false)) {}

/// Hetero's own order, that of K itself, or any other.
std::vector<int> WeightsDraw::drawOrder() {
  int low = std::countr_zero<std::uint64_t>(fields);
  std::vector<int> places(5);
  std::iota(places.begin(), places.end(), 0);
  if (word == I32 && !dice.oneIn(3)) {
    places = {low - 1, low, low + 1};
    for (int place = 0; place + 1 < low; ++place)
      places.push_back(place);
  } else if (dice.oneIn(2)) {
    for (int last = 1; last < std::ssize(places); ++last)
      std::swap(places[last], places[dice.between(0, last)]);
  }
  return places;
}

int64_t WeightsDraw::fieldOf(int64_t k) const {
  int64_t field = k >> order.size() << order.size();
  for (std::size_t bit = 0; bit < order.size(); ++bit)
    field |= (k >> bit & 1) << order[bit];
  return field;
}

double WeightsDraw::levelOf(int64_t code) const {
  if (levels == Levels::Fp4)
    return code < 8 ? kFp4[code] : -kFp4[code - 8];
  bool isNegative = levels == Levels::Signed && code >> (bits - 1);
  return static_cast<double>(isNegative ? code - (1 << bits) : code);
}

/// Gives the input's type.
std::string WeightsDraw::addInput(ElementType element, const Array &values,
                                  const View &view, bool hasStaticRows) {
  const Index &sizes = values.sizes();
  std::string tensor =
      "tensor<" + (hasStaticRows ? to_string(sizes[Row]) : "?") + "x" +
      to_string(sizes[Column]) + "x" + mlirNameOf(element) + ">";
  parameters.push_back("%in" + to_string(parameters.size()) + ": " + tensor);
  program.inputs.push_back({element, values, {Row, Column}, view});
  return tensor;
}

std::string WeightsDraw::emit(const std::string &op) {
  std::string name = "%v" + to_string(values++);
  code += "    " + name + " = " + op + "\n";
  return name;
}

std::string WeightsDraw::apply(const char *op, const std::string &x,
                               int64_t constant) {
  std::string y = emit("arith.constant " + to_string(constant) + " : i32");
  return emit(std::string("arith.") + op + " " + x + ", " + y + " : i32");
}

std::string WeightsDraw::emitCode() {
  std::string position = emit("arith.index_cast %k : index to i32");
  std::string field = apply("andi", position, -(1 << order.size()));
  for (int bit = 0; bit < std::ssize(order); ++bit) {
    std::string moved = apply(
        "shli", apply("andi", apply("shrui", position, bit), 1), order[bit]);
    field = emit("arith.addi " + join({field, moved}) + " : i32");
  }
  std::string index = emit("arith.index_cast " + apply("divui", field, fields) +
                           " : i32 to index");
  std::string whole = emit("hetero.extract %words[" + index +
                           ", %n] : tensor<?x?x" + mlirNameOf(word) + ">");
  if (word == I8)
    whole = emit("arith.extsi " + whole + " : i8 to i32");
  std::string shift = apply("muli", apply("remui", field, fields), bits);
  std::string low = emit("arith.shrsi " + whole + ", " + shift + " : i32");
  if (levels == Levels::Signed)
    return apply("shrsi", apply("shli", low, 32 - bits), 32 - bits);
  return apply("andi", low, (1 << bits) - 1);
}

std::string WeightsDraw::emitLevel(const std::string &field,
                                   const std::string &group) {
  if (levels == Levels::Fp4) {
    // As the bits of an f16, which is then too small by its exponent's bias.
    std::string sign = apply("shli", apply("andi", field, 8), 12);
    std::string rest = apply("shli", apply("andi", field, 7), 9);
    std::string half = emit("arith.trunci " +
                            emit("arith.ori " + sign + ", " + rest + " : i32") +
                            " : i32 to i16");
    std::string small =
        emit("arith.extf " + emit("arith.bitcast " + half + " : i16 to f16") +
             " : f16 to f32");
    return emit("arith.mulf " + small + ", " +
                emit("arith.constant 16384.0 : f32") + " : f32");
  }
  if (!hasZeroPoints)
    return emit("arith.sitofp " + field + " : i32 to f32");
  std::string zero =
      emit("hetero.extract %zeros[" + group + ", %n] : tensor<?x?xi8>");
  std::string wide = emit("arith.extsi " + zero + " : i8 to i32");
  return emit("arith.sitofp " +
              emit("arith.subi " + field + ", " + wide + " : i32") +
              " : i32 to f32");
}

std::string WeightsDraw::decodingCode() {
  std::string scaleTable = "tensor<?x?x" + mlirNameOf(scaleType) + ">";
  code = "  ^bb0(%words: tensor<?x?x" + mlirNameOf(word) +
         ">, %scales: " + scaleTable +
         ", %zeros: tensor<?x?xi8>):\n    %k = hetero.index 0\n    %n = "
         "hetero.index 1\n";
  std::string number = emit(
      "arith.divui %k, " +
      emit("arith.constant " + to_string(group) + " : index") + " : index");
  std::string level = emitLevel(emitCode(), number);
  std::string scale =
      emit("hetero.extract %scales[" + number + ", %n] : " + scaleTable);
  if (scaleType != F32)
    scale =
        emit("arith.extf " + scale + " : " + mlirNameOf(scaleType) + " to f32");
  std::string weight = emit("arith.mulf " + level + ", " + scale + " : f32");
  if (type != F32)
    weight = emit("arith.truncf " + weight + " : f32 to " + mlirNameOf(type));
  return code + "    hetero.yield " + weight + " : " + mlirNameOf(type) + "\n";
}

/// Adds three inputs, and a map that makes of them the matrix that this gives.
Array WeightsDraw::addWeights(const std::string &name) {
  int64_t period = std::max<int64_t>(1 << order.size(), fields),
          half = int64_t{1} << (8 * bytesOf(word) - 1);
  Index groups = {1, (k + group - 1) / group, n};
  Array words = integers({1, (k + period - 1) / period * period / fields, n},
                         dice.bits(), -half, half - 1);
  Array exponents = integers(groups, dice.bits(), -1, 1),
        zeros = integers(groups, dice.bits(), -128, 127);
  Array scales(groups,
               [&](const Index &at) { return std::exp2(exponents[at]); });

  std::vector<std::string> inputs,
      types = {addInput(word, words, ofWords),
               addInput(scaleType, scales, ofGroups),
               addInput(I8, zeros, ofGroups)};
  for (std::size_t input = parameters.size() - 3; input < parameters.size();
       ++input)
    inputs.push_back("%in" + to_string(input) + "[gather, gather]");
  body += "  " + name + " = hetero.map (" + join(inputs) +
          ") : " + join(types) + " -> tensor<" + to_string(k) + "x" +
          to_string(n) + "x" + mlirNameOf(type) + "> {\n" + decodingCode() +
          "  }\n";
  return {{1, k, n}, [&](const Index &at) {
            int64_t field = fieldOf(at[Row]);
            auto whole =
                static_cast<int64_t>(words[{0, field / fields, at[Column]}]);
            Index own = {0, at[Row] / group, at[Column]};
            double level =
                levelOf(whole >> (field % fields * bits) & ((1 << bits) - 1));
            return (level - (hasZeroPoints ? zeros[own] : 0)) * scales[own];
          }};
}

TestProgram WeightsDraw::build() && {
  Array x = integers({1, m, k}, dice.bits());
  bool hasStaticRows = !dice.oneIn(4), hasTwo = dice.oneIn(4);
  std::string ofX = addInput(type, x, drawView(dice, false), hasStaticRows);
  std::string result = "tensor<" + (hasStaticRows ? to_string(m) : "?") + "x" +
                       to_string(n) + "xf32>";
  std::string types = " : " + ofX + ", tensor<" + to_string(k) + "x" +
                      to_string(n) + "x" + mlirNameOf(type) + "> -> " + result;
  Array y = product(x, addWeights("%w"));
  body += "  %y = hetero.gemm %in0, %w" + types + "\n";
  if (hasTwo) {
    Array other = product(x, addWeights("%u"));
    y = Array(y.sizes(), [&](const Index &at) { return y[at] - other[at]; });
    body += "  %z = hetero.gemm %in0, %u" + types +
            " epilogue (%y) : " + result +
            " {\n  ^bb0(%sum: f32, %first: f32):\n    %d = arith.subf %first, "
            "%sum : f32\n    hetero.yield %d : f32\n  }\n";
  }
  program.mlir = "func.func @layer(" + join(parameters) + ") -> " + result +
                 " {\n" + body + "  return " + (hasTwo ? "%z" : "%y") + " : " +
                 result + "\n}\n";
  program.results.push_back({{F32, y}});
  return std::move(program);
}

} // namespace

TestProgram drawQuantizedLayer(Dice &dice, ElementType type,
                               int64_t largestSize) {
  return WeightsDraw(dice, type, largestSize).build();
}

} // namespace hetero::test
