#include "test/device/harness/Reduction.h"

#include "test/device/harness/Mlir.h"
#include "test/device/harness/RandomCase.h"

#include <algorithm>

namespace hetero::test {
namespace {

using Kind = ReductionCase::Kind;

/// Below every element, and exact in every type.
constexpr int kLowest = -128;

class ProgramWriter {
public:
  explicit ProgramWriter(const ReductionCase &test)
      : test(test), element(mlirNameOf(test.type)),
        suffix(isFloat(test.type) ? "f" : "i"), rows(test.sizes),
        x(integers(test.sizes, test.seed, -9, -1)) {
    for (Axis axis : test.reduced)
      rows[axis] = 1;
  }

  TestProgram write();

private:
  [[nodiscard]] bool isReduced(Axis axis) const {
    return std::ranges::count(test.reduced, axis) != 0;
  }
  [[nodiscard]] std::string typeOf(bool isRow, const std::string &of) const;
  [[nodiscard]] std::string header() const;
  [[nodiscard]] Array fold(const Array &terms, double init,
                           double (*step)(double, double)) const;
  std::string fill(int value, const std::string &of, bool isReal);
  void reduce(const std::string &name, const std::string &input, int init,
              const std::string &step);
  void combine(const std::string &name, const std::string &op,
               const std::string &elements, const std::string &row);
  void addResult(const std::string &name, bool isRow, ElementType type,
                 Array values);
  void writeSum();
  void writeArgMax();
  void writeTwoPhases();
  void writeMax() {
    reduce("%max", "%x", kLowest, "%next = " + maxOp() + " %in, %acc");
  }
  [[nodiscard]] Array maxima() const {
    return fold(x, kLowest, [](double a, double b) { return std::max(a, b); });
  }
  [[nodiscard]] std::string maxOp() const {
    return isFloat(test.type) ? "arith.maximumf" : "arith.maxsi";
  }

  const ReductionCase &test;
  std::string element, suffix;
  Index rows;
  Array x;
  std::string body;
  int fills = 0;
  std::vector<std::string> names, types;
  TestProgram program;
};

std::string ProgramWriter::typeOf(bool isRow, const std::string &of) const {
  std::string text = "tensor<";
  for (Axis axis : {Batch, Row, Column})
    text += isRow && isReduced(axis) ? "1x"
            : test.staticSizes       ? std::to_string(test.sizes[axis]) + "x"
                                     : "?x";
  return text + of + ">";
}

std::string ProgramWriter::header() const {
  std::vector<std::string> indices, iterators;
  for (Axis axis : {Batch, Row, Column}) {
    indices.push_back(isReduced(axis) ? "0" : "d" + std::to_string(axis));
    iterators.emplace_back(isReduced(axis) ? "\"reduction\"" : "\"parallel\"");
  }
  std::string text = "#all = affine_map<(d0, d1, d2) -> (d0, d1, d2)>\n"
                     "#row = affine_map<(d0, d1, d2) -> (" +
                     join(indices) +
                     ")>\n"
                     "#reducing = [" +
                     join(iterators) +
                     "]\n"
                     "!all = " +
                     typeOf(false, element) +
                     "\n"
                     "!row = " +
                     typeOf(true, element) +
                     "\n"
                     "func.func @f(%x: !all) -> (" +
                     join(types) + ") {\n";
  for (const char *axis : {"0", "1", "2"})
    text += std::string("  %c") + axis + " = arith.constant " + axis +
            " : index\n  %n" + axis + " = tensor.dim %x, %c" + axis +
            " : !all\n";
  return text;
}

Array ProgramWriter::fold(const Array &terms, double init,
                          double (*step)(double, double)) const {
  Array folded(rows, init);
  forEachIndex(test.sizes, [&](const Index &at) {
    folded[at] = step(folded[at], terms[at]);
  });
  return folded;
}

/// Writes a tensor with `value` for each row, and gives its name.
std::string ProgramWriter::fill(int value, const std::string &of, bool isReal) {
  std::string name = "%fill" + std::to_string(fills++);
  std::vector<std::string> sizes;
  for (Axis axis : {Batch, Row, Column})
    if (!isReduced(axis) && !test.staticSizes)
      sizes.push_back("%n" + std::to_string(axis));
  body += "  " + name + "_value = arith.constant " + std::to_string(value) +
          (isReal ? ".0 : " : " : ") + of + "\n  " + name + " = tensor.splat " +
          name + "_value" + (sizes.empty() ? "" : "[" + join(sizes) + "]") +
          " : " + typeOf(true, of) + "\n";
  return name;
}

/// `step` makes `%next` of `%acc` and `%in`, and lacks its last type.
void ProgramWriter::reduce(const std::string &name, const std::string &input,
                           int init, const std::string &step) {
  std::string first = fill(init, element, isFloat(test.type));
  body += "  " + name + " = linalg.generic {indexing_maps = [#all, #row], " +
          "iterator_types = #reducing}\n      ins(" + input + " : !all) outs(" +
          first + " : !row) {\n  ^bb0(%in: " + element + ", %acc: " + element +
          "):\n    " + step + " : " + element +
          "\n    linalg.yield %next : " + element + "\n  } -> !row\n";
}

void ProgramWriter::combine(const std::string &name, const std::string &op,
                            const std::string &elements,
                            const std::string &row) {
  body += "  " + name + " = hetero.map (" + elements + ", " + row +
          ") : !all, !row -> !all {\n  ^bb0(%a: " + element +
          ", %b: " + element + "):\n    %c = arith." + op + suffix +
          " %a, %b : " + element + "\n    hetero.yield %c : " + element +
          "\n  }\n";
}

void ProgramWriter::addResult(const std::string &name, bool isRow,
                              ElementType type, Array values) {
  names.push_back(name);
  types.push_back(typeOf(isRow, mlirNameOf(type)));
  program.results.push_back(
      {{type, std::move(values), {Batch, Row, Column}, test.result}});
}

void ProgramWriter::writeSum() {
  std::string zero = isFloat(test.type) ? "0.0" : "0";
  reduce("%sum", "%x", 0,
         "%zero = arith.constant " + zero + " : " + element +
             "\n    %term = arith.sub" + suffix + " %zero, %in : " + element +
             "\n    %next = arith.add" + suffix + " %acc, %term");
  addResult("%sum", true, test.type,
            fold(x, 0, [](double a, double b) { return a - b; }));
}

void ProgramWriter::writeArgMax() {
  Axis along = test.reduced.front();
  std::string lowest = fill(kLowest, element, isFloat(test.type));
  std::string none = fill(-1, "i32", false), places = typeOf(true, "i32");
  body += "  %best:2 = linalg.generic {indexing_maps = [#all, #row, #row], "
          "iterator_types = #reducing}\n      ins(%x : !all) outs(" +
          lowest + ", " + none + " : !row, " + places +
          ") {\n  ^bb0(%in: " + element + ", %acc: " + element +
          ", %at: i32):\n    %i = linalg.index " + std::to_string(along) +
          " : index\n    %here = arith.index_cast %i : index to i32\n"
          "    %max = " +
          maxOp() + " %in, %acc : " + element + "\n    %wins = " +
          (isFloat(test.type) ? "arith.cmpf ogt" : "arith.cmpi sgt") +
          ", %in, %acc : " + element +
          "\n    %next = arith.select %wins, %here, %at : i32\n"
          "    linalg.yield %max, %next : " +
          element + ", i32\n  } -> (!row, " + places + ")\n";
  Array best = maxima(), first(rows, -1);
  forEachIndex(test.sizes, [&](const Index &at) {
    if (first[at] < 0 && x[at] == best[at])
      first[at] = static_cast<double>(at[along]);
  });
  addResult("%best#0", true, test.type, best);
  addResult("%best#1", true, I32, first);
}

void ProgramWriter::writeTwoPhases() {
  writeMax();
  combine("%d", "sub", "%x", "%max");
  reduce("%sum", "%d", 0, "%next = arith.add" + suffix + " %acc, %in");
  combine("%y", "add", "%d", "%sum");
  Array best = maxima();
  Array d(test.sizes, [&](const Index &at) { return x[at] - best[at]; });
  Array sums = fold(d, 0, [](double a, double b) { return a + b; });
  addResult("%y", false, test.type,
            {test.sizes, [&](const Index &at) { return d[at] + sums[at]; }});
  addResult("%d", false, test.type, d);
  if (test.inPlace) {
    program.results.front().inPlaceOf = 0;
    program.results.front().operand.view = test.input;
  }
}

TestProgram ProgramWriter::write() {
  program.inputs = {{test.type, x, {Batch, Row, Column}, test.input}};
  switch (test.kind) {
  case Kind::Sum:
    writeSum();
    break;
  case Kind::Max:
    writeMax();
    addResult("%max", true, test.type, maxima());
    break;
  case Kind::ArgMax:
    writeArgMax();
    break;
  case Kind::Horner:
    reduce("%hash", "%x", 7,
           "%three = arith.constant 3 : i32\n"
           "    %old = arith.muli %acc, %three : i32\n"
           "    %next = arith.addi %old, %in");
    addResult("%hash", true, I32, fold(x, 7, [](double a, double b) {
                return roundTo(I32, 3 * a + b);
              }));
    break;
  case Kind::TwoPhases:
    writeTwoPhases();
    break;
  }
  program.mlir = header() + body + "  return " + join(names) + " : " +
                 join(types) + "\n}\n";
  return std::move(program);
}

} // namespace

TestProgram programOf(const ReductionCase &test) {
  return ProgramWriter(test).write();
}

ReductionCase drawReduction(Dice &dice, int64_t largestSize) {
  using enum ReductionCase::Kind;
  ReductionCase test;
  test.kind = dice.oneOf({Sum, Sum, Max, ArgMax, Horner, TwoPhases, TwoPhases});
  test.sizes = {dice.between(1, 4), drawSize(dice, largestSize),
                drawSize(dice, largestSize)};
  test.reduced = {dice.oneOf({Batch, Row, Column, Column})};
  if (test.kind != ArgMax && dice.oneIn(3))
    test.reduced = dice.oneOf<std::vector<Axis>>(
        {{Row, Column}, {Batch, Row}, {Batch, Column}, {Batch, Row, Column}});
  if (dice.oneIn(16))
    test.sizes[test.reduced.back()] = 0;
  // A sum of all the elements would overflow f16.
  test.type = test.kind == Horner      ? I32
              : test.kind == TwoPhases ? dice.oneOf({F32, F32, F64, I32})
              : test.kind == Sum       ? dice.oneOf({F32, BF16, F64, I8, I32})
                                       : dice.oneOf({F32, BF16, F16, I8, I32});
  test.staticSizes = dice.oneIn(3);
  test.input = drawView(dice);
  test.result = drawView(dice);
  test.inPlace = dice.oneIn(3);
  test.seed = dice.bits();
  return test;
}

} // namespace hetero::test
