#include "compiler/program/Resume.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/Views.h"
#include "dialects/tile/Outlined.h"
#include "dialects/tile/Stage.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

bool isInternal(Operation *op) {
  if (auto gemm = dyn_cast<ir::GemmOp>(op))
    return gemm.getPlanes() || gemm.getSlices();
  if (auto reduce = dyn_cast<ir::ReduceOp>(op))
    return reduce.getSlices();
  if (auto map = dyn_cast<ir::MapOp>(op))
    for (size_t index : llvm::seq(map.getInputs().size()))
      if (llvm::is_contained(map.getAxesOfInput(index), ir::kSummedAxis))
        return true;
  return isa<ir::AttentionOp, tile::KernelOp, tile::LaunchOp>(op);
}

bool describes(const ir::FunctionSignature::Parameter &parameter, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  Type element = parameter.type;
  if (element.isUnsignedInteger())
    element = IntegerType::get(type.getContext(), 8);
  if (parameter.isScalar || !tensor)
    return parameter.isScalar && type == element;
  return tensor.getElementType() == element &&
         llvm::equal(
             tensor.getShape(), parameter.sizes,
             [](int64_t size, const ir::FunctionSignature::Size &stated) {
               return ShapedType::isDynamic(size) ||
                      (stated.isConstant() && stated.constant == size);
             });
}

std::string nameOf(const ir::Target &target) {
  bool isUnusual = target.kind == ir::Target::Kind::Nvidia && target.opencl;
  return target.name() + (isUnusual ? " through OpenCL" : "");
}

/// The promise of `view` that an argument of class `actual` breaks, if any.
std::string findBrokenPromise(ir::ViewAttr view, runtime::ViewClass actual,
                              RankedTensorType type) {
  int64_t unit = view.getUnit();
  if (unit < 0 || unit >= type.getRank() ||
      (type.getDimSize(unit) == 1 && !view.getAligned()))
    return "";
  if (unit != actual.unitAxis)
    return llvm::formatv("has stride 1 along axis {0}", unit);
  if (view.getAligned() && !actual.aligned)
    return llvm::formatv("starts each line on a multiple of {0} bytes",
                         ir::kVectorBytes);
  if (view.getWhole() && !actual.whole)
    return llvm::formatv("has a multiple of {0} bytes along axis {1}",
                         ir::kVectorBytes, unit);
  return "";
}

/// What the function says of `tensor`, and what each kernel believes.
SmallVector<ir::ViewAttr> viewsOf(Value tensor) {
  SmallVector<ir::ViewAttr> views = {ir::viewOf(tensor)};
  SmallVector<Operation *> sites(tensor.getUsers());
  if (Operation *source = tensor.getDefiningOp())
    sites.push_back(source);
  for (Operation *site : sites) {
    auto call = dyn_cast<func::CallOp>(site);
    auto kernel =
        call ? tile::calledKernel(call) : dyn_cast<tile::KernelOp>(site);
    if (!kernel)
      continue;
    SmallVector<Value> operands(
        site->getOperands().take_front(kernel.getInputs().size()));
    llvm::append_range(operands, site->getResults());
    for (auto [operand, type] :
         llvm::zip(operands, kernel.getBody()->getArgumentTypes()))
      if (auto view = dyn_cast<tile::ViewType>(type); view && operand == tensor)
        views.push_back(view.getLayout());
  }
  return views;
}

} // namespace

bool hasInternalForms(ModuleOp module) {
  return module
      .walk([](Operation *op) { return WalkResult(failure(isInternal(op))); })
      .wasInterrupted();
}

bool isPastFrontend(ModuleOp module) {
  return hasInternalForms(module) ||
         llvm::all_of(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
           return tile::stageOf(function) != tile::LoweringStage::Source;
         });
}

StringRef firstPassLeft(ModuleOp module) {
  using enum tile::LoweringStage;
  tile::LoweringStage stage = Source;
  for (auto function : module.getOps<func::FuncOp>())
    stage = std::max(stage, tile::stageOf(function));
  if (stage >= Vectorized)
    return stage == Mapped ? "hetero-map-to-gpu" : "hetero-rotate-loops";
  return stage == Pipelined ? "hetero-specialize" : "";
}

LogicalResult verifyStages(ModuleOp module) {
  return success(
      llvm::all_of(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return succeeded(tile::verifyStage(function));
      }));
}

LogicalResult checkSignature(func::FuncOp function,
                             const ir::FunctionSignature &signature) {
  auto check =
      [&](StringRef kind, TypeRange types,
          ArrayRef<ir::FunctionSignature::Parameter> stated) -> LogicalResult {
    if (types.size() != stated.size())
      return emitError(function.getLoc())
             << "hetero.signature lists " << stated.size() << " " << kind
             << "s, but the function has " << types.size();
    for (auto [index, type] : llvm::enumerate(types))
      if (!describes(stated[index], type))
        return emitError(function.getLoc())
               << kind << " " << index << " is a " << type
               << ", which is not what hetero.signature says";
    return success();
  };
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("needs one block");
  return success(
      succeeded(
          check("argument", function.getArgumentTypes(), signature.inputs)) &&
      succeeded(check("result", function.getResultTypes(), signature.outputs)));
}

LogicalResult fitTarget(ModuleOp module, const ir::Target &device) {
  auto stated = module->getAttrOfType<ir::TargetAttr>(ir::kTargetAttrName);
  ir::Target target = stated ? stated.getValue() : device;
  if (nameOf(target) != nameOf(device))
    return emitError(module.getLoc())
           << "the IR was lowered for " << nameOf(target)
           << ", and cannot run on " << nameOf(device);
  target.sharedBytes = std::min(target.sharedBytes, device.sharedBytes);
  target.maxThreads = std::min(target.maxThreads, device.maxThreads);
  target.parameterBytes =
      std::min(target.parameterBytes, device.parameterBytes);
  module->setAttr(ir::kTargetAttrName,
                  ir::TargetAttr::get(module.getContext(), target));

  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    int64_t threads = 0, bytes = 0;
    if (auto kernel = dyn_cast<tile::KernelOp>(op))
      threads = kernel.getSchedule().getValue().workerThreads();
    if (auto launch = dyn_cast<tile::LaunchOp>(op)) {
      threads = launch.getThreadsAttr().getInt();
      bytes = launch.getSharedBytesAttr().getInt();
    }
    if (threads > device.maxThreads)
      return emitError(op->getLoc())
             << "the kernel has " << threads << " threads to a block; "
             << device.name() << " allows " << device.maxThreads;
    if (bytes > device.sharedBytes)
      return emitError(op->getLoc())
             << "the kernel needs " << bytes << " bytes of shared memory; "
             << device.name() << " has " << device.sharedBytes;
    return success();
  });
  return failure(result.wasInterrupted());
}

LogicalResult checkViews(func::FuncOp function, const runtime::Guard &guard) {
  SmallVector<Value> tensors(function.getArguments());
  llvm::append_range(tensors, function.front().getTerminator()->getOperands());
  size_t inputs = function.getNumArguments();
  for (auto [index, tensor] : llvm::enumerate(tensors)) {
    auto type = dyn_cast<RankedTensorType>(tensor.getType());
    if (!type)
      continue;
    for (ir::ViewAttr view : viewsOf(tensor))
      if (std::string promise =
              findBrokenPromise(view, guard.views[index], type);
          !promise.empty())
        return emitError(function.getLoc())
               << "the IR was lowered on the promise that "
               << (index < inputs ? "argument " : "result ")
               << (index < inputs ? index : index - inputs) << " " << promise
               << " (" << view << "), and this one does not";
  }
  return success();
}

} // namespace hetero::compiler
