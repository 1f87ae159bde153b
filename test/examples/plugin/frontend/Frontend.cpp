// Prints a module with an op that only the hetero dialect can parse.

#include "dialects/hetero/HeteroAttrs.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

int main() {
  mlir::MLIRContext context;
  context.loadDialect<hetero::ir::HeteroDialect>();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(
      "%a = builtin.unrealized_conversion_cast to tensor<2x2xf32>\n"
      "%b = hetero.gemm %a, %a : tensor<2x2xf32>, tensor<2x2xf32> -> "
      "tensor<2x2xf32>",
      &context);
  if (!module)
    return 1;
  module->print(llvm::outs());
}
