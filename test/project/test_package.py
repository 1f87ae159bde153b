"""Makes the package, unpacks it somewhere else, and uses it there.

Usage: test_package.py BUILD_FOLDER
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Union

MAX_BYTES = 40_000_000
# GCC's runtime, two compressors, and the package's own library.
LIBRARIES = (
    r"(ld-linux.*|lib(c|dl|m|pthread|rt|gcc_s|gomp|stdc\+\+|z|zstd|hetero))\.so.*"
)

CONSUMER_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(Consumer CXX)
find_package(Hetero 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE Hetero::hetero)
"""
CONSUMER_MAIN = """
#include <iostream>
int main() {
  try {
    hetero::Device::named("no-such-device");
  } catch (const hetero::Error &error) {
    std::cout << error.what();
  }
}
"""


def run(*command: Union[str, Path]) -> str:
    return subprocess.check_output(command, text=True)


class Package(unittest.TestCase):
    build: Path
    folder: Path
    archive: Path
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="hetero package ")
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name).resolve()
        run("cpack", "--config", cls.build / "CPackConfig.cmake", "-B", cls.folder)
        (cls.archive,) = cls.folder.glob("*.tar.xz")
        cls.prefix = cls.folder / "elsewhere"
        cls.prefix.mkdir()
        run("tar", "-xf", cls.archive, "-C", cls.prefix, "--strip-components=1")

    def test_is_small(self) -> None:
        self.assertLessEqual(self.archive.stat().st_size, MAX_BYTES)

    def test_needs_no_llvm_and_no_driver(self) -> None:
        for file in (self.prefix / "bin/hetero", self.prefix / "lib/libhetero.so"):
            dynamic = run("readelf", "--dynamic", file)
            needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
            self.assertIn("libc.so.6", needed)
            self.assertEqual([n for n in needed if not re.fullmatch(LIBRARIES, n)], [])
            (search_path,) = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic)
            self.assertIn(search_path, ("$ORIGIN", "$ORIGIN/../lib"))

    def test_exports_nothing_of_llvm(self) -> None:
        library = self.prefix / "lib/libhetero.so"
        symbols = run("nm", "--dynamic", "--defined-only", "--demangle", library)
        self.assertIn(" hetero::jit(", symbols)
        self.assertEqual(re.findall(r"^\S+ \S (?:llvm|mlir)::.*", symbols, re.M), [])

    def test_compiles_an_example(self) -> None:
        example = self.prefix / "share/hetero/examples/int32_2048.mlir"
        hetero = self.prefix / "bin/hetero"
        ptx = run(hetero, "compile", example, "--target", "sm_80", "--emit", "ptx")
        self.assertIn(".target sm_80", ptx)

    def test_runs_a_product(self) -> None:
        hetero = self.prefix / "bin/hetero"
        if not json.loads(run(hetero, "devices", "--json")):
            self.assertNotEqual(os.environ.get("CI"), "true", "CI needs a device")
            self.skipTest("no device")
        run(hetero, "run", "--gemm", "33x17x9", "--check")

    def test_links_into_a_cmake_project(self) -> None:
        project = self.folder / "consumer"
        project.mkdir()
        headers = sorted(h.name for h in (self.prefix / "include/hetero").glob("*.h"))
        includes = "".join(f"#include <hetero/{header}>\n" for header in headers)
        (project / "main.cpp").write_text(includes + CONSUMER_MAIN)
        (project / "CMakeLists.txt").write_text(CONSUMER_PROJECT)
        run("cmake", "-GNinja", "-S", project, "-B", project / "build",
            f"-DCMAKE_PREFIX_PATH={self.prefix}")  # fmt: skip
        run("cmake", "--build", project / "build")
        self.assertIn("no-such-device", run(project / "build/consumer"))


if __name__ == "__main__":
    Package.build = Path(sys.argv.pop(1))
    unittest.main()
