"""Makes the package, unpacks it somewhere else, and uses it there.

Usage: test_package.py BUILD_FOLDER [unittest's options]
"""

import os
import re
import shlex
import shutil
import sys
import unittest
from pathlib import Path

from support import ROOT, configure, run, scratch_folder

MAX_ARCHIVE_BYTES = 40_000_000
MAX_RUNTIME_BYTES = 2_000_000
# GCC's runtime, two compressors, and the package's own libraries.
LIBRARIES = (
    r"ld-linux.*|lib(c|dl|m|pthread|rt|gcc_s|gomp|stdc\+\+|z|zstd)\.so\.\d"
    r"|libhetero(_runtime)?\.so\.0"
)
COMPILERS = {"C": ["gcc", "clang-22"], "CXX": ["g++", "clang++-22"]}


def dynamic_entries(file: Path, kind: str) -> list[str]:
    return re.findall(rf"\({kind}\).*\[(.*)\]", run("readelf", "--dynamic", file))


class Package(unittest.TestCase):
    build: Path
    folder: Path
    archive: Path
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = scratch_folder(cls)
        run("cpack", "--config", cls.build / "CPackConfig.cmake", "-B", cls.folder)
        (cls.archive,) = cls.folder.glob("*.tar.xz")
        cls.prefix = cls.folder / "elsewhere"
        cls.prefix.mkdir()
        run("tar", "-xf", cls.archive, "-C", cls.prefix, "--strip-components=1")
        shutil.rmtree(cls.folder / "_CPack_Packages")
        os.environ["CMAKE_PREFIX_PATH"] = str(cls.prefix)
        os.environ["PKG_CONFIG_PATH"] = str(cls.prefix / "lib/pkgconfig")
        os.environ["HETERO_DEVICE"] = "host"

    def copy_of(self, project: str) -> Path:
        copy = self.folder / Path(project).name
        return Path(shutil.copytree(ROOT / project, copy, dirs_exist_ok=True))

    def build_with(self, compiler: str, language: str, project: str) -> Path:
        source = self.copy_of(project)
        configure(
            source,
            source / compiler,
            f"-DLANGUAGE={language}",
            f"-DCMAKE_{language}_COMPILER={compiler}",
            f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror",
            "-DKERNEL_TARGETS=host",
        )
        run("cmake", "--build", source / compiler)
        return source / compiler

    def assert_has_no_compiler(self, program: Path) -> None:
        loaded = run("ldd", program)
        self.assertIn(f"libhetero_runtime.so.0 => {self.prefix}/", loaded)
        self.assertNotRegex(loaded, r"libhetero\.so|LLVM|MLIR")

    def test_is_small(self) -> None:
        self.assertLessEqual(self.archive.stat().st_size, MAX_ARCHIVE_BYTES)
        runtime = self.prefix / "lib/libhetero_runtime.so"
        self.assertLessEqual(runtime.stat().st_size, MAX_RUNTIME_BYTES)

    def test_needs_no_llvm_and_no_driver(self) -> None:
        libraries = sorted(self.prefix.glob("lib/*.so"))
        self.assertEqual(len(libraries), 3)
        for file in libraries:
            self.assertEqual(dynamic_entries(file, "SONAME"), [f"{file.name}.0"])
        for file in [*libraries, *self.prefix.glob("bin/*")]:
            needed = dynamic_entries(file, "NEEDED")
            self.assertIn("libc.so.6", needed)
            self.assertEqual([n for n in needed if not re.fullmatch(LIBRARIES, n)], [])
            (search_path,) = dynamic_entries(file, "R(?:UN)?PATH")
            self.assertIn(search_path, ("$ORIGIN", "$ORIGIN/../lib"))

    def test_names_no_folder_of_the_build(self) -> None:
        files = [*self.prefix.glob("lib/cmake/*/*"), *self.prefix.glob("lib/*/*.pc")]
        self.assertTrue(files)
        for file in files:
            for folder in (ROOT, self.build, self.folder, "/usr/local"):
                self.assertNotIn(f"{folder}/", file.read_text(), file)

    def test_has_its_licences(self) -> None:
        folder = self.prefix / "share/doc/hetero"
        self.assertIn("LLVM Exceptions", (folder / "LICENSE").read_text())
        self.assertIn("SPIRV-Tools", (folder / "THIRD_PARTY_NOTICES.md").read_text())

    def test_the_program_compiles_and_runs(self) -> None:
        example = self.prefix / "share/hetero/examples/int32_2048.mlir"
        hetero = self.prefix / "bin/hetero"
        ptx = run(hetero, "compile", example, "--target", "sm_80", "--emit", "ptx")
        self.assertIn(".target sm_80", ptx)
        run(hetero, "run", "--gemm", "33x17x9", "--check")

    def test_serves_a_cpp_project(self) -> None:
        for compiler in COMPILERS["CXX"]:
            built = self.build_with(compiler, "CXX", "test/project/installed")
            self.assertIn("800 on host", run(built / "gemm"))
            self.assertIn("'no-such-device'", run(built / "devices"))
            self.assert_has_no_compiler(built / "devices")

    def test_serves_a_c_project(self) -> None:
        for compiler in COMPILERS["C"]:
            built = self.build_with(compiler, "C", "test/project/installed")
            self.assertEqual(run(built / "gemm"), "4 5 10 11\n")
            self.assertRegex(
                run(built / "blas"), r"cblas_dgemm parameter number  6 .*\nc = 11\n"
            )

    def test_embeds_a_kernel_in_a_project(self) -> None:
        built = self.build_with("g++", "CXX", "test/runtime/artifact/consumer")
        self.assertIn("right on host", run(built / "linear"))
        self.assert_has_no_compiler(built / "linear")

    def test_says_that_it_has_no_development_component(self) -> None:
        source = self.copy_of("examples/plugin")
        with self.assertRaisesRegex(AssertionError, "no component 'development'"):
            configure(source, source / "build")

    def test_serves_pkg_config(self) -> None:
        own = self.copy_of("test/project/installed")
        example = self.prefix / "share/hetero/examples/gemm_in_c.c"
        for name, compiler, source, expected in [
            ("hetero", "gcc -std=c99", example, "4 5 10 11"),
            ("hetero-blas", "gcc", own / "blas.c", "c = 11"),
            ("hetero-runtime", "g++ -std=c++20", own / "devices.cpp", "host"),
        ]:
            flags = shlex.split(run("pkg-config", "--cflags", "--libs", name))
            run(*compiler.split(), source, *flags, "-o", own / name)
            self.assertIn(expected, run(own / name))


if __name__ == "__main__":
    Package.build = Path(sys.argv.pop(1)).resolve()
    unittest.main()
