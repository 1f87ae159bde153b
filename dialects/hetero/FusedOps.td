#ifndef HETERO_FUSED_OPS_TD
#define HETERO_FUSED_OPS_TD

def Hetero_FusedOp : Hetero_Op<"fused", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Several ops that run as one kernel (internal)";
  let description = [{
    The body holds ordinary ops, and means what they would mean outside it. Only
    the values that it returns are written to memory. The schedule is that of
    the whole kernel. `hetero-select-schedule` makes these ops.

    ```mlir
    // silu(x g) * (x u), in one pass over x
    %y = hetero.fused {schedule = #hetero.schedule<...>} -> tensor<?x256xbf16> {
      %gate = hetero.gemm %x, %g : ... epilogue () { ... silu ... }
      %out = hetero.gemm %x, %u : ... epilogue (%gate) : ... { ... mulf ... }
      hetero.return %out : tensor<?x256xbf16>
    }
    ```

    Beside products, a map computes their A or their B. The products have equal
    sizes, types, alpha and ends, and share A or B. The result of each is either
    returned, or read by later epilogues at its own position.
  }];
  let arguments = (ins OptionalAttr<Hetero_ScheduleAttr>:$schedule);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict `->` type($results) $region";
  let extraClassDeclaration = [{
    /// The values in the body that become the results.
    ::mlir::OperandRange getReturned() { return getBody()->back().getOperands(); }
  }];
  let hasRegionVerifier = 1;
}

def Hetero_ReturnOp : Hetero_Op<"return", [Pure, Terminator, HasParent<"FusedOp">]> {
  let summary = "Gives the results of a `hetero.fused`";
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

#endif // HETERO_FUSED_OPS_TD
