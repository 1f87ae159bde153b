// A GPU schedule is legal if it passes these steps, in this order. Each may
// take for granted what the ones before it have checked.
//
// 1. The target has the instructions that the schedule names.
// 2. Each field has the others that it depends on.
// 3. The workers divide the tile, and make a block that the target allows.
// 4. The rewrites (packing, split K, split precision) apply to the problem.
// 5. The instruction takes the types, and divides a worker's part of the tile,
//    whose accumulator fits the registers.
// 6. Each operand can be copied to its buffer, and all fit shared memory.
// 7. The unrolled code of operands and epilogues is not too long to compile.
//
// Steps 5 to 7 see the problem as the kernel does, after the rewrites. No step
// looks at M, N or K, so a schedule that is legal runs at every size.
//
// For example, `tile = [128, 256, 64], instruction = wgmma, workers = [2, 1],
// promote = true, copy = tma, stages = 5` on bf16 passes step 5, since each
// warpgroup gets 64x256x64, a multiple of wgmma's 64x8x16. It fails step 6:
// five pipeline stages of 48 KiB are more than the 227 KiB of sm_90a.

#include "passes/planning/ScheduleRules.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/planning/Resources.h"
#include "passes/planning/RowSchedule.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace hetero::passes {
namespace {

using ir::Copy;
using ir::Schedule;
using ir::Target;

constexpr int64_t kMaxClusterBlocks = 8;
/// Addresses, counters and the operands of one instruction.
constexpr int64_t kLeastSpareRegisters = 26;

StringRef nameOf(Copy copy) { return copy == Copy::Tma ? "tma" : "cp_async"; }

std::string nameOf(const Target &target) {
  return target.name() + (target.kind == Target::Kind::Nvidia && target.opencl
                              ? " in OpenCL"
                              : "");
}

Objection checkTarget(const Schedule &s, const Target &target) {
  auto lacks = [&](StringRef field, StringRef needed) {
    return formatv("{0} needs {1}; the target is {2}", field, needed,
                   nameOf(target))
        .str();
  };
  if (!s.mma().isAvailable(target))
    return lacks("instruction = " + s.mma().keyword.str(), s.mma().targets);
  if (s.copy == Copy::Tma && !target.hasTma())
    return lacks("copy = tma", "sm_90 or later");
  if (s.copy == Copy::CpAsync && !target.hasCpAsync())
    return lacks("copy = cp_async", "sm_80 or later");
  if (s.overlap && !target.hasDependentLaunch())
    return lacks("overlap", "sm_90 or later");
  return std::nullopt;
}

Objection checkThreads(const Schedule &s, int64_t accumulatorBytes,
                       const Target &target) {
  ThreadPlan plan = planThreads(s, accumulatorBytes);
  if (plan.threads() > target.maxThreads)
    return formatv(
        "workers {0}x{1} make a block of {2} threads; {3} allows {4}",
        s.workers[0], s.workers[1], plan.threads(), nameOf(target),
        target.maxThreads);
  if (plan.producerRegisters && !target.hasRegisterReallocation())
    return formatv("tile {0}x{1} with specialize needs the producer's "
                   "registers, and so sm_90a; the target is {2}",
                   s.tile[0], s.tile[1], nameOf(target));
  return std::nullopt;
}

Objection checkWorkers(const Schedule &s, const Target &target) {
  if (s.tile[0] % s.workers[0] || s.tile[1] % s.workers[1])
    return formatv("workers {0}x{1} do not divide tile {2}x{3}", s.workers[0],
                   s.workers[1], s.tile[0], s.tile[1]);
  if (s.specialize && s.workerThreads() % ir::kWarpgroupThreads)
    return formatv(
        "specialize needs a multiple of {0} threads; workers has {1}",
        ir::kWarpgroupThreads, s.workerThreads());
  // The pipeline's mbarriers count warps.
  if (s.copy == Copy::Tma && s.workerThreads() % ir::kWarpThreads)
    return formatv(
        "copy = tma needs a multiple of {0} threads; workers has {1}",
        ir::kWarpThreads, s.workerThreads());
  // The types are not known here, and can only make the block larger.
  if (Objection objection = checkThreads(s, /*accumulatorBytes=*/0, target))
    return objection;
  if (int64_t elements = s.tile[0] * s.tile[1] / s.workerThreads();
      elements > ir::kMaxAccumulatorsPerThread)
    return formatv(
        "tile {0}x{1} gives each thread {2} elements; the limit is {3}",
        s.tile[0], s.tile[1], elements, ir::kMaxAccumulatorsPerThread);
  return std::nullopt;
}

/// Elementwise code is written out for each element that a thread holds.
Objection checkUnrolling(const Schedule &s, int64_t codeSize, int64_t reads) {
  int64_t elements = s.tile[0] * s.tile[1] / s.workerThreads();
  if (elements * codeSize > ir::kMaxUnrolledSize)
    return formatv("tile {0}x{1} has each thread run {2} instructions for {3} "
                   "elements; the limit is {4} in all",
                   s.tile[0], s.tile[1], codeSize, elements,
                   ir::kMaxUnrolledSize);
  if (elements * reads > ir::kMaxUnrolledReads)
    return formatv("tile {0}x{1} has each thread read {2} inputs for {3} "
                   "elements; the limit is {4} in all",
                   s.tile[0], s.tile[1], reads, elements,
                   ir::kMaxUnrolledReads);
  return std::nullopt;
}

/// Fields that mean nothing without others.
Objection checkDependencies(const Schedule &s) {
  if (s.mma().usesTensorCores && !s.promote)
    return formatv("instruction = {0} reads shared memory, and needs promote",
                   s.mma().keyword);
  if ((s.stages > 1 || s.staging) && !s.promote)
    return formatv("{0} needs promote", s.staging ? "staging" : "stages");
  if (s.copy != Copy::Threads && s.stages < 2)
    return formatv("copy = {0} needs at least 2 stages", nameOf(s.copy));
  if (s.copy == Copy::Threads && s.stages > 2)
    return formatv("stages is {0}; copy = threads fills at most 2", s.stages);
  if (s.copy == Copy::CpAsync && s.mma().isAsynchronous)
    return formatv("instruction = {0} needs copy = tma or threads",
                   s.mma().keyword);
  if ((s.specialize || s.clusterBlocks() > 1) && s.copy != Copy::Tma)
    return formatv("{0} needs copy = tma",
                   s.specialize ? "specialize" : "cluster");
  if (s.clusterBlocks() > kMaxClusterBlocks)
    return formatv("cluster has {0} blocks; the limit is {1}",
                   s.clusterBlocks(), kMaxClusterBlocks);
  if (s.teams > 1 && !s.specialize)
    return "teams needs specialize";
  if (s.flush && !s.mma().usesTensorCores)
    return "flush needs instruction = mma_sync or wgmma, or coop_matrix";
  if (s.staging && (!s.mma().usesTensorCores || s.mma().scratchBytes))
    return "staging needs instruction = mma_sync or wgmma";
  return std::nullopt;
}

Objection checkRewrites(const Problem &p, const Schedule &s) {
  if (s.splitPrecision && !p.accumulatorType.isInteger(32) &&
      p.precision != ir::Precision::F32x)
    return "split_precision needs integers, or precision = f32x; it takes no "
           "i64";
  if ((s.splitPrecision || s.pack || s.splitK > 1) && !p.mayUseWorkspace)
    return "pack, split_k and split_precision need a workspace, and there is "
           "none";
  for (const Matrix *operand : {&p.a, &p.b})
    if (s.splitPrecision && operand->code && operand->code->makesWindows)
      return "split_precision would write out a convolution's windows";
  Problem kernel = p.scheduled(s);
  if (s.teams > 1 && (kernel.slices > 1 || kernel.planes > 1))
    return "teams cannot go with split_k or split_precision";
  return std::nullopt;
}

/// A thread's K step is written out in full.
Objection checkFmaStep(const Problem &p, const Schedule &s) {
  int64_t rows = s.tile[0] / s.workers[0], columns = s.tile[1] / s.workers[1];
  if (int64_t products = p.products * rows * columns * s.tile[2];
      products > ir::kMaxUnrolledProducts)
    return formatv("tile gives each thread {0} products in a K step; the "
                   "limit is {1}",
                   products, ir::kMaxUnrolledProducts);
  if (int64_t read = std::max(rows, columns) * s.tile[2];
      !s.promote && read > ir::kMaxReadPerThread)
    return formatv("tile has each thread read {0} elements of an operand in "
                   "a K step; without promote the limit is {1}",
                   read, ir::kMaxReadPerThread);
  return std::nullopt;
}

Objection checkFragments(const Problem &p, const Schedule &s,
                         const Target &target) {
  int64_t rows = s.tile[0] / s.workers[0], columns = s.tile[1] / s.workers[1];
  Type type = p.operandType(p.a, s.instruction);
  auto shape = type ? s.mma().shape(type, columns, target) : std::nullopt;
  if (!shape)
    return formatv(
        "instruction = {0} cannot multiply {1} by {2} on {3} at this "
        "precision",
        s.mma().keyword, p.a.type, p.b.type, nameOf(target));
  if (type.isInteger() && p.a.isUnsigned != p.b.isUnsigned &&
      !s.mma().mixesSigns)
    return formatv(
        "instruction = {0} cannot multiply signed bytes by unsigned ones",
        s.mma().keyword);
  std::array<int64_t, 3> unit = *shape;
  if (rows % unit[0] || columns % unit[1] || s.tile[2] % unit[2])
    return formatv(
        "tile gives each worker {0}x{1}x{2}; {3} needs a multiple of "
        "{4}x{5}x{6}",
        rows, columns, s.tile[2], s.mma().keyword, unit[0], unit[1], unit[2]);
  if (int64_t most = s.mma().maxColumns; most && columns > most)
    return formatv("tile gives each worker {0} columns; {1} has at most {2}",
                   columns, s.mma().keyword, most);
  return std::nullopt;
}

Objection checkRegisters(const Problem &p, const Schedule &s) {
  ThreadPlan plan = planThreads(s, p.accumulatorBytes(s));
  if (plan.accumulatorRegisters + kLeastSpareRegisters > plan.registers)
    return formatv(
        "tile {0}x{1} needs {2} registers in each thread; with these "
        "workers, teams and resident there are {3}",
        s.tile[0], s.tile[1], plan.accumulatorRegisters + kLeastSpareRegisters,
        plan.registers);
  // ptxas measures one wgmma against the registers that the kernel starts with.
  // The accumulator takes one register of each thread for every two columns.
  int64_t columns = s.tile[1] / s.workers[1];
  if (int64_t most = 2 * (plan.initialRegisters - kLeastSpareRegisters);
      s.mma().maxColumns && columns > most)
    return formatv(
        "tile gives each worker {0} columns; with these workers, teams and "
        "resident, one {1} can have {2}",
        columns, s.mma().keyword, most);
  return std::nullopt;
}

Objection checkInstruction(const Problem &p, const Schedule &s,
                           const Target &target) {
  if (Objection objection = checkThreads(s, p.accumulatorBytes(s), target))
    return objection;
  if (int64_t elements = p.products * s.tile[0] * s.tile[1] / s.workerThreads();
      elements > ir::kMaxAccumulatorsPerThread)
    return formatv("tile {0}x{1} gives each thread {2} elements of {3} "
                   "products; the limit is {4}",
                   s.tile[0], s.tile[1], elements, p.products,
                   ir::kMaxAccumulatorsPerThread);
  if (!s.mma().usesTensorCores)
    return checkFmaStep(p, s);
  if (Objection objection = checkFragments(p, s, target))
    return objection;
  return checkRegisters(p, s);
}

/// Whether a K step can have two or four parts with scales of their own. Each
/// is then one line of the widest swizzle.
bool canCutStep(const Problem &p, const Schedule &s) {
  constexpr int64_t kLineBytes = 128;
  int64_t part = scaledPartDepth(s, p), parts = s.tile[2] / part;
  return s.mma().isAsynchronous && (parts == 2 || parts == 4) &&
         !p.a.isUnpacked(s) && !p.b.isUnpacked(s) &&
         part * ir::elementBytes(p.operandType(p.a, s.instruction)) %
                 kLineBytes ==
             0;
}

/// For a convolution's `windows` that TMA or cp.async is to put into `buffer`.
Objection checkWindows(const Matrix &windows, const BufferLayout &buffer,
                       const Schedule &s) {
  if (!windows.isViewedAsIm2col(s) || !windows.aligned ||
      windows.type != buffer.type)
    return formatv(
        "copy = {0} gathers only windows of static sizes, in aligned "
        "runs of channels; pack may give those",
        nameOf(s.copy));
  if (s.copy != Copy::Tma)
    return std::nullopt;
  if (!windows.im2col->suitsTma)
    return "copy = tma cannot follow the strides, dilations or padding of "
           "these windows";
  if (int64_t run = buffer.swizzle / windows.bytes();
      windows.im2col->channels % run)
    return formatv("tile has TMA gather {0} channels at once, which do not "
                   "divide the image's {1}",
                   run, windows.im2col->channels);
  return std::nullopt;
}

/// For A (`side` 0) or B (1) of the kernel; messages name the user's operand.
Objection checkOperand(const Problem &p, const Schedule &s, int64_t side) {
  const Matrix &operand = side == 0 ? p.a : p.b;
  StringRef name = (side == 0) != s.swap ? "A" : "B";
  if (operand.isUnpacked(s))
    return std::nullopt;
  BufferLayout buffer = operandBuffer(s, side, p);
  int64_t lineBytes =
      buffer.shape[buffer.minor] * ir::elementBytes(buffer.type);
  int64_t lines = buffer.shape[1 - buffer.minor];
  if (buffer.needsSwizzle && !buffer.swizzle)
    return formatv(
        "tile gives {0} {1} lines of {2} bytes; a swizzled buffer "
        "needs multiples of {3} lines and, for each worker, 32 bytes",
        name, lines, lineBytes, tile::kSwizzleLines);
  int64_t copied = buffer.shape[0] * buffer.shape[1] / s.workerThreads();
  if (s.copy != Copy::Tma && copied > ir::kMaxCopiedPerThread)
    return formatv(
        "tile has each thread copy {0} elements of {1}; the limit is "
        "{2}",
        copied, name, ir::kMaxCopiedPerThread);
  if (operand.scale && operand.isScaledEachStep(s) &&
      operand.scale->depth % s.tile[2] && !canCutStep(p, s))
    return formatv("{0} has a scale for every {1} elements of K, which the "
                   "tile's K of {2} does not divide",
                   name, operand.scale->depth, s.tile[2]);
  if (s.copy == Copy::Threads)
    return std::nullopt;
  if (operand.code && operand.code->makesWindows)
    if (Objection objection = checkWindows(operand, buffer, s))
      return objection;
  if (operand.isComputed(s))
    return formatv("copy = {0} cannot compute {1}; it needs pack, and "
                   "hetero-pack to run first",
                   nameOf(s.copy), name);
  if (operand.isVector)
    return formatv("copy = {0} needs matrices; {1} is a vector", nameOf(s.copy),
                   name);
  if (p.packed(operand, s))
    return formatv(
        "copy = {0} cannot read {1} in its type, order and alignment; "
        "it needs pack, and hetero-pack to run first",
        nameOf(s.copy), name);
  if (lineBytes % ir::kVectorBytes)
    return formatv("tile gives {0} lines of {1} bytes; copy = {2} needs a "
                   "multiple of {3}",
                   name, lineBytes, nameOf(s.copy), ir::kVectorBytes);
  // Each block of a cluster multicasts its own part of the lines.
  int64_t sharers = s.cluster[1 - side];
  if (sharers > 1 && lines % (sharers * tile::kSwizzleLines))
    return formatv(
        "cluster divides the {0} lines of {1} among {2} blocks; each "
        "needs a multiple of {3}",
        lines, name, sharers, tile::kSwizzleLines);
  return std::nullopt;
}

/// An operand's code is written out for each element that a thread reads of it.
Objection checkOperandCode(const Problem &p, const Schedule &s) {
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? p.a : p.b;
    if (!operand.code || !operand.isComputed(s))
      continue;
    int64_t elements = operand.count * s.tile[side] * s.tile[2] /
                       (s.promote ? s.workerThreads() : s.workers[side]);
    if (operand.isUnpacked(s)) {
      elements *= s.workers[1];
      if (elements > operand.count * ir::kMaxAccumulatorsPerThread)
        return formatv("tile has each thread decode {0} weights in a K step; "
                       "the limit is {1}",
                       elements / operand.count, ir::kMaxAccumulatorsPerThread);
    }
    if (elements * operand.code->size > ir::kMaxUnrolledSize / 2 ||
        elements * operand.code->tensors > ir::kMaxReadPerThread)
      return formatv("tile has each thread compute {0} elements of {1} in a K "
                     "step, which is too much code; it needs pack",
                     elements, (side == 0) != s.swap ? "A" : "B");
  }
  return std::nullopt;
}

Objection checkMemory(const Problem &p, const Schedule &s,
                      const Target &target) {
  if (!s.promote)
    return std::nullopt;
  for (int64_t side : {0, 1})
    if (Objection objection = checkOperand(p, s, side))
      return objection;
  if (s.staging && (p.result.major != Major::N || p.result.isVector))
    return "staging needs a result that is contiguous along the tile's N; "
           "swap exchanges M and N";
  if (s.staging && !stagingBuffer(s, p.result.type).swizzle)
    return formatv("staging needs a multiple of 32 bytes in a worker's row; "
                   "tile gives {0}",
                   s.tile[1] / s.workers[1] * p.result.bytes());
  if (int64_t bytes = sharedBytes(s, p); bytes > target.sharedBytes)
    return formatv("tile {0}x{1}x{2} with {3} stages needs {4} KiB of shared "
                   "memory; {5} has {6}",
                   s.tile[0], s.tile[1], s.tile[2], s.stages,
                   llvm::divideCeil(bytes, 1024), nameOf(target),
                   target.sharedBytes / 1024);
  return std::nullopt;
}

/// Only a row kernel may have a longer one.
Objection checkTile(const Schedule &s) {
  if (int64_t size = *llvm::max_element(s.tile); size > ir::kMaxTile)
    return formatv("tile has a size of {0}; the limit is {1}", size,
                   ir::kMaxTile);
  return std::nullopt;
}

} // namespace

Objection checkFields(const Schedule &schedule, const Target &target) {
  if (Objection objection = checkTarget(schedule, target))
    return objection;
  if (Objection objection = checkDependencies(schedule))
    return objection;
  return checkWorkers(schedule, target);
}

Objection checkSchedule(const Problem &problem, const Schedule &schedule,
                        const Target &target) {
  if (Objection objection = checkTile(schedule))
    return objection;
  if (schedule.mma().isSingleThreaded)
    return checkCpuSchedule(problem, schedule, target);
  if (Objection objection = checkFields(schedule, target))
    return objection;
  if (Objection objection = checkRewrites(problem, schedule))
    return objection;
  Problem kernel = problem.scheduled(schedule);
  if (Objection objection = checkInstruction(kernel, schedule, target))
    return objection;
  if (Objection objection = checkMemory(kernel, schedule, target))
    return objection;
  if (Objection objection = checkOperandCode(kernel, schedule))
    return objection;
  return checkUnrolling(schedule, kernel.codeSize, kernel.epilogueTensors);
}

Objection checkSchedule(const MapProblem &problem, const Schedule &schedule,
                        const Target &target) {
  if (Objection objection = checkTile(schedule))
    return objection;
  if (schedule.mma().isSingleThreaded)
    return checkCpuSchedule(schedule, target);
  if (schedule != Schedule{.tile = schedule.tile,
                           .workers = schedule.workers,
                           .vector = schedule.vector,
                           .resident = schedule.resident,
                           .overlap = schedule.overlap})
    return "a map's schedule has only tile, workers, vector, resident and "
           "overlap";
  if (Objection objection = checkFields(schedule, target))
    return objection;
  return checkUnrolling(schedule, problem.codeSize, problem.reads);
}

Objection checkSchedule(Operation *op, const Schedule &schedule,
                        const Target &target) {
  if (!ir::productsOf(op).empty())
    return Problem::describesAllOf(op)
               ? checkSchedule(Problem::of(op), schedule, target)
               : "the operands or results differ in their types or layouts, "
                 "and so cannot be one kernel";
  if (auto map = dyn_cast<ir::MapOp>(op))
    return checkSchedule(MapProblem::of(map), schedule, target);
  if (auto attention = dyn_cast<ir::AttentionOp>(op))
    return checkSchedule(AttentionProblem::of(attention), schedule, target);
  if (isRowKernel(op))
    return checkSchedule(RowProblem::of(RowSpace::ofKernel(op)), schedule,
                         target);
  return "the ops cannot be one kernel";
}

LogicalResult verifySchedule(Operation *op, const Schedule &schedule,
                             const Target &target) {
  if (Objection objection = checkSchedule(op, schedule, target))
    return emitError(op->getLoc()) << "impossible schedule: " << *objection;
  return success();
}

FailureOr<Schedule> findSchedule(Operation *op) {
  if (auto schedule = op->getAttrOfType<ir::ScheduleAttr>("schedule"))
    return schedule.getValue();
  return emitError(op->getLoc())
         << "'" << op->getName()
         << "' has no schedule; run hetero-select-schedule first";
}

} // namespace hetero::passes
