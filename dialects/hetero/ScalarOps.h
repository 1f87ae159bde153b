// The ops of `arith` and `math` that kernels can compute.
//
// This is the only list. `hetero-expand-math` refuses an op that is not on it,
// `hetero-math-test` runs every entry in every type on every device and holds
// it to the accuracy given here, and docs/numerics.md is checked against it.
// It includes nothing of MLIR, so that the test can read it.

#ifndef HETERO_DIALECTS_HETERO_SCALAROPS_H
#define HETERO_DIALECTS_HETERO_SCALAROPS_H

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace hetero::ir {

struct ScalarOp {
  /// What an op takes and gives.
  enum class Form : uint8_t {
    Constant,
    Select,
    FloatUnary,
    FloatBinary,
    FloatTernary,
    FloatToPair, ///< Two results of the operand's type.
    FloatTest,   ///< One operand, and an i1.
    FloatCompare,
    FloatByInteger,
    IntegerUnary,
    IntegerBinary,
    IntegerToPair,    ///< Two operands, and two results of their type.
    IntegerWithCarry, ///< Two operands, a result of their type and an i1.
    IntegerCompare,
    FloatExtend,
    FloatTruncate,
    IntegerExtend,
    IntegerTruncate,
    IntegerToFloat,
    FloatToInteger,
    IndexCast,
    Bitcast,
  };

  std::string_view name;
  Form form;
  /// The largest error in f32 and in f64, in units of the last place. 0 is
  /// exact, and 0.5 is correctly rounded.
  double ulps = 0;
  /// About how many instructions it becomes in f32 or i32 for SPIR-V.
  int64_t instructions = 1;
  /// Replaces `ulps` in f32 on NVIDIA's GPUs, if it is not 0.
  double nvidiaUlps = 0;
};

inline constexpr auto kScalarOps = [] {
  using enum ScalarOp::Form;
  return std::to_array<ScalarOp>({
      {"arith.constant", Constant, 0, 0},
      {"arith.select", Select},

      {"arith.addf", FloatBinary, 0.5},
      {"arith.subf", FloatBinary, 0.5},
      {"arith.mulf", FloatBinary, 0.5},
      {"arith.divf", FloatBinary, 0.5},
      {"math.fma", FloatTernary, 0.5},
      {"math.sqrt", FloatUnary, 0.5},

      {"arith.negf", FloatUnary},
      {"math.absf", FloatUnary},
      {"math.copysign", FloatBinary},
      {"arith.maximumf", FloatBinary, 0, 10},
      {"arith.minimumf", FloatBinary, 0, 10},
      {"arith.maxnumf", FloatBinary},
      {"arith.minnumf", FloatBinary},
      {"math.clampf", FloatTernary, 0, 20},
      {"math.floor", FloatUnary},
      {"math.ceil", FloatUnary},
      {"math.trunc", FloatUnary},
      {"math.round", FloatUnary, 0, 10},
      {"math.roundeven", FloatUnary},
      {"arith.cmpf", FloatCompare},
      {"math.isnan", FloatTest},
      {"math.isinf", FloatTest},
      {"math.isfinite", FloatTest},
      {"math.isnormal", FloatTest},

      {"math.rsqrt", FloatUnary, 1.5},
      {"math.cbrt", FloatUnary, 1, 50},
      {"math.powf", FloatBinary, 2, 160},
      {"math.fpowi", FloatByInteger, 2, 160},
      {"math.exp", FloatUnary, 1.5, 50, 4},
      {"math.exp2", FloatUnary, 1.5, 50},
      {"math.expm1", FloatUnary, 2, 50},
      {"math.log", FloatUnary, 1, 100},
      {"math.log2", FloatUnary, 1, 100},
      {"math.log10", FloatUnary, 1, 100},
      {"math.log1p", FloatUnary, 1, 100},
      {"math.sin", FloatUnary, 1.5, 100},
      {"math.cos", FloatUnary, 1.5, 100},
      {"math.sincos", FloatToPair, 1.5, 100},
      {"math.tan", FloatUnary, 3, 100},
      {"math.asin", FloatUnary, 3, 50},
      {"math.acos", FloatUnary, 3, 50},
      {"math.atan", FloatUnary, 2, 50},
      {"math.atan2", FloatBinary, 2, 50},
      {"math.sinh", FloatUnary, 2, 50},
      {"math.cosh", FloatUnary, 2, 50},
      {"math.tanh", FloatUnary, 3, 50},
      {"math.asinh", FloatUnary, 2, 100},
      {"math.acosh", FloatUnary, 2.5, 100},
      {"math.atanh", FloatUnary, 2, 100},
      {"math.erf", FloatUnary, 2, 50},
      {"math.erfc", FloatUnary, 5, 50},

      {"arith.addi", IntegerBinary},
      {"arith.subi", IntegerBinary},
      {"arith.muli", IntegerBinary},
      {"arith.addui_extended", IntegerWithCarry},
      {"arith.mulsi_extended", IntegerToPair},
      {"arith.mului_extended", IntegerToPair},
      {"arith.divsi", IntegerBinary, 0, 10},
      {"arith.divui", IntegerBinary, 0, 10},
      {"arith.ceildivsi", IntegerBinary, 0, 10},
      {"arith.ceildivui", IntegerBinary, 0, 10},
      {"arith.floordivsi", IntegerBinary, 0, 10},
      {"arith.remsi", IntegerBinary, 0, 10},
      {"arith.remui", IntegerBinary, 0, 10},
      {"arith.andi", IntegerBinary},
      {"arith.ori", IntegerBinary},
      {"arith.xori", IntegerBinary},
      {"arith.shli", IntegerBinary},
      {"arith.shrsi", IntegerBinary},
      {"arith.shrui", IntegerBinary},
      {"arith.maxsi", IntegerBinary},
      {"arith.maxui", IntegerBinary},
      {"arith.minsi", IntegerBinary},
      {"arith.minui", IntegerBinary},
      {"arith.cmpi", IntegerCompare},
      {"math.absi", IntegerUnary},
      {"math.ctlz", IntegerUnary},
      {"math.cttz", IntegerUnary},
      {"math.ctpop", IntegerUnary},

      {"arith.extf", FloatExtend},
      {"arith.truncf", FloatTruncate, 0.5},
      {"arith.sitofp", IntegerToFloat, 0.5},
      {"arith.uitofp", IntegerToFloat, 0.5},
      {"arith.fptosi", FloatToInteger, 0, 10},
      {"arith.fptoui", FloatToInteger, 0, 10},
      {"arith.extsi", IntegerExtend},
      {"arith.extui", IntegerExtend},
      {"arith.trunci", IntegerTruncate},
      {"arith.index_cast", IndexCast},
      {"arith.index_castui", IndexCast},
      {"arith.bitcast", Bitcast},
  });
}();

/// The entry for a name such as `math.sin`, or null.
constexpr const ScalarOp *findScalarOp(std::string_view name) {
  const auto *found = std::ranges::find(kScalarOps, name, &ScalarOp::name);
  return found == kScalarOps.end() ? nullptr : found;
}

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_SCALAROPS_H
