#ifndef TILE_TYPES_TD
#define TILE_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::hetero::tile";
  let summary = "Kernels as loops over tiles (internal)";
  let description = [{
    The IR between `hetero-tile` and the target conversions. It may change in
    any release.

    *Block ops* say what a whole block of threads does to a tile, which is a
    two-dimensional `vector`, or a `!tile.registers` once it has a layout.
    `hetero-vectorize` and `hetero-map-to-gpu` replace them with what each
    thread does: upstream ops, and the *thread ops*, most of which stand for one
    PTX instruction.

    Coordinates and sizes are `i32`; only offsets into global memory are wider.
  }];
  let dependentDialects = ["::hetero::ir::HeteroDialect"];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    void registerTypesAndAttributes();
  }];
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

class Tile_Type<string name, string keyword> : TypeDef<Tile_Dialect, name> {
  let mnemonic = keyword;
}

def Tile_View : Tile_Type<"View", "view"> {
  let summary = "a tensor in global memory";
  let description = [{
    What a kernel sees of a tensor. Its strides are run-time values, except for
    what the layout promises.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tensor,
                        "::hetero::ir::ViewAttr":$layout);
  let assemblyFormat = "`<` $tensor `,` $layout `>`";
  let genVerifyDecl = 1;
}

def Tile_Buffer : Tile_Type<"Buffer", "buffer"> {
  let summary = "a tile in shared memory";
  let description = [{
    Neighbours along axis `minor` are neighbours in memory, and make up a
    *line*. Bank conflicts are avoided in one of two ways:

    - `padding` elements follow each line.
    - With `swizzle` = 32, 64 or 128, lines are cut into panels of that many
      bytes, stored one after another, and within a panel bits 4 and up of the
      byte offset are XORed with bits 7 and up. TMA writes this layout and
      `wgmma` reads it.

    A CPU has no banks. With `panel`, lines are cut into panels of that many
    elements, so that a micro-kernel reads one panel from start to end. In a
    panel of bytes, each four lines are interleaved, as `tile.vnni` wants them.
  }];
  let parameters = (ins "::mlir::VectorType":$tile, "int64_t":$minor,
                        DefaultValuedParameter<"int64_t", "0">:$swizzle,
                        DefaultValuedParameter<"int64_t", "0">:$padding,
                        DefaultValuedParameter<"int64_t", "0">:$panel);
  let assemblyFormat = "`<` $tile `,` struct($minor, $swizzle, $padding, $panel) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::mlir::Type getElementType() const { return getTile().getElementType(); }
    int64_t getLineLength() const { return getTile().getDimSize(getMinor()); }
    int64_t getNumLines() const { return getTile().getDimSize(1 - getMinor()); }
    /// Elements from one line of a panel to the next.
    int64_t getPitch() const;
    int64_t getNumElements() const;
    /// What its start must be a multiple of, in bytes.
    int64_t getAlignment() const;
    /// Its size, rounded up to that.
    int64_t getBytes() const;
  }];
}

def Tile_Ring : Tile_Type<"Ring", "ring"> {
  let summary = "a ring of stages in shared memory";
  let description = [{
    A circular buffer of pipeline stages. Each stage holds one of each of the
    `buffers`, such as one for A and one for B. A *position* is an `i32` below
    twice the number of stages: it names a stage together with the phase, 0 or
    1, of that stage's mbarriers.
    With 3 stages, position 1 is stage 1 in phase 0, and position 4 is stage 1
    in phase 1.
  }];
  let parameters = (ins "int64_t":$stages, ArrayRefParameter<"BufferType">:$buffers);
  let assemblyFormat = "`<` $stages `,` $buffers `>`";
  let genVerifyDecl = 1;
}

def Tile_Registers : TypeDef<Tile_Dialect, "Registers", [ShapedTypeInterface]> {
  let mnemonic = "registers";
  let summary = "a tile in the threads' registers";
  let description = [{
    A tile that is computed once and then *held*, with a layout that says which
    thread has which element. A plain `vector` has no layout, and is computed in
    that of whichever op consumes it.

    ```mlir
    !tile.registers<vector<64x128xf32>, <wgmma accumulator>>
    ```
  }];
  let parameters = (ins "::mlir::VectorType":$tile, "LayoutAttr":$layout);
  let assemblyFormat = "`<` $tile `,` $layout `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    ::llvm::ArrayRef<int64_t> getShape() const { return getTile().getShape(); }
    ::mlir::Type getElementType() const { return getTile().getElementType(); }
    ::mlir::ShapedType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type element) const;
  }];
}

def Tile_TensorMap : Tile_Type<"TensorMap", "tensor_map"> {
  let summary = "TMA's description of a view";
  let description = [{ A `CUtensorMap`, which the runtime encodes for a launch. }];
}

def Tile_Fragment : Tile_Type<"Fragment", "fragment"> {
  let summary = "one thread's registers of a `wgmma`'s accumulator or A, or of a cooperative matrix";
  let description = [{
    Not a `vector`, because nothing may touch these registers while the tensor
    cores still use them, and a cooperative matrix hides its elements.
  }];
  let parameters = (ins "int64_t":$size, "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $size `,` $elementType `>`";
}

def Tile_Signal : I32EnumAttr<"Signal", "how a ring's users wait for each other", [
    I32EnumAttrCase<"Barriers", 0, "barriers">,
    I32EnumAttrCase<"Groups", 1, "groups">,
    I32EnumAttrCase<"Mbarriers", 2, "mbarriers">]> {
  let cppNamespace = "::hetero::tile";
}

def Tile_LayoutRole : I32EnumAttr<"LayoutRole", "a tile's place in a product", [
    I32EnumAttrCase<"A", 0, "a">,
    I32EnumAttrCase<"B", 1, "b">,
    I32EnumAttrCase<"Accumulator", 2, "accumulator">]> {
  let cppNamespace = "::hetero::tile";
}

def Tile_ArgumentKind : I32EnumAttr<"ArgumentKind", "what a kernel's parameter holds", [
    I32EnumAttrCase<"Pointer", 0, "pointer">,
    I32EnumAttrCase<"Offset", 1, "offset">,
    I32EnumAttrCase<"Size", 2, "size">,
    I32EnumAttrCase<"Stride", 3, "stride">,
    I32EnumAttrCase<"Scalar", 4, "scalar">,
    I32EnumAttrCase<"TensorMap", 5, "tensor_map">]> {
  let cppNamespace = "::hetero::tile";
}

class Tile_Attr<string name, string keyword> : AttrDef<Tile_Dialect, name> {
  let mnemonic = keyword;
}

def Tile_InstructionAttr : Tile_Attr<"Instruction", "instruction"> {
  let summary = "The matrix instruction that carries out a `tile.mma`";
  let description = [{
    One of the values of a schedule's `instruction`, as in `<wgmma>`. Passes
    reach it only through the interface `MatrixInstruction`, which gives its
    types, shapes, operand places and cost, and through `InstructionLowering`,
    which gives its layouts and its code.
  }];
  let parameters = (ins "::hetero::ir::Instruction":$value);
  let assemblyFormat = "`<` custom<Instruction>($value) `>`";
}

def Tile_LayoutAttr : Tile_Attr<"Layout", "layout"> {
  let summary = "Which thread holds which elements of a tile";
  let description = [{
    The layout in which `instruction` takes its `a`, its `b` or its
    `accumulator`, where the schedule's `workers` share the tile. Every worker
    has the whole K of an operand, and every thread has an axis of size 1.

    Tensor cores dictate the rest. With `fma`, a thread holds blocks of `rows`
    by `columns` neighbours, and with `compact` a warp covers 4x8 workers rather
    than a part of one row of them.

    ```mlir
    #tile.layout<mma_sync a>
    #tile.layout<fma accumulator, rows = 4, columns = 4, compact = true>
    ```
  }];
  let parameters = (ins "::hetero::ir::Instruction":$instruction,
                        EnumParameter<Tile_LayoutRole>:$role,
                        DefaultValuedParameter<"int64_t", "1">:$rows,
                        DefaultValuedParameter<"int64_t", "1">:$columns,
                        DefaultValuedParameter<"bool", "false">:$compact);
  let assemblyFormat = [{
    `<` custom<Instruction>($instruction) $role
    (`,` struct($rows, $columns, $compact)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The layout that goes with this one in a product.
    LayoutAttr withRole(LayoutRole role) const;
  }];
}

def Tile_BoxAttr : Tile_Attr<"Box", "box"> {
  let summary = "What TMA moves at once";
  let description = [{
    `sizes` elements along the view's `axes`, the one of unit stride first. With
    `tf32`, f32 elements are rounded on the way. With `clipped`, the box is the
    last of those that cover the view's lines, and its second size is only what
    the others leave.

    With `steps`, the box is for TMA's im2col mode. Its axes are the channels,
    the spatial axes and the batch, and its second size counts windows. Along
    each spatial axis their corners are `steps` apart, from `lower` up to `upper`
    past the last element. Then they go on along the next axis.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$axes,
                        "::mlir::DenseI64ArrayAttr":$sizes, "int64_t":$swizzle,
                        DefaultValuedParameter<"bool", "false">:$tf32,
                        DefaultValuedParameter<"bool", "false">:$clipped,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$lower,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$upper,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$steps);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_ArgumentAttr : Tile_Attr<"Argument", "argument"> {
  let summary = "Where a kernel's parameter comes from";
  let description = [{
    `operand` is the number of one of the launch's inputs. The numbers after the
    last input stand for the results.
  }];
  let parameters = (ins EnumParameter<Tile_ArgumentKind>:$kind, "int64_t":$operand,
                        DefaultValuedParameter<"int64_t", "0">:$axis,
                        OptionalParameter<"BoxAttr">:$box);
  let assemblyFormat = "`<` $kind `,` struct($operand, $axis, $box) `>`";
}

def Tile_GridAxisAttr : Tile_Attr<"GridAxis", "grid_axis"> {
  let summary = "One factor of a launch's tile count";
  let description = [{
    `ceil(size / tile)`, where the size is that of `operand` along `axis`, or
    `size` itself if `operand` is -1.
  }];
  let parameters = (ins "int64_t":$tile,
                        DefaultValuedParameter<"int64_t", "0">:$size,
                        DefaultValuedParameter<"int64_t", "-1">:$operand,
                        DefaultValuedParameter<"int64_t", "0">:$axis);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif // TILE_TYPES_TD
