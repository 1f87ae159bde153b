// Turns types, layouts, a schedule and a target into the plain numbers of a
// `cost::Profile`. This file only counts; how long things take is the business
// of runtime/cost/Model.cpp.
//
// Take bf16 tiles of 128x256x64 for two warpgroups, with four pipeline stages.
// Each warpgroup issues one wgmma of 64 rows, which reads its own rows of A and
// all of B: 2 * (64 + 256) * 64 * 2 = 81920 bytes of shared memory in a step.
// The stages take 4 * 48 KiB, so one block fits a multiprocessor.

#include "passes/planning/CostModel.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

using cost::Profile;
using ir::Copy;
using ir::Schedule;

constexpr int64_t kMaxBlocksThatFit = 16;

double real(int64_t value) { return static_cast<double>(value); }

/// ptxas takes only the registers that it needs, unless the kernel hands them
/// from producer to consumers. That need is a guess from the accumulator's.
int64_t registersInUse(const ThreadPlan &plan) {
  if (plan.producerRegisters)
    return plan.registers;
  return std::min(plan.accumulatorRegisters * 3 / 2 + 40, plan.registers);
}

int64_t blocksThatFit(const Problem &kernel, const Schedule &schedule,
                      const ir::Target &target) {
  ThreadPlan plan = planThreads(schedule, kernel.accumulatorBytes(schedule));
  int64_t byRegisters = kRegisterFile / (registersInUse(plan) * plan.threads());
  int64_t byMemory = (std::max(target.sharedBytes, target.sharedPoolBytes) +
                      kReservedSharedBytes) /
                     (sharedBytes(schedule, kernel) + kReservedSharedBytes);
  return std::clamp<int64_t>(std::min(byRegisters, byMemory), 1,
                             kMaxBlocksThatFit);
}

void describeTiling(Profile &profile, const Problem &kernel,
                    const Schedule &schedule, const ir::Target &target) {
  profile.swap = schedule.swap;
  llvm::transform(schedule.tile, profile.tile.begin(), real);
  llvm::transform(schedule.cluster, profile.cluster.begin(), real);
  profile.threads = real(schedule.workerThreads());
  int64_t fit = blocksThatFit(kernel, schedule, target);
  profile.blocksThatFit = real(fit);
  profile.blocksAtOnce =
      real(schedule.resident ? std::min(fit, schedule.resident) : fit);
  profile.isWarpSpecialized = schedule.specialize;
  profile.isPingPong = schedule.teams > 1;
  profile.isDependentLaunch = schedule.overlap;
}

/// The instructions with which a thread of FMAs reads its part of one operand,
/// for each element of K.
double fmaReads(const Problem &kernel, const Schedule &schedule, int side) {
  BufferLayout buffer = operandBuffer(schedule, side, kernel);
  int64_t elements = schedule.tile[side] / schedule.workers[side];
  int64_t widest = ir::kVectorBytes / ir::elementBytes(buffer.type);
  // A vector along K is always whole; one across K spans only the thread's own.
  int64_t width = buffer.minor == side ? std::gcd(widest, elements) : widest;
  return real(elements) / real(width);
}

void describeMultiplying(Profile &profile, const Problem &kernel,
                         const Schedule &schedule, const ir::Target &target) {
  Type type = kernel.operandType(kernel.a, schedule.instruction);
  profile.operandBytes = real(ir::elementBytes(type));
  profile.peakRate = schedule.mma().peakRate(type, target);
  profile.flushes = schedule.flush || kernel.isScaledEachStep(schedule);
  profile.planes = real(kernel.planes);
  auto [m, n, k] = profile.tile;
  if (!schedule.mma().usesTensorCores) {
    profile.unit = Profile::Unit::Fma;
    profile.sharedReads =
        profile.threads * k *
        (fmaReads(kernel, schedule, 0) + fmaReads(kernel, schedule, 1));
    return;
  }

  int64_t workerRows = schedule.tile[0] / schedule.workers[0];
  double rows = real(schedule.mma().rowsPerRead(workerRows));
  double columns = n / real(schedule.workers[1]);
  if (schedule.mma().isAsynchronous) {
    profile.unit = Profile::Unit::Wgmma;
    profile.wgmmasPerWarpgroup = real(workerRows) / rows;
  } else {
    profile.unit = Profile::Unit::MmaSync;
    profile.roundsToTf32 = type.isF32();
  }
  double readers = (m / rows) * (n / columns);
  profile.sharedReads = readers * (rows + columns) * k * profile.operandBytes;
}

double repeatsOf(const Matrix &operand) {
  return operand.im2col ? operand.im2col->repeats : 1;
}

void describeLoading(Profile &profile, const Problem &kernel,
                     const Schedule &schedule) {
  profile.load = schedule.copy == Copy::Tma       ? Profile::Load::Tma
                 : schedule.copy == Copy::CpAsync ? Profile::Load::CpAsync
                                                  : Profile::Load::Threads;
  profile.stages = real(schedule.stages);
  profile.areOperandsAligned = kernel.a.aligned && kernel.b.aligned;
  profile.isAlongK = {kernel.a.major == Major::K, kernel.b.major == Major::K};
  for (int side : {0, 1}) {
    profile.lineBytes[side] =
        real(operandBuffer(schedule, side, kernel).swizzle);
    profile.repeats[side] = repeatsOf(side == 0 ? kernel.a : kernel.b);
  }
}

void describeEpilogue(Profile &profile, const Problem &kernel,
                      const Schedule &schedule) {
  const Matrix &result = kernel.result;
  profile.resultBytes =
      real(result.bytes() * result.count) / real(kernel.products);
  profile.epilogueOps = real(kernel.epilogueOps) / real(kernel.products);
  if (!schedule.mma().usesTensorCores) {
    profile.store = Profile::Store::Rows;
  } else if (schedule.staging) {
    profile.store = Profile::Store::Staged;
    profile.stagedLineBytes =
        real(stagingBuffer(schedule, result.type).swizzle);
  } else {
    // Along the tile's M, elements leave singly in any case.
    profile.store = result.aligned || result.major == Major::M
                        ? Profile::Store::Fragments
                        : Profile::Store::UnalignedFragments;
  }
}

/// The bytes read and written to turn an element of `from` into `planes` of
/// `to`; 0 if there is nothing to do.
double packedBytes(const Matrix &from, const Matrix &to, int64_t planes) {
  bool isSame = planes == 1 && from.aligned == to.aligned &&
                from.isCut == to.isCut && from.type == to.type &&
                from.major == to.major && from.code == to.code;
  return isSame ? 0
                : real(from.bytes() + planes * to.bytes()) / repeatsOf(from);
}

/// Issue slots in a K step for scales whose code has so many `instructions`. A
/// step that loads its own scales waits for them, which is counted as the slots
/// that go unused.
int64_t countScaleSlots(const Problem &kernel, const Schedule &schedule,
                        int64_t instructions) {
  constexpr int64_t kSelectInstructions = 2, kWaitSlots = int64_t{400} * 128;
  bool loads = false;
  for (int side : {0, 1}) {
    const Matrix &operand = side == 0 ? kernel.a : kernel.b;
    loads |= operand.isScaledEachStep(schedule) &&
             !hasScaleTable(schedule, operand, side);
  }
  return schedule.workerThreads() * scalesPerThread(schedule, kernel) *
             (loads ? instructions : kSelectInstructions) +
         (loads ? kWaitSlots : 0);
}

/// Instructions in a K step that decode the tile's left operand.
int64_t countDecodingSlots(const Problem &kernel, const Schedule &schedule) {
  constexpr int64_t kPairedSlots = 2, kGatherSlots = 16, kMaskSlots = 2;
  // Each thread also waits for the stage, and reads its scales.
  constexpr int64_t kStepSlots = 48;
  PackedForm form = kernel.a.packedForm.value_or(PackedForm());
  int64_t each = form.code.gathers     ? form.code.instructions + kGatherSlots
                 : form.hasPairedCodes ? kPairedSlots
                                       : form.code.instructions;
  if (kernel.k % schedule.tile[2] != 0)
    each += kMaskSlots;
  return kernel.a.count * schedule.tile[0] * schedule.tile[2] *
             schedule.workers[1] * each +
         schedule.workerThreads() * kStepSlots;
}

/// Instructions in a K step that compute operands, or load and combine scales.
double countOperandSlots(const Problem &kernel, const Schedule &schedule) {
  // A gather is not fetched a step ahead as a load is, and is seldom a vector.
  constexpr int64_t kGatherSlowdown = 2;
  int64_t slots = 0, scaleInstructions = 0;
  for (int side : {0, 1}) {
    const Matrix &operand = side == 0 ? kernel.a : kernel.b;
    OperandCode code = operand.code.value_or(OperandCode());
    if (operand.isUnpacked(schedule))
      slots += countDecodingSlots(kernel, schedule);
    else if (operand.isComputed(schedule))
      slots += operand.count * schedule.tile[side] * schedule.tile[2] *
               code.instructions * (code.gathers ? kGatherSlowdown : 1);
    if (operand.isScaledEachStep(schedule))
      scaleInstructions = std::max(scaleInstructions, code.instructions);
  }
  if (scaleInstructions)
    slots += countScaleSlots(kernel, schedule, scaleInstructions);
  // The two scales' product then differs from one element to the next.
  if (kernel.a.isScaledEachStep(schedule) &&
      kernel.b.isScaledEachStep(schedule) &&
      !kernel.a.hasOneScale(schedule.tile[0]) &&
      !kernel.b.hasOneScale(schedule.tile[1]))
    slots += kernel.products * schedule.tile[0] * schedule.tile[1];
  return real(slots);
}

/// Products that share an operand load and store like one wider product. Each
/// still reads the shared one from shared memory for itself. But wgmmas of 64
/// columns or more leave time for that, and run as fast as a merged one.
void describeFusion(Profile &profile, const Problem &kernel,
                    const Schedule &schedule) {
  int side = kernel.a.count > 1 ? 0 : 1;
  profile.tile[side] *= real(kernel.products);
  profile.operands[schedule.swap ? 1 - side : side] = real(kernel.products);
  profile.sharedReads *= real(kernel.products);
  if (side == 1 && schedule.mma().isAsynchronous &&
      schedule.tile[1] / schedule.workers[1] >= kGroupRows)
    profile.sharedReads -= real((kernel.products - 1) * schedule.workers[1] *
                                schedule.tile[0] * schedule.tile[2]) *
                           profile.operandBytes;
  profile.operandSlots = countOperandSlots(kernel, schedule);
  if (kernel.a.packedForm && kernel.a.isUnpacked(schedule)) {
    profile.repeats[0] =
        profile.operandBytes / kernel.a.packedForm->bytesPerElement();
    // One line of a box holds a row's words for a whole step.
    profile.lineBytes[0] = profile.tile[2] * profile.operandBytes;
  }
}

void describeOtherKernels(Profile &profile, const Problem &problem,
                          Schedule schedule) {
  const Schedule original = schedule;
  // Operands are packed before they change places.
  bool isSwapped = std::exchange(schedule.swap, false);
  Problem packed = problem.scheduled(schedule);
  int64_t planes = packed.planes / problem.planes;
  profile.packedBytes = {packedBytes(problem.a, packed.a, planes),
                         packedBytes(problem.b, packed.b, planes)};
  if ((isSwapped ? problem.b : problem.a).isUnpacked(original))
    profile.packedBytes[isSwapped ? 1 : 0] = 0;
  profile.addsSlices = schedule.splitK > 1;
}

} // namespace

Profile profileOf(const Problem &problem, const Schedule &schedule,
                  const ir::Target &target) {
  Problem kernel = problem.scheduled(schedule);
  Profile profile{.multiprocessors = real(target.multiprocessors),
                  .gigabytesPerSecond = real(target.gigabytesPerSecond)};
  describeTiling(profile, kernel, schedule, target);
  describeMultiplying(profile, kernel, schedule, target);
  describeLoading(profile, kernel, schedule);
  describeEpilogue(profile, kernel, schedule);
  describeFusion(profile, kernel, schedule);
  describeOtherKernels(profile, problem, schedule);
  return profile;
}

cost::LaunchSizes sizesOf(const Problem &problem) {
  return {.batch = real(problem.batch),
          .m = real(problem.m),
          .n = real(problem.n),
          .k = real(problem.k),
          .slices = real(problem.slices)};
}

} // namespace hetero::passes
