// Every string here would be markup, or end a script, if it were not escaped.
func.func @"</script><img src=x onerror=alert(1)><!--<script>{{report}}&amp;"(
    %a: tensor<8x8xf32> {"note.</pre>" = "<b>bold</b>"}, %b: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %c = hetero.gemm %a, %b : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  return %c : tensor<8x8xf32>
}
