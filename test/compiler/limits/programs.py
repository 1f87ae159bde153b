"""Writes programs of any size, for the limits' tests and measurements."""

from collections.abc import Sequence

SMALL = "tensor<4xf32>"
MATRIX = "tensor<?x?xf32>"


def function(
    arguments: Sequence[str],
    result: str,
    body: Sequence[str],
    header: str = "@f",
    attributes: str = "",
) -> str:
    """A function of `%a0`, `%a1` and so on, which returns `%y`."""
    names = ", ".join(f"%a{i}: {type_}" for i, type_ in enumerate(arguments))
    lines = "\n  ".join([*body, f"return %y : {result}"])
    return (
        f"func.func {header}({names}) -> {result} "
        f"attributes {{{attributes}}} {{\n  {lines}\n}}\n"
    )


def negation(type_: str = SMALL, attributes: str = "", header: str = "@f") -> str:
    body = [f"%y = arith.negf %a0 : {type_}"]
    return function([type_], type_, body, header, attributes)


def commented(size: int) -> str:
    """A small program, padded to `size` bytes."""
    return (negation() + "//").ljust(size, "x")


def nested(depth: int) -> str:
    return negation(attributes="a = " + "[" * depth + "]" * depth)


def doubled_aliases(levels: int) -> str:
    """An attribute of 2**levels arrays, less one."""
    lines = [f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(levels - 1)]
    return "#a0 = []\n" + "".join(lines) + negation(attributes=f"a = #a{levels - 1}")


def calls(depth: int, fan: int) -> str:
    """Each function calls the next `fan` times in a row."""
    text = negation(header="private @f0")
    for level in range(1, depth + 1):
        values = ["%a0", *(f"%v{i}" for i in range(fan - 1)), "%y"]
        body = [
            f"{to} = call @f{level - 1}({of}) : ({SMALL}) -> {SMALL}"
            for of, to in zip(values, values[1:])
        ]
        visibility = "" if level == depth else "private "
        text += function([SMALL], SMALL, body, f"{visibility}@f{level}")
    return text


def chain(ops: int, type_: str = SMALL, op: str = "arith.mulf") -> str:
    """Elementwise ops on tensors, each of which reads the one before."""
    values = ["%a0", *(f"%v{i}" for i in range(ops - 1)), "%y"]
    body = [f"{to} = {op} {of}, %a0 : {type_}" for of, to in zip(values, values[1:])]
    return function([type_], type_, body)


def with_arguments(count: int) -> str:
    return function([SMALL] * count, SMALL, [f"%y = arith.negf %a0 : {SMALL}"])


def with_constant(value: str, type_: str) -> str:
    body = [
        f"%c = arith.constant dense<{value}> : {type_}",
        f"%y = arith.addi %a0, %c : {type_}",
    ]
    return function([type_], type_, body)


def with_resource(size: int) -> str:
    """A constant of `size` bytes, written as model exporters do."""
    text = with_constant("", f"tensor<{size}xi8>")
    blob = "0x10000000" + "0102" * (size // 2)
    return (
        text.replace("dense<>", "dense_resource<w>")
        + f'{{-# dialect_resources: {{ builtin: {{ w: "{blob}" }} }} #-}}'
    )


def with_epilogue(
    ops: Sequence[str], inputs: int = 0, element: str = "f32", sums: str = "f32"
) -> str:
    """A GEMM, whose sum is added to `inputs` matrices and then goes through `ops`."""
    operand, result = f"tensor<?x?x{element}>", f"tensor<?x?x{sums}>"
    names = ", ".join(f"%a{i + 2}" for i in range(inputs))
    types = " : " + ", ".join([result] * inputs) if inputs else ""
    elements = "".join(f", %e{i}: {sums}" for i in range(inputs))
    steps = [("arith.addf", f"%e{i}") for i in range(inputs)]
    steps += [(op, f"%v{i // 2}") for i, op in enumerate(ops)]
    body = [
        f"%y = hetero.gemm %a0, %a1 : {operand}, {operand} -> {result}",
        f"    epilogue ({names}){types} {{ ^bb0(%v0: {sums}{elements}):",
        *(f"%v{i + 1} = {op} %v{i}, {x} : {sums}" for i, (op, x) in enumerate(steps)),
        f"hetero.yield %v{len(steps)} : {sums} }}",
    ]
    return function([operand] * 2 + [result] * inputs, result, body)


def gemms(count: int, different: bool, ops: Sequence[str] = ()) -> str:
    """Layers of one shape. They differ, if at all, in a constant of their epilogue."""
    x, w = "tensor<?x1024xbf16>", "tensor<1024x1024xbf16>"
    values = ["%a0", *(f"%x{i}" for i in range(count - 1)), "%y"]
    body = []
    for layer, (of, to) in enumerate(zip(values, values[1:])):
        body += [
            f"{to} = hetero.gemm {of}, %a1 : {x}, {w} -> {x}",
            "    epilogue () { ^bb0(%v0: f32):",
            f"%c = arith.constant {2 + layer * different}.5 : f32",
            *(
                f"%v{i + 1} = {op} %v{i}, %c : f32"
                for i, op in enumerate(["arith.mulf", *ops])
            ),
            f"%r = arith.truncf %v{len(ops) + 1} : f32 to bf16",
            "hetero.yield %r : bf16 }",
        ]
    return function([x, w], x, body)
