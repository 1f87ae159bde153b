// Draws programs of `linalg.generic` on memrefs, and holds import and fusion to
// the loop nests that those ops stand for. HETERO_RANDOM_PROGRAMS asks for
// more.

#include "test/compiler/jit/JitTest.h"

#include <deque>
#include <numeric>
#include <random>
#include <ranges>

namespace hetero::test {
namespace {

using Sizes = std::vector<std::int64_t>;
using Loops = std::vector<std::size_t>;

struct Array {
  std::string name, type;
  Sizes sizes;
  bool isArgument = true;
  std::vector<std::int32_t> initial, current;
};

/// An operand of a `linalg.generic`.
struct Access {
  Array *array = nullptr;
  Loops loops;

  [[nodiscard]] std::int32_t &at(const Sizes &point) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < loops.size(); ++axis)
      offset = offset * array->sizes[axis] + point[loops[axis]];
    return array->current[offset];
  }
};

template <typename Range, typename Print>
std::string join(const Range &range, Print print) {
  std::string text;
  for (const auto &each : range)
    text += (text.empty() ? "" : ", ") + print(each);
  return text;
}

Loops firstLoops(std::size_t count) {
  Loops loops(count);
  std::iota(loops.begin(), loops.end(), 0);
  return loops;
}

std::int64_t countOf(const Sizes &sizes) {
  return std::reduce(sizes.begin(), sizes.end(), std::int64_t{1},
                     std::multiplies());
}

/// `out * keep + x * y`, and for a map also the index of its first loop.
struct Step {
  Sizes loopSizes;
  bool sums = false; ///< Over the last loop.
  bool keepsOut = true;
  Access x, y, out;

  [[nodiscard]] bool addsIndex() const { return !sums && !loopSizes.empty(); }

  void evaluate() const {
    Sizes point(loopSizes.size());
    for (std::int64_t flat = 0; flat < countOf(loopSizes); ++flat) {
      std::int64_t rest = flat;
      for (std::size_t loop = 0; loop < point.size(); rest /= loopSizes[loop++])
        point[loop] = rest % loopSizes[loop];
      out.at(point) = static_cast<std::int32_t>(
          std::int64_t{x.at(point)} * y.at(point) +
          (keepsOut ? out.at(point) : 0) + (addsIndex() ? point[0] : 0));
    }
  }

  [[nodiscard]] std::string print() const {
    auto list = [](const Loops &loops) {
      return join(loops, [](auto loop) { return "d" + std::to_string(loop); });
    };
    Loops all = firstLoops(loopSizes.size());
    std::ostringstream text;
    text << "linalg.generic {indexing_maps = ["
         << join(std::array{x, y, out},
                 [&](const Access &access) {
                   return "affine_map<(" + list(all) + ") -> (" +
                          list(access.loops) + ")>";
                 })
         << "], iterator_types = ["
         << join(all,
                 [&](std::size_t loop) -> std::string {
                   return sums && loop == all.back() ? R"("reduction")"
                                                     : R"("parallel")";
                 })
         << "]} ins(" << x.array->name << ", " << y.array->name << " : "
         << x.array->type << ", " << y.array->type << ") outs("
         << out.array->name << " : " << out.array->type << ") {\n"
         << "^bb0(%x: i32, %y: i32, %out: i32):\n"
         << "  %p = arith.muli %x, %y : i32\n"
         << "  %s = arith.addi " << (keepsOut ? "%out" : "%zero")
         << ", %p : i32\n";
    if (addsIndex())
      text << "  %i = linalg.index 0 : index\n"
           << "  %n = arith.index_cast %i : index to i32\n"
           << "  %t = arith.addi %s, %n : i32\n";
    text << "  linalg.yield " << (addsIndex() ? "%t" : "%s") << " : i32\n}\n";
    return text.str();
  }
};

class RandomProgram {
public:
  explicit RandomProgram(unsigned seed) : random(seed) {
    for (std::size_t left = 2 + below(4); left-- > 0;)
      addStep(/*isLast=*/left == 0);
  }

  [[nodiscard]] std::string print() const {
    std::vector<std::string> arguments;
    for (const Array &array : arrays)
      if (array.isArgument)
        arguments.push_back(array.name + ": " + array.type);
    return "func.func @f(" + join(arguments, std::identity()) +
           ") {\n%zero = arith.constant 0 : i32\n" + body + "return\n}\n";
  }

  std::deque<Array> arrays;

private:
  std::size_t below(std::size_t bound) { return random() % bound; }

  /// Mostly one size, so that arrays can be used again in other ways.
  std::int64_t drawSize() { return std::array{5, 5, 5, 5, 2, 1}[below(6)]; }

  Array &addArray(const Sizes &sizes, bool isArgument) {
    Array &array = arrays.emplace_back(Array{
        "%m" + std::to_string(arrays.size()), "memref<", sizes, isArgument});
    for (std::int64_t size : sizes)
      array.type += isArgument && below(2) ? "?x" : std::to_string(size) + "x";
    array.type += "i32>";
    array.initial.resize(countOf(sizes));
    if (isArgument)
      std::ranges::generate(
          array.initial, [&] { return static_cast<std::int32_t>(random()); });
    else
      body += array.name + " = memref.alloc() : " + array.type +
              "\nlinalg.fill ins(%zero : i32) outs(" + array.name + " : " +
              array.type + ")\n";
    array.current = array.initial;
    return array;
  }

  /// Prefers what was made last, which makes chains. Never gives `step.out`.
  Access drawAccess(const Step &step, Loops loops,
                    bool mayBeTemporary = false) {
    if (below(2))
      std::ranges::shuffle(loops, random);
    Sizes sizes;
    for (std::size_t loop : loops)
      sizes.push_back(step.loopSizes[loop]);
    if (mayBeTemporary && below(3))
      return {&addArray(sizes, false), loops};
    bool needsArgument = !step.out.array && !mayBeTemporary;
    for (auto &array : std::views::reverse(arrays))
      if (array.sizes == sizes && &array != step.out.array &&
          (array.isArgument || !needsArgument) && below(2))
        return {&array, loops};
    return {&addArray(sizes, true), loops};
  }

  /// Gives each loop of a contraction's result to x, to y or to both.
  std::pair<Loops, Loops> drawRoles(std::size_t rank) {
    for (;;) {
      Loops ofX, ofY;
      for (std::size_t loop = 0; loop < rank; ++loop) {
        std::size_t role = below(3);
        if (role != 0)
          ofX.push_back(loop);
        if (role != 1)
          ofY.push_back(loop);
      }
      if (ofX.size() <= 2 && ofY.size() <= 2 &&
          ofX.size() + ofY.size() <= rank + 1)
        return {ofX, ofY};
    }
  }

  void addStep(bool isLast) {
    Step step{.sums = below(2) == 0};
    step.keepsOut = step.sums || below(2);
    std::size_t rank = std::array{0, 1, 2, 2, 2, 2, 3, 3}[below(8)];
    for (std::size_t loop = 0; loop < rank; ++loop)
      step.loopSizes.push_back(drawSize());
    step.out = drawAccess(step, firstLoops(rank), !isLast);
    auto [ofX, ofY] = drawRoles(rank);
    if (step.sums) {
      step.loopSizes.push_back(drawSize());
      ofX.push_back(rank);
      ofY.push_back(rank);
    }
    step.x = drawAccess(step, step.sums ? ofX : firstLoops(rank));
    step.y = drawAccess(step, ofY);
    step.evaluate();
    body += step.print();
  }

  std::mt19937 random;
  std::string body;
};

using RandomPrograms = RunTest;

TEST_F(RandomPrograms, ComputeWhatTheirLoopsWould) {
  const char *asked = std::getenv("HETERO_RANDOM_PROGRAMS");
  for (unsigned seed = 0; seed < (asked ? std::stoul(asked) : 8); ++seed) {
    RandomProgram program(seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + program.print());
    std::vector<Input> inputs;
    for (Array &array : program.arrays)
      if (array.isArgument)
        inputs.emplace_back(Tensor(array.initial, array.sizes));
    ASSERT_NO_THROW(
        queue.launch(jit(device, program.print()), inputs, {}).wait());
    for (const Array &array : program.arrays)
      ASSERT_TRUE(!array.isArgument || array.initial == array.current)
          << array.name << " is wrong";
  }
}

} // namespace
} // namespace hetero::test
