// Weights of four or eight bits, which a product decodes as it goes.
//
//     ProgramBuilder packing;
//     QuantizedExpr made = quantize(packing.input("w", BF16, {4096, 1024}),
//                                   Quantization::Format::Int4, 128);
//     addOutputs(packing, made);
//
//     ProgramBuilder layer;
//     Expr x = layer.input("x", BF16, {"tokens", 4096});
//     layer.output(cast(matmul(x, addInputs(layer, "w", made.form)), BF16));
//
// All of this is made of the functions in ProgramBuilder.h, and throws as they
// do. The sizes of weights must be numbers, not names.

#ifndef HETERO_QUANTIZE_H
#define HETERO_QUANTIZE_H

#include "hetero/ProgramBuilder.h"

#include <array>

namespace hetero {

/// Describes a matrix of K rows and N columns. Each element is
/// `(level - zero point) * scale`, computed in f32 and rounded to `type`.
struct Quantization {
  /// The levels are the integers from 0 to 15, those from -128 to 127, or the
  /// values of OCP's E2M1. Without zero points, those of `Int4` are 8.
  enum class Format : std::uint8_t { Int4, Int8, Fp4 };

  std::int64_t rows = 0, columns = 0;
  /// So many neighbours in a column share a scale and a zero point.
  std::int64_t group = 128;
  Format format = Format::Int4;
  ElementType type = ElementType::F32;
  ElementType scaleType = ElementType::F32;
  bool hasZeroPoints = false;
  bool hasRowOrder = false;
  std::array<std::uint8_t, 3> reserved{}; ///< Zeros, in place of padding.

  bool operator==(const Quantization &) const = default;
};

/// Such a matrix in a program. You may change `form.type` to another float.
struct QuantizedExpr {
  Quantization form;
  /// N rows of i32, each with a column's levels in the order that tensor cores
  /// take them.
  Expr codes;
  /// Both have a row for each group, and N columns. Zero points are i8.
  Expr scales;
  std::optional<Expr> zeroPoints;
  /// K numbers of type i32. The stored row `i` is the matrix's `rowOrder[i]`.
  std::optional<Expr> rowOrder;
};

/// Adds the tensors that `form` has, in the order of `QuantizedExpr`.
HETERO_API QuantizedExpr addInputs(ProgramBuilder &program,
                                   const std::string &name,
                                   const Quantization &form);
HETERO_API void addOutputs(ProgramBuilder &program,
                           const QuantizedExpr &weights);

/// The K x N matrix that `weights` stand for.
HETERO_API Expr dequantize(const QuantizedExpr &weights);
/// `matmul(x, dequantize(weights))`, except that the weights are then rounded
/// to the type of `x` if that is f16 or bf16.
HETERO_API Expr matmul(const Expr &x, const QuantizedExpr &weights,
                       Gemm::Precision precision = Gemm::Precision::Exact);

/// Rounds each element of the K x N matrix `w` to the nearest level. `group`
/// must divide K. Integers get zero points unless they are `symmetric`, and the
/// scales of fp4 are powers of two, as in MXFP4.
HETERO_API QuantizedExpr quantize(const Expr &w, Quantization::Format format,
                                  std::int64_t group, bool symmetric = false);

// The rest repack weights that have been quantised elsewhere, without loss.

/// `codes` has K x N integers from 0 to 15, or to 255 for `Int8`. So have the
/// zero points, which are by default 8 or 128. A `group` of 0 stands for K
/// divided by the rows of `scales`; with any other, the last may be shorter.
/// Scales of 8-bit floats become bf16.
HETERO_API QuantizedExpr fromCodes(Quantization::Format format,
                                   const Expr &codes, const Expr &scales,
                                   const std::optional<Expr> &zeroPoints = {},
                                   std::int64_t group = 0);

struct GptqOptions {
  /// As for `fromCodes`. A 0 is refused if a power of two would fit too.
  std::int64_t group = 0;
  /// The checkpoint format `gptq_v2`. The first stores each zero point less 1.
  bool isVersion2 = false;
  /// With activation order: the numbers of the rows, sorted by their `g_idx`.
  std::optional<Expr> rowOrder;
};

/// The tensors of a GPTQ layer of 2, 4 or 8 bits.
HETERO_API QuantizedExpr fromGptq(const Expr &qweight, const Expr &qzeros,
                                  const Expr &scales,
                                  const GptqOptions &options = {});
/// The tensors of an AWQ layer in the version `gemm`.
HETERO_API QuantizedExpr fromAwq(const Expr &qweight, const Expr &qzeros,
                                 const Expr &scales);

// NOLINTNEXTLINE(readability-identifier-naming): GGUF's names.
enum class GgufType : std::uint8_t { Q4_0, Q8_0, Mxfp4 };
/// `blocks` has the bytes of a GGUF tensor, in a row for each of the N outputs.
/// The matrix gets the `type`, which loses nothing if it is f32.
HETERO_API QuantizedExpr fromGguf(const Expr &blocks, GgufType format,
                                  ElementType type = ElementType::F32);
/// `blocks` has N x K / 32 x 16 bytes, or N x K / 2, with the earlier element
/// in the low half of each. `scales` has N x K / 32 bytes of E8M0. The matrix
/// and its scales get the `type`, which loses nothing unless it is f16.
HETERO_API QuantizedExpr fromMxfp4(const Expr &blocks, const Expr &scales,
                                   ElementType type = ElementType::BF16);

} // namespace hetero

#endif // HETERO_QUANTIZE_H
