#include "codegen/llvm/Supported.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

/// The `llvm.intr` ops that every back end selects without a maths library.
constexpr StringLiteral kPortableIntrinsics[] = {
    "abs",  "assume", "ceil", "copysign", "ctlz",   "ctpop",  "cttz",
    "fabs", "floor",  "fma",  "fmuladd",  "maxnum", "minnum", "roundeven",
    "smax", "smin",   "sqrt", "trunc",    "umax",   "umin"};

/// The oldest chip for NVVM ops, by the start of their names, from the "Target
/// ISA notes" of the PTX manual. The first match counts.
struct ChipNeed {
  StringLiteral prefix;
  int64_t chip;
  bool hopper = false;
};
constexpr ChipNeed kChipNeeds[] = {
    {"wgmma", 90, true},
    {"setmaxregister", 90, true},
    {"cluster", 90},
    {"cp.async.bulk", 90},
    {"elect", 90},
    {"fence", 90},
    {"griddepcontrol", 90},
    {"mapa", 90},
    {"mbarrier.arrive.expect_tx", 90},
    {"mbarrier.try_wait", 90},
    {"read.ptx.sreg.cluster", 90},
    {"read.ptx.sreg.ncluster", 90},
    {"stmatrix", 90},
    {"cp.async", 80},
    {"mbarrier", 80},
    {"mma", 80},
    {"redux", 80},
};

/// In SPIR-V an i1 is a boolean, and no number.
bool computesOnBooleans(Operation *op) {
  auto isBoolean = [](Type type) {
    return getElementTypeOrSelf(type).isInteger(1);
  };
  if (auto compare = dyn_cast<LLVM::ICmpOp>(op))
    return isBoolean(compare.getLhs().getType()) &&
           compare.getPredicate() != LLVM::ICmpPredicate::eq &&
           compare.getPredicate() != LLVM::ICmpPredicate::ne;
  return llvm::any_of(op->getResultTypes(), isBoolean) &&
         !isa<LLVM::AndOp, LLVM::ConstantOp, LLVM::ExtractElementOp,
              LLVM::FCmpOp, LLVM::InsertElementOp, LLVM::OrOp, LLVM::PoisonOp,
              LLVM::SelectOp, LLVM::ShuffleVectorOp, LLVM::TruncOp,
              LLVM::XOrOp>(op);
}

class Checker {
public:
  explicit Checker(const ir::Target &target)
      : target(target), nvidia(target.kind == ir::Target::Kind::Nvidia),
        spirv(!nvidia && target.kind != ir::Target::Kind::Host) {}

  LogicalResult check(Operation *op) {
    // Names and types repeat, and each need be judged only once.
    if (seenNames.insert(op->getName()).second && failed(checkName(op)))
      return failure();
    for (Type type : op->getResultTypes())
      if (failed(checkType(type, op->getLoc())))
        return failure();
    if (spirv && computesOnBooleans(op))
      return refuse(op->getLoc()) << "arithmetic on i1; extend it first";
    if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op))
      return checkFunction(function);
    if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
      if (!(nvidia && call.getIntrin().starts_with("llvm.nvvm.")) &&
          !(target.vnni &&
            call.getIntrin().starts_with("llvm.x86.avx512.vpdpbusd.")) &&
          !(target.kind == ir::Target::Kind::Host && target.simdBytes >= 64 &&
            call.getIntrin() == "llvm.x86.avx512.permvar.sf.512"))
        return refuse(op->getLoc()) << "'" << call.getIntrin() << "'";
    return success();
  }

private:
  InFlightDiagnostic refuse(Location loc) const {
    return emitError(loc) << target.name() << " does not support ";
  }

  LogicalResult checkName(Operation *op) const {
    StringRef name = op->getName().getStringRef();
    if (isa<UnrealizedConversionCastOp>(op))
      return refuse(op->getLoc())
             << "this use of " << op->getResult(0).getType();
    if (name.consume_front("nvvm."))
      return checkChip(op, name);
    if (name.consume_front("llvm.intr.")
            ? hasIntrinsic(name)
            : !isa<LLVM::FRemOp>(op) && (nvidia || !isa<LLVM::InlineAsmOp>(op)))
      return success();
    return refuse(op->getLoc())
           << "'" << op->getName() << "'; did hetero-expand-math run?";
  }

  bool hasIntrinsic(StringRef name) const {
    // The SPIR-V back end selects `fmax` for `maximum`, which loses a NaN.
    if (name == "maximum" || name == "minimum")
      return !spirv;
    if (name == "prefetch")
      return !spirv && !nvidia;
    return llvm::is_contained(kPortableIntrinsics, name);
  }

  LogicalResult checkChip(Operation *op, StringRef name) const {
    if (!nvidia)
      return refuse(op->getLoc()) << "'" << op->getName() << "'";
    const auto *need = llvm::find_if(kChipNeeds, [&](const ChipNeed &entry) {
      return name.starts_with(entry.prefix);
    });
    if (need == std::end(kChipNeeds) ||
        (need->hopper ? target.hopper : target.chip >= need->chip))
      return success();
    return refuse(op->getLoc())
           << "'" << op->getName() << "', which needs sm_" << need->chip
           << (need->hopper ? "a" : " or later");
  }

  LogicalResult checkFunction(LLVM::LLVMFuncOp function) {
    auto isWordCharacter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
    if (StringRef name = function.getName();
        name.empty() || llvm::isDigit(name.front()) ||
        !llvm::all_of(name, isWordCharacter))
      return emitError(function.getLoc())
             << "the kernel's name '" << name << "' is not a C identifier";
    // OpenCL's built-in functions have mangled names.
    if (function.isExternal() &&
        !(spirv && function.getName().starts_with("_Z")))
      return emitError(function.getLoc())
             << "'" << function.getName()
             << "' has no body, and kernels link to no library";
    return success(llvm::all_of(function.getArgumentTypes(), [&](Type type) {
      return succeeded(checkType(type, function.getLoc()));
    }));
  }

  LogicalResult checkType(Type type, Location loc) {
    if (!seenTypes.insert(type).second)
      return success();
    if (auto vector = dyn_cast<VectorType>(type)) {
      if (spirv &&
          !llvm::is_contained({1, 2, 3, 4, 8, 16}, vector.getNumElements()))
        return refuse(loc) << type
                           << "; a vector has 2, 3, 4, 8 or 16 elements";
      return checkType(vector.getElementType(), loc);
    }
    if (auto integer = dyn_cast<IntegerType>(type))
      if (!llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth()))
        return refuse(loc) << type
                           << "; an integer has 1, 8, 16, 32 or 64 bits";
    if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() > 64)
      return refuse(loc) << type;
    if (type.isF64() && !target.f64)
      return emitError(loc) << "this " << target.name() << " device has no f64";
    return success();
  }

  const ir::Target &target;
  bool nvidia;
  bool spirv;
  llvm::DenseSet<OperationName> seenNames;
  llvm::DenseSet<Type> seenTypes;
};

} // namespace

LogicalResult checkSupported(Operation *module, const ir::Target &target) {
  Checker checker(target);
  auto check = [&](Operation *op) { return WalkResult(checker.check(op)); };
  return failure(module->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

} // namespace hetero::codegen
