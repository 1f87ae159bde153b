// As for a GEMM, no rule looks at the batch or the lengths, so a schedule that
// is legal runs at every size.

#include "passes/planning/AttentionSchedule.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/Views.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/planning/ScoreCode.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace hetero::passes {
namespace {

using ir::AttentionOp;
using ir::Copy;
using ir::Schedule;

/// From the CUDA driver's description of tensor maps.
constexpr int64_t kMaxTmaRank = 5;
/// Addresses, counters, and each row's maximum and sum.
constexpr int64_t kLeastSpareRegisters = 26;

/// `majors` are for the tensor's `axes`, which are those of its matrices.
Matrix describe(Value tensor, std::array<int64_t, 2> axes,
                std::array<Major, 2> majors) {
  ir::ViewAttr view = ir::viewOf(tensor);
  Matrix matrix{.type = getElementTypeOrSelf(tensor),
                .aligned =
                    view.getAligned() &&
                    cast<ShapedType>(tensor.getType()).getRank() <= kMaxTmaRank,
                .isCut = !view.getWhole()};
  for (auto [axis, major] : llvm::zip(axes, majors))
    if (axis >= 0 && axis == view.getUnit())
      matrix.major = major;
  return matrix;
}

/// The schedule as the first product has it.
Schedule scheduleOfScores(const AttentionProblem &p, Schedule s) {
  s.tile[s.swap ? 0 : 1] = s.tile[2];
  s.tile[2] = p.tileDepth(s);
  return s;
}

/// The buffer of a GPU for an operand of the product that has the schedule `s`.
BufferLayout bufferOf(const Matrix &operand, const Schedule &s, int64_t side,
                      Type type) {
  int64_t sourceAxis = operand.major == Major::None ? -1
                       : operand.major == Major::K  ? 1 - side
                                                    : side;
  return operandBuffer(s, side, type, sourceAxis);
}

std::array<BufferLayout, 3> buffersOf(const AttentionProblem &p,
                                      const Schedule &s) {
  auto [ofScores, ofValues] = p.operandTypes(s);
  Schedule first = scheduleOfScores(p, s);
  return {bufferOf(p.q, first, 0, ofScores), bufferOf(p.k, first, 1, ofScores),
          bufferOf(p.v, s, 1, ofValues)};
}

int64_t cpuBytesOf(const AttentionProblem &p, const Schedule &s) {
  // Two of the result, and the products, the scores and the weights. A padded
  // buffer has up to two more cache lines in each row.
  constexpr int64_t kRowValues = 8, kPaddingBytes = 128;
  int64_t bytes = ir::elementBytes(p.accumulatorType);
  int64_t queries = s.tile[s.swap ? 1 : 0], columns = s.tile[s.swap ? 0 : 1];
  int64_t total = (2 * columns + 3 * s.tile[2] + kRowValues) * queries * bytes +
                  5 * s.tile[0] * kPaddingBytes + kRowValues * ir::kVectorBytes;
  if (!s.promote)
    return total;
  Schedule first = scheduleOfScores(p, s);
  auto bytesOfA = [&](const Matrix &operand, const Schedule &own) -> int64_t {
    return cpuPacksA(own, operand.major == Major::K,
                     operand.type != p.accumulatorType)
               ? cpuOperandBuffer(own, 0, p.accumulatorType).bytes()
               : 0;
  };
  return total + cpuOperandBuffer(first, 1, p.accumulatorType).bytes() +
         bytesOfA(p.k, first) + bytesOfA(p.v, s);
}

/// Where the workers share a row, the weights and the rows' maxima and sums go
/// through shared memory. With cooperative matrices they always do, and up to
/// four threads of a worker share a row.
int64_t exchangeBytes(const AttentionProblem &p, const Schedule &s) {
  int64_t bytes = ir::elementBytes(p.operandTypes(s)[1]);
  int64_t scratch = scratchBytes(s);
  if (s.mma().usesTensorCores && s.workers[1] == 1 && bytes == 2 && !scratch)
    return 0;
  int64_t ofSums =
      s.workers[1] * (scratch ? 4 : 1) * ir::elementBytes(p.accumulatorType);
  return scratch +
         s.tile[0] * (s.tile[2] * bytes + 2 * ofSums + 3 * ir::kVectorBytes);
}

Objection checkCpu(const AttentionProblem &p, const Schedule &s,
                   const ir::Target &target) {
  if (s.mma().laneDepth > 1 || s.group > 1 || (s.promote && !s.swap))
    return "attention on a CPU needs instruction = simd, no group, and swap if "
           "it has promote";
  // The second product's rules cover the register tile.
  Matrix plain{.type = p.accumulatorType, .major = Major::K};
  Problem product{.a = plain,
                  .b = plain,
                  .result = plain,
                  .accumulatorType = p.accumulatorType};
  if (Objection objection = checkCpuSchedule(product, s, target))
    return objection;
  if (sumsAlongK(s) || s.tile[2] % registerTile(s)[s.swap ? 0 : 1])
    return formatv("attention needs a register tile of whole vectors, which "
                   "divides the tile's {0} keys",
                   s.tile[2]);
  return std::nullopt;
}

Objection checkShapes(const AttentionProblem &p, const Schedule &s,
                      const ir::Target &target) {
  std::array<Type, 2> types = p.operandTypes(s);
  for (auto [own, type] :
       llvm::zip(std::array{scheduleOfScores(p, s), s}, types)) {
    int64_t rows = own.tile[0] / s.workers[0],
            columns = own.tile[1] / s.workers[1];
    auto unit = type ? s.mma().shape(type, columns, target) : std::nullopt;
    if (!unit)
      return formatv("instruction = {0} cannot take this attention's types",
                     s.mma().keyword);
    if (rows % (*unit)[0] || own.tile[1] % (s.workers[1] * (*unit)[1]) ||
        own.tile[2] % (*unit)[2] ||
        (s.mma().maxColumns && columns > s.mma().maxColumns))
      return formatv("the workers cannot share a product of {0}x{1}x{2} in "
                     "multiples of {3}x{4}x{5}",
                     own.tile[0], own.tile[1], own.tile[2], (*unit)[0],
                     (*unit)[1], (*unit)[2]);
    if (s.mma().usesTensorCores)
      continue;
    if (rows * columns * own.tile[2] > ir::kMaxUnrolledProducts ||
        (!s.promote &&
         std::max(rows, columns) * own.tile[2] > ir::kMaxReadPerThread))
      return formatv("tile gives each thread a product of {0}x{1}x{2}, which "
                     "is too much code",
                     rows, columns, own.tile[2]);
  }
  return std::nullopt;
}

Objection checkThreads(const AttentionProblem &p, const Schedule &s,
                       const ir::Target &target) {
  ThreadPlan plan = planThreads(s, p.accumulatorBytes(s));
  if (plan.threads() > target.maxThreads ||
      (plan.producerRegisters && !target.hasRegisterReallocation()))
    return formatv("{0} cannot run a block of {1} threads with these registers",
                   target.name(), plan.threads());
  int64_t scores = s.tile[0] * s.tile[2] / s.workerThreads();
  if (scores > ir::kMaxAccumulatorsPerThread ||
      scores * p.codeSize > ir::kMaxUnrolledSize ||
      scores * p.tensors > ir::kMaxUnrolledReads)
    return formatv("tile gives each thread {0} scores, which is too much code",
                   scores);
  if (!s.mma().usesTensorCores)
    return s.tile[0] / s.workers[0] * s.tile[2] > ir::kMaxAccumulatorsPerThread
               ? Objection("tile has each thread hold too many weights")
               : std::nullopt;
  if (plan.accumulatorRegisters + kLeastSpareRegisters > plan.registers ||
      std::max(s.tile[1], s.tile[2]) / s.workers[1] >
          2 * (plan.initialRegisters - kLeastSpareRegisters))
    return formatv("tile needs {0} registers in each thread; with these "
                   "workers and resident there are {1}",
                   plan.accumulatorRegisters + kLeastSpareRegisters,
                   plan.registers);
  return std::nullopt;
}

Objection checkBuffers(const AttentionProblem &p, const Schedule &s) {
  for (auto [name, operand, buffer] : llvm::zip(
           StringRef("QKV"), std::array{p.q, p.k, p.v}, buffersOf(p, s))) {
    bool isCopied = name != 'Q' && s.copy != Copy::Threads;
    int64_t lineBytes =
        buffer.shape[buffer.minor] * ir::elementBytes(buffer.type);
    if ((buffer.needsSwizzle && !buffer.swizzle) ||
        (isCopied && lineBytes % ir::kVectorBytes))
      return formatv("tile gives {0} lines that its buffer cannot have", name);
    if ((!isCopied || s.copy != Copy::Tma) &&
        buffer.shape[0] * buffer.shape[1] / s.workerThreads() >
            ir::kMaxCopiedPerThread)
      return formatv("tile has each thread copy too many elements of {0}",
                     name);
    bool isAcrossK = buffer.minor == (name == 'Q' ? 0 : 1);
    if (isAcrossK && !s.mma().readsAcrossK(ir::elementBytes(buffer.type)))
      return formatv("{0} cannot read {1} in its order", s.mma().keyword, name);
    if (isCopied && (operand.type != buffer.type || !operand.aligned ||
                     operand.major == Major::None ||
                     (operand.isCut && s.copy == Copy::CpAsync)))
      return formatv(
          "{0} needs copy = threads for its type, order or alignment", name);
  }
  if (s.staging &&
      (s.splitK > 1 || p.isSplit || p.result.major != Major::N ||
       !p.result.aligned || !stagingBuffer(s, p.result.type).swizzle))
    return "staging needs one result, with aligned rows of a multiple of 32 "
           "bytes";
  return std::nullopt;
}

Objection checkGpu(const AttentionProblem &p, const Schedule &s,
                   const ir::Target &target) {
  if (s.swap || s.flush || s.pack || s.splitPrecision || s.teams > 1 ||
      s.group > 1 || s.cluster[1] > 1)
    return "attention on a GPU takes no swap, flush, pack, split_precision, "
           "teams or group, and clusters only along the queries";
  if (Objection objection = checkFields(s, target))
    return objection;
  if (s.cluster[0] > 1 &&
      (p.skipsByQuery || s.tile[2] % (s.cluster[0] * tile::kSwizzleLines) ||
       p.k.major != Major::K || p.v.major != Major::N))
    return "the blocks of a cluster must see the same keys, and share them out";
  if (Objection objection = checkShapes(p, s, target))
    return objection;
  if (Objection objection = checkThreads(p, s, target))
    return objection;
  return s.promote ? checkBuffers(p, s) : std::nullopt;
}

} // namespace

AttentionProblem AttentionProblem::of(AttentionOp op) {
  auto inputOf = [&](unsigned input, std::array<Major, 2> majors) {
    return describe(op.getInputs()[input],
                    {op.findMatrixAxis(input, 0), op.findMatrixAxis(input, 1)},
                    majors);
  };
  auto sizeOf = [&](unsigned input, int64_t side) {
    return ir::expectedSize(op.getInputs()[input],
                            op.findMatrixAxis(input, side));
  };
  int64_t rank = op.getType().getRank();
  AttentionProblem p{
      .keys = sizeOf(AttentionOp::K, 0),
      .depth = sizeOf(AttentionOp::K, 1),
      .width = sizeOf(AttentionOp::V, 1),
      .q = inputOf(AttentionOp::Q, {Major::M, Major::K}),
      .k = inputOf(AttentionOp::K, {Major::N, Major::K}),
      .v = inputOf(AttentionOp::V, {Major::K, Major::N}),
      .result = describe(op.getResult(0), {-1, rank - 1}, {Major::M, Major::N}),
      .accumulatorType = op.getAccumulatorType(),
      .weightType = op.getWeights(),
      .allowsTf32 = op.getAllowsTf32(),
      .codeSize = ir::expandedSize(op.getScores()),
      .tensors = llvm::count_if(
          op.getInputs().drop_front(AttentionOp::FirstOfScores).getTypes(),
          llvm::IsaPred<TensorType>),
      .skipsByQuery = ScoreCode(op).skipsByQuery(),
      .isSplit = op.getSlices(),
      .maySplit = !op.getSlices() && rank < ir::kMaxRank &&
                  !op->getParentOp()->hasAttr(ir::kNoWorkspaceAttrName)};
  int64_t axis = op.getSlices() ? 1 : 0;
  for (int64_t number : op.getAxesOfResult())
    if (int64_t size = ir::expectedSize(op.getResult(0), axis++);
        number == op.getBatchRank())
      p.queries = size;
    else if (number < op.getBatchRank())
      p.batch = std::min<int64_t>(p.batch * size, INT32_MAX);
  return p;
}

std::array<Type, 2> AttentionProblem::operandTypes(const Schedule &s) const {
  // Sums of 8-bit floats would need accumulator promotion.
  auto widen = [&](Type type) -> Type {
    return ir::elementBytes(type) == 1 && ir::elementBytes(k.type) == 1
               ? Float16Type::get(type.getContext())
               : type;
  };
  auto typeOf = [&](Type a, Type b) {
    return s.mma().operandType(a, {a, b, accumulatorType, allowsTf32});
  };
  return {typeOf(widen(q.type), k.type), typeOf(weightType, v.type)};
}

int64_t AttentionProblem::tileDepth(const Schedule &s) const {
  // A line of 32 elements has a swizzle of 64 bytes, and so few TMA boxes.
  int64_t unit = s.mma().isSingleThreaded   ? 1
                 : !s.mma().usesTensorCores ? s.vector
                 : depth <= 16              ? 16
                                            : 32;
  return llvm::divideCeilSigned(depth, unit) * unit;
}

int64_t AttentionProblem::sharedBytes(const Schedule &s) const {
  if (s.mma().isSingleThreaded)
    return cpuBytesOf(*this, s);
  int64_t bytes = exchangeBytes(*this, s);
  if (!s.promote)
    return bytes;
  auto [ofQ, ofK, ofV] = buffersOf(*this, s);
  return bytes + ofQ.bytes() + stagingBuffer(s, result.type).bytes() +
         s.stages * (ofK.bytes() + ofV.bytes() +
                     (s.copy == Copy::Tma ? 2 * kMbarrierBytes : 0));
}

int64_t AttentionProblem::accumulatorBytes(const Schedule &s) const {
  return llvm::divideCeilSigned(
      (s.tile[1] + s.tile[2]) * ir::elementBytes(accumulatorType), s.tile[1]);
}

cost::LaunchSizes AttentionProblem::sizes() const {
  return {.batch = static_cast<double>(batch),
          .m = static_cast<double>(queries),
          .n = static_cast<double>(width),
          .k = static_cast<double>(keys)};
}

Objection checkSchedule(const AttentionProblem &problem, const Schedule &s,
                        const ir::Target &target) {
  if (int64_t size = *llvm::max_element(s.tile); size > ir::kMaxTile)
    return formatv("tile has a size of {0}; the limit is {1}", size,
                   ir::kMaxTile);
  if (s.tile[2] < 2 || s.tile[s.swap ? 0 : 1] < 2)
    return "attention needs a tile of at least 2 columns and 2 keys";
  if (s.splitK > 1 && !problem.maySplit)
    return "split_k needs a workspace, and a result with an axis to spare";
  if (Objection objection = s.mma().isSingleThreaded
                                ? checkCpu(problem, s, target)
                                : checkGpu(problem, s, target))
    return objection;
  if (int64_t bytes = problem.sharedBytes(s); bytes > target.sharedBytes)
    return formatv("tile {0}x{1}x{2} with {3} stages needs {4} KiB of shared "
                   "memory; {5} has {6}",
                   s.tile[0], s.tile[1], s.tile[2], s.stages,
                   llvm::divideCeil(bytes, 1024), target.name(),
                   target.sharedBytes / 1024);
  return std::nullopt;
}

} // namespace hetero::passes
