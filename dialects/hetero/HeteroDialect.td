#ifndef HETERO_DIALECT_TD
#define HETERO_DIALECT_TD

include "mlir/IR/DialectBase.td"

def Hetero_Dialect : Dialect {
  let name = "hetero";
  let cppNamespace = "::hetero::ir";
  let summary = "Matrix products and the elementwise work around them";
  let description = [{
    The input of the compiler: three ops on tensors, `hetero.gemm`,
    `hetero.map` and `hetero.reduce`, and the attributes that say where and how
    they run.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    void registerAttributes();
  }];
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

#endif // HETERO_DIALECT_TD
