// What Netlib's testers leave out. It runs with the library's own choice of
// place, and again with each kind of device forced.

#include "test/bindings/blas/Problem.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cfenv>
#include <complex>
#include <future>
#include <sys/wait.h>
#include <unistd.h>

using namespace hetero::test;
using testing::ElementsAre;
using testing::Pair;

static std::vector<std::pair<std::string, int>> complaints;

extern "C" void xerbla_(const char *routine, const int *position,
                        std::size_t length) {
  complaints.emplace_back(std::string(routine, length), *position);
}

namespace {

// Ragged for any tile, and deeper than one panel of the loops.
constexpr Shape kShape{38, 22, 150};

template <typename T>
class Blas : public testing::Test {};
using Types = testing::Types<float, double>;
TYPED_TEST_SUITE(Blas, Types);

TYPED_TEST(Blas, HonoursLayoutsAndTransposes) {
  for (int layout : {RowMajor, ColMajor})
    for (auto [a, b] : {std::pair{NoTrans, Trans},
                        {ConjTrans, NoTrans},
                        {ConjNoTrans, ConjTrans},
                        {Trans, ConjNoTrans}})
      EXPECT_TRUE(
          (Problem<TypeParam>{{38, 38, 150, layout, a, b}}).comesOutRight())
          << layout << " " << a << " " << b;
}

// Netlib's testers cover the rest of the complex routines.
TEST(ComplexBlas, ConjugatesWithoutTransposing) {
  using Complex = std::complex<double>;
  const Complex a[] = {{1, 2}, {0, 3}}, b[] = {{2, 1}, {1, 0}};
  const Complex alpha(0, 1), beta = 0;
  Complex c = NAN;
  cblas_zgemm(RowMajor, ConjNoTrans, NoTrans, 1, 1, 2, &alpha, a, 2, b, 1,
              &beta, &c, 1);
  EXPECT_EQ(c, Complex(6, 4));
}

TYPED_TEST(Blas, DoesNotReadCWhereBetaIsZero) {
  for (TypeParam alpha : {0, 2}) {
    Problem<TypeParam> problem{kShape, alpha, 0};
    std::ranges::fill(problem.c.values, NAN);
    EXPECT_TRUE(problem.comesOutRight());
  }
}

TYPED_TEST(Blas, DoesNotReadAOrBWhereAlphaIsZero) {
  Problem<TypeParam> problem{kShape, 0};
  problem.a.values = problem.b.values = std::vector<TypeParam>();
  EXPECT_TRUE(problem.comesOutRight());
}

TYPED_TEST(Blas, OnlyScalesCWhereKIsZero) {
  EXPECT_TRUE((Problem<TypeParam>{{5, 3, 0}, INFINITY}).comesOutRight());
}

TEST(Blas, TouchesNothingWhereNothingChanges) {
  complaints.clear();
  auto call = [](int m, int n, int k, float alpha, float beta) {
    cblas_sgemm(ColMajor, NoTrans, NoTrans, m, n, k, alpha, nullptr, 4, nullptr,
                4, beta, nullptr, 4);
  };
  call(0, 4, 4, 2, 2);
  call(4, 0, 4, 2, 2);
  call(4, 4, 0, 2, 1);
  call(4, 4, 4, 0, 1);
  EXPECT_THAT(complaints, ElementsAre());
}

TEST(Blas, TakesLettersInEitherCase) {
  for (const char *letter : {"t", "c", "Transpose"}) {
    Problem<double> p{{38, 38, 150, ColMajor, NoTrans, Trans}};
    Operand<double> wanted = p.expected();
    dgemm_("n", letter, &p.m, &p.n, &p.k, &p.alpha, p.a.values.data(),
           &p.a.leading, p.b.values.data(), &p.b.leading, &p.beta,
           p.c.values.data(), &p.c.leading);
    EXPECT_TRUE(p.c == wanted) << letter;
  }
}

TEST(Blas, UpdatesOneBlockOfAMatrixFromTwoOthers) {
  // As an LU factorisation does. The columns of B and C take turns in memory.
  constexpr int half = 38;
  Operand<double> whole(2 * half, 2 * half, ColMajor, NoTrans, 1);
  Operand<double> wanted = whole;
  for (int row = half; row < 2 * half; ++row)
    for (int column = half; column < 2 * half; ++column)
      for (int k = 0; k < half; ++k)
        wanted(row, column) -= whole(row, k) * whole(k, column);
  cblas_dgemm(ColMajor, NoTrans, NoTrans, half, half, half, -1, &whole(half, 0),
              whole.leading, &whole(0, half), whole.leading, 1,
              &whole(half, half), whole.leading);
  EXPECT_TRUE(whole == wanted);
}

TEST(Blas, LetsAZeroInBMeetANanInA) {
  Problem<float> problem{kShape};
  problem.a(3, 7) = NAN;
  problem.b(7, 0) = 0;
  EXPECT_TRUE(problem.comesOutRight());
}

TEST(Blas, RaisesNoFlagThatTheProductDoesNot) {
  if (std::getenv("HETERO_BLAS_DEVICE"))
    GTEST_SKIP() << "kernels have flags of their own";
  float one = 1, infinity = INFINITY, c = 0;
  std::feclearexcept(FE_ALL_EXCEPT);
  cblas_sgemm(ColMajor, NoTrans, NoTrans, 1, 1, 1, 1, &one, 1, &infinity, 1, 0,
              &c, 1);
  EXPECT_FALSE(std::fetestexcept(FE_INVALID));
  EXPECT_EQ(c, INFINITY);
}

TEST(Blas, ReportsTheFirstBadArgumentAndLeavesC) {
  complaints.clear();
  float c = 7;
  int one = 1, negative = -1;
  sgemm_("N", "N", &one, &negative, &negative, &c, &c, &one, &c, &one, &c, &c,
         &one);
  // This program has no cblas_xerbla. Row-major A needs lda >= K.
  cblas_sgemm(RowMajor, NoTrans, NoTrans, 1, 1, 2, 1, &c, 1, &c, 1, 0, &c, 1);
  EXPECT_THAT(complaints,
              ElementsAre(Pair("SGEMM ", 4), Pair("cblas_sgemm", 9)));
  EXPECT_EQ(c, 7);
}

TEST(Blas, ServesManyThreadsAtOnce) {
  auto work = [](int index) {
    bool isRight = true;
    for (int call = 0; call < 10; ++call)
      isRight &= Problem<float>{kShape, 1.0F + index}.comesOutRight();
    return isRight;
  };
  std::vector<std::future<bool>> threads(8);
  for (int index = 0; index < 8; ++index)
    threads[index] = std::async(std::launch::async, work, index);
  for (std::future<bool> &thread : threads)
    EXPECT_TRUE(thread.get());
}

/// The second shape is one that the parent has not compiled.
bool worksInAChild() {
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    bool isRight = Problem<float>{kShape}.comesOutRight() &&
                   Problem<float>{{70, 70, 70}}.comesOutRight();
    _exit(isRight ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Blas, WorksOnBothSidesOfAFork) {
  ASSERT_TRUE(Problem<float>{kShape}.comesOutRight());
  EXPECT_TRUE(worksInAChild());
  EXPECT_TRUE(Problem<float>{kShape}.comesOutRight());
}

TEST(Blas, WorksInAChildForkedDuringACall) {
  std::atomic<bool> stop = false;
  auto busy = std::async(std::launch::async, [&] {
    for (Problem<float> problem{kShape, 1, 0}; !stop;)
      problem.run();
  });
  for (int child = 0; child < 4; ++child)
    EXPECT_TRUE(worksInAChild());
  stop = true;
  busy.get();
}

} // namespace
