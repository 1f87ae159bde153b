#include "compiler/source/CheckLimits.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/device/Layout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

/// The least that a tensor of `type` takes unless it is empty. It saturates.
uint64_t leastBytes(ShapedType type) {
  uint64_t bytes = type.getElementType().isIntOrFloat() ? ir::elementBytes(type)
                                                        : sizeof(int64_t);
  for (int64_t size : type.getShape())
    bytes =
        llvm::SaturatingMultiply<uint64_t>(bytes, std::max<int64_t>(size, 1));
  return bytes;
}

LogicalResult checkSizes(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type || !type.hasRank())
    return success();
  for (int64_t size : type.getShape())
    if (size > runtime::kMaxSize)
      return emitError(value.getLoc())
             << type << " has a size of " << size << "; the limit is "
             << runtime::kMaxSize;
  if (leastBytes(type) > runtime::kMaxBytes)
    return emitError(value.getLoc())
           << type << " takes more than the limit of 2^"
           << llvm::Log2_64(runtime::kMaxBytes) << " bytes";
  return success();
}

/// `op` is a GEMM, a map or a reduction.
LogicalResult checkCode(Operation *op) {
  auto gemm = dyn_cast<ir::GemmOp>(op);
  StringRef name = gemm                 ? "the epilogue"
                   : isa<ir::MapOp>(op) ? "the map"
                                        : "the reduction";
  if (int64_t inputs = gemm ? std::ssize(gemm.getInputs())
                            : op->getRegion(0).getNumArguments();
      inputs > ir::kMaxCodeInputs)
    return emitError(op->getLoc())
           << name << " has " << inputs << " inputs; the limit is "
           << ir::kMaxCodeInputs;
  if (int64_t size = ir::codeSize(op->getRegion(0)); size > ir::kMaxCodeSize)
    return emitError(op->getLoc())
           << name << " comes to " << size << " instructions; the limit is "
           << ir::kMaxCodeSize;
  return success();
}

LogicalResult checkTotals(func::FuncOp function) {
  int64_t kernels = llvm::count_if(
      function.getOps(), llvm::IsaPred<ir::GemmOp, ir::MapOp, ir::ReduceOp>);
  uint64_t constantBytes = 0;
  for (auto constant : function.getOps<arith::ConstantOp>())
    if (auto type = dyn_cast<ShapedType>(constant.getType()))
      constantBytes = llvm::SaturatingAdd(constantBytes, leastBytes(type));
  auto check = [&](uint64_t count, StringRef things,
                   uint64_t limit) -> LogicalResult {
    if (count <= limit)
      return success();
    return emitError(function.getLoc())
           << "@" << function.getName() << " has " << count << " " << things
           << "; the limit is " << limit;
  };
  return success(
      succeeded(check(function.getNumArguments() + function.getNumResults(),
                      "arguments and results", ir::kMaxParameters)) &&
      succeeded(
          check(kernels, "GEMMs and maps, once fused", ir::kMaxKernels)) &&
      succeeded(
          check(constantBytes, "bytes of constants", ir::kMaxConstantBytes)));
}

} // namespace

LogicalResult checkLimits(func::FuncOp function) {
  auto fit = [](ValueRange values) {
    return llvm::all_of(
        values, [](Value value) { return succeeded(checkSizes(value)); });
  };
  if (failed(checkTotals(function)) || !fit(function.getArguments()))
    return failure();
  for (Operation &op : function.getOps())
    if (!fit(op.getResults()) ||
        (isa<ir::GemmOp, ir::MapOp, ir::ReduceOp>(op) &&
         failed(checkCode(&op))))
      return failure();
  return success();
}

} // namespace hetero::compiler
