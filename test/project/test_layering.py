"""Holds each folder to the headers that it may include."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^\s*#?\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
SUFFIXES = {".c", ".cpp", ".def", ".h", ".td"}

UPSTREAM = {"llvm", "llvm-c", "mlir", "mlir-c"}


def in_order(parent: str, names: str, below: set[str]) -> dict[str, set[str]]:
    """Rules for subfolders, each of which may include `below` and those before it.

    Folders that are joined by `|` stand side by side, and may not include each other.
    """
    rules, earlier = {}, set(below)
    for level in names.split():
        folders = [f"{parent}/{name}" for name in level.split("|")]
        rules |= {folder: set(earlier) for folder in folders}
        earlier |= set(folders)
    return rules


RUNTIME = {"hetero", "runtime"}
DIALECTS = {*UPSTREAM, "dialects"}
PASSES = {*DIALECTS, "passes"}
CODEGEN = {*PASSES, *RUNTIME, "codegen"}
COMPILER = {*CODEGEN, "compiler"}
# What a folder may include, besides itself. The longest name that fits counts.
ALLOWED = {
    "include": {"hetero"},
    "runtime": {"hetero"},
    "runtime/cost": set(),
    **in_order(
        "runtime",
        "support artifact device cuda|host|opencl|queue|vulkan memory launch",
        {"hetero", "runtime/Internal.h", "runtime/cost"},
    ),
    **in_order("dialects", "hetero tile", UPSTREAM),
    "passes": DIALECTS,
    **in_order(
        "passes",
        "frontend|legalize|planning|raise tiling vectorize",
        {*DIALECTS, "passes/Int.h", "runtime/cost"},
    ),
    "codegen": CODEGEN,
    **in_order("codegen", "llvm host|ptx|spirv|vulkan", DIALECTS),
    "compiler": set(),
    **in_order(
        "compiler",
        "support source builder isolate cache program records aot|jit",
        CODEGEN,
    ),
    "check": COMPILER,
    **in_order("check", "reference simulate", COMPILER),
    **in_order(
        "explore",
        "support workload timing tune ladder peers bench report",
        {*COMPILER, "check"},
    ),
    **in_order("tools", "common hetero|hetero-opt", {*COMPILER, "check", "explore"}),
    "tools/hetero-cc": {"hetero", "llvm", "bindings/loops/Plan.h"},
    **in_order(
        "tools/hetero-cc", "source translate", {"llvm", "bindings/loops/Plan.h"}
    ),
    "bindings/c": {"hetero", "runtime/support"},
    "bindings/blas": {"hetero"},
    "bindings/loops": {"hetero"},
    "bindings/python": {"hetero"},
    "examples": {"hetero"},
    # A pass plugin is part of the compiler, not a user of the library.
    "examples/plugin": DIALECTS,
}
ALLOWED["runtime/opencl"].add("CL")
ALLOWED["runtime/vulkan"].add("vulkan")
ALLOWED["codegen/vulkan"].add("runtime/artifact/ShaderAbi.h")
# The first part of an include's path, for every layer that has a rule. Other
# libraries, the standard one among them, are open to all.
LAYERS = {
    *(folder.split("/")[0] for folder in ALLOWED),
    *(*UPSTREAM, "CL", "vulkan", "cuda.h", "hetero", "test", "..", "."),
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

    def test_every_subfolder_has_a_rule_of_its_own(self) -> None:
        for layer in {folder.split("/")[0] for folder in ALLOWED} - {"include"}:
            for folder in (ROOT / layer).iterdir():
                if any(file.suffix in SUFFIXES for file in folder.glob("*")):
                    self.assertIn(str(folder.relative_to(ROOT)), ALLOWED)

    def test_an_include_from_above_is_found(self) -> None:
        for file, line, path in [
            ("runtime/a.cpp", '#include "{}"', "llvm/ADT/SmallVector.h"),
            ("include/hetero/a.h", "#include <{}>", "CL/cl.h"),
            ("passes/a.cpp", '#include "{}"', "passes/../compiler/jit/Jit.h"),
            ("passes/tiling/a.cpp", '#include "{}"', "passes/vectorize/ThreadLayout.h"),
            ("dialects/tile/a.td", 'include "{}"', "passes/tiling/Passes.td"),
            ("explore/bench/a.cpp", '#include "{}"', "explore/report/Report.h"),
            ("explore/report/a.cpp", '#include "{}"', "tools/hetero/Flags.h"),
            ("runtime/queue/a.cpp", '#include "{}"', "runtime/launch/Call.h"),
            ("codegen/ptx/a.cpp", '#include "{}"', "codegen/spirv/Passes.h"),
            ("compiler/jit/a.cpp", '#include "{}"', "explore/tune/Tuner.h"),
            ("check/reference/a.cpp", '#include "{}"', "check/simulate/Simulate.h"),
            ("bindings/python/native/a.cpp", '#include "{}"', "runtime/Internal.h"),
        ]:
            text = "#include <vector>\n" + line.format(path)
            self.assertEqual(forbidden_includes(Path(file), text), [path])


if __name__ == "__main__":
    unittest.main()
