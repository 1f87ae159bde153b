// A program as the reference interprets it: plain data, with all sizes known.

#ifndef HETERO_CHECK_REFERENCE_GRAPH_H
#define HETERO_CHECK_REFERENCE_GRAPH_H

#include "check/reference/Array.h"

#include <optional>

namespace hetero::reference {

struct ScalarType {
  /// For an integer, the narrowest element type that holds it.
  ElementType element = ElementType::F32;
  int bits = 32;
};

/// One scalar op. Its operands are numbers of registers.
struct Step {
  std::string op; ///< MLIR's name, or one of those below.
  std::vector<int> operands;
  ScalarType type;
  ScalarType operandType; ///< Of the first operand.
  std::string predicate;  ///< Of a comparison.
  double real = 0;        ///< Of a constant.
  std::int64_t integer = 0;
};

/// `operands[0] * operands[1]`, but 0 if the first is, as BLAS has it.
inline constexpr const char *kScaleOp = "scale";
/// The position along the axis `integer`.
inline constexpr const char *kIndexOp = "hetero.index";
/// The element of the node's gather number `integer`, at the operands' indices.
inline constexpr const char *kExtractOp = "hetero.extract";

/// A tensor's sizes, and how it lies in the array that holds it.
struct ArrayLayout {
  Sizes sizes;
  Sizes strides;
};

/// An operand of a product.
struct Factor {
  int value = 0;
  /// How it is seen as batch, then M or N, then K. A batch of 1 is shared.
  Sizes sizes;
  Sizes strides;
  bool isUnsigned = false;
  /// If it is a narrower tensor that maps have widened and scaled, that
  /// tensor's type, in which a device may multiply it.
  std::optional<ElementType> unscaledType;
};

/// With `Softmax`, an operand is one, and attention's kernel may round its
/// elements at another scale.
enum class Precision : std::uint8_t { Exact, Tf32, F32x, Softmax };

/// The ends of a grouped product. B's batch is then the groups, and the
/// product's own is 1.
struct GroupEnds {
  int value = 0;
  ArrayLayout layout;
};

struct Product {
  Factor a;
  Factor b;
  std::int64_t batch = 1;
  ElementType accumulatorType = ElementType::F32;
  Precision precision = Precision::Exact;
  std::optional<GroupEnds> ends;

  std::int64_t m() const { return a.sizes[1]; }
  std::int64_t n() const { return b.sizes[1]; }
  std::int64_t k() const { return a.sizes[2]; }
  double multiplications() const {
    return static_cast<double>(batch) * m() * n() * k();
  }
};

/// A value that a node reads, with its stride along each of the node's axes.
struct Read {
  int value = 0;
  Sizes strides;
  std::int64_t offset = 0; ///< Of the first element.
};

/// A value that a node reads at indices of its own choice.
struct Gather {
  int value = 0;
  ArrayLayout layout;
};

/// Runs a node's steps once for each element along the reduced axes. The node's
/// first reads are the inits, and their registers then hold the accumulators.
struct Reduction {
  Sizes extents;
  /// For each of the other reads, its strides along the reduced axes.
  std::vector<Sizes> strides;
  std::vector<int> nexts;      ///< The registers of the next accumulators.
  bool isUnorderedSum = false; ///< Of floats, whose order changes the error.
};

/// A tensor or scalar: a constant, or scalar code run for each element. The
/// registers hold the product's sum if there is one, the reads, then the steps.
struct Node {
  ElementType type = ElementType::F32;
  Sizes sizes;
  std::optional<Array> constant;
  std::optional<Product> product;
  std::optional<Reduction> reduction;
  std::vector<Read> reads;
  std::vector<Gather> gathers;
  std::vector<Step> steps;
  int result = 0;
};

/// Values are numbered in one sequence: the inputs, then the nodes.
struct Graph {
  std::vector<Node> nodes;
  std::vector<int> results;
};

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_GRAPH_H
