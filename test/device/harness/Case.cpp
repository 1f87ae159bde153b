#include "test/device/harness/Case.h"

#include "test/device/harness/Epilogues.h"
#include "test/device/harness/Mlir.h"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace hetero::test {
namespace {

void replaceAll(std::string &text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

/// Builds a case's arguments, its MLIR and its right result side by side.
class ProgramBuilder {
public:
  explicit ProgramBuilder(const Case &test, const Groups *groups = nullptr)
      : test(test), groups(groups), types(test.types),
        sizes{test.shape.batch.value_or(1), test.shape.m, test.shape.n} {}

  TestProgram build() && {
    Result result = {{types.result, Array(), resultAxes(), test.result}};
    std::string body = addProduct(result);
    if (!test.epilogue.empty())
      body += addEpilogue(epilogueNamed(test.epilogue), result);

    std::string type = typeOf(types.result, sizes, resultAxes());
    program.mlir = "!t = " + mlirNameOf(workingType()) + "\nfunc.func @test(" +
                   join(parameters) + ") -> " + type + " {\n" + body +
                   "  return " + (test.epilogue.empty() ? "%sums" : "%mapped") +
                   " : " + type + "\n}\n";
    program.results.push_back(std::move(result));
    program.options = {.schedule = test.schedule, .pipeline = test.pipeline};
    program.workspace = test.workspace;
    return std::move(program);
  }

private:
  [[nodiscard]] ElementType workingType() const {
    return types.sum() == F64 ? F64 : F32;
  }

  /// Those of `axes` that the result has.
  [[nodiscard]] std::vector<Axis> resultAxes(std::vector<Axis> axes = {
                                                 Batch, Row, Column}) const {
    std::erase_if(axes, [&](Axis axis) {
      return axis == Batch ? !test.shape.batch
             : axis == Row ? test.form == Form::VectorMatrix
                           : test.form == Form::MatrixVector;
    });
    return axes;
  }

  [[nodiscard]] std::string typeOf(ElementType type, const Index &extents,
                                   const std::vector<Axis> &axes) const {
    return mlirTypeOf(type, extents, axes,
                      [&](int64_t) { return test.staticSizes; });
  }

  /// Adds an argument, and gives its type.
  std::string addInput(const std::string &name, Operand operand) {
    std::string type =
        typeOf(operand.type, operand.values.sizes(), operand.axes);
    parameters.push_back(name + ": " + type);
    program.inputs.push_back(std::move(operand));
    return type;
  }

  /// Draws the values of an operand that has `axes` of `extents`.
  Operand draw(ElementType type, Index extents, const std::vector<Axis> &axes,
               const View &view, bool small = true) {
    for (Axis axis : {Batch, Row, Column})
      if (std::count(axes.begin(), axes.end(), axis) == 0)
        extents[axis] = 1;
    Index drawn = extents;
    if (view.shared && !axes.empty())
      drawn[axes.front()] = 1;

    Array values;
    int64_t half = int64_t{1} << (8 * std::min<int64_t>(bytesOf(type), 4) - 1);
    if (isFloat(type) && test.data == Data::Normal)
      values = normals(drawn, ++seed, type);
    else if (type == U8)
      values = integers(drawn, ++seed, 0, small ? 8 : 255);
    else if (isFloat(type) || small)
      values = integers(drawn, ++seed);
    else
      values = integers(drawn, ++seed, -half, half - 1);
    if (drawn != extents)
      values = Array(extents, [&](const Index &at) { return values[at]; });
    return {type, std::move(values), axes, view};
  }

  Operand drawFactor(bool isA) {
    std::vector<Axis> axes = {Row, Column};
    if (test.layout[isA ? 0 : 1] == 't')
      std::swap(axes[0], axes[1]);
    if (test.form == (isA ? Form::VectorMatrix : Form::MatrixVector))
      axes = {isA ? Column : Row};
    else if (test.shape.batch && test.form != (isA ? Form::OneA : Form::OneB))
      axes.insert(axes.begin(), Batch);
    Index extents = sizes;
    extents[isA ? Column : Row] = test.shape.k;
    if (groups && !isA) {
      axes.insert(axes.begin(), Batch);
      extents[Batch] = std::ssize(groups->ends);
    }
    // An epilogue works in f32, which holds only small sums exactly.
    return draw(isA ? types.a : types.b, extents, axes, isA ? test.a : test.b,
                /*small=*/!test.epilogue.empty());
  }

  /// Of a batch of results, one for each group: the rows that the groups have.
  [[nodiscard]] Array selectRows(const Array &all) const {
    return Array(sizes, [&](const Index &at) {
      auto end = std::ranges::find_if(
          groups->ends, [&](int64_t each) { return at[Row] < each; });
      return end == groups->ends.end()
                 ? 0
                 : all[{end - groups->ends.begin(), at[Row], at[Column]}];
    });
  }

  /// `alpha * A B + beta * C` by the rules of BLAS, and its bound.
  void computeSums(const Array &a, const Array &b, const Array &c,
                   Result &result) const {
    double alpha = test.alpha.value_or(1), beta = test.beta.value_or(0);
    bool wraps = types.sum() == I32;
    auto combine = [&](Array sums, const Array &addends, double x, double y) {
      if (groups)
        sums = selectRows(sums);
      return Array(sizes, [&](const Index &at) {
        double sum =
            (x != 0 ? x * sums[at] : 0) + (y != 0 ? y * addends[at] : 0);
        return wraps ? roundTo(I32, sum) : sum;
      });
    };
    result.operand.values =
        combine(wraps ? wrappingProduct(a, b) : product(a, b), c, alpha, beta);
    if (test.data == Data::Integers || wraps)
      return;
    double relative = relativeBoundOf(types, test.shape.k);
    result.bound =
        combine(product(absolute(a), absolute(b)), absolute(c),
                relative * std::abs(alpha), relative * std::abs(beta));
  }

  std::string addProduct(Result &result) {
    bool inPlace = test.update == Update::InPlace;
    Operand a = drawFactor(true), b = drawFactor(false),
            c = {types.result, Array()};
    if (test.beta && (inPlace || isFloat(types.result) == isFloat(types.sum())))
      c = draw(types.result, sizes, resultAxes(),
               inPlace ? test.result : test.extras);
    else if (test.beta)
      c = draw(types.sum(), sizes, resultAxes(), test.extras);
    if (test.edit)
      test.edit(a.values, b.values, c.values);
    computeSums(a.values, b.values, c.values, result);

    auto keywords = [&](const Operand &operand, char layout) {
      return std::string(layout == 't' && operand.axes.size() > 1
                             ? " transposed"
                             : "") +
             (operand.type == U8 ? " unsigned" : "");
    };
    std::string op = "  %sums = hetero.gemm %a" + keywords(a, test.layout[0]) +
                     ", %b" + keywords(b, test.layout[1]);
    std::vector<std::string> operandTypes = {addInput("%a", std::move(a)),
                                             addInput("%b", std::move(b))};
    if (groups) {
      op += " ends %ends";
      Array ends({1, 1, std::ssize(groups->ends)}, [&](const Index &at) {
        return static_cast<double>(groups->ends[at[Column]]);
      });
      operandTypes.push_back(
          addInput("%ends", {groups->type, ends, {Column}, test.extras}));
    }
    if (test.alpha) {
      op += " alpha %alpha";
      addInput("%alpha", {types.sum(), Array({1, 1, 1}, *test.alpha), {}});
    }
    if (test.beta) {
      op += " beta %beta c %c";
      addInput("%beta", {types.sum(), Array({1, 1, 1}, *test.beta), {}});
      if (inPlace)
        result.inPlaceOf = program.inputs.size();
      operandTypes.push_back(addInput("%c", std::move(c)));
    }
    op += mlirOf(types.precision);
    ElementType element = test.epilogue.empty() ? types.result : types.sum();
    return op + " : " + join(operandTypes) + " -> " +
           typeOf(element, sizes, resultAxes()) + "\n";
  }

  void applyEpilogue(const Epilogue &epilogue, Result &result) const {
    std::span<const Operand> operands =
        std::span(program.inputs).last(epilogue.inputs.size());
    std::vector<double> in(operands.size());
    Array &values = result.operand.values;
    if (epilogue.isRounded)
      result.bound = Array(sizes);
    forEachIndex(sizes, [&](const Index &at) {
      for (std::size_t i = 0; i < in.size(); ++i)
        in[i] = operands[i].values[at];
      values[at] = epilogue.reference(values[at], in, at);
      if (epilogue.isRounded)
        result.bound[at] =
            16 * epsilonOf(workingType()) * (1 + std::abs(values[at]));
    });
  }

  /// A map of its own, which the compiler has to fuse.
  std::string addEpilogue(const Epilogue &epilogue, Result &result) {
    std::vector<std::string> operands = {"%sums"};
    std::vector operandTypes = {typeOf(types.sum(), sizes, resultAxes())};
    std::vector arguments = {"%sum: " + mlirNameOf(types.sum())};
    std::string code = convert("%sum", types.sum(), "%x", workingType());
    for (std::size_t i = 0; i < epilogue.inputs.size(); ++i) {
      std::vector<Axis> axes = resultAxes(epilogue.inputs[i]);
      ElementType type = axes.empty() ? workingType() : types.result;
      std::string number = std::to_string(i), name = "%input" + number;
      operands.push_back(
          axes.empty() ? name
                       : name + "[" + positionsOf(axes, resultAxes()) + "]");
      operandTypes.push_back(
          addInput(name, draw(type, sizes, axes, test.extras)));
      arguments.push_back("%raw" + number + ": " + mlirNameOf(type));
      code += convert("%raw" + number, type, "%in" + number, workingType());
    }
    applyEpilogue(epilogue, result);

    code += std::string(epilogue.mlir) + "\n" +
            convert("%y", workingType(), "%out", types.result);
    replaceAll(code, "$row", positionsOf({Row}, resultAxes()));
    replaceAll(code, "$column", positionsOf({Column}, resultAxes()));
    return "  %mapped = hetero.map (" + join(operands) +
           ") : " + join(operandTypes) + " -> " +
           typeOf(types.result, sizes, resultAxes()) + " {\n  ^bb0(" +
           join(arguments) + "):\n" + code +
           "  hetero.yield %out : " + mlirNameOf(types.result) + "\n  }\n";
  }

  const Case &test;
  const Groups *groups;
  Types types;
  Index sizes; ///< Of the result.
  std::uint64_t seed = 0;
  std::vector<std::string> parameters;
  TestProgram program;
};

} // namespace

ElementType Types::sum() const {
  if (a == F64 || b == F64)
    return F64;
  return isFloat(a) || isFloat(b) ? F32 : I32;
}

Case Case::withViews(const View &view) const {
  Case copy = *this;
  copy.a = copy.b = copy.extras = copy.result = view;
  return copy;
}

double relativeBoundOf(const Types &types, int64_t k) {
  bool isCoarse = types.precision == Gemm::Precision::Tf32 ||
                  (bytesOf(types.a) == 1 && bytesOf(types.b) == 1);
  return (8 + std::sqrt(k)) * epsilonOf(types.sum()) + (isCoarse ? 0x1p-9 : 0);
}

std::string describe(const Case &test) {
  constexpr std::array kForms = {"", ", one A", ", one B", ", matrix-vector",
                                 ", vector-matrix"};
  constexpr std::array kWorkspaces = {"", ", queue's workspace",
                                      ", no workspace"};
  std::ostringstream text;
  if (test.shape.batch)
    text << *test.shape.batch << " of ";
  text << test.shape.m << 'x' << test.shape.n << 'x' << test.shape.k << " ("
       << test.shape.reason << "), " << nameOf(test.types.a) << " x "
       << nameOf(test.types.b) << " -> " << nameOf(test.types.result)
       << mlirOf(test.types.precision) << ", " << test.layout
       << kForms[static_cast<int>(test.form)]
       << (test.staticSizes ? ", static" : "")
       << (test.data == Data::Normal ? ", random" : "")
       << (test.update == Update::InPlace ? ", in place" : "")
       << kWorkspaces[static_cast<int>(test.workspace)];
  if (test.alpha)
    text << ", alpha " << *test.alpha;
  if (test.beta)
    text << ", beta " << *test.beta;
  if (!test.epilogue.empty())
    text << ", then " << test.epilogue;
  text << "\n  A: " << describe(test.a) << "; B: " << describe(test.b)
       << "; extras: " << describe(test.extras)
       << "; result: " << describe(test.result) << "\n  schedule: "
       << (test.schedule.empty() ? "default" : test.schedule);
  if (!test.pipeline.empty())
    text << "\n  pipeline: " << test.pipeline;
  return text.str();
}

TestProgram programOf(const Case &test) { return ProgramBuilder(test).build(); }

TestProgram programOf(const Case &test, const Groups &groups) {
  return ProgramBuilder(test, &groups).build();
}

} // namespace hetero::test
