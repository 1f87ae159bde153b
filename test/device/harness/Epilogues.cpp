#include "test/device/harness/Epilogues.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace hetero::test {

const std::vector<Epilogue> &allEpilogues() {
  using In = std::span<const double>;
  static const std::vector<Epilogue> epilogues = {
      {"bias",
       {{Column}},
       "%y = arith.addf %x, %in0 : !t",
       [](double x, In in, const Index &) { return x + in[0]; }},

      {"row bias, relu",
       {{Row}},
       R"(
         %zero = arith.constant 0.0 : !t
         %biased = arith.addf %x, %in0 : !t
         %y = arith.maximumf %biased, %zero : !t)",
       [](double x, In in, const Index &) { return std::max(x + in[0], 0.0); }},

      {"scales",
       {{Row}, {Column}},
       R"(
         %scaled = arith.mulf %x, %in0 : !t
         %y = arith.mulf %scaled, %in1 : !t)",
       [](double x, In in, const Index &) { return x * in[0] * in[1]; }},

      {"residual",
       {{}, {Batch, Row, Column}},
       "%y = math.fma %x, %in0, %in1 : !t",
       [](double x, In in, const Index &) { return x * in[0] + in[1]; }},

      {"clamp",
       {{}},
       R"(
         %high = arith.constant 37.0 : !t
         %above = arith.maxnumf %x, %in0 : !t
         %y = arith.minnumf %above, %high : !t)",
       [](double x, In in, const Index &) {
         return std::clamp(x, in[0], 37.0);
       }},

      // Tells rows from columns, which a swapped product could confuse.
      {"causal mask",
       {},
       R"(
         %row = hetero.index $row
         %column = hetero.index $column
         %visible = arith.cmpi ule, %column, %row : index
         %hidden = arith.constant -3.0 : !t
         %y = arith.select %visible, %x, %hidden : !t)",
       [](double x, In, const Index &at) {
         return at[Column] <= at[Row] ? x : -3;
       }},

      // These two scale the sum down to where the curve bends.
      {"bias, gelu",
       {{Column}},
       R"(
         %scale = arith.constant 0.03125 : !t
         %half = arith.constant 0.5 : !t
         %cubic = arith.constant 0.035677 : !t
         %linear = arith.constant 0.797885 : !t
         %z = math.fma %x, %scale, %in0 : !t
         %square = arith.mulf %z, %z : !t
         %factor = math.fma %square, %cubic, %linear : !t
         %inner = arith.mulf %z, %factor : !t
         %tanh = math.tanh %inner : !t
         %weight = math.fma %tanh, %half, %half : !t
         %y = arith.mulf %z, %weight : !t)",
       [](double x, In in, const Index &) {
         double z = x / 32 + in[0];
         return z / 2 * (1 + std::tanh(z * (0.035677 * z * z + 0.797885)));
       },
       true},

      {"silu",
       {},
       R"(
         %scale = arith.constant 0.03125 : !t
         %one = arith.constant 1.0 : !t
         %z = arith.mulf %x, %scale : !t
         %minus = arith.negf %z : !t
         %exp = math.exp %minus : !t
         %divisor = arith.addf %one, %exp : !t
         %y = arith.divf %z, %divisor : !t)",
       [](double x, In, const Index &) {
         return x / 32 / (1 + std::exp(-x / 32));
       },
       true},
  };
  return epilogues;
}

const Epilogue &epilogueNamed(std::string_view name) {
  for (const Epilogue &epilogue : allEpilogues())
    if (epilogue.name == name)
      return epilogue;
  throw std::invalid_argument("no epilogue is named " + std::string(name));
}

} // namespace hetero::test
