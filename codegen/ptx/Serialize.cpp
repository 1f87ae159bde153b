#include "codegen/ptx/Serialize.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace mlir;

namespace hetero::codegen {
namespace {

/// The chips that LLVM knows, and the first PTX version that has each. A driver
/// refuses a version newer than itself, so a module asks for no more than its
/// chip and its instructions need. All are from the PTX manual's release notes.
struct PtxChip {
  int64_t capability;
  int ptxVersion;
};
constexpr PtxChip kChips[] = {{75, 63},  {80, 70},  {86, 71},  {87, 74},
                              {89, 78},  {90, 78},  {100, 86}, {103, 88},
                              {110, 90}, {120, 87}, {121, 88}};
constexpr int kHopperPtxVersion = 80;

/// An instruction that came later than the first chip that has it. It is known
/// by a part of the name of its op or intrinsic, or of its inline PTX.
struct LateInstruction {
  StringLiteral part;
  int ptxVersion;
  int64_t onlyChip = 0;
};
constexpr LateInstruction kLateInstructions[] = {
    {"ldmatrix", 65},
    {"cp.async.bulk", 80},
    {"cluster.arrive.relaxed", 80},
    {"elect.sync", 80},
    {"expect_tx", 80},
    {"fence.mbarrier", 80},
    {"fence.proxy", 80},
    {"nvvm.mapa", 80}, // For the arrival at another block's mbarrier.
    {"nvvm.prefetch", 80},
    {"e4m3x2", 81, 89},
    {"e5m2x2", 81, 89},
    {".s8.u8", 84, 90}, // `wgmma` on signed and unsigned bytes.
    {".u8.s8", 84, 90},
};

/// The passes before have done the large transformations, and `ptxas` unrolls
/// and schedules. What remains is to share and hoist address arithmetic. The
/// back end adds its own passes, which fold constant offsets into accesses.
constexpr StringLiteral kPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "infer-address-spaces,reassociate,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

/// Straight-line strength reduction compares addresses in pairs, which takes
/// half the time of a kernel with hundreds of guarded stores. It pays in a K
/// loop where threads work out addresses, and a loop of `wgmma` has none.
constexpr StringLiteral kNeedlessWithWgmma[] = {"slsr"};

bool usesWgmma(Operation *module) {
  return module
      ->walk([](NVVM::WgmmaFenceAlignedOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

StringRef spellingOf(Operation *op) {
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return assembly.getAsmString();
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin();
  return op->getName().getStringRef();
}

int lowestPtxVersion(Operation *module, PtxChip chip, bool isHopper) {
  llvm::DenseSet<StringRef> spellings;
  module->walk([&](Operation *op) { spellings.insert(spellingOf(op)); });
  int version = isHopper ? kHopperPtxVersion : chip.ptxVersion;
  for (const LateInstruction &late : kLateInstructions)
    for (StringRef spelling : spellings)
      if (spelling.contains(late.part) &&
          (late.onlyChip == 0 || late.onlyChip == chip.capability))
        version = std::max(version, late.ptxVersion);
  return version;
}

/// The back end converts a true `i1` to a bf16 of +1, even where it is signed.
/// The optimiser makes such conversions of wider ones, so this runs after it.
void selectSignedBooleans(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &cast :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!isa<llvm::SIToFPInst>(cast) ||
          !cast.getOperand(0)->getType()->isIntOrIntVectorTy(1))
        continue;
      cast.replaceAllUsesWith(llvm::SelectInst::Create(
          cast.getOperand(0), llvm::ConstantFP::get(cast.getType(), -1),
          llvm::ConstantFP::getZero(cast.getType()), "", cast.getIterator()));
      cast.eraseFromParent();
    }
}

/// ptxas makes two instructions of `x & mask | bits` if both are constants.
/// That is a third more for decoding a pair of weights, so there it is spelt
/// out.
void combineMasks(llvm::Module &module) {
  using namespace llvm::PatternMatch;
  constexpr int kAndThenXor = 0x6a; // The truth table of `lop3`.
  for (llvm::Function &function : module)
    for (llvm::Instruction &pair : llvm::instructions(function)) {
      llvm::Value *x = nullptr, *mask = nullptr, *bits = nullptr;
      auto masked = m_OneUse(
          m_And(m_Value(x), m_CombineAnd(m_ConstantInt(), m_Value(mask))));
      auto constant = m_CombineAnd(m_ConstantInt(), m_Value(bits));
      if (!match(&pair, m_BitCast(m_CombineOr(m_DisjointOr(masked, constant),
                                              m_Xor(masked, constant)))) ||
          !x->getType()->isIntegerTy(32))
        continue;
      llvm::Type *word = x->getType();
      auto *lop3 = llvm::InlineAsm::get(
          llvm::FunctionType::get(word, {word, word, word}, false),
          "lop3.b32 $0, $1, $2, $3, " + std::to_string(kAndThenXor) + ";",
          "=r,r,n,n",
          /*hasSideEffects=*/false);
      pair.setOperand(0, llvm::CallInst::Create(lop3, {x, mask, bits}, "",
                                                pair.getIterator()));
    }
}

void prepareForBackEnd(llvm::Module &module) {
  selectSignedBooleans(module);
  combineMasks(module);
}

void initializeBackEnd() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // Shared addresses fit 32 bits, which saves registers. LLVM offers this only
  // as a global option; the library's copy of LLVM is its own.
  if (llvm::cl::Option *option =
          llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr"))
    static_cast<llvm::cl::opt<bool> *>(option)->setValue(true);
}

} // namespace

FailureOr<std::string>
serializeToPtx(Operation *module, const ir::Target &target, OutputKind output) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeBackEnd);

  // A driver compiles PTX for an older chip to its own.
  PtxChip chip = kChips[0];
  for (const PtxChip &known : kChips)
    if (known.capability <= target.chip)
      chip = known;
  int version = lowestPtxVersion(module, chip, target.hopper);
  MachineSpec machine{.triple = target.opencl ? "nvptx64-nvidia-nvcl"
                                              : "nvptx64-nvidia-cuda",
                      .processor = "sm_" + std::to_string(chip.capability) +
                                   (target.hopper ? "a" : ""),
                      .features = "+ptx" + std::to_string(version),
                      .passes = kPasses.str(),
                      .prepare = prepareForBackEnd,
                      .fileType = llvm::CodeGenFileType::AssemblyFile};
  if (usesWgmma(module))
    machine.skippedPasses = kNeedlessWithWgmma;
  return compile(module, machine, output);
}

} // namespace hetero::codegen
