// Finds the elements that a nest touches in one array, and makes them a tensor.

#ifndef HETERO_BINDINGS_LOOPS_BOUNDARRAY_H
#define HETERO_BINDINGS_LOOPS_BOUNDARRAY_H

#include "bindings/loops/Lender.h"
#include "bindings/loops/TermEvaluator.h"
#include "hetero/Kernel.h"

#include <cstdlib>
#include <memory>

namespace hetero::loops {

/// Elements that fill their box, at even strides, are used where they are.
/// Others (rows by pointer, a triangle) are gathered into a dense copy with
/// zeros around them, so that a kernel never reaches memory that the loop would
/// not have touched.
class BoundArray {
public:
  BoundArray(const ArrayView &view, TermEvaluator &evaluator);

  /// The kernel's argument. `type` may differ from the view's in its sign. With
  /// `keepsOldValues`, a launch that fails half-way loses nothing.
  Input argument(Lender &lender, ElementType type, bool keepsOldValues);
  /// Copies the results back if the kernel wrote them to a copy, and frees
  /// that.
  void writeBack();

  /// The share of its box that is touched.
  [[nodiscard]] double density() const;
  /// Covers every element that is touched.
  void appendRanges(std::vector<ByteRange> &ranges) const;

  const ArrayView &view;

private:
  /// The touched elements of one row.
  struct Segment {
    std::int64_t address, stride; ///< In bytes.
    std::int64_t position;        ///< Of its first element in the dense box.
    std::int64_t count;
  };
  struct Free {
    void operator()(char *memory) const { std::free(memory); }
  };

  void findStrides();
  void refuseExpansion() const;
  void copyElements(bool isGathering) const;

  std::vector<std::int64_t> sizes;
  std::vector<Segment> segments;
  std::int64_t boxElements = 1, touchedElements = 0;
  /// In elements, if the array can be used where it is.
  std::optional<std::vector<std::int64_t>> strides;
  std::int64_t scalarBits = 0;
  std::unique_ptr<char, Free> copy;
};

/// Throws if a written element is also another element of any array, or is
/// among `reads`, the memory from which addresses and bounds came.
void refuseOverlap(const std::vector<BoundArray> &arrays,
                   std::vector<ByteRange> reads);

/// A number as `TermEvaluator` gives it, as a kernel's argument.
Input scalarArgument(CType type, std::int64_t bits);

} // namespace hetero::loops

#endif // HETERO_BINDINGS_LOOPS_BOUNDARRAY_H
