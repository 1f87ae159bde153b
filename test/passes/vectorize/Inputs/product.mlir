// Tests put the types of the operands and of the result in place of the capitals.
!a = tensor<130x128xIN>
!b = tensor<24x128xIN>
func.func @f(%a: !a, %b: !b) -> tensor<130x24xOUT> {
  %c = hetero.gemm %a, %b transposed {schedule = #hetero.schedule<tile = [128, 16, 64], instruction = wgmma,
      workers = [1, 1], vector = 16, promote = true>} : !a, !b -> tensor<130x24xOUT>
  return %c : tensor<130x24xOUT>
}
