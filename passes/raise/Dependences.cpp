// Raising runs statement 0 for all iterations, then statement 1, and so on.
// Each makes a new version of the array that it writes, and a load may read any
// version that exists by then. That gives what the loops give if:
//
//  1. No store precedes one of an earlier statement to the same element, unless
//     both are updates of the same kind, which may be reordered.
//  2. For each load, the stores that precede it all belong to earlier
//     statements than those that follow it, and than its own.
//  3. Nothing stores to an accumulator between its load and its store.
//
// Whether one access may precede another to the same element is decided by the
// affine dialect's dependence analysis, on a model of just those two. The model
// leaves out what is not affine, which only adds dependences. A flat subscript
// `i * ld + j` is modelled as `[i, j]`, and a launch checks that the rows do
// not run into each other.

#include "passes/raise/Dependences.h"

#include "passes/raise/Space.h"

#include "mlir/Dialect/Affine/Analysis/AffineAnalysis.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IntegerSet.h"

#include <numeric>

using namespace mlir;

namespace hetero::raise {
namespace {

ScopePath loopsOf(const ArrayAccess &access) {
  return llvm::filter_to_vector(access.path, [](const Scope *scope) {
    return scope->counter.has_value();
  });
}

size_t countCommonLoops(const ArrayAccess &x, const ArrayAccess &y) {
  ScopePath own = loopsOf(x), other = loopsOf(y);
  return std::ranges::mismatch(own, other).in1 - own.begin();
}

/// Affine IR with two accesses in their loops. A loop whose step is a symbol
/// counts elements here, and not steps.
class Model {
public:
  Model(Algebra &algebra, Location loc)
      : algebra(algebra), builder(loc, loc.getContext()),
        function(func::FuncOp::create(loc, "model",
                                      builder.getFunctionType({}, {}))) {
    function->addEntryBlock();
  }

  /// Whether `accesses[0]` may come first, and reach the element that
  /// `accesses[1]` then does. The first `depth - 1` loops are in the same
  /// iteration for both, and the next one, if they share it, is not.
  bool depends(std::array<ArrayAccess, 2> accesses, size_t depth);

private:
  std::optional<AffineExpr> convert(const IndexPolynomial &x,
                                    const ScopePath &loops);
  Operation *build(const ArrayAccess &access, Polynomials constraints,
                   Value array);
  Value newSymbol() {
    return function->front().addArgument(builder.getIndexType(),
                                         builder.getLoc());
  }

  Algebra &algebra;
  ImplicitLocOpBuilder builder;
  OwningOpRef<func::FuncOp> function;
  DenseMap<const Scope *, affine::AffineForOp> built;
  std::map<Monomial, unsigned> positions;
  SmallVector<Value> symbols;
};

/// The counter of `loop` as the model sees it.
IndexPolynomial modelledCounter(const Scope *loop) {
  return IndexPolynomial::of(*loop->counter) *
         (loop->step.asConstant() ? 1 : loop->step);
}

std::optional<AffineExpr> Model::convert(const IndexPolynomial &x,
                                         const ScopePath &loops) {
  AffineExpr sum = builder.getAffineConstantExpr(0);
  IndexPolynomial rest = x;
  for (auto [position, loop] : llvm::enumerate(loops)) {
    IndexPolynomial scale = rest.multiplesOf(modelledCounter(loop));
    if (!scale.asConstant())
      return std::nullopt;
    sum = sum + builder.getAffineDimExpr(position) * *scale.asConstant();
    rest = rest - scale * modelledCounter(loop);
  }
  if (!algebra.isInvariant(rest))
    return std::nullopt;
  for (const auto &[monomial, coefficient] : rest.terms()) {
    if (monomial.empty()) {
      sum = sum + coefficient;
      continue;
    }
    if (positions.try_emplace(monomial, symbols.size()).second)
      symbols.push_back(newSymbol());
    sum = sum + builder.getAffineSymbolExpr(positions[monomial]) * coefficient;
  }
  return sum;
}

/// The loops get free bounds, and a branch around the access has the real ones.
Operation *Model::build(const ArrayAccess &access, Polynomials constraints,
                        Value array) {
  ScopePath loops = loopsOf(access);
  SmallVector<Value> operands;
  builder.setInsertionPointToEnd(&function->front());
  for (const Scope *loop : loops) {
    if (!built.contains(loop)) {
      AffineMap bound = builder.getSymbolIdentityMap();
      Value first = newSymbol(), end = newSymbol();
      built[loop] =
          affine::AffineForOp::create(builder, first, bound, end, bound);
    }
    operands.push_back(built[loop].getInductionVar());
    builder.setInsertionPoint(built[loop].getBody()->getTerminator());
  }
  for (const Scope *scope : access.path)
    llvm::append_range(constraints, scope->constraints);
  SmallVector<AffineExpr> rows, subscripts;
  for (const IndexPolynomial &constraint : constraints)
    if (std::optional<AffineExpr> row = convert(constraint, loops))
      rows.push_back(*row);
  for (const IndexPolynomial &subscript : access.subscripts)
    subscripts.push_back(*convert(subscript, loops));
  llvm::append_range(operands, symbols);
  if (!rows.empty()) {
    auto set = IntegerSet::get(loops.size(), symbols.size(), rows,
                               SmallVector<bool>(rows.size(), false));
    builder.setInsertionPointToStart(
        affine::AffineIfOp::create(builder, set, operands, false)
            .getThenBlock());
  }
  // The analysis ignores a pair of loads.
  return affine::AffineStoreOp::create(
      builder, newSymbol(), array,
      AffineMap::get(loops.size(), symbols.size(), subscripts,
                     builder.getContext()),
      operands);
}

bool Model::depends(std::array<ArrayAccess, 2> accesses, size_t depth) {
  for (size_t axis = accesses[0].subscripts.size(); axis-- > 0;)
    if (llvm::any_of(accesses, [&](const ArrayAccess &access) {
          return !convert(access.subscripts[axis], loopsOf(access));
        }))
      for (ArrayAccess &access : accesses)
        access.subscripts.erase(access.subscripts.begin() + axis);
  // The analysis needs at least one axis.
  for (ArrayAccess &access : accesses)
    access.subscripts.emplace_back(0);

  // Two iterations are a whole step apart, so some symbol lies between them.
  std::array<Polynomials, 2> apart;
  if (depth <= countCommonLoops(accesses[0], accesses[1]))
    if (const Scope *loop = loopsOf(accesses[0])[depth - 1];
        !loop->step.asConstant()) {
      IndexPolynomial cut = algebra.symbol({}), own = modelledCounter(loop);
      apart = {{{cut - own - loop->step}, {own - cut}}};
    }
  SmallVector<int64_t> shape(accesses[0].subscripts.size(),
                             ShapedType::kDynamic);
  Value array = function->front().addArgument(
      MemRefType::get(shape, builder.getIndexType()), builder.getLoc());
  std::array<Operation *, 2> ops{};
  int first = accesses[0].order < accesses[1].order ? 0 : 1;
  for (int index : {first, 1 - first})
    ops[index] = build(accesses[index], apart[index], array);
  return !affine::noDependence(affine::checkMemrefAccessDependence(
      affine::MemRefAccess(ops[0]), affine::MemRefAccess(ops[1]), depth));
}

class DependenceChecker {
public:
  explicit DependenceChecker(Nest &nest)
      : nest(nest), output(nest.output), algebra(output.algebra) {}

  void run();

private:
  Polynomials findStrides(const ArrayAccess &access, size_t axis);
  void requireSeparateRows(const std::array<ArrayAccess, 2> &pair, size_t axis,
                           const Polynomials &strides);
  bool mayPrecede(const ArrayAccess &x, const ArrayAccess &y,
                  bool inOneIteration = false);
  bool commute(const NestStatement &x, const NestStatement &y) const {
    return x.accumulator && y.accumulator && x.update.kind == y.update.kind;
  }
  void checkAccumulator(NestStatement &statement);
  void chooseVersion(size_t reader, const ArrayAccess &load);

  Nest &nest;
  Output &output;
  Algebra &algebra;
};

/// The row lengths that a flat subscript seems to have, the longest first.
Polynomials DependenceChecker::findStrides(const ArrayAccess &access,
                                           size_t axis) {
  const IndexPolynomial &subscript = access.subscripts[axis];
  if (!algebra.isLinear(subscript))
    return {};
  SmallVector<std::pair<Monomial, int64_t>> rows;
  int64_t constant = 0, counters = 0;
  for (const Scope *loop : loopsOf(access)) {
    IndexPolynomial scale = subscript.multiplesOf(modelledCounter(loop));
    counters += scale != 0 ? 1 : 0;
    for (const auto &[monomial, coefficient] : scale.terms()) {
      int64_t length = std::abs(coefficient);
      if (monomial.empty()) {
        length /= loop->step.asConstant().value_or(1);
        if (length > 1 && (constant == 0 || length < constant))
          constant = length;
        continue;
      }
      auto *row =
          llvm::find(llvm::make_first_range(rows), monomial).getCurrent();
      if (row == rows.end())
        rows.emplace_back(monomial, length);
      else
        row->second = std::gcd(row->second, length);
    }
  }
  // A stride of more factors is longer. Of others, the outer loop's is.
  Polynomials strides;
  for (size_t degree = subscript.degree(); degree > 0; --degree)
    for (const auto &[monomial, length] : rows)
      if (monomial.size() == degree)
        strides.emplace_back(monomial, length);
  if (strides.empty() && constant > 0 && counters > 1)
    strides.emplace_back(constant);
  return strides;
}

/// `subscript` as a row number for each of `strides`, and the rest.
Polynomials splitRows(IndexPolynomial subscript, const Polynomials &strides) {
  Polynomials parts;
  for (const IndexPolynomial &stride : strides) {
    parts.push_back(subscript.multiplesOf(stride));
    subscript = subscript - parts.back() * stride;
  }
  parts.push_back(subscript);
  return parts;
}

/// Equal subscripts have equal row numbers if their places in a row differ by
/// less than the row's length, or if there is only one row.
void DependenceChecker::requireSeparateRows(
    const std::array<ArrayAccess, 2> &pair, size_t axis,
    const Polynomials &strides) {
  std::array<Polynomials, 2> parts;
  std::array<IndexPolynomial, 2> place;
  Polynomials runs;
  for (int side : {0, 1}) {
    Space space(output);
    space.enter(pair[side].path);
    Polynomials rows = splitRows(pair[side].subscripts[axis], strides);
    space.simplify(rows);
    llvm::append_range(runs,
                       output.whenNotEmpty(space.close(space.openCounters())));
    for (const IndexPolynomial &row : rows)
      parts[side].push_back(space.translate(row));
    place[side] = space.translate(pair[side].subscripts[axis]);
  }
  for (auto [level, stride] : llvm::enumerate(strides)) {
    for (int side : {0, 1})
      place[side] = place[side] - parts[side][level] * stride;
    IndexPolynomial rows = parts[0][level] - parts[1][level];
    IndexPolynomial columns = place[0] - place[1];
    if (!algebra.isLinear(rows) || !algebra.isLinear(columns))
      return output.fail(pair[0].op->getLoc(), "this subscript is not linear");
    auto [rowsBack, rowsOn] = algebra.rangeOf(rows);
    auto [back, on] = algebra.rangeOf(columns);
    Polynomials when = runs;
    when.push_back(algebra.max(-rowsBack, rowsOn) - 1);
    output.require(stride - 1 - algebra.max(-back, on), when,
                   pair[0].op->getLoc(),
                   "the rows of " + pair[0].array->name +
                       " overlap: its leading dimension is less than the "
                       "length of a row");
  }
}

bool DependenceChecker::mayPrecede(const ArrayAccess &x, const ArrayAccess &y,
                                   bool inOneIteration) {
  size_t common = countCommonLoops(x, y);
  if (x.array != y.array)
    return false;
  if (common == 0)
    return x.order < y.order;
  auto depends = [&](const std::array<ArrayAccess, 2> &pair) {
    return llvm::any_of(
        llvm::seq_inclusive(inOneIteration ? common + 1 : 1, common + 1),
        [&](size_t depth) {
          return (depth <= common || x.order < y.order) &&
                 Model(algebra, x.op->getLoc()).depends(pair, depth);
        });
  };
  std::array<ArrayAccess, 2> pair = {x, y}, inRows = pair;
  if (!depends(pair))
    return false;

  std::map<size_t, Polynomials> split;
  for (size_t axis : llvm::seq(x.subscripts.size())) {
    Polynomials strides = findStrides(x, axis);
    if (strides.empty() || strides != findStrides(y, axis))
      continue;
    split[axis] = strides;
    for (ArrayAccess &access : inRows) {
      Polynomials rows = splitRows(access.subscripts[axis], strides);
      access.subscripts[axis] = 0;
      llvm::append_range(access.subscripts, rows);
    }
  }
  if (split.empty() || depends(inRows))
    return true;
  for (const auto &[axis, strides] : split)
    requireSeparateRows(pair, axis, strides);
  return false;
}

/// Rule 3. Where it fails, the accumulator is a load like any other.
void DependenceChecker::checkAccumulator(NestStatement &statement) {
  const ArrayAccess *load = statement.accumulator;
  if (load && llvm::any_of(nest.statements, [&](const NestStatement &other) {
        return other.store && other.store->order > load->order &&
               other.store->order < statement.store->order &&
               mayPrecede(*load, *other.store, /*inOneIteration=*/true);
      }))
    statement.loads.insert(std::exchange(statement.accumulator, nullptr));
}

std::string describeLine(const ArrayAccess &access) {
  auto line = access.op->getLoc()->findInstanceOf<FileLineColLoc>();
  return line ? " in line " + std::to_string(line.getLine()) : "";
}

/// Rule 2.
void DependenceChecker::chooseVersion(size_t reader, const ArrayAccess &load) {
  size_t version = 0;
  while (version < reader &&
         !(nest.statements[version].store &&
           mayPrecede(load, *nest.statements[version].store)))
    ++version;
  nest.statements[reader].versions[&load] = version;
  for (const NestStatement &later : llvm::drop_begin(nest.statements, version))
    if (later.store && mayPrecede(*later.store, load))
      return output.fail(load.op->getLoc(),
                         "this load may read what the store" +
                             describeLine(*later.store) +
                             " wrote in an earlier iteration, so the "
                             "iterations must run in order");
}

void DependenceChecker::run() {
  for (NestStatement &statement : nest.statements)
    checkAccumulator(statement);
  for (auto [index, statement] : llvm::enumerate(nest.statements)) {
    for (const ArrayAccess *load : statement.loads)
      chooseVersion(index, *load);
    if (statement.accumulator)
      statement.versions[statement.accumulator] = index;
    // Rule 1.
    for (const NestStatement &earlier :
         ArrayRef(nest.statements).take_front(index))
      if (statement.store && !commute(earlier, statement) &&
          mayPrecede(*statement.store, *earlier.store))
        output.fail(statement.store->op->getLoc(),
                    "a later iteration of the store" +
                        describeLine(*earlier.store) +
                        " may write the same element as this one, so the "
                        "iterations must run in order");
    if (output.hasFailed())
      return;
  }
}

} // namespace

void orderStatements(Nest &nest) { DependenceChecker(nest).run(); }

} // namespace hetero::raise
