#include "codegen/jit/Specialize.h"

#include "dialects/hetero/HeteroOps.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

constexpr StringLiteral kSchedulePrefix = "#hetero.schedule<";

ir::Target resolveTarget(const runtime::TargetInfo &info) {
  std::optional<ir::Target> target = ir::Target::named(info.name);
  if (!target)
    throw Error(Error::Code::InvalidArgument,
                "unknown target '" + info.name + "'; the targets are " +
                    ir::Target::knownNames().str());
  auto replace = [](int64_t &usual, int64_t given) {
    usual = given > 0 ? given : usual;
  };
  replace(target->multiprocessors, info.multiprocessors);
  replace(target->sharedBytes, info.sharedBytes);
  replace(target->maxThreads, info.maxThreads);
  replace(target->simdBytes, info.simdBytes);
  replace(target->cacheBytes, info.cacheBytes);
  replace(target->gigabytesPerSecond, info.gigabytesPerSecond);
  target->opencl |= info.throughOpenCL;
  target->f64 = info.hasF64;
  return *target;
}

LogicalResult refuseF64(ModuleOp module) {
  auto isF64 = [](Type type) { return getElementTypeOrSelf(type).isF64(); };
  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    if (llvm::none_of(op->getOperandTypes(), isF64) &&
        llvm::none_of(op->getResultTypes(), isF64))
      return success();
    return emitError(op->getLoc())
           << "'" << op->getName() << "' needs f64, which the device lacks";
  });
  return failure(result.wasInterrupted());
}

/// The schedule suits a range's largest size. The last range has no real end,
/// so a few times its start stands in for that.
int64_t expectedSize(runtime::Size size, const runtime::Guard &guard) {
  if (size.input < 0)
    return size.constant;
  for (const runtime::SizeRange &range : guard.ranges) {
    if (range.input != size.input || range.axis != size.axis)
      continue;
    if (range.min > 1)
      return std::min(range.max, 4 * range.min);
    return std::min(range.max, kDefaultSize);
  }
  return kDefaultSize;
}

ir::ViewAttr makeView(MLIRContext *context, const runtime::Parameter &parameter,
                      runtime::ViewClass view, const runtime::Guard &guard) {
  if (view.unitAxis < -1 || view.unitAxis >= std::ssize(parameter.sizes))
    throw Error(Error::Code::InvalidArgument,
                llvm::formatv("a guard has unit axis {0} at rank {1}",
                              view.unitAxis, parameter.sizes.size()));
  SmallVector<int64_t> sizes =
      llvm::map_to_vector(parameter.sizes, [&](runtime::Size size) {
        return expectedSize(size, guard);
      });
  return ir::ViewAttr::get(context, view.unitAxis, view.aligned,
                           view.whole && view.aligned && view.unitAxis >= 0,
                           DenseI64ArrayAttr::get(context, sizes));
}

} // namespace

void setTarget(Session &session, ModuleOp module,
               const runtime::TargetInfo &info) {
  auto target = ir::TargetAttr::getChecked(
      [&] { return emitError(UnknownLoc::get(session.context())); },
      session.context(), resolveTarget(info));
  session.check(success(target != nullptr), Error::Code::InvalidArgument);
  if (!info.hasF64)
    session.check(refuseF64(module), Error::Code::Unsupported);
  module->setAttr(ir::kTargetAttrName, target);
}

void setGuard(func::FuncOp function, const runtime::Signature &signature,
              const runtime::Guard &guard) {
  size_t inputs = signature.inputs.size();
  size_t parameters = inputs + signature.outputs.size();
  if (guard.views.size() != parameters)
    throw Error(Error::Code::InvalidArgument,
                llvm::formatv("a guard has {0} views for {1} parameters",
                              guard.views.size(), parameters));
  MLIRContext *context = function.getContext();
  for (auto [index, input] : llvm::enumerate(signature.inputs))
    if (!input.isScalar)
      function.setArgAttr(index, ir::kViewAttrName,
                          makeView(context, input, guard.views[index], guard));
  for (auto [index, output] : llvm::enumerate(signature.outputs))
    function.setResultAttr(
        index, ir::kViewAttrName,
        makeView(context, output, guard.views[inputs + index], guard));
  if (!guard.mayUseWorkspace)
    function->setAttr(ir::kNoWorkspaceAttrName, UnitAttr::get(context));
}

ir::ScheduleAttr parseSchedule(Session &session, StringRef text) {
  text = text.trim();
  std::string whole = text.starts_with(kSchedulePrefix)
                          ? text.str()
                          : (kSchedulePrefix + text + ">").str();
  MLIRContext *context = session.context();
  Attribute schedule;
  std::string problem;
  {
    // A place in a buffer that the user never saw would only mislead.
    ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
      problem = problem.empty() ? diagnostic.str() : problem;
    });
    schedule = parseAttribute(whole, context);
  }
  if (!schedule)
    throw Error(Error::Code::InvalidProgram,
                ("in the schedule '" + text + "': " + problem).str());
  return cast<ir::ScheduleAttr>(schedule);
}

void setSchedule(func::FuncOp function, ir::ScheduleAttr schedule) {
  for (auto gemm : function.getOps<ir::GemmOp>())
    gemm.setScheduleAttr(schedule);
  if (function.getOps<ir::GemmOp>().empty())
    for (auto map : function.getOps<ir::MapOp>())
      map.setScheduleAttr(schedule);
}

std::vector<std::string> printSchedules(ModuleOp module) {
  std::vector<std::string> schedules;
  module.walk([&](Operation *op) {
    auto schedule = op->getAttrOfType<ir::ScheduleAttr>("schedule");
    if (!schedule)
      return;
    std::string whole;
    llvm::raw_string_ostream(whole) << Attribute(schedule);
    // An empty text would ask for no schedule, not for all the defaults.
    StringRef fields =
        StringRef(whole).drop_front(kSchedulePrefix.size()).drop_back();
    schedules.push_back(fields.empty() ? whole : fields.str());
  });
  return schedules;
}

} // namespace hetero::codegen
