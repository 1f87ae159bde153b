"""Holds each folder to the headers that it may include."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^\s*#?\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
SUFFIXES = {".c", ".cpp", ".def", ".h", ".td"}

UPSTREAM = {"llvm", "llvm-c", "mlir", "mlir-c"}
COMPILER = {*UPSTREAM, "dialects", "passes"}
# The first part of an include's path, for every layer that has a rule. Other
# libraries, the standard one among them, are open to all.
LAYERS = {
    *COMPILER,
    *("CL", "cuda.h", "hetero", "codegen", "explore", "runtime", "tools"),
    *("blas", "capi", "python", "test", "..", "."),
}
PASSES = {*UPSTREAM, "dialects", "passes/Int.h"}
COMPILED = {*COMPILER, "codegen", "runtime", "hetero"}
# Each of these may include those before it.
EXPLORE = [
    f"explore/{name}"
    for name in (
        *("support", "workload", "timing", "tune", "ladder"),
        *("peers", "bench", "report"),
    )
]
# What a folder may include, besides itself. The longest name that fits counts.
ALLOWED = {
    "include": {"hetero"},
    "runtime": {"hetero", "CL"},
    "runtime/cost": set(),
    "dialects/hetero": UPSTREAM,
    "dialects/tile": {*UPSTREAM, "dialects"},
    "passes": COMPILER,
    "passes/frontend": PASSES,
    "passes/legalize": PASSES,
    "passes/planning": {*PASSES, "runtime/cost"},
    "passes/tiling": {*PASSES, "passes/frontend", "passes/planning"},
    "passes/vectorize": {*PASSES, "passes/planning", "passes/tiling"},
    "codegen": {*COMPILER, "runtime", "hetero"},
    **{folder: {*COMPILED, *EXPLORE[:i]} for i, folder in enumerate(EXPLORE)},
    "tools": {*COMPILED, "explore"},
    "capi": {"hetero", "runtime"},
    "blas": {"hetero"},
    "python": {"hetero"},
    "examples": {"hetero"},
    # A pass plugin is part of the compiler, not a user of the library.
    "examples/plugin": COMPILER,
}


def rule_for(file: Path) -> str:
    return max((folder for folder in ALLOWED if file.is_relative_to(folder)), key=len)


def forbidden_includes(file: Path, text: str) -> list[str]:
    folder = rule_for(file)
    allowed = {folder, *ALLOWED[folder]}
    return [
        path
        for path in INCLUDE.findall(text)
        if path.split("/")[0] in LAYERS
        and (".." in path or not any(map(Path(path).is_relative_to, allowed)))
    ]


class Layering(unittest.TestCase):
    def test_every_file_includes_only_the_layers_below_it(self) -> None:
        for folder in ALLOWED:
            files = [f for f in (ROOT / folder).rglob("*") if f.suffix in SUFFIXES]
            self.assertTrue(files, f"{folder} has no sources")
            for file in files:
                name = file.relative_to(ROOT)
                with self.subTest(file=str(name)):
                    self.assertEqual(forbidden_includes(name, file.read_text()), [])

    def test_an_include_from_above_is_found(self) -> None:
        for file, line, path in [
            ("runtime/a.cpp", '#include "{}"', "llvm/ADT/SmallVector.h"),
            ("include/hetero/a.h", "#include <{}>", "CL/cl.h"),
            ("passes/a.cpp", '#include "{}"', "passes/../codegen/jit/Jit.h"),
            ("passes/tiling/a.cpp", '#include "{}"', "passes/vectorize/ThreadLayout.h"),
            ("dialects/tile/a.td", 'include "{}"', "passes/tiling/Passes.td"),
            ("explore/bench/a.cpp", '#include "{}"', "explore/report/Report.h"),
            ("explore/report/a.cpp", '#include "{}"', "tools/hetero/Flags.h"),
            ("python/native/a.cpp", '#include "{}"', "runtime/Internal.h"),
        ]:
            text = "#include <vector>\n" + line.format(path)
            self.assertEqual(forbidden_includes(Path(file), text), [path])


if __name__ == "__main__":
    unittest.main()
