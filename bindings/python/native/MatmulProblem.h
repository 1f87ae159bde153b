// From NumPy's rules for the shapes of a matrix product to launches of a GEMM.
//
// A GEMM has at most one batch axis, and NumPy allows many. But each axis is
// just a size with a stride for every operand, 0 where that is broadcast, and
// two axes whose strides continue each other are one. So (8, 128, K) times
// (K, N) is a single product of 1024 rows, and (8, 12, M, K) times
// (8, 12, K, N) is a batch of 96. Axes that do not merge become a loop.
//
// With ends, B's first axis is the groups, which the result lacks.

#ifndef HETERO_PYTHON_MATMULPROBLEM_H
#define HETERO_PYTHON_MATMULPROBLEM_H

#include "ForeignArray.h"

namespace hetero::python {

class MatmulProblem {
public:
  enum Operand : std::uint8_t {
    A,
    B,
    Ends,
    Bias,
    Residual,
    Gate,
    ScaleA,
    ScaleB,
    Out,
    OperandCount
  };
  /// All but A, B and the result may be null.
  using Operands = std::array<const ForeignArray *, OperandCount>;

  /// Which of the result's axes an operand of the epilogue has.
  enum class Spread : std::uint8_t { None, Columns, Rows, Elements, Groups };

  /// Along each axis of a factor, how many of its elements share a scale; 0
  /// where all do, and the scale's view lacks that axis.
  struct Blocks {
    std::int64_t batch = 0, outer = 0, depth = 0;
  };

  /// The shape of `a @ b`.
  static Extents shapeOf(const ForeignArray &a, const ForeignArray &b);
  /// The shape of their grouped product.
  static Extents shapeOf(const ForeignArray &a, const ForeignArray &b,
                         const ForeignArray &ends);

  /// The result must have that shape.
  explicit MatmulProblem(const Operands &operands);

  [[nodiscard]] Spread spreadOf(Operand operand) const;
  /// For `ScaleA` or `ScaleB`. `outer` is along the rows or the columns.
  [[nodiscard]] Blocks blocksOf(Operand scale) const;
  [[nodiscard]] std::int64_t launches() const;
  /// An operand as one of those launches takes it.
  [[nodiscard]] ElementSpan view(Operand operand, std::int64_t launch) const;

private:
  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, OperandCount> strides{};
  };

  [[nodiscard]] Axis resultAxis(int axis) const;
  void takeStride(Axis &axis, Operand operand, int own) const;
  void addScale(Operand scale);
  void addGroups();
  void addBatchAxis(int axis, int batchAxes);
  static bool merge(const Axis &outer, Axis &inner);
  void chooseBatch();
  void checkLaunchesAreApart() const;
  [[nodiscard]] bool hasBatch(Operand operand) const;

  Operands operands;
  std::vector<Axis> loops;
  std::optional<Axis> batch, groups, rows, columns;
  Axis depth;
  /// Of both scales, by their shapes alone.
  std::array<Blocks, 2> blocks{{{1, 1, 1}, {1, 1, 1}}};
};

} // namespace hetero::python

#endif // HETERO_PYTHON_MATMULPROBLEM_H
