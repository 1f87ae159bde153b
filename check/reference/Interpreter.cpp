#include "check/reference/Interpreter.h"

#include "check/reference/UnorderedSum.h"
#include "compiler/support/Parallel.h"
#include "runtime/support/Arithmetic.h"

#include <numeric>
#include <stdexcept>
#include <utility>

namespace hetero::reference {

template <typename T>
static void load(const Bounds &bounds, std::int64_t first, std::int64_t stride,
                 std::int64_t count, IntervalRun<T> &run) {
  bounds.low.load(first, std::span(run.low).first(count), stride);
  bounds.high.load(first, std::span(run.high).first(count), stride);
}

template <typename T>
static void store(const Bounds &bounds, std::int64_t first, std::int64_t count,
                  const IntervalRun<T> &run) {
  bounds.low.store(first, std::span(run.low).first(count));
  bounds.high.store(first, std::span(run.high).first(count));
}

namespace {

/// Runs one node's scalar code. Each thread brings registers of its own.
class NodeEvaluator {
public:
  NodeEvaluator(const Node &node, const std::vector<Bounds> &values)
      : node(node), values(values), firstRead(node.product ? 1 : 0),
        firstStep(firstRead + node.reads.size()),
        result{Array(node.type, node.sizes), Array(node.type, node.sizes)} {
    for (const Step &step : node.steps) {
      operations.push_back(isFloat(step.type.element)
                               ? findRealOperation(step)
                               : findIntegerOperation(step));
      if (!operations.back() && step.op != kIndexOp && step.op != kExtractOp)
        throw std::runtime_error("the reference cannot interpret " + step.op);
    }
  }

  Bounds evaluate(const Multiplier &multiplier) const {
    if (result.low.count() == 0)
      return result;
    if (node.product)
      evaluateProduct(*node.product, multiplier);
    else
      evaluateMap();
    return result;
  }

private:
  std::vector<Register> makeRegisters() const {
    return std::vector<Register>(firstStep + node.steps.size());
  }

  void evaluateMap() const {
    std::int64_t width = node.sizes.empty() ? 1 : node.sizes.back();
    std::int64_t work =
        node.reduction ? countElements(node.reduction->extents) : 1;
    compiler::parallelFor(
        result.low.count(),
        runtime::ceilDiv(std::int64_t{1} << 16,
                         std::max<std::int64_t>(work, 1)),
        [&](std::int64_t index, std::int64_t end) {
          std::vector<Register> registers = makeRegisters();
          while (index < end) {
            std::int64_t count =
                std::min({kRunLength, end - index, width - (index % width)});
            evaluateRun(index, count, registers);
            index += count;
          }
        });
  }

  std::vector<std::int64_t> readEnds(const GroupEnds &ends) const {
    auto read = [&](const Array &array) {
      std::vector<std::int64_t> numbers(ends.layout.sizes[0]);
      array.load(0, numbers, ends.layout.strides[0]);
      return numbers;
    };
    std::vector<std::int64_t> low = read(values[ends.value].low);
    if (low != read(values[ends.value].high))
      throw std::runtime_error("the reference cannot follow a grouped product "
                               "whose ends depend on rounding");
    return low;
  }

  /// Tiles of up to `height` rows, which are still without their columns.
  std::vector<Tile> cutRows(const Product &product, std::int64_t height) const {
    std::vector<Tile> bands;
    auto add = [&](std::int64_t batch, std::int64_t top, std::int64_t end) {
      for (; top < end; top += height)
        bands.push_back({batch, top, 0, std::min(height, end - top)});
    };
    if (!product.ends) {
      for (std::int64_t batch = 0; batch < product.batch; ++batch)
        add(batch, 0, product.m());
      return bands;
    }
    std::vector<std::int64_t> ends = readEnds(*product.ends);
    ends.push_back(product.m());
    for (std::int64_t group = 0, top = 0; group < std::ssize(ends); ++group) {
      std::int64_t end = std::clamp(ends[group], top, product.m());
      add(group, std::exchange(top, end), end);
    }
    return bands;
  }

  void evaluateProduct(const Product &product,
                       const Multiplier &multiplier) const {
    Sums sums(product, values[product.a.value], values[product.b.value],
              multiplier);
    // A deep product of few elements needs small tiles to keep all cores busy.
    bool isSmall = result.low.count() < 64 * kRunLength;
    std::int64_t height = isSmall ? 16 : 128;
    std::int64_t width = isSmall ? 16 : kRunLength;
    std::vector<Tile> bands = cutRows(product, height);
    Sizes grid = {std::ssize(bands), runtime::ceilDiv(product.n(), width)};
    auto evaluateTiles = [&](std::int64_t begin, std::int64_t end) {
      std::vector<Register> registers = makeRegisters();
      for (std::int64_t i = begin; i < end; ++i) {
        Tile tile = bands[i / grid[1]];
        tile.left = i % grid[1] * width;
        tile.width = std::min(width, product.n() - tile.left);
        sums.forEachRow(tile, registers[0],
                        [&](std::int64_t index, std::int64_t count) {
                          evaluateRun(index, count, registers);
                        });
      }
    };
    std::int64_t tiles = countElements(grid);
    compiler::parallelFor(tiles, runtime::ceilDiv(tiles, 256), evaluateTiles);
  }

  /// Computes `count` neighbours along the last axis.
  void evaluateRun(std::int64_t index, std::int64_t count,
                   std::vector<Register> &registers) const {
    Sizes at = coordinatesOf(index, node.sizes);
    if (node.reduction) {
      reduceRun(*node.reduction, at, count, registers);
    } else {
      for (std::size_t i = 0; i < node.reads.size(); ++i)
        loadRead(node.reads[i], at, count, registers[firstRead + i]);
      runSteps(at, count, registers);
    }
    if (isFloat(node.type))
      store(result, index, count, registers[node.result].reals);
    else
      store(result, index, count, registers[node.result].integers);
  }

  void runSteps(const Sizes &at, std::int64_t count,
                std::vector<Register> &registers) const {
    for (std::size_t i = 0; i < node.steps.size(); ++i) {
      Register &target = registers[firstStep + i];
      if (operations[i])
        operations[i]({node.steps[i], registers.data(), target, count});
      else if (node.steps[i].op == kExtractOp)
        loadGather({node.steps[i], registers.data(), target, count});
      else
        loadIndex(node.steps[i].integer, at, count, target);
    }
  }

  /// The elements are taken in order. That also bounds every other order of an
  /// associative body, unless large partial results cancel, as those of a sum
  /// may. So a sum has bounds of its own.
  void reduceRun(const Reduction &reduction, const Sizes &at,
                 std::int64_t count, std::vector<Register> &registers) const {
    std::size_t held = reduction.nexts.size();
    for (std::size_t i = 0; i < held; ++i)
      loadRead(node.reads[i], at, count, registers[i]);
    std::vector<UnorderedSum> sums(reduction.isUnorderedSum ? count : 0);
    auto addToSums = [&](const Register &terms) {
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i].add(terms.reals[static_cast<std::int64_t>(i)]);
    };
    addToSums(registers[node.result]);
    std::vector<Register> nexts(held);
    for (std::int64_t k = 0, end = countElements(reduction.extents); k < end;
         ++k) {
      Sizes along = coordinatesOf(k, reduction.extents);
      for (std::size_t i = held; i < node.reads.size(); ++i)
        loadRead(node.reads[i], at, count, registers[i],
                 std::inner_product(along.begin(), along.end(),
                                    reduction.strides[i - held].begin(),
                                    std::int64_t{0}));
      if (reduction.isUnorderedSum) {
        addToSums(registers[held + node.result]);
        continue;
      }
      runSteps(at, count, registers);
      for (std::size_t i = 0; i < held; ++i)
        copy(registers[reduction.nexts[i]], count, nexts[i]);
      for (std::size_t i = 0; i < held; ++i)
        copy(nexts[i], count, registers[i]);
    }
    for (std::size_t i = 0; i < sums.size(); ++i)
      registers[node.result].reals.set(static_cast<std::int64_t>(i),
                                       sums[i].bounds(node.type));
  }

  static void copy(const Register &source, std::int64_t count,
                   Register &target) {
    for (std::int64_t i = 0; i < count; ++i) {
      target.reals.set(i, source.reals[i]);
      target.integers.set(i, source.integers[i]);
    }
  }

  void loadRead(const Read &read, const Sizes &at, std::int64_t count,
                Register &target, std::int64_t offset = 0) const {
    const Bounds &source = values[read.value];
    std::int64_t first = std::inner_product(
        at.begin(), at.end(), read.strides.begin(), read.offset + offset);
    std::int64_t stride = at.empty() ? 0 : read.strides.back();
    if (isFloat(source.low.type()))
      load(source, first, stride, count, target.reals);
    else
      load(source, first, stride, count, target.integers);
  }

  /// An index that is not known exactly may give any element.
  void loadGather(const StepCall &call) const {
    const auto &[value, layout] = node.gathers[call.step.integer];
    auto loadLane = [&](auto &run, std::int64_t lane, auto anything) {
      std::int64_t offset = 0;
      bool isExact = true, isInside = true;
      for (int axis = 0; axis < std::ssize(layout.sizes); ++axis) {
        Integer index = call.integer(axis)[lane];
        isExact &= index.isExact();
        isInside &= index.low >= 0 && index.low < layout.sizes[axis];
        offset += isInside ? index.low * layout.strides[axis] : 0;
      }
      run.set(lane, isExact ? decltype(anything){} : anything);
      if (isExact && isInside) {
        values[value].low.load(offset, std::span(&run.low[lane], 1));
        values[value].high.load(offset, std::span(&run.high[lane], 1));
      }
    };
    for (std::int64_t lane = 0; lane < call.count; ++lane)
      if (isFloat(call.step.type.element))
        loadLane(call.result.reals, lane, kAnyReal);
      else
        loadLane(call.result.integers, lane, anyInteger(call.step.type.bits));
  }

  static void loadIndex(std::int64_t axis, const Sizes &at, std::int64_t count,
                        Register &target) {
    std::int64_t step = axis + 1 == std::ssize(at) ? 1 : 0;
    for (std::int64_t i = 0; i < count; ++i)
      target.integers.set(i, {at[axis] + (i * step), at[axis] + (i * step)});
  }

  const Node &node;
  const std::vector<Bounds> &values;
  std::size_t firstRead;
  std::size_t firstStep;
  std::vector<Operation> operations;
  Bounds result;
};

} // namespace

/// For each value, the last node that needs it.
static std::vector<std::size_t> findLastUses(const Graph &plan,
                                             std::size_t inputs) {
  std::vector<std::size_t> lastUses(inputs + plan.nodes.size());
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const Node &node = plan.nodes[i];
    for (const Read &read : node.reads)
      lastUses[read.value] = i;
    for (const Gather &gather : node.gathers)
      lastUses[gather.value] = i;
    if (node.product)
      lastUses[node.product->a.value] = lastUses[node.product->b.value] = i;
    if (node.product && node.product->ends)
      lastUses[node.product->ends->value] = i;
  }
  for (int result : plan.results)
    lastUses[result] = plan.nodes.size();
  return lastUses;
}

std::vector<Bounds> interpret(const Graph &plan,
                              const std::vector<Array> &inputs,
                              const Multiplier &multiplier) {
  std::vector<std::size_t> lastUses = findLastUses(plan, inputs.size());
  std::vector<Bounds> values;
  values.reserve(lastUses.size());
  for (const Array &input : inputs)
    values.push_back({input, input});
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const Node &node = plan.nodes[i];
    values.push_back(node.constant
                         ? Bounds{*node.constant, *node.constant}
                         : NodeEvaluator(node, values).evaluate(multiplier));
    for (std::size_t value = 0; value < values.size(); ++value)
      if (lastUses[value] == i)
        values[value] = {};
  }
  std::vector<Bounds> results;
  results.reserve(plan.results.size());
  for (int result : plan.results)
    results.push_back(values[result]);
  return results;
}

} // namespace hetero::reference
