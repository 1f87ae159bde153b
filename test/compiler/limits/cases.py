"""Inputs just inside each limit and outside it, and a way to compile them."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import programs as p
from transformer import gpt2

MIB = 1 << 20
POW = "math.powf"
SIZE = 2**31 - 4096
WIDEST = "tile = [256, 256, 1], workers = [16, 16]"
DEEPEST = "tile = [16, 16, 16], workers = [1, 1], promote = true, stages = 2"


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[], str | bytes]
    refusal: str = ""  # Part of the message; empty if the input must compile.
    schedule: str = ""
    target: str = "sm_90a"
    is_slow: bool = False  # It is only measured.


def compile_case(
    case: Case, wrapper: Sequence[str] = ()
) -> subprocess.CompletedProcess[str]:
    """Runs `hetero compile`, as the arguments of `wrapper` if there is one."""
    source = case.make()
    flags = ["--target", case.target]
    if case.schedule:
        # As a whole attribute, a schedule at a limit is not completed into another.
        flags += ["--schedule", f"#hetero.schedule<{case.schedule}>"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.mlir")
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        return subprocess.run(
            [*wrapper, "hetero", "compile", path.name, "-o", "out", *flags],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )


def bytecode(text: str) -> bytes:
    """Upstream's tool has no limits of its own."""
    tool = os.environ.get("MLIR_OPT", "mlir-opt-22")
    return subprocess.check_output([tool, "--emit-bytecode"], input=text.encode())


def tensor(*sizes: int) -> str:
    return "tensor<" + "".join(f"{size}x" for size in sizes) + "f32>"


def integers(ops: int) -> str:
    return p.with_epilogue(["arith.addi", "arith.muli"] * (ops // 2), 0, "i32", "i32")


def gemm() -> str:
    return p.with_epilogue([])


def lowered_splat() -> str:
    """Past the front end, a splat is a constant like any other."""
    text = p.with_constant("[1, 2]", "tensor<2xi8>")
    command = ["hetero-opt", "--hetero-to-gpu=target=host"]
    lowered = subprocess.check_output(command, input=text, text=True)
    splat = "%splat = arith.constant dense<1> : tensor<65536x65536xi8>\n"
    return lowered.replace("return %", splat + "return %")


NESTS = "nests more than 100 deep"
PARTS = "more than 1048576 parts"
INLINED = "more than 50000 ops"

SOURCES = [
    Case("source of 256 MiB", lambda: p.commented(256 * MIB), is_slow=True),
    Case("source of 257 MiB", lambda: p.commented(257 * MIB), "limit is 268435456"),
    Case("nesting of 98", lambda: p.nested(98)),
    Case("nesting of 1000000", lambda: p.nested(10**6), NESTS),
    Case("nesting of 500 in bytecode", lambda: bytecode(p.nested(500)), NESTS),
    Case("aliases for 2^19 parts", lambda: p.doubled_aliases(19)),
    Case("aliases for 2^90 parts", lambda: p.doubled_aliases(90), PARTS),
    Case("the same in bytecode", lambda: bytecode(p.doubled_aliases(24)), PARTS),
    Case(
        "number of 3000000 digits",
        lambda: p.negation(attributes="a = " + "9" * 3 * 10**6),
        "the limit of 8 seconds",
        is_slow=True,
    ),
    Case(
        "list of 60000000 numbers",
        lambda: p.with_constant("[" + "1," * 6 * 10**7 + "2]", "tensor<60000001xi8>"),
        "the limit is 1792 MiB",
        is_slow=True,
    ),
]
PROGRAMS = [
    Case("calls 64 deep", lambda: p.calls(64, 1)),
    Case("calls 5000 deep", lambda: p.calls(5000, 1), "more than 64 deep"),
    Case("calls for 2^13 ops", lambda: p.calls(13, 2), is_slow=True),
    Case("calls for 2^60 ops", lambda: p.calls(60, 2), INLINED),
    Case("49999 ops", lambda: p.chain(49999), is_slow=True),
    Case("49999 ops of dynamic size", lambda: p.chain(49999, p.MATRIX), is_slow=True),
    Case("300000 ops", lambda: p.chain(300000), INLINED, is_slow=True),
    Case("4095 arguments", lambda: p.with_arguments(4095)),
    Case("50000 arguments", lambda: p.with_arguments(50000), "the limit is 4096"),
    Case("1024 equal GEMMs", lambda: p.gemms(1024, False), target="host", is_slow=True),
    Case("5000 equal GEMMs", lambda: p.gemms(5000, False), "the limit is 1024"),
    Case(
        "1024 different GEMMs",
        lambda: p.gemms(1024, True, [POW] * 12),
        "more than 2097152 instructions",
        target="spirv-gpu",
    ),
    Case("GPT-2 small in bytecode", lambda: bytecode(gpt2()), is_slow=True),
    Case("constant of 127 MiB", lambda: p.with_resource(127 * MIB), is_slow=True),
    Case(
        "constant of 2^32 bytes, lowered",
        lowered_splat,
        "bytes of constants",
        target="host",
    ),
    Case(
        "splat of 2^50 bytes",
        lambda: p.with_constant("1", "tensor<1048576x1073741824xi8>"),
    ),
    Case("rank 6", lambda: p.negation(tensor(*[2] * 6))),
    Case(
        "rank 10000",
        lambda: p.negation(tensor(*[1] * 10000)),
        "rank 10000, and the limit is 6",
    ),
    Case("size of 2^31 - 4096", lambda: p.negation(tensor(SIZE))),
    Case("size of 2^62", lambda: p.negation(tensor(2**62)), f"the limit is {SIZE}"),
    Case(
        "tensor of 2^64 bytes",
        lambda: p.negation(tensor(2**30, 2**30, 4)),
        "2^56 bytes",
    ),
]
CODE = [
    Case("epilogue of 12 powers", lambda: p.with_epilogue([POW] * 12)),
    Case("epilogue of 2040 ops", lambda: integers(2040)),
    Case(
        "epilogue of 13 powers",
        lambda: p.with_epilogue([POW] * 13),
        "the limit is 2048",
    ),
    Case("epilogue of 40000 ops", lambda: integers(40000), "the limit is 2048"),
    Case("100 powers that are not fused", lambda: p.chain(100, p.MATRIX, POW)),
    Case("epilogue of 32 inputs", lambda: p.with_epilogue([], 32)),
    Case("epilogue of 1000 inputs", lambda: p.with_epilogue([], 1000)),
    Case(
        "epilogue of 32 inputs in SPIR-V",
        lambda: p.with_epilogue([], 32),
        target="spirv-gpu",
    ),
]
SCHEDULES = [
    Case("120 ops on 256 sums", lambda: integers(120), "", WIDEST, is_slow=True),
    Case(
        "a power on 256 sums",
        lambda: p.with_epilogue([POW]),
        "the limit is 32768",
        WIDEST,
    ),
    Case(
        "4 inputs for 256 sums",
        lambda: p.with_epilogue([], 4),
        "",
        WIDEST,
        is_slow=True,
    ),
    Case(
        "5 inputs for 256 sums",
        lambda: p.with_epilogue([], 5),
        "the limit is 1024",
        WIDEST,
    ),
    *(
        Case(
            f"most copies and sums, {target}",
            lambda: p.with_epilogue(["arith.divf"] * 120, 0, "f8E5M2"),
            "",
            DEEPEST,
            target,
            True,
        )
        for target in ("sm_75", "spirv-gpu", "host")
    ),
    Case(
        "8192 products",
        gemm,
        "",
        "tile = [256, 256, 32], workers = [16, 16], promote = true",
        is_slow=True,
    ),
    Case(
        "65536 products",
        gemm,
        "the limit is 8192",
        "tile = [256, 256, 256], workers = [16, 16]",
    ),
    Case(
        "2^24 sums",
        gemm,
        "the limit is 256",
        "tile = [4096, 4096, 1], workers = [1, 1]",
    ),
    Case("tile of 2^40", gemm, "from 1 to 65536", f"tile = [{2**40}, 16, 1]"),
    Case(
        "32 stages",
        gemm,
        "",
        "tile = [16, 16, 8], promote = true, pack = true, stages = 32, copy = cp_async",
    ),
    Case("1000000 stages", gemm, "from 1 to 32", "stages = 1000000"),
    Case("256 slices", gemm, "", "split_k = 256"),
    Case("1000000 slices", gemm, "from 1 to 256", "split_k = 1000000"),
    Case("schedule with a type", gemm, "unexpected '>'", "vector = 1> : tuple<i1"),
    Case(
        "schedule nested 100000 deep",
        gemm,
        "the limit is 1024",
        "tile = " + "[" * 10**5,
    ),
]
CASES = SOURCES + PROGRAMS + CODE + SCHEDULES
