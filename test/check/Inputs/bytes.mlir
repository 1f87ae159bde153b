#schedule = #hetero.schedule<instruction = vnni, vector = 8, FIELDS>

module attributes {hetero.target = #hetero.target<"host", vnni = true>} {
  func.func @f(%a: tensor<83x83xi8>, %b: tensor<83x83xi8>) -> tensor<83x83xi32> {
    %c = hetero.gemm %a SIGN_A, %b SIGN_B {schedule = #schedule}
        : tensor<83x83xi8>, tensor<83x83xi8> -> tensor<83x83xi32>
    return %c : tensor<83x83xi32>
  }
}
