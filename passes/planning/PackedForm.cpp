// What planning knows about an operand that is decoded from packed weights.

#include "dialects/hetero/Views.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/PackedInputs.h"
#include "passes/planning/Resources.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

/// To take a field out of its word.
constexpr int64_t kFieldInstructions = 2;

PackedForm::Input describe(const PackedInput &input) {
  ir::ViewAttr view = ir::viewOf(input.get());
  ir::Role unit =
      view.getUnit() < 0 ? ir::Role::Batch : input.roles[view.getUnit()];
  return {.type = getElementTypeOrSelf(input.get()),
          .factor = input.factor,
          .major = unit == ir::Role::K   ? Major::K
                   : unit == ir::Role::M ? Major::M
                   : unit == ir::Role::N ? Major::N
                                         : Major::None,
          .aligned = view.getAligned(),
          .isCut = !view.getWhole()};
}

OperandCode describeRest(ir::MapOp map, ArrayRef<PackedInput> inputs) {
  OperandCode whole = OperandCode::of(map),
              rest{.instructions = kFieldInstructions};
  int64_t dropped = std::ssize(map.getBody().front().getOperations());
  for (Operation *op : findDecodingOps(map, inputs)) {
    --dropped;
    rest.instructions += op->getNumOperands() != 0 && op->getNumResults() != 0;
    rest.gathers |= isa<ir::ExtractOp>(op);
  }
  rest.size = std::max(whole.size - dropped, rest.instructions);
  rest.tensors = std::max<int64_t>(whole.tensors - std::ssize(inputs), 0);
  return rest;
}

} // namespace

std::optional<PackedForm> PackedForm::of(const ProductOperand &operand) {
  SmallVector<PackedInput> inputs = findPackedInputs(operand);
  if (inputs.empty())
    return std::nullopt;
  const PackedInput &codes = inputs.front();
  PackedForm form{.inputs = llvm::map_to_vector<3>(inputs, describe),
                  .period = codes.period(),
                  .code = describeRest(operand.map, inputs)};
  form.hasPairedCodes = form.inputs.front().type.isInteger(32) && codes.order &&
                        !codes.order->empty() &&
                        int64_t{2} << codes.order->front() == codes.factor;

  auto gemm = cast<ir::GemmOp>(operand.use->getOwner());
  if (isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(operand.get())) &&
      ir::elementBytes(
          gemm->getOperand(1 - operand.use->getOperandNumber()).getType()) <= 2)
    form.swap = operand.use->getOperandNumber() == 1;
  return form;
}

bool PackedForm::fits(int64_t depth) const {
  return depth % period == 0 && llvm::all_of(inputs, [&](const Input &input) {
           return depth % input.factor == 0 || input.factor % depth == 0;
         });
}

int64_t PackedForm::granule() const {
  int64_t depth = period;
  for (const Input &input : inputs)
    depth = std::min<int64_t>(std::lcm(depth, input.factor), INT32_MAX);
  return depth;
}

double PackedForm::bytesPerElement() const {
  double bytes = 0;
  for (const Input &input : inputs)
    bytes += static_cast<double>(ir::elementBytes(input.type)) /
             static_cast<double>(input.factor);
  return bytes;
}

bool Matrix::isUnpacked(const ir::Schedule &schedule) const {
  if (!packedForm || !isComputed(schedule) ||
      !packedForm->fits(schedule.tile[2]))
    return false;
  return schedule.mma().isSingleThreaded
             ? schedule.mma().laneDepth == 1
             : schedule.mma().usesTensorCores &&
                   schedule.copy != ir::Copy::Threads &&
                   packedForm->swap == schedule.swap;
}

std::optional<BufferLayout> packedBuffer(const ir::Schedule &schedule,
                                         VectorType tile, int64_t sourceAxis,
                                         bool isCut) {
  if (sourceAxis < 0 || (isCut && schedule.copy != ir::Copy::Tma))
    return std::nullopt;
  BufferLayout layout{.shape = {tile.getDimSize(0), tile.getDimSize(1)},
                      .type = tile.getElementType(),
                      .minor = sourceAxis};
  int64_t length = layout.shape[sourceAxis],
          bytes = length * ir::elementBytes(tile);
  if (layout.shape[1 - sourceAxis] % tile::kSwizzleLines == 0)
    layout.swizzle = widestSwizzle(bytes);
  if (bytes % ir::kVectorBytes != 0 ||
      (!layout.swizzle && length > kMaxBoxSize))
    return std::nullopt;
  return layout;
}

int64_t packedStageBytes(const ir::Schedule &schedule, const PackedForm &form) {
  int64_t bytes = 0;
  for (const PackedForm::Input &input : form.inputs) {
    auto tile = VectorType::get(
        {schedule.tile[0],
         llvm::divideCeilSigned(schedule.tile[2], input.factor)},
        input.type);
    int64_t axis = !input.aligned || input.major == Major::None
                       ? -1
                       : input.major == Major::K;
    if (auto buffer = packedBuffer(schedule, tile, axis, input.isCut))
      bytes += llvm::divideCeilSigned(buffer->bytes(), kBoxAlignment) *
               kBoxAlignment;
  }
  return bytes;
}

} // namespace hetero::passes
