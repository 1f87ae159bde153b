"""Holds each folder to the headers that it may include."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^\s*#?\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
SUFFIXES = {".cpp", ".def", ".h", ".td"}

UPSTREAM = {"llvm", "llvm-c", "mlir", "mlir-c"}
# The first part of an include's path, for every layer that has a rule. Other
# libraries, the standard one among them, are open to all.
LAYERS = {
    *UPSTREAM,
    *("CL", "cuda.h", "hetero"),
    *("codegen", "dialects", "passes", "runtime", "test", "tools", "..", "."),
}
ALLOWED = {
    "include": {"hetero"},
    "runtime": {"hetero", "runtime", "CL"},
    "dialects": {*UPSTREAM, "dialects"},
    "passes": {*UPSTREAM, "dialects", "passes"},
    "codegen": {*UPSTREAM, "dialects", "passes", "codegen", "runtime", "hetero"},
    "tools": LAYERS - {"cuda.h", "test", "..", "."},
    "examples": {"hetero"},
    "test/device": {"hetero", "runtime", "test"},
}


def forbidden_includes(folder: str, text: str) -> list[str]:
    forbidden = LAYERS - ALLOWED[folder]
    return [path for path in INCLUDE.findall(text) if path.split("/")[0] in forbidden]


class Layering(unittest.TestCase):
    def test_every_file_includes_only_the_layers_below_it(self) -> None:
        for folder in ALLOWED:
            files = [f for f in (ROOT / folder).rglob("*") if f.suffix in SUFFIXES]
            self.assertTrue(files, f"{folder} has no sources")
            for file in files:
                # A pass plugin is part of the compiler, not a user of the library.
                layer = "passes" if file.parent.match("examples/plugin") else folder
                with self.subTest(file=str(file.relative_to(ROOT))):
                    self.assertEqual(forbidden_includes(layer, file.read_text()), [])

    def test_an_include_from_above_is_found(self) -> None:
        for folder, line, path in [
            ("runtime", '#include "{}"', "llvm/ADT/SmallVector.h"),
            ("include", "#include <{}>", "CL/cl.h"),
            ("passes", '#include "{}"', "../codegen/jit/Jit.h"),
            ("dialects", 'include "{}"', "passes/tiling/Passes.td"),
        ]:
            text = "#include <vector>\n" + line.format(path)
            self.assertEqual(forbidden_includes(folder, text), [path])


if __name__ == "__main__":
    unittest.main()
