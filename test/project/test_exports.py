"""Holds the libraries' public symbols to the lists in exports/.

Usage: test_exports.py LIBRARY_FOLDER [--update]

A program that links to a symbol needs it for ever, so the lists may only grow.
"""

import re
import sys
import unittest
from pathlib import Path

from support import ROOT, run

LISTS = ROOT / "test/project/exports"
LIBRARIES = ["libhetero", "libhetero_blas", "libhetero_runtime"]
# Names of Hetero's own that lie in no inner namespace.
PUBLIC = r"(\w+ (name )?for )?hetero::(?![a-z]+::)|hetero_|cblas_.gemm$|.gemm_$"
# `nm` cannot demangle the constrained constructors that take any number.
PUBLIC += r"|_ZN6hetero(3Dim|4Expr)C"
PRIVATE = r"hetero::[a-z]+::"
STRING = (
    r"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> ?>"
)


def exports(library: Path) -> list[tuple[str, str, str]]:
    """The kind, name and version of each symbol."""
    table = run("nm", "--dynamic", "--defined-only", "--demangle", library)
    table = re.sub(STRING, "std::string", table)
    return re.findall(r"^\S+ ([^A]) (.*?)(?:@@(\w.*))?$", table, re.M)


def stable(library: Path) -> list[str]:
    """Weak symbols are inline code, of which every user has a copy."""
    return sorted(
        {
            f"{version or 'unversioned'} {name}"
            for kind, name, version in exports(library)
            if kind == "T" and "PRIVATE" not in version
        }
    )


class Exports(unittest.TestCase):
    folder: Path
    maxDiff = None

    def test_public_functions_are_the_listed_ones(self) -> None:
        for name in LIBRARIES:
            listed = (LISTS / f"{name}.txt").read_text().splitlines()
            self.assertEqual(stable(self.folder / f"{name}.so"), listed)

    def test_every_symbol_is_heteros_own_and_in_its_node(self) -> None:
        for library in LIBRARIES:
            for _, name, version in exports(self.folder / f"{library}.so"):
                pattern = PRIVATE if "PRIVATE" in version else PUBLIC
                with self.subTest(version=version):
                    self.assertRegex(name, f"^({pattern})")

    def test_every_function_of_the_c_header_is_there(self) -> None:
        header = (ROOT / "include/hetero/c_api.h").read_text()
        declared = set(re.findall(r"\b(hetero_\w+)\(", header))
        runtime = {name for _, name, _ in exports(self.folder / "libhetero_runtime.so")}
        self.assertEqual(declared - runtime, {"hetero_jit", "hetero_jit_gemm"})


if __name__ == "__main__":
    Exports.folder = Path(sys.argv.pop(1))
    if sys.argv[1:] == ["--update"]:
        for each in LIBRARIES:
            lines = stable(Exports.folder / f"{each}.so")
            (LISTS / f"{each}.txt").write_text("\n".join(lines) + "\n")
    else:
        unittest.main()
