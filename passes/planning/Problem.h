// The facts about an op that decide how it can be scheduled.

#ifndef HETERO_PASSES_PLANNING_PROBLEM_H
#define HETERO_PASSES_PLANNING_PROBLEM_H

#include "dialects/hetero/MatrixInstruction.h"
#include "passes/planning/ProductOperand.h"

namespace hetero::passes {

/// The axis along which a matrix's elements are neighbours in memory.
enum class Major : uint8_t { None, M, N, K };

/// The map that computes an operand inside its product's kernel.
struct OperandCode {
  int64_t instructions = 0; ///< For each element, loads apart.
  int64_t size = 0;         ///< As `ir::codeSize` counts.
  int64_t tensors = 0;
  bool gathers = false;
  /// It gathers a convolution's windows, which are never written out.
  bool makesWindows = false;
  /// Whether a CPU gathers whole vectors along K, or else across it. Nothing if
  /// it does neither.
  std::optional<bool> hasRunsAlongK;

  static OperandCode of(ir::MapOp map);
  bool operator==(const OperandCode &) const = default;
};

/// An operand whose map is just what `tile.im2col` views.
struct Im2colFacts {
  int64_t channels = 1;
  double repeats = 1;           ///< Of an element of the image, on average.
  bool hasChannelsLast = false; ///< Along K, as the view has them.
  bool suitsTma = false;

  bool operator==(const Im2colFacts &) const = default;
};

/// An operand whose map decodes quantised weights (PackedInputs.h).
struct PackedForm {
  struct Input {
    mlir::Type type;
    int64_t factor = 1; ///< The elements along K that one of its own serves.
    Major major = Major::None;
    bool aligned = false, isCut = false;

    bool operator==(const Input &) const = default;
  };

  llvm::SmallVector<Input, 3> inputs; ///< The codes come first.
  int64_t period = 1;                 ///< Of the codes' order.
  OperandCode code;                   ///< What remains of the map.
  /// Neighbours along K lie in the two halves of a word.
  bool hasPairedCodes = false;
  /// The schedule's `swap` that makes it the A of tensor cores, if they take it
  /// as a 16-bit float.
  std::optional<bool> swap;

  static std::optional<PackedForm> of(const ProductOperand &operand);
  /// Whether K steps of `depth` take whole elements of each input.
  bool fits(int64_t depth) const;
  /// The least K step that takes each element of each input only once.
  int64_t granule() const;
  double bytesPerElement() const;
  bool operator==(const PackedForm &) const = default;
};

/// An operand or a result. An operand with `code` has the layout of the input
/// that decides how it is read, and with a `scale` that input's type too.
struct Matrix {
  mlir::Type type;
  bool isUnsigned = false;
  Major major = Major::None;
  bool aligned = false;  ///< To 16 bytes, as TMA and cp.async need.
  bool isVector = false; ///< It lacks M or N.
  /// Its lines may end in the middle of 16 bytes, and the rest of those bytes
  /// is not padding that a kernel may touch.
  bool isCut = false;
  /// How many such matrices the kernel has, if it has several products.
  int64_t count = 1;
  std::optional<OperandCode> code;
  std::optional<ScaleBlock> scale;
  std::optional<Im2colFacts> im2col;
  std::optional<PackedForm> packedForm;

  int64_t bytes() const;
  /// Whether its `code` runs on what `tile.unpack` gives. On a GPU that happens
  /// in the registers from which tensor cores take it.
  bool isUnpacked(const ir::Schedule &schedule) const;

  // An operand with `code` is in one of these four cases.
  bool isViewedAsIm2col(const ir::Schedule &schedule) const;
  bool isScaledAtEnd() const { return scale && scale->depth == 0; }
  bool isScaledEachStep(const ir::Schedule &schedule) const;
  /// Whether threads run the code for each element on its way in.
  bool isComputed(const ir::Schedule &schedule) const {
    return code && !isViewedAsIm2col(schedule) && !isScaledAtEnd() &&
           !isScaledEachStep(schedule);
  }
  /// Whether so many lines of a tile all have the same scale.
  bool hasOneScale(int64_t lines) const {
    return !scale || scale->lines % lines == 0;
  }

  bool operator==(const Matrix &) const = default;
};

/// The products of one kernel, with the sizes to expect where they are dynamic.
/// The counts that describe the epilogue are for all of them together.
struct Problem {
  int64_t batch = 1, m = 1, n = 1, k = 1;
  Matrix a, b, result;
  mlir::Type accumulatorType;
  ir::Precision precision = ir::Precision::Exact;
  int64_t planes = 1; ///< That each operand has been split into.
  int64_t slices = 1; ///< That K has been split into, at most.
  int64_t products = 1;
  int64_t epilogueOps = 0;
  int64_t epilogueTensors = 0;
  int64_t codeSize = 0; ///< Of the epilogue, as `ir::codeSize` counts.
  bool mayUseWorkspace = true;
  /// The products have `ends`. The batch and M are then estimates (Groups.h).
  bool isGrouped = false;

  /// `op` is a GEMM, or a `hetero.fused` that holds some.
  static Problem of(mlir::Operation *op);
  /// Whether all the As of `op` are alike, and all its Bs, and all its results.
  /// A problem describes only the first of each.
  static bool describesAllOf(mlir::Operation *op);
  bool operator==(const Problem &) const = default;

  bool isScaledEachStep(const ir::Schedule &schedule) const {
    return a.isScaledEachStep(schedule) || b.isScaledEachStep(schedule);
  }
  /// Of all accumulators, for each element of the tile. Scaling each K step
  /// takes a second accumulator for that step's sum.
  int64_t accumulatorBytes(const ir::Schedule &schedule) const;

  /// How many pairs of planes are multiplied: those with i + j < `planes`.
  int64_t terms() const { return planes * (planes + 1) / 2; }

  /// The type in which `instruction` takes `operand`, to which it converts
  /// without loss; null if the instruction cannot multiply these operands.
  mlir::Type operandType(const Matrix &operand,
                         ir::Instruction instruction) const;

  /// What `hetero-split-precision` makes of `operand`.
  Matrix planesOf(const Matrix &operand) const;
  int64_t numPlanes() const { return accumulatorType.isInteger() ? 4 : 3; }
  /// What `hetero-pack` makes of `operand`, or nothing if the kernel can read
  /// it as it is.
  std::optional<Matrix> packed(const Matrix &operand,
                               const ir::Schedule &schedule) const;

  /// Whether `hetero-pack` puts a convolution's channels last along K.
  bool reordersK(const ir::Schedule &schedule) const;

  /// The problem as the kernel meets it: after the rewrites that `schedule`
  /// asks for, and with M and N being the tile's.
  Problem scheduled(const ir::Schedule &schedule) const;
};

/// A `hetero.map`, seen as the two axes that its tiles span.
struct MapProblem {
  /// The result's axes, or -1. The second is the one that is contiguous.
  std::array<int64_t, 2> axes = {-1, -1};
  std::array<int64_t, 2> sizes = {1, 1};
  int64_t elements = 1;
  int64_t reads = 0;       ///< For each element.
  int64_t resultBytes = 1; ///< Of one element.
  bool transposes = false; ///< An input is contiguous along the first axis.
  bool aligned = true;     ///< All tensors allow vector accesses.
  int64_t codeSize = 0;    ///< Of the body, as `ir::codeSize` counts.

  static MapProblem of(ir::MapOp map);
  bool operator==(const MapProblem &) const = default;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_PROBLEM_H
