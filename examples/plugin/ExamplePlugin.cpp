// Passes of your own, to run after hetero-tile. The last one is wrong.

#include "dialects/tile/TileOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;
namespace tile = hetero::tile;

namespace {

/// Tile `number` becomes tile `count - 1 - number`.
struct ReverseTiles : PassWrapper<ReverseTiles, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReverseTiles)

  StringRef getArgument() const override { return "example-reverse-tiles"; }
  StringRef getDescription() const override {
    return "Computes each kernel's tiles from the last to the first";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect>();
  }

  void runOnOperation() override {
    getOperation()->walk([](tile::OriginOp origin) {
      auto kernel = origin->getParentOfType<tile::KernelOp>();
      Value count = tile::findFirst<tile::GridOp>(kernel).getCount();
      ImplicitLocOpBuilder builder(origin.getLoc(), origin);
      Value one = arith::ConstantIntOp::create(builder, 1, 32);
      Value last = arith::SubIOp::create(builder, count, one);
      origin.getNumberMutable().assign(
          arith::SubIOp::create(builder, last, origin.getNumber()));
    });
  }
};

/// What a pass prints, and its remarks, reach the user of `hetero run`.
struct CountProducts : PassWrapper<CountProducts, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CountProducts)

  StringRef getArgument() const override { return "example-count-products"; }
  StringRef getDescription() const override {
    return "Points out each product of tiles, and prints their number";
  }

  void runOnOperation() override {
    int count = 0;
    getOperation()->walk([&](tile::MmaOp mma) {
      mma.emitRemark("a product of tiles");
      ++count;
    });
    llvm::outs() << "products: " << count << "\n";
  }
};

/// A mistake for `hetero run --check-each-pass` to find.
struct ForgetSigns : PassWrapper<ForgetSigns, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ForgetSigns)

  StringRef getArgument() const override { return "example-forget-signs"; }
  StringRef getDescription() const override {
    return "Wrongly multiplies unsigned bytes as signed ones";
  }

  void runOnOperation() override {
    getOperation()->walk([](tile::MmaOp mma) {
      mma.setUnsignedA(false);
      mma.setUnsignedB(false);
    });
  }
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ExamplePlugin", "1", [] {
            PassRegistration<ReverseTiles>();
            PassRegistration<CountProducts>();
            PassRegistration<ForgetSigns>();
          }};
}
