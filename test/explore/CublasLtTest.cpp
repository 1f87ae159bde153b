// The cuBLASLt peer, on the host device and against HostCublasLt.cpp.

#include "explore/bench/Contest.h"

#include <gmock/gmock.h>

namespace hetero::explore {
namespace {

using testing::HasSubstr;
using testing::Key;

class CublasLt : public testing::Test {
protected:
  void SetUp() override {
    if (!std::getenv("HETERO_CUBLASLT"))
      GTEST_SKIP() << "ctest names the stand-in for the library";
    peer = loadCublasLt(queue);
  }

  /// The peer is told of `described`, which may be a lie.
  Measurement compete(const GemmProblem &problem,
                      const GemmProblem &described) {
    Workload workload = makeWorkload(problem);
    workload.gemm = described;
    ContestEntry entry = {{}, workload.program.kernel(queue.device())};
    Contest contest(workload, workload.makeReference(std::nullopt), queue);
    contest.invite(*peer);
    contest.run({&entry, 1}, 0);
    return entry.measurement;
  }

  Queue queue{Device::named("host")};
  std::unique_ptr<Peer> peer;
};

TEST_F(CublasLt, ComputesEachKindOfRow) {
  for (const GemmProblem &problem :
       std::vector<GemmProblem>{{5, 7, 9, 1, "f32", "nn"},
                                {5, 7, 9, 3, "f64", "tn"},
                                {5, 7, 9, 1, "tf32", "tt", "bias"},
                                {5, 7, 9, 2, "f16", "nt", "bias_relu"},
                                {5, 7, 9, 1, "bf16", "nt", "bias_gelu"},
                                {5, 7, 9, 1, "e4m3", "nt"},
                                {5, 7, 9, 1, "i8", "nt"}}) {
    SCOPED_TRACE(problem.toString());
    Measurement measurement = compete(problem, problem);
    EXPECT_EQ(measurement.error, "");
    EXPECT_THAT(measurement.peers,
                testing::ElementsAre(Key("cublas"), Key("cublas-default")));
  }
}

TEST_F(CublasLt, IsAbsentWhereItHasNoKernel) {
  for (const char *type : {"e5m2", "i32"}) {
    Measurement measurement = compete({4, 4, 4, 1, type}, {4, 4, 4, 1, type});
    EXPECT_TRUE(measurement.isCorrect);
    EXPECT_EQ(measurement.error, "");
    EXPECT_THAT(measurement.peers, testing::IsEmpty());
  }
}

TEST_F(CublasLt, ShowsWhenItIsDescribedWrongly) {
  Measurement measurement =
      compete({8, 8, 8, 1, "bf16", "nn"}, {8, 8, 8, 1, "bf16", "nt"});
  EXPECT_TRUE(measurement.isCorrect);
  EXPECT_THAT(measurement.error, HasSubstr("cublas is wrong"));
  EXPECT_THAT(measurement.peers, testing::IsEmpty());
}

} // namespace
} // namespace hetero::explore
