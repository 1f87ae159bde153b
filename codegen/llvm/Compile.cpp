#include "codegen/llvm/Compile.h"

#include "codegen/llvm/FatalErrors.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

/// Without a handler, LLVM prints an error and exits.
struct ErrorCollector : llvm::DiagnosticHandler {
  explicit ErrorCollector(std::string &errors) : errors(errors) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    if (info.getSeverity() == llvm::DS_Error) {
      llvm::raw_string_ostream stream(errors);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
      stream << '\n';
    }
    return true;
  }

  std::string &errors;
};

/// Optional passes ask their context's gate whether to run.
class PassFilter : public llvm::OptPassGate {
public:
  explicit PassFilter(ArrayRef<StringLiteral> skipped) : skipped(skipped) {}

  /// Some passes take time that is quadratic in a function's size. This skips
  /// them for functions that are far larger than any usual kernel, and for
  /// those with very many loads and no loop, such as the sum of split-K's
  /// slices.
  void spareLargeFunctions(llvm::Module &module) {
    constexpr unsigned kLargeInstructions = 20000;
    constexpr int64_t kManyLoads = 128;
    for (llvm::Function &function : module) {
      if (function.isDeclaration())
        continue;
      SmallVector<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>>
          loops;
      llvm::FindFunctionBackedges(function, loops);
      int64_t loads = llvm::count_if(llvm::instructions(function),
                                     llvm::IsaPred<llvm::LoadInst>);
      if (function.getInstructionCount() > kLargeInstructions ||
          (loops.empty() && loads > kManyLoads))
        large.insert(("function (" + function.getName() + ")").str());
    }
  }

  [[nodiscard]] bool isEnabled() const override { return true; }
  [[nodiscard]] bool shouldRunPass(StringRef name,
                                   StringRef subject) const override {
    bool isQuadratic = name == "slsr" || name == "nary-reassociate";
    return !llvm::is_contained(skipped, name) &&
           !(isQuadratic && large.contains(subject));
  }

private:
  ArrayRef<StringLiteral> skipped;
  llvm::StringSet<> large;
};

std::unique_ptr<llvm::TargetMachine>
createTargetMachine(const MachineSpec &machine, std::string &errors) {
  llvm::Triple triple(machine.triple);
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, errors);
  if (!target)
    return nullptr;
  llvm::TargetOptions options;
  // A product and a sum are fused only where the IR says so.
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, machine.processor, machine.features, options, llvm::Reloc::PIC_,
      std::nullopt, machine.level));
}

llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &targetMachine,
                     StringRef passes) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  // Kernels link to no library, so no pass may invent a call to one.
  llvm::TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  functions.registerPass([&] { return llvm::TargetLibraryAnalysis(library); });

  llvm::PassBuilder builder(&targetMachine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager manager;
  if (llvm::Error error = builder.parsePassPipeline(manager, passes))
    return error;
  manager.run(module, modules);
  return llvm::Error::success();
}

/// Leaves machine functions to their owner, rather than free each when done.
struct KeepingPassManager : llvm::legacy::PassManager {
  void add(llvm::Pass *pass) override {
    std::unique_ptr<llvm::Pass> freeing(llvm::createFreeMachineFunctionPass());
    if (pass->getPassID() == freeing->getPassID())
      freeing.reset(pass);
    else
      PassManager::add(pass);
  }
};

/// Frees what the machine functions of `module` hold, but never the few
/// kilobytes at their own addresses.
void retireAddresses(llvm::Module &module, llvm::MachineModuleInfo &info) {
  auto *owner = new llvm::MachineModuleInfo(std::move(info));
  for (llvm::Function &function : module)
    if (llvm::MachineFunction *code = owner->getMachineFunction(function))
      std::destroy_at(code);
  llvm::BuryPointer(owner);
}

LogicalResult generateCode(llvm::Module &module,
                           llvm::TargetMachine &targetMachine,
                           const MachineSpec &machine,
                           llvm::raw_pwrite_stream &stream) {
  KeepingPassManager manager;
  auto *info = new llvm::MachineModuleInfoWrapperPass(&targetMachine);
  // The manager takes `info`.
  if (targetMachine.addPassesToEmitFile(manager, stream, nullptr,
                                        machine.fileType,
                                        /*DisableVerify=*/true, info))
    return failure();
  manager.run(module);
  if (machine.remembersAddresses)
    retireAddresses(module, info->getMMI());
  return success();
}

FailureOr<std::string> runLlvm(Operation *module, const MachineSpec &machine,
                               OutputKind output) {
  std::string errors;
  auto fail = [&](StringRef step) {
    return emitError(module->getLoc())
           << "LLVM could not " << step << " the kernels for " << machine.triple
           << ": " << StringRef(errors).trim();
  };
  std::unique_ptr<llvm::TargetMachine> targetMachine =
      createTargetMachine(machine, errors);
  if (!targetMachine)
    return fail("compile");

  // The translation aligns and folds by this layout.
  module->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(
          module->getContext(),
          targetMachine->createDataLayout().getStringRepresentation()));
  PassFilter filter(machine.skippedPasses);
  llvm::LLVMContext context;
  context.setOptPassGate(filter);
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(errors));
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(
      module, context, "kernels", /*disableVerification=*/true);
  if (!code)
    return failure();
  code->setTargetTriple(targetMachine->getTargetTriple());
  if (llvm::raw_string_ostream stream(errors);
      llvm::verifyModule(*code, &stream))
    return fail("verify");

  if (llvm::Error error = optimize(*code, *targetMachine, machine.passes))
    errors += llvm::toString(std::move(error));
  if (!errors.empty())
    return fail("optimise");
  if (machine.prepare)
    machine.prepare(*code);
  filter.spareLargeFunctions(*code);

  SmallString<0> result;
  llvm::raw_svector_ostream stream(result);
  if (output == OutputKind::LlvmText) {
    stream << *code;
    return std::string(result);
  }
  if (failed(generateCode(*code, *targetMachine, machine, stream)))
    errors = "it cannot write this kind of file";
  if (!errors.empty())
    return fail("compile");
  return std::string(result);
}

} // namespace

FailureOr<std::string> compile(Operation *module, const MachineSpec &machine,
                               OutputKind output) {
  // All of LLVM's state belongs to `runLlvm`, and is abandoned with it.
  FailureOr<std::string> result = failure();
  if (std::optional<std::string> reason =
          catchFatalError([&] { result = runLlvm(module, machine, output); }))
    return emitError(module->getLoc()) << "LLVM gave up on the kernels for "
                                       << machine.triple << ": " << *reason;
  return result;
}

} // namespace hetero::codegen
