#include "compiler/program/Specialize.h"

#include "compiler/program/Resume.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/ScheduleFields.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/tile/Stage.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/CompleteSchedule.h"
#include "passes/planning/FuseAttention.h"
#include "passes/planning/FuseProducts.h"
#include "passes/planning/RowFusion.h"
#include "passes/planning/ScheduleRules.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

constexpr StringLiteral kSchedulePrefix = "#hetero.schedule<";

/// A dynamic size about which a guard says nothing.
constexpr int64_t kDefaultSize = 4096;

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
  // Room beyond the usual is left unused, so that such devices share code.
  target->parameterBytes =
      std::min(target->parameterBytes,
               info.maxParameterBytes > 0 ? info.maxParameterBytes : INT64_MAX);
  replace(target->simdBytes, info.simdBytes);
  replace(target->cacheBytes, info.cacheBytes);
  replace(target->gigabytesPerSecond, info.gigabytesPerSecond);
  target->opencl |= info.throughOpenCL;
  target->f64 = info.hasF64;
  target->vnni = info.hasVnni;
  replace(target->sharedPoolBytes, info.sharedPoolBytes);
  replace(target->accumulatorRegisters, info.accumulatorRegisters);
  if (info.matrices) {
    target->subgroupThreads = info.matrices->subgroupThreads;
    target->matrixShape = info.matrices->shape;
    target->matrixDepths = info.matrices->depths;
  }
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
int64_t expectedSize(const runtime::Size &size, const runtime::Guard &guard) {
  if (size.isConstant())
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
      llvm::map_to_vector(parameter.sizes, [&](const runtime::Size &size) {
        return expectedSize(size, guard);
      });
  return ir::ViewAttr::get(context, view.unitAxis, view.aligned,
                           view.whole && view.aligned && view.unitAxis >= 0,
                           DenseI64ArrayAttr::get(context, sizes));
}

} // namespace

void setTarget(Session &session, ModuleOp module,
               const runtime::TargetInfo &info, bool keepsOwn) {
  auto target = ir::TargetAttr::getChecked(
      [&] { return emitError(UnknownLoc::get(session.context())); },
      session.context(), resolveTarget(info));
  session.check(success(target != nullptr), Error::Code::InvalidArgument);
  if (!info.hasF64)
    session.check(refuseF64(module), Error::Code::Unsupported);
  if (keepsOwn)
    session.check(fitTarget(module, target.getValue()),
                  Error::Code::Unsupported);
  else
    module->setAttr(ir::kTargetAttrName, target);
}

void setGuard(func::FuncOp function, const runtime::Signature &signature,
              const runtime::Guard &guard, bool keepsViews) {
  size_t inputs = signature.inputs.size();
  size_t parameters = inputs + signature.outputs.size();
  if (guard.views.size() != parameters)
    throw Error(Error::Code::InvalidArgument,
                llvm::formatv("a guard has {0} views for {1} parameters",
                              guard.views.size(), parameters));
  MLIRContext *context = function.getContext();
  if (!guard.mayUseWorkspace)
    function->setAttr(ir::kNoWorkspaceAttrName, UnitAttr::get(context));
  // All at once, since setting one copies the whole list.
  auto withViews = [&](ArrayRef<runtime::Parameter> list, ArrayAttr old,
                       size_t first) {
    SmallVector<DictionaryAttr> dictionaries;
    for (auto [index, parameter] : llvm::enumerate(list)) {
      NamedAttrList attributes(old ? cast<DictionaryAttr>(old[index])
                                   : DictionaryAttr());
      if (parameter.joinedAxes != 0 && !guard.views[first + index].joins)
        attributes.set(ir::kStridedAttrName, UnitAttr::get(context));
      if (!parameter.isScalar && !keepsViews)
        attributes.set(
            ir::kViewAttrName,
            makeView(context, parameter, guard.views[first + index], guard));
      dictionaries.push_back(attributes.getDictionary(context));
    }
    return dictionaries;
  };
  function.setAllArgAttrs(
      withViews(signature.inputs, function.getArgAttrsAttr(), 0));
  function.setAllResultAttrs(
      withViews(signature.outputs, function.getResAttrsAttr(), inputs));
}

ir::ScheduleAttr parseSchedule(Session &session, StringRef text) {
  text = text.trim();
  if (std::ssize(text) > ir::kMaxScheduleBytes)
    throw Error(Error::Code::InvalidProgram,
                llvm::formatv("a schedule has {0} characters; the limit is {1}",
                              text.size(), ir::kMaxScheduleBytes));
  auto refuse = [&](const Twine &problem) {
    return Error(Error::Code::InvalidProgram,
                 ("in the schedule '" + text + "': " + problem).str());
  };
  StringRef fields = text;
  if (fields.consume_front(kSchedulePrefix) && !fields.consume_back(">"))
    throw refuse("expected '>' at the end");
  // With these, the text could leave the attribute and reach other parsers.
  if (size_t stray = fields.find_first_of("<>/\""); stray != StringRef::npos)
    throw refuse("unexpected '" + fields.substr(stray, 1) + "'");
  std::string whole = (kSchedulePrefix + fields + ">").str();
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
    throw refuse(problem);
  return cast<ir::ScheduleAttr>(schedule);
}

SmallVector<ir::ScheduleAttr> parseSchedules(Session &session, StringRef text) {
  SmallVector<ir::ScheduleAttr> schedules;
  for (StringRef part : llvm::split(text, ';'))
    schedules.push_back(parseSchedule(session, part));
  return schedules;
}

/// The names of the fields in `text`, which is a valid schedule. Null for a
/// whole attribute, which means just what it does in IR.
static ArrayAttr listStatedFields(Builder builder, StringRef text) {
  if (text.contains(kSchedulePrefix))
    return {};
  SmallVector<StringRef> names;
  for (StringRef part : llvm::split(text, ','))
    if (part.contains('='))
      names.push_back(part.split('=').first.trim());
  return builder.getStrArrayAttr(names);
}

static SmallVector<Operation *> listKernels(func::FuncOp function) {
  return llvm::filter_to_vector(llvm::make_pointer_range(function.getOps()),
                                ir::isKernelOp);
}

static void setSchedule(Operation *op, ir::ScheduleAttr schedule,
                        StringRef text) {
  op->setAttr("schedule", schedule);
  if (ArrayAttr stated = listStatedFields(Builder(op), text))
    op->setAttr(ir::kStatedFieldsAttrName, stated);
}

/// Gives `schedule` to each kernel that multiplies, or to the maps if there is
/// none. A fused kernel that cannot take it is taken apart.
static void shareSchedule(func::FuncOp function, ir::ScheduleAttr schedule,
                          StringRef text, const ir::Target &target) {
  for (auto fused : llvm::to_vector(function.getOps<ir::FusedOp>())) {
    if (ir::productsOf(fused).empty())
      continue;
    setSchedule(fused, schedule, text);
    passes::completeSchedule(fused, target);
    if (passes::checkSchedule(passes::Problem::of(fused),
                              fused.getScheduleAttr().getValue(), target))
      ir::dissolve(fused);
  }
  SmallVector<Operation *> all = listKernels(function);
  auto products = llvm::filter_to_vector(all, [](Operation *op) {
    return isa<ir::AttentionOp>(op) || !ir::productsOf(op).empty();
  });
  for (Operation *op : products.empty() ? ArrayRef(all) : ArrayRef(products))
    setSchedule(op, schedule, text);
}

void planKernels(Session &session, func::FuncOp function, StringRef text) {
  SmallVector<ir::ScheduleAttr> schedules;
  if (!text.empty())
    schedules = parseSchedules(session, text);
  ir::Target target =
      session.take(ir::findTarget(function), Error::Code::Internal);
  // Attention that cannot take the one schedule stays apart, like a fused
  // kernel.
  auto takesSchedule = [&](ir::AttentionOp op) {
    if (schedules.size() != 1)
      return true;
    setSchedule(op, schedules.front(), text);
    passes::completeSchedule(op, target);
    return !passes::checkSchedule(passes::AttentionProblem::of(op),
                                  op.getScheduleAttr().getValue(), target);
  };
  passes::fuseRows(function);
  if (!function->hasAttr(tile::kStageAttrName) &&
      (schedules.size() < 2 ||
       schedules.size() != listKernels(function).size())) {
    passes::fuseAttention(function, takesSchedule);
    passes::fuseProducts(function, target);
  }
  tile::advanceStage(function, tile::LoweringStage::Targeted);
  if (schedules.size() == 1)
    shareSchedule(function, schedules.front(), text, target);
  if (schedules.size() < 2)
    return;
  SmallVector<Operation *> ops = listKernels(function);
  if (schedules.size() != ops.size())
    throw Error(
        Error::Code::InvalidProgram,
        llvm::formatv("there are {0} schedules, but the program's GEMMs "
                      "and maps, once fused, number {1}",
                      schedules.size(), ops.size()));
  SmallVector<StringRef> texts(llvm::split(text, ';'));
  for (auto [op, schedule, part] : llvm::zip(ops, schedules, texts))
    setSchedule(op, schedule, part);
}

std::string printSchedule(ir::ScheduleAttr schedule) {
  std::string whole;
  llvm::raw_string_ostream(whole) << Attribute(schedule);
  // An empty text would ask for no schedule, not for all the defaults.
  StringRef fields =
      StringRef(whole).drop_front(kSchedulePrefix.size()).drop_back();
  return fields.empty() ? whole : fields.str();
}

std::vector<std::string> printSchedules(ModuleOp module) {
  std::vector<std::string> schedules;
  module.walk([&](Operation *op) {
    if (auto schedule = op->getAttrOfType<ir::ScheduleAttr>("schedule"))
      schedules.push_back(printSchedule(schedule));
  });
  return schedules;
}

} // namespace hetero::compiler
