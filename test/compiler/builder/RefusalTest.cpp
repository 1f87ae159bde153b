// A wrong shape or type is refused where it is written, by name.

#include "test/compiler/builder/BuilderTest.h"

namespace hetero::test {
namespace {

using enum ElementType;

#define EXPECT_REFUSED(expression, text)                                       \
  EXPECT_THAT([&] { static_cast<void>(expression); }, isRefused(text))

class Refusals : public Built {
protected:
  Expr x = program.input("x", F32, {"m", 4});
  Expr w = program.input("w", BF16, {5, "n"});
  Expr z = program.input("z", C64, {"m"});
};

TEST_F(Refusals, OfAttention) {
  Expr q = program.input("q", F16, {2, 6, "m", 8});
  Expr k = program.input("k", F16, {2, 4, "n", 8});
  EXPECT_REFUSED(attention(x, k, k), "batch x heads x tokens x size, not 'x'");
  EXPECT_REFUSED(attention(q, k, k), "are no multiple of those of 'k'");
  EXPECT_REFUSED(attention(k, k, q), "needs the same heads");
  EXPECT_REFUSED(attention(q, q, q, {.mask = x}), "that broadcast to batch");
}

TEST_F(Refusals, OfShapes) {
  EXPECT_REFUSED(matmul(x, w), "cannot multiply 'x' (f32[m, 4]) by 'w' "
                               "(bf16[5, n]): the inner sizes 4 and 5 differ");
  EXPECT_REFUSED(exp(x) + z,
                 "cannot add f32[m, 4] (from 'x') and 'z' (c64[m]): "
                 "the sizes 4 and m differ");
  EXPECT_REFUSED(matmul(x, 2), "each needs at least one axis");
  EXPECT_REFUSED(reshape(x, {"m", 3}), "it has 4 * m elements, not 3 * m");
  EXPECT_REFUSED(permute(x, {1, -1}), "names axis -1 twice");
  EXPECT_REFUSED(slice(x, 1, 2, 5), "cannot slice axis 1 of 'x'");
  EXPECT_REFUSED(at(x, 0, "m"), "has no index m along axis 0");
  EXPECT_REFUSED(broadcast(x, {"n", 4}), "cannot broadcast 'x'");
  EXPECT_REFUSED(reshape(x, {"m", 4, 1, 1, 1, 1, 1}), "the limit is 6 axes");
  EXPECT_REFUSED(reduceSum(w, {2}), "'w' (bf16[5, n]) has no axis 2");
  EXPECT_REFUSED(gather(x, {0}), "needs 2 indices, not 1");
  EXPECT_REFUSED(pad(x, {1, -1}, {0, 0}), "a size of 0 or more");
  EXPECT_REFUSED(convolve(addAxis(x, 1), reshape(w, {1, 5, "n"})),
                 "the weights are for 5 channels, not 1");
}

TEST_F(Refusals, OfGroups) {
  Expr experts = program.input("experts", F32, {3, 4, "n"});
  Expr ends = program.input("ends", I32, {2});
  EXPECT_REFUSED(groupedMatmul(x, w, ends), "they need 2 axes and 3");
  EXPECT_REFUSED(groupedMatmul(x, experts, ends),
                 "'ends' (i32[2]) must have one end for each matrix of");
  EXPECT_REFUSED(groupOfRows(x, "m"), "must be a vector of integers, not 'x'");
}

TEST_F(Refusals, OfTypes) {
  EXPECT_REFUSED(select(x, 1, 2), "cannot select by 'x'");
  EXPECT_REFUSED(w >> 1, "cannot shift 'w' (bf16[5, n]): it is no integer");
  EXPECT_REFUSED(gather(z, {z}), "an index must be an integer");
  EXPECT_REFUSED(bitcast(w, I32), "of one width");
  EXPECT_REFUSED(z < 1, "cannot compare 'z' (c64[m]): it is complex");
  EXPECT_REFUSED(cast(z, F32), "would drop its imaginary part");
  EXPECT_REFUSED(concatenate({x, cast(x, F16)}, 0), "their types");
  EXPECT_REFUSED(matmul(transpose(w), w, Gemm::Precision::Tf32),
                 "precision tf32 is for f32 operands");
}

TEST_F(Refusals, OfInputsAndSizes) {
  EXPECT_REFUSED(program.input("x", F32, {}), "already has the input 'x'");
  EXPECT_REFUSED(program.input("y", F32, {-2}), "'y' has the size -2");
  EXPECT_REFUSED(program.input("y", F32, {Dim("k") * 2}), "an axis of size k");
  EXPECT_REFUSED(program.scalar("s", C64), "cannot be complex");
  EXPECT_REFUSED(Dim("two words"), "cannot name a size");
  EXPECT_REFUSED(Dim("m") / 0, "cannot divide the size m by 0");
  EXPECT_REFUSED(Dim(INT64_MAX) * 2, "overflows");
}

TEST_F(Refusals, OfPartsThatBelongElsewhere) {
  EXPECT_REFUSED(run({}), "has no output");
  EXPECT_REFUSED(run({ProgramBuilder().input("other", F32, {2}) + 1}),
                 "the input 'other' of another program");
  EXPECT_REFUSED(run({iota({"k"}, 0)}), "none of its inputs has an axis");
  EXPECT_REFUSED(matmul(Expr::acc(), w), "can only be a Gemm's epilogue");
  EXPECT_REFUSED(jit(device, Gemm{.epilogue = Expr::acc() + x}),
                 "an epilogue cannot read 'x'");
  auto readsX = [&](const std::vector<Expr> &a, const std::vector<Expr> &) {
    return std::vector{a[0] + x};
  };
  EXPECT_REFUSED(reduce({x}, {0}, {0}, readsX), "only its arguments");
}

} // namespace
} // namespace hetero::test
