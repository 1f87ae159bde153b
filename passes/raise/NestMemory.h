// The arrays of a nest as tensors: one version after each statement that
// writes them.

#ifndef HETERO_PASSES_RAISE_NESTMEMORY_H
#define HETERO_PASSES_RAISE_NESTMEMORY_H

#include "passes/raise/Body.h"
#include "passes/raise/Nest.h"
#include "passes/raise/Space.h"

#include "llvm/ADT/MapVector.h"

namespace hetero::raise {

/// The elements that linear subscripts reach as their axes run.
struct ReachedElements {
  struct Digit {
    IndexPolynomial stride;
    size_t axis; ///< In `axes`.
    bool operator==(const Digit &) const = default;
  };
  /// `base` plus the digits' strides times their axes, the longest first.
  struct Subscript {
    IndexPolynomial base;
    std::vector<Digit> digits;
    bool operator==(const Subscript &) const = default;
  };

  std::vector<Subscript> subscripts;
  Vars axes;
  Polynomials ends; ///< Of `axes`.
  /// Whether the elements are in the array, at least in a valid program.
  bool isInside = true;

  bool coincides(const ReachedElements &other) const {
    return subscripts == other.subscripts && ends == other.ends;
  }
};

class NestMemory {
public:
  explicit NestMemory(Output &output)
      : output(output), algebra(output.algebra) {}

  /// The window of `access` in `space`, if its subscripts are linear. Each
  /// launch checks that the loops would have stayed inside the array.
  std::optional<ReachedElements> locate(const ArrayAccess &access,
                                        const Space &space);

  /// The whole array, once `version` statements have run.
  mlir::Value tensorOf(const NestArray &array, size_t version);
  /// The window of that tensor, unless it must be gathered.
  std::optional<Field> read(const NestArray &array, size_t version,
                            const ReachedElements &window);
  /// Records what statement number `statement` stores.
  void write(const ArrayAccess &store, size_t statement,
             const ReachedElements &window, const Field &values);
  /// Writes the last version of each memref back.
  void flush();

private:
  struct Version {
    size_t firstReader;
    mlir::Value tensor;
    /// It is `before`, with `values` in `window`.
    mlir::Value before, values;
    ReachedElements window;
  };
  struct Slice;

  const Version &versionOf(const NestArray &array, size_t version);
  void checkCorners(const ArrayAccess &access, const Space &space);
  std::optional<Slice> sliceOf(const NestArray &array,
                               const ReachedElements &window);
  void requireDistinct(const ArrayAccess &store, const ReachedElements &window);
  mlir::Value scatter(const NestArray &array, const ReachedElements &window,
                      mlir::Value values, mlir::Value before);

  Output &output;
  Algebra &algebra;
  llvm::MapVector<const NestArray *, std::vector<Version>> versions;
};

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_NESTMEMORY_H
