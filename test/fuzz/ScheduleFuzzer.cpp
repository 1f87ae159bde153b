// A schedule's text is refused, or is printed and parsed back unchanged. The
// rules then say for any problem and target whether it is legal, or why not.

#include "compiler/program/Specialize.h"
#include "passes/planning/ScheduleRules.h"
#include "test/fuzz/Fuzz.h"

#include "mlir/IR/Builders.h"

namespace hetero::fuzz {
namespace {

using passes::Major;
using passes::Problem;

std::vector<Problem> makeProblems(mlir::MLIRContext *context) {
  mlir::Builder types(context);
  auto make = [](mlir::Type operand, mlir::Type sum, Major ofB, bool aligned) {
    return Problem{.m = 1000,
                   .n = 24,
                   .k = 4100,
                   .a = {.type = operand, .major = Major::K, .aligned = true},
                   .b = {.type = operand, .major = ofB, .aligned = aligned},
                   .result = {.type = sum, .major = Major::N, .aligned = true},
                   .accumulatorType = sum};
  };
  mlir::Type f32 = types.getF32Type(), i32 = types.getI32Type();
  return {make(types.getBF16Type(), f32, Major::K, true),
          make(f32, f32, Major::None, false),
          make(types.getF64Type(), types.getF64Type(), Major::N, true),
          make(types.getI8Type(), i32, Major::N, false),
          make(i32, i32, Major::N, true)};
}

void checkRules(const ir::Schedule &schedule,
                llvm::ArrayRef<Problem> problems) {
  for (const char *name : {"sm_90a", "sm_80", "spirv-gpu", "host"}) {
    ir::Target target = *ir::Target::named(name);
    auto judge = [&](const auto &problem) {
      if (passes::Objection why = checkSchedule(problem, schedule, target)) {
        require(!why->empty(), "a refusal says why");
        return;
      }
      require(schedule.workerThreads() <= target.maxThreads,
              "a legal schedule's threads fit in a block");
      require(schedule.instruction != ir::Instruction::Wgmma || target.hopper,
              "a legal schedule's instruction exists");
    };
    llvm::for_each(problems, judge);
    judge(passes::MapProblem());
  }
}

} // namespace

void checkInput(std::string_view bytes) {
  // Making a context takes far longer than all the rest.
  static compiler::Session session;
  static const std::vector<Problem> problems = makeProblems(session.context());

  llvm::SmallVector<ir::ScheduleAttr> schedules;
  try {
    schedules = compiler::parseSchedules(session, bytes);
  } catch (const Error &error) {
    require(error.code() != Error::Code::Internal, "a refusal says why");
    return;
  }
  for (ir::ScheduleAttr schedule : schedules) {
    require(compiler::parseSchedule(session, compiler::printSchedule(schedule))
                    .getValue() == schedule.getValue(),
            "what is printed parses back");
    checkRules(schedule.getValue(), problems);
  }
}

} // namespace hetero::fuzz
