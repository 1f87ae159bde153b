// Attention's first step has a schedule that its kernel cannot take, so the
// products and the softmax stay apart. As in a GEMM's ladder, each later step
// is the best schedule of a family, less the fields that are still to come.

#include "explore/ladder/AttentionLadder.h"

namespace hetero::explore {
namespace {

using ir::Copy;
using ir::Instruction;
using ir::Schedule;
using passes::AttentionProblem;

class AttentionLadder {
public:
  AttentionLadder(llvm::ArrayRef<AttentionProblem> problems,
                  const ir::Target &target)
      : problems(problems), target(target), steps(listLadderSteps({}, target)),
        ranked(passes::rankSchedules(problems.front(), target)) {}

  std::vector<LadderStep> run() {
    steps.front().idea = "One thread computes one element, and the scores go "
                         "through memory";
    if (target.isCpu())
      addSimd();
    else
      addGpu();
    if (ranked.front().splitK > 1)
      add("split keys", "Several blocks share the keys of a few queries",
          ranked.front());
    return steps;
  }

private:
  static constexpr const char *kFusion =
      "Online softmax: one kernel walks the keys, and stores no scores";

  bool isLegal(const Schedule &schedule) const {
    return llvm::none_of(problems, [&](const AttentionProblem &problem) {
      return passes::checkSchedule(problem, schedule, target).has_value();
    });
  }

  void add(const char *name, const char *idea, const Schedule &schedule) {
    if (isLegal(schedule) && steps.back().schedule != schedule)
      steps.push_back({name, idea, schedule});
  }

  std::optional<Schedule> best(Instruction instruction) const {
    for (const Schedule &s : ranked)
      if (s.instruction == instruction && s.splitK == 1 && isLegal(s))
        return s;
    return std::nullopt;
  }

  void addSimd() {
    std::optional<Schedule> top = best(Instruction::Simd);
    if (!top)
      return;
    Schedule s = *top;
    s.workers[1] *= std::exchange(s.vector, 1);
    add("fused", kFusion, s);
    add("vectorised", "Each register holds a vector of accumulators", *top);
  }

  void addGpu() {
    if (std::optional<Schedule> s = best(Instruction::Fma))
      add("fused", kFusion, *s);
    if (std::optional<Schedule> top = best(Instruction::MmaSync)) {
      Schedule s = *top;
      s.copy = Copy::Threads;
      s.stages = 1;
      add("tensor cores",
          "The weights stay in registers, between two products by mma.sync", s);
      add("pipelined", "The next keys load while these are multiplied", *top);
    }
    std::optional<Schedule> top = best(Instruction::Wgmma);
    if (!top)
      return;
    Schedule s = *top;
    s.resident = 0;
    s.specialize = false;
    add("warpgroups", "TMA feeds wgmma, which four warps run together", s);
    s.specialize = true;
    add("specialised",
        "A producer loads, and one warpgroup's softmax overlaps another's "
        "products",
        s);
    add("persistent",
        "Blocks stay, and load the next keys as they store a tile", *top);
  }

  llvm::ArrayRef<AttentionProblem> problems;
  const ir::Target &target;
  std::vector<LadderStep> steps;
  std::vector<Schedule> ranked;
};

} // namespace

std::vector<LadderStep>
listAttentionSteps(llvm::ArrayRef<AttentionProblem> problems,
                   const ir::Target &target) {
  return AttentionLadder(problems, target).run();
}

} // namespace hetero::explore
