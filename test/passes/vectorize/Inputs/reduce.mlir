// Takes from each element the sum of its row's first 45, and the sum of its column's first 50.
// Tests put a target, an integer type and the rest of a schedule in place of the capitals.
!tensor = tensor<100x64xTYPE>
!view = !tile.view<!tensor, <unit = 1, aligned = true, whole = true>>
!tile = vector<128x64xTYPE>
!column = vector<128x1xTYPE>
!row = vector<1x64xTYPE>
#tensor = {sizes = [100, 64], type = TYPE}
#signature = {inputs = [#tensor], outputs = [#tensor, {sizes = [100], type = TYPE}]}
!totals = tensor<100xTYPE>
!totalsView = !tile.view<!totals, <unit = 0>>
module attributes {hetero.target = #hetero.target<"TARGET">} {
  func.func @f(%input: !tensor) -> (!tensor, !totals) attributes {hetero.signature = #signature} {
    %results:2 = tile.kernel (%input) {schedule = #hetero.schedule<tile = [128, 64, 16], SCHEDULE>}
        : (!tensor) -> (!tensor, !totals) {
    ^bb0(%in: !view, %out: !view, %totals: !totalsView):
      %c0 = arith.constant 0 : i32
      %c45 = arith.constant 45 : i32
      %c50 = arith.constant 50 : i32
      %zero = arith.constant 0 : TYPE
      %ones = arith.constant dense<1> : !column
      %twos = arith.constant dense<2> : !row
      %grid:3 = tile.grid (%c45, %c45) by [128, 64]
      scf.for %t = %grid#0 to %grid#1 step %grid#2 : i32 {
        %loaded = tile.load %in[%c0, %c0] axes [0, 1] in_bounds [false, true] : !view -> !tile
        %x = tile.keep %loaded : !tile
        %ofRows = tile.reduce (%x) axis 1 init (%ones) count %c45 identity (%zero) : (!tile, !column, i32, TYPE) -> !column {
        ^bb0(%p: TYPE, %q: TYPE):
          %sum = arith.addi %p, %q : TYPE
          tile.yield %sum : TYPE
        }
        %ofColumns = tile.reduce (%x) axis 0 init (%twos) count %c50 identity (%zero) : (!tile, !row, i32, TYPE) -> !row {
        ^bb0(%p: TYPE, %q: TYPE):
          %sum = arith.addi %p, %q : TYPE
          tile.yield %sum : TYPE
        }
        %y = tile.map (%x, %ofRows, %ofColumns) : (!tile, !column, !row) -> !tile {
        ^bb0(%i: i32, %j: i32, %own: TYPE, %ofRow: TYPE, %ofColumn: TYPE):
          %less = arith.subi %own, %ofRow : TYPE
          %least = arith.subi %less, %ofColumn : TYPE
          tile.yield %least : TYPE
        }
        tile.store %y to %out[%c0, %c0] axes [0, 1] in_bounds [false, true] : !tile, !view
        tile.store %ofRows to %totals[%c0] axes [0] in_bounds [false] : !column, !totalsView
      }
    }
    return %results#0, %results#1 : !tensor, !totals
  }
}
