// Computes a plan's terms from the running program's variables and memory.

#ifndef HETERO_BINDINGS_LOOPS_TERMEVALUATOR_H
#define HETERO_BINDINGS_LOOPS_TERMEVALUATOR_H

#include "bindings/loops/Plan.h"

#include <functional>
#include <stdexcept>

namespace hetero::loops {

/// Thrown to leave one call of a nest to the original loop.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The bytes from `begin` up to `end`.
struct ByteRange {
  std::int64_t begin, end;
  auto operator<=>(const ByteRange &) const = default;
};

/// The points of a footprint that differ only along its line.
struct Row {
  std::int64_t number;      ///< In row-major order, among all rows of the box.
  std::int64_t first, last; ///< Positions along the line, from 0.
};

class TermEvaluator {
public:
  /// A root is an integer, an address, or the bits of a double.
  TermEvaluator(const Plan &plan, const void *roots)
      : plan(plan), roots(roots) {}

  /// The bytes of all the roots that the plan uses.
  [[nodiscard]] std::string_view rootBytes() const;

  /// A float is given as the bits of a double.
  std::int64_t evaluate(TermId id);
  std::int64_t load(CType type, std::int64_t address);

  /// Finds each loop's range, and allocates nothing. Gives false at an empty
  /// one, since the program might not evaluate the bounds inside it.
  bool measureLoops();
  [[nodiscard]] std::int64_t tripCount(int loop) const {
    return ranges[loop].count;
  }
  /// The number of rows in the footprint's box, and their length.
  [[nodiscard]] double rowCount(const Footprint &where) const;
  [[nodiscard]] std::int64_t rowLength(const Footprint &where) const;

  /// Sets the counters to each row that has points, and calls `visit`.
  void forEachRow(const Footprint &where,
                  const std::function<void(const Row &)> &visit);
  /// Evaluates a term at a position in the current row.
  std::int64_t evaluateAt(TermId id, const Footprint &where,
                          std::int64_t position);

  /// While this is set, it collects all the memory that is read.
  std::vector<ByteRange> *reads = nullptr;

private:
  struct Range {
    std::int64_t origin, step, count;
  };

  void moveTo(int loop, std::int64_t position);
  std::optional<Row> clip(const Footprint &where,
                          const std::vector<Constraint> &piece);

  const Plan &plan;
  const void *roots;
  std::array<Range, kMaxLoops> ranges;
  std::array<std::int64_t, kMaxLoops> counters;
};

} // namespace hetero::loops

#endif // HETERO_BINDINGS_LOOPS_TERMEVALUATOR_H
