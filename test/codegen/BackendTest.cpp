// What the back ends make of kernels in the GPU dialect, and how they fail.

#include "codegen/Backend.h"

#include "codegen/spirv/Serialize.h"
#include "dialects/hetero/HeteroAttrs.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Parser/Parser.h"

#include <future>
#include <gmock/gmock.h>

namespace hetero::codegen {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// The image of a kernel with this body, or else the errors.
std::string compile(const std::string &target, const std::string &body) {
  mlir::DialectRegistry registry;
  registry.insert<ir::HeteroDialect, mlir::gpu::GPUDialect,
                  mlir::memref::MemRefDialect, mlir::scf::SCFDialect,
                  mlir::vector::VectorDialect>();
  registerBackendDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  std::string errors;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &error) {
    errors += "error: " + error.str();
  });
  auto module = mlir::parseSourceString<mlir::ModuleOp>(R"(
    !global = memref<?xf32, 1>
    !bytes = memref<?xi8, #gpu.address_space<workgroup>>
    !shared = memref<64xf32, #gpu.address_space<workgroup>>
    module attributes {hetero.target = #hetero.target<)" + target +
                                                            R"(>} {
      gpu.module @kernels {
        gpu.func @k(%out: !global, %x: f32, %y: f32) kernel
            attributes {tile.shared_bytes = 256} {
          %i = gpu.block_id x
          )" + body + R"(
          gpu.return
        }
      }
    })",
                                                        &context);
  if (!module)
    return errors;
  mlir::FailureOr<runtime::Image> image = emitImage(*module);
  return mlir::succeeded(image) ? image->bytes : errors;
}

const std::string kHopper = R"("sm_90a")";
const std::string kSpirv = R"("spirv-gpu")";

const std::string kUsesShared = R"(
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %bytes = gpu.dynamic_shared_memory : !bytes
    %shared = memref.view %bytes[%c0][] : !bytes to !shared
    scf.for %j = %c0 to %i step %c4 {
      memref.store %x, %shared[%j] : !shared
    }
    gpu.barrier
    %next = arith.addi %i, %c4 : index
    %v = memref.load %shared[%next] : !shared
    memref.store %v, %out[%i] : !global)";

TEST(Ptx, AsksForTheOldestVersionOfTheNearestChip) {
  EXPECT_THAT(compile(kHopper, ""), HasSubstr(".version 8.0\n.target sm_90a"));
  EXPECT_THAT(compile(R"("sm_80")", ""),
              HasSubstr(".version 7.0\n.target sm_80"));
  EXPECT_THAT(compile(R"("sm_130")", ""), HasSubstr(".target sm_121"));
}

TEST(Ptx, AddressesSharedMemoryIn32BitsWithConstantOffsets) {
  EXPECT_THAT(compile(kHopper, kUsesShared),
              ContainsRegex(R"(ld\.shared\.b32.*\[%r[0-9]+\+16\])"));
}

TEST(Ptx, SizesSharedMemoryForOpenCL) {
  EXPECT_THAT(compile(R"("sm_90", opencl = true)", kUsesShared),
              ContainsRegex(R"(\.shared \.align 128 \.b8 [a-z_$]+\[256\])"));
}

TEST(Ptx, FusesAProductAndASumOnlyWhenAsked) {
  auto withFlags = [](const std::string &flags) {
    return compile(kHopper, "%p = arith.mulf %x, %y " + flags +
                                " : f32\n %s = arith.addf %p, %y " + flags +
                                " : f32\n memref.store %s, %out[%i] : !global");
  };
  // Without `.rn`, ptxas would be free to fuse them.
  EXPECT_THAT(withFlags(""), ContainsRegex(R"(mul\.rn\.f32.*add\.rn\.f32)"));
  EXPECT_THAT(withFlags("fastmath<contract>"), HasSubstr("fma.rn.f32"));
}

TEST(Ptx, RoundsAPairInOneInstruction) {
  for (std::string type : {"bf16", "f16"})
    EXPECT_THAT(compile(kHopper, "%a = arith.truncf %x : f32 to " + type + R"(
        %b = arith.truncf %y : f32 to )" +
                                     type + R"(
        %pair = vector.from_elements %a, %b : vector<2x)" +
                                     type + R"(>
        %word = vector.bitcast %pair : vector<2x)" +
                                     type + R"(> to vector<1xf32>
        vector.store %word, %out[%i] : !global, vector<1xf32>)"),
                HasSubstr("cvt.rn." + type + "x2.f32"));
}

TEST(Ptx, SurvivesAFatalErrorInLlvm) {
  // The check before the back end knows no chip for this intrinsic.
  EXPECT_THAT(compile(R"("sm_75")", R"(
      %r = llvm.call_intrinsic "llvm.nvvm.fmax.nan.xorsign.abs.f"(%x, %y)
          : (f32, f32) -> f32
      memref.store %r, %out[%i] : !global)"),
              HasSubstr("error: LLVM gave up"));
  EXPECT_THAT(compile(kHopper, kUsesShared), HasSubstr(".entry k("));
}

TEST(Spirv, ForgetsTheKernelsBefore) {
  // The two give their labels different numbers. A label that outlives its
  // kernel shows only when the allocator repeats an address, so try often.
  std::array bodies = {kUsesShared, std::string("gpu.barrier")};
  std::array first = {compile(kSpirv, bodies[0]), compile(kSpirv, bodies[1])};
  ASSERT_THAT(first, testing::Each(Not(HasSubstr("error: "))));
  for (int round = 0; round < 600; ++round)
    ASSERT_TRUE(compile(kSpirv, bodies[round % 2]) == first[round % 2])
        << round;
}

TEST(Spirv, ThatIsNotValidIsRejected) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::string errors;
  mlir::ScopedDiagnosticHandler handler(
      &context, [&](mlir::Diagnostic &error) { errors += error.str(); });
  mlir::Location loc = mlir::UnknownLoc::get(&context);
  std::string binary = compile(kSpirv, kUsesShared);
  ASSERT_TRUE(mlir::succeeded(validateSpirv(binary, loc))) << errors;
  // Without its last word, the kernel has no OpFunctionEnd.
  binary.resize(binary.size() - 4);
  EXPECT_TRUE(mlir::failed(validateSpirv(binary, loc)));
  EXPECT_THAT(errors, HasSubstr("not valid: Missing OpFunctionEnd"));
}

TEST(Backends, RunSideBySide) {
  for (const std::string &target :
       {kHopper, kSpirv, std::string(R"("host")")}) {
    std::array<std::future<std::string>, 4> results;
    for (auto &result : results)
      result = std::async(std::launch::async, compile, target, kUsesShared);
    std::string expected = compile(target, kUsesShared);
    EXPECT_THAT(expected, Not(HasSubstr("error: ")));
    for (auto &result : results)
      EXPECT_TRUE(result.get() == expected) << target;
  }
}

} // namespace
} // namespace hetero::codegen
