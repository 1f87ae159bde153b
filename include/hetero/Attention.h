// Attention, for a `ProgramBuilder`.
//
//     Expr k = program.input("k", BF16, {"batch", 8, "keys", 128});
//     Expr v = program.input("v", BF16, {"batch", 8, "keys", 128});
//     Expr q = program.input("q", BF16, {"batch", 32, "queries", 128});
//     Expr o = attention(q, k, v, {.causal = Causal::UpperLeft});
//     program.output(cast(o, BF16));

#ifndef HETERO_ATTENTION_H
#define HETERO_ATTENTION_H

#include "hetero/ProgramBuilder.h"

namespace hetero {

/// The corner of the scores at which a causal mask's diagonal ends. The two
/// differ only if there are not as many queries as keys.
enum class Causal : std::uint8_t {
  No,
  UpperLeft,  ///< Query i sees the keys up to i, as with PyTorch's `is_causal`.
  LowerRight, ///< The last query sees all keys, as it does those of a cache.
};

struct AttentionOptions {
  Causal causal = Causal::No;
  /// A number. By default it is one over the square root of the head size.
  std::optional<Expr> scale;
  /// Broadcasts to batch x heads x queries x keys. A boolean is true where the
  /// key is visible, and a float is added to the score.
  std::optional<Expr> mask;
  /// Elementwise code, such as a soft cap. It gets the scaled scores, of that
  /// same shape, before any mask.
  std::function<Expr(const Expr &)> changeScores;
};

/// `softmax(q k^T * scale) v`, in the type of a product. Each operand is batch
/// x heads x tokens x size. `k` and `v` may have fewer heads, each of which
/// serves so many neighbouring heads of `q`. A query that sees no key gives
/// zeros.
HETERO_API Expr attention(const Expr &q, const Expr &k, const Expr &v,
                          const AttentionOptions &options = {});

} // namespace hetero

#endif // HETERO_ATTENTION_H
