#include "test/device/harness/RandomChain.h"

#include "test/device/harness/Mlir.h"
#include "test/device/harness/RandomCase.h"

#include <algorithm>
#include <deque>

namespace hetero::test {
namespace {

/// Sums of products of such numbers are exact in f32, in any order.
constexpr double kLargestFactor = 100;
constexpr double kLargestF16 = 65504;

/// A tensor or scalar of the program, with the values that it must have.
struct Value {
  std::string name, mlirType;
  Operand operand;
  bool isUsed = false;

  [[nodiscard]] const Array &values() const { return operand.values; }
  [[nodiscard]] int64_t size(Axis axis) const { return values().sizes()[axis]; }
  [[nodiscard]] bool isMatrix() const { return operand.axes.size() >= 2; }
  [[nodiscard]] bool isBatched() const { return operand.axes.size() == 3; }
};

/// A value as an op reads it.
struct Use {
  Value *value = nullptr;
  bool isTransposed = false;

  [[nodiscard]] Array values() const {
    const Array &stored = value->values();
    if (!isTransposed)
      return stored;
    auto flip = [](Index at) { return Index{at[Batch], at[Column], at[Row]}; };
    return {flip(stored.sizes()),
            [&](const Index &at) { return stored[flip(at)]; }};
  }
};

struct BinaryOp {
  const char *onFloats, *onIntegers;
  double (*apply)(double, double);
};

constexpr BinaryOp kAdd = {"addf", "addi",
                           [](double x, double y) { return x + y; }};
constexpr BinaryOp kSubtract = {"subf", "subi",
                                [](double x, double y) { return x - y; }};
constexpr BinaryOp kMax = {"maximumf", "maxsi",
                           [](double x, double y) { return std::max(x, y); }};
constexpr BinaryOp kMin = {"minimumf", "minsi",
                           [](double x, double y) { return std::min(x, y); }};

constexpr BinaryOp kMultiply = {"mulf", "muli",
                                [](double x, double y) { return x * y; }};

double magnitudeOf(const Array &array) {
  double most = 0;
  forEachIndex(array.sizes(), [&](const Index &at) {
    most = std::max(most, std::abs(array[at]));
  });
  return most;
}

std::vector<Axis> matrixAxes(bool isBatched) {
  return isBatched ? std::vector{Batch, Row, Column} : std::vector{Row, Column};
}

class ChainBuilder {
public:
  ChainBuilder(Dice &dice, const Types &types, int64_t largestSize)
      : dice(dice), types(types), sum(types.sum()),
        batch(dice.oneIn(4) ? dice.between(1, 3) : 0),
        sizes{drawSize(dice, largestSize), drawSize(dice, largestSize)} {}

  TestProgram buildChain() && {
    addMatrix(dice.from(sizes), dice.from(sizes));
    for (int64_t left = dice.between(2, 5); left > 0; --left)
      dice.oneIn(2) ? addProduct() : addMap();
    return finish();
  }

  /// One to three products that share an operand. Their other operands repeat
  /// the same draws, and so mostly have the same form and can be fused.
  TestProgram buildLayer() && {
    int64_t depth = dice.from(sizes) * dice.oneOf({1, 1, 2});
    bool sharesB = dice.oneIn(4);
    Use shared = addOperand(dice.from(sizes), depth, sharesB);
    std::vector<Value *> results;
    int64_t count = dice.between(1, 3);
    Dice start = dice;
    for (Dice outer(dice.bits()); std::ssize(results) < count;) {
      if (!outer.oneIn(8))
        dice = start;
      Use own = addOperand(dice.from(sizes), depth, !sharesB);
      results.push_back(sharesB ? &multiply(own, shared)
                                : &multiply(shared, own));
    }
    if (count > 1 && !dice.oneIn(3) &&
        results[0]->values().sizes() == results[1]->values().sizes() &&
        results[0]->isBatched() == results[1]->isBatched())
      map(*results[0], dice.oneOf({kMultiply, kMax, kSubtract}), {results[1]});
    return finish();
  }

private:
  TestProgram finish() {
    std::vector<std::string> names, resultTypes;
    for (const Value &value : all) {
      if (!value.name.starts_with("%t") || (value.isUsed && !dice.oneIn(5)))
        continue;
      names.push_back(value.name);
      resultTypes.push_back(value.mlirType);
      program.results.push_back({value.operand});
    }
    program.mlir = "func.func @chain(" + join(parameters) + ") -> (" +
                   join(resultTypes) + ") {\n" + body + "  return " +
                   join(names) + " : " + join(resultTypes) + "\n}\n";
    return std::move(program);
  }

  Value &add(const char *prefix, ElementType type, Array values,
             std::vector<Axis> axes) {
    // A static 1 may broadcast, so it says nothing of a dynamic size.
    auto isStatic = [&](int64_t size) {
      return size == 1 ? hasStaticOnes : dice.oneIn(3);
    };
    std::string mlirType = mlirTypeOf(type, values.sizes(), axes, isStatic);
    return all.emplace_back(
        Value{prefix + std::to_string(all.size()),
              mlirType,
              {type, std::move(values), std::move(axes), drawView(dice)}});
  }

  Value &addInput(ElementType type, const Index &extents,
                  std::vector<Axis> axes) {
    Value &input =
        add("%in", type, integers(extents, dice.bits() + all.size(), -2, 2),
            std::move(axes));
    parameters.push_back(input.name + ": " + input.mlirType);
    program.inputs.push_back(input.operand);
    return input;
  }

  Value &addMatrix(int64_t rows, int64_t columns, bool mayBeBatched = true) {
    bool isBatched = batch != 0 && mayBeBatched && dice.oneIn(2);
    return addInput(types.a, {isBatched ? batch : 1, rows, columns},
                    matrixAxes(isBatched));
  }

  Value &addResult(const Array &exact, bool isBatched) {
    bool overflows =
        (types.a == F16 && magnitudeOf(exact) > kLargestF16) || types.a == E4M3;
    ElementType type = overflows || dice.oneIn(3) ? sum : types.a;
    Array rounded(exact.sizes(), [&](const Index &at) {
      return roundTo(type, roundTo(sum, exact[at]));
    });
    return add("%t", type, std::move(rounded), matrixAxes(isBatched));
  }

  /// Prefers what was made last, which makes chains.
  Value &pickMatrix() {
    for (auto value = all.rbegin();; ++value) {
      if (value == all.rend())
        value = all.rbegin();
      if (value->isMatrix() && !dice.oneIn(4))
        return *value;
    }
  }

  /// An old matrix or a new one that is, or is the transpose of one, so large.
  Use findMatrix(int64_t rows, int64_t columns, bool mayBeBatched) {
    bool flips = dice.oneIn(3);
    if (flips)
      std::swap(rows, columns);
    for (Value &value : all)
      if (value.isMatrix() && (mayBeBatched || !value.isBatched()) &&
          value.size(Row) == rows && value.size(Column) == columns &&
          dice.oneIn(2))
        return {&value, flips};
    return {&addMatrix(rows, columns, mayBeBatched), flips};
  }

  /// Clamps a float whose products might not sum exactly.
  Use asFactor(Use use) {
    if (isFloat(sum) && magnitudeOf(use.value->values()) > kLargestFactor) {
      use.value = &map(*use.value, kMin, {&addScalar(kLargestFactor)});
      use.value = &map(*use.value, kMax, {&addScalar(-kLargestFactor)});
    }
    use.value->isUsed = true;
    return use;
  }

  Value &addScalar(double number) {
    Value &scalar = addInput(sum, {1, 1, 1}, {});
    program.inputs.back().values = scalar.operand.values =
        Array({1, 1, 1}, number);
    return scalar;
  }

  void addProduct() {
    Use a = asFactor({&pickMatrix(), dice.oneIn(3)});
    Use b = asFactor(findMatrix(a.values().sizes()[Column], dice.from(sizes),
                                /*mayBeBatched=*/true));
    if (dice.oneIn(3)) { // The old value goes on the right: (A B)' = B' A'.
      std::swap(a, b);
      a.isTransposed ^= true;
      b.isTransposed ^= true;
    }
    multiply(a, b);
  }

  /// An A of `lines` x `depth`, or a B of the reverse shape, that is an input
  /// or is computed from some.
  Use addOperand(int64_t lines, int64_t depth, bool isB) {
    bool flips = dice.oneIn(2), isKFirst = isB != flips;
    Value *x = isKFirst ? &addMatrix(depth, lines) : &addMatrix(lines, depth);
    if (dice.oneIn(4)) {
      // It is not zero where its inputs are, as they are past the edge.
      x = &map(*x, kAdd, {&addScalar(1)});
    } else if (sum == F32 && dice.oneIn(2)) {
      constexpr int64_t kWhole = 1000;
      std::array<int64_t, 2> block = {
          dice.oneOf<int64_t>({1, 24, 128, kWhole}),
          dice.oneOf<int64_t>({7, 32, 64, 128, kWhole})};
      if (isKFirst)
        std::swap(block[0], block[1]);
      x = &scale(*x, block, kWhole);
    }
    x->isUsed = true;
    return {x, flips};
  }

  /// `x` in f32, times one scale for each `block` of its rows and columns.
  Value &scale(Value &x, std::array<int64_t, 2> block, int64_t whole) {
    Value &scales = addInput(
        F32, {1, x.size(Row) / block[0] + 1, x.size(Column) / block[1] + 1},
        {Row, Column});
    Array exact(x.values().sizes(), [&](const Index &at) {
      return x.values()[at] *
             scales.values()[{0, at[Row] / block[0], at[Column] / block[1]}];
    });
    Value &result = add("%t", F32, std::move(exact), x.operand.axes);
    x.isUsed = true;
    body += "  " + result.name + " = hetero.map (" + x.name + ", " +
            scales.name + "[gather, gather]) : " + x.mlirType + ", " +
            scales.mlirType + " -> " + result.mlirType +
            " {\n  ^bb0(%a: " + mlirNameOf(x.operand.type) +
            ", %s: tensor<?x?xf32>):\n";
    for (int axis : {0, 1}) {
      std::string n = std::to_string(axis);
      if (block[axis] == whole) {
        body += "  %q" + n + " = arith.constant 0 : index\n";
        continue;
      }
      body += "  %i" + n + " = hetero.index " +
              std::to_string(axis + (x.isBatched() ? 1 : 0)) + "\n";
      body += "  %d" + n + " = arith.constant " + std::to_string(block[axis]) +
              " : index\n";
      body += "  %q" + n + " = arith.divui " + join({"%i" + n, "%d" + n}) +
              " : index\n";
    }
    body += "  %y = hetero.extract %s[%q0, %q1] : tensor<?x?xf32>\n" +
            convert("%a", x.operand.type, "%x", F32) +
            "  %z = arith.mulf %x, %y : f32\n  hetero.yield %z : f32\n  }\n";
    return result;
  }

  Value &multiply(const Use &a, const Use &b) {
    Array sums = isFloat(sum) ? product(a.values(), b.values())
                              : wrappingProduct(a.values(), b.values());
    auto spell = [](const Use &use) {
      return use.value->name + (use.isTransposed ? " transposed" : "");
    };
    bool areF32 = a.value->operand.type == F32 && b.value->operand.type == F32;
    Value &result =
        addResult(sums, a.value->isBatched() || b.value->isBatched());
    body += "  " + result.name + " = hetero.gemm " + spell(a) + ", " +
            spell(b) + (areF32 ? mlirOf(types.precision) : "") + " : " +
            a.value->mlirType + ", " + b.value->mlirType + " -> " +
            result.mlirType + "\n";
    return result;
  }

  void addMap() {
    Value &x = pickMatrix();
    Use y;
    if (dice.oneIn(2))
      y = findMatrix(x.size(Row), x.size(Column), x.isBatched());
    else if (dice.oneIn(4))
      y = {&addScalar(static_cast<double>(dice.between(-3, 3)))};
    else if (dice.oneIn(2))
      y = {&addInput(sum, {1, x.size(Row), 1}, {Row})};
    else
      y = {&addInput(types.a, {1, 1, x.size(Column)}, {Column})};
    map(x, dice.oneOf({kAdd, kSubtract, kMax}), y);
  }

  /// `x` has the result's shape, and `y` broadcasts to it.
  Value &map(Value &x, const BinaryOp &op, const Use &y) {
    x.isUsed = y.value->isUsed = true;
    Array right = y.values();
    Array exact(x.values().sizes(), [&](const Index &at) {
      return op.apply(x.values()[at], right[at]);
    });
    Value &result = addResult(exact, x.isBatched());

    std::vector<Axis> axes = y.value->operand.axes;
    if (y.isTransposed)
      std::swap(axes.rbegin()[0], axes.rbegin()[1]);
    std::string follows =
        axes.empty() ? "" : "[" + positionsOf(axes, x.operand.axes) + "]";
    ElementType ofX = x.operand.type, ofY = y.value->operand.type,
                ofResult = result.operand.type;
    body += "  " + result.name + " = hetero.map (" + x.name + ", " +
            y.value->name + follows + ") : " + x.mlirType + ", " +
            y.value->mlirType + " -> " + result.mlirType +
            " {\n  ^bb0(%a: " + mlirNameOf(ofX) + ", %b: " + mlirNameOf(ofY) +
            "):\n" + convert("%a", ofX, "%x", sum) +
            convert("%b", ofY, "%y", sum) + "  %z = arith." +
            (isFloat(sum) ? op.onFloats : op.onIntegers) +
            " %x, %y : " + mlirNameOf(sum) + "\n" +
            convert("%z", sum, "%out", ofResult) +
            "  hetero.yield %out : " + mlirNameOf(ofResult) + "\n  }\n";
    return result;
  }

  Dice &dice;
  Types types;
  ElementType sum;
  int64_t batch; ///< 0 if nothing has that axis.
  /// Only two, so that values often fit together.
  std::array<int64_t, 2> sizes;
  bool hasStaticOnes = dice.oneIn(2);
  std::deque<Value> all;
  std::vector<std::string> parameters;
  std::string body;
  TestProgram program;
};

} // namespace

TestProgram drawChain(Dice &dice, const Types &types, int64_t largestSize) {
  return ChainBuilder(dice, types, largestSize).buildChain();
}

TestProgram drawLayer(Dice &dice, const Types &types, int64_t largestSize) {
  return ChainBuilder(dice, types, largestSize).buildLayer();
}

} // namespace hetero::test
