// Describes a whole program without MLIR.
//
//     ProgramBuilder program("swiglu");
//     Expr x = program.input("x", BF16, {"tokens", 4096});
//     Expr gate = program.input("gate", BF16, {4096, "n"});
//     Expr up = program.input("up", BF16, {4096, "n"});
//     program.output(cast(silu(matmul(x, gate)) * matmul(x, up), BF16));
//     Kernel kernel = jit(device, program);
//
// Each function here and in Expr.h checks its operands, and throws `Error` if a
// shape or a type is wrong. Sizes with different names count as different.
// Where a size has a quotient in it, the launch checks what cannot be told
// before. A negative axis counts from the last.

#ifndef HETERO_PROGRAMBUILDER_H
#define HETERO_PROGRAMBUILDER_H

#include "hetero/Dim.h"
#include "hetero/Expr.h"
#include "hetero/Tune.h"

namespace hetero {

/// A launch takes the inputs and the outputs in the order in which they were
/// added here.
class HETERO_API ProgramBuilder {
public:
  /// Messages and profilers show the name.
  explicit ProgramBuilder(std::string name = "program")
      : programName(std::move(name)) {}

  /// A tensor, in any layout. A size that is a formula may use only names that
  /// this input or an earlier one has along an axis.
  Expr input(const std::string &name, ElementType type, const Dims &shape);
  /// A real number that comes with each launch.
  Expr scalar(const std::string &name, ElementType type);
  /// The output has the value's type, so `cast` it to store a narrow one.
  void output(const Expr &value);

  [[nodiscard]] const std::string &name() const { return programName; }
  [[nodiscard]] const std::vector<Expr> &inputs() const { return arguments; }
  [[nodiscard]] const std::vector<Expr> &outputs() const { return results; }

private:
  void checkNewName(const std::string &name) const;

  std::string programName;
  std::vector<Expr> arguments, results;
};

HETERO_API Kernel jit(const Device &device, const ProgramBuilder &program,
                      const JitOptions &options = {});

HETERO_API TuneResult tune(const Device &device, const ProgramBuilder &program,
                           List<Input> inputs, List<Tensor> outputs,
                           const TuneOptions &options = {});

// Values that need no input.

/// Copies the elements, which the program then carries.
HETERO_API Expr constant(const Tensor &elements);
/// A size as a number of type i64.
HETERO_API Expr valueOf(const Dim &size);
/// Each element's index along `axis`, as i32.
HETERO_API Expr iota(const Dims &shape, int axis);

// Products. Their type is the accumulator's: f64 if an operand is f64, i64 for
// integers of which one is u32 or has 64 bits, i32 for other integers and for
// booleans, and otherwise f32. Integers wrap; cast an operand for a wider sum.
// With a float, an integer of 16 bits counts as f32, and a wider one as f64.

/// Shapes follow `numpy.matmul`.
HETERO_API Expr matmul(const Expr &a, const Expr &b,
                       Gemm::Precision precision = Gemm::Precision::Exact);

/// A product for a mixture of experts. `a` is rows x K, `b` is groups x K x N,
/// and the integers `ends` hold each group's last row + 1. Row `i` is
/// multiplied by the first `b[g]` with `i < ends[g]`, and gives zeros if there
/// is none.
HETERO_API Expr
groupedMatmul(const Expr &a, const Expr &b, const Expr &ends,
              Gemm::Precision precision = Gemm::Precision::Exact);
/// That `g` for each of `rows`, as i32, by which `gather` finds a group's bias.
/// For a row of no group it is out of range.
HETERO_API Expr groupOfRows(const Expr &ends, const Dim &rows);

/// Each list has one number for each spatial axis, or is empty for the default.
struct ConvolutionOptions {
  std::vector<std::int64_t> strides;   ///< 1 by default.
  std::vector<std::int64_t> dilations; ///< 1 by default.
  /// Zeros before and after the image; none by default. `paddingAfter` is
  /// `padding` by default.
  std::vector<std::int64_t> padding, paddingAfter;
  std::int64_t groups = 1;
  bool channelsLast = false;
};

/// A cross-correlation in one or two dimensions, as neural networks have it.
/// `x` is batch x channels x image, and `weights` is filters x channels /
/// groups x window. With `channelsLast`, `x` is batch x image x channels, and
/// `weights` is window x channels / groups x filters. The result is ordered as
/// `x` is.
HETERO_API Expr convolve(const Expr &x, const Expr &weights,
                         const ConvolutionOptions &options = {});

// Views, which keep the type. They mean what those of `Tensor` do.

/// Swaps the last two axes.
HETERO_API Expr transpose(const Expr &x);
/// The result's axis `i` is the axis `axes[i]` of `x`.
HETERO_API Expr permute(const Expr &x, const std::vector<int> &axes);
/// One size may be -1, which stands for the rest.
HETERO_API Expr reshape(const Expr &x, const Dims &shape);
/// The result has an axis of size 1 at `axis`.
HETERO_API Expr addAxis(const Expr &x, int axis);
HETERO_API Expr broadcast(const Expr &x, const Dims &shape);
HETERO_API Expr slice(const Expr &x, int axis, const Dim &begin, const Dim &end,
                      std::int64_t step = 1);
HETERO_API Expr at(const Expr &x, int axis, const Dim &index);
/// The parts must have one type.
HETERO_API Expr concatenate(const std::vector<Expr> &parts, int axis);
/// Adds so many elements of the number `value` at the ends of each axis.
HETERO_API Expr pad(const Expr &x, const Dims &before, const Dims &after,
                    const Expr &value = 0);

/// `table[indices[0], indices[1], ...]`, with one integer index for each axis.
/// The indices broadcast to the result's shape. One out of range gives 0.
HETERO_API Expr gather(const Expr &table, const std::vector<Expr> &indices);

// Reductions. Their results are the same in every run.

/// Whether the reduced axes stay, with size 1, so that the result broadcasts.
enum class KeepAxes : std::uint8_t { No, Yes };

/// These three have the type in which `x + x` is computed, or f32 for the mean
/// of integers. Sums and means take complex numbers too.
HETERO_API Expr reduceSum(const Expr &x, const std::vector<int> &axes,
                          KeepAxes keep = KeepAxes::No);
HETERO_API Expr reduceProduct(const Expr &x, const std::vector<int> &axes,
                              KeepAxes keep = KeepAxes::No);
HETERO_API Expr reduceMean(const Expr &x, const std::vector<int> &axes,
                           KeepAxes keep = KeepAxes::No);
/// These keep the type, so on booleans they are "any" and "all". NaN wins.
HETERO_API Expr reduceMax(const Expr &x, const std::vector<int> &axes,
                          KeepAxes keep = KeepAxes::No);
HETERO_API Expr reduceMin(const Expr &x, const std::vector<int> &axes,
                          KeepAxes keep = KeepAxes::No);
/// The first index of the extreme value or of a NaN, as i64; -1 for no values.
HETERO_API Expr argMax(const Expr &x, int axis, KeepAxes keep = KeepAxes::No);
HETERO_API Expr argMin(const Expr &x, int axis, KeepAxes keep = KeepAxes::No);
/// `exp(x - max) / sum(exp(x - max))`
HETERO_API Expr softmax(const Expr &x, int axis = -1);

/// Joins two partial results, each a list of numbers, into one. It is called
/// once, may use only its arguments and constants, and must be associative and
/// commutative.
using Combiner = std::function<std::vector<Expr>(const std::vector<Expr> &,
                                                 const std::vector<Expr> &)>;

/// Reduces several tensors together, each in the type that it is computed in.
/// `identities` are constants that `combine` leaves no trace of.
HETERO_API std::vector<Expr> reduce(const std::vector<Expr> &values,
                                    const std::vector<int> &axes,
                                    const std::vector<Expr> &identities,
                                    const Combiner &combine,
                                    KeepAxes keep = KeepAxes::No);

} // namespace hetero

#endif // HETERO_PROGRAMBUILDER_H
