"""Takes Hetero into another project with FetchContent, and the default compiler.

It compiles only the runtime. The Python package's test builds the compiler as a
subproject too, and once is all that CI can afford.
"""

import json
import os
import shutil
import unittest
from pathlib import Path

from support import ROOT, configure, run, scratch_folder


class Subproject(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        """Commits the working tree, as it is now, to a repository of its own."""
        cls.folder = scratch_folder(cls)
        git: list[str] = ["git", "-C", str(cls.folder), "--git-dir=hetero.git"]
        run(*git, "init", "--bare", "--initial-branch=main")
        git += [f"--work-tree={ROOT}", "-c", "user.name=t", "-c", "user.email=t@t"]
        run(*git, "add", "--all")
        run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Snapshot")
        shutil.copytree(ROOT / "test/project/fetching", cls.folder / "project")

    def configure(self, name: str, *options: str) -> Path:
        build = self.folder / name
        url = (self.folder / "hetero.git").as_uri()
        configure(self.folder / "project", build, f"-DURL={url}", *options)
        return build

    def test_keeps_to_itself(self) -> None:
        build = self.configure("whole", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        cache = (build / "CMakeCache.txt").read_text()
        self.assertIn("\nCMAKE_BUILD_TYPE:STRING=\n", cache)
        self.assertNotIn("\nCPACK", cache)
        self.assertIn("Total Tests: 0", run("ctest", "--test-dir", build, "-N"))
        run("cmake", "--install", build, "--prefix", self.folder / "prefix")
        self.assertFalse((self.folder / "prefix").exists())

        entries = json.loads((build / "compile_commands.json").read_text())
        commands = {Path(each["file"]).name: each["command"] for each in entries}
        self.assertNotRegex(commands["own.cpp"], r" -[DIOWf]| -std| -isystem")
        self.assertNotRegex(commands["gemm.cpp"], r" -[DOWf]|llvm")
        self.assertRegex(commands["Queue.cpp"], " -O2")
        self.assertRegex(commands["HeteroOps.cpp"], "-DNDEBUG.* -O1")

        # Only what the project links is built.
        plan = ["ninja", "-C", str(build), "-t", "commands"]
        self.assertNotIn("HeteroOps.cpp", run(*plan, "all"))
        self.assertIn("HeteroOps.cpp", run(*plan, "gemm"))
        self.assertNotIn("hetero-opt", run(*plan, "gemm"))

    def test_builds_and_installs_the_runtime_without_mlir(self) -> None:
        build = self.configure(
            "runtime",
            "-DHETERO_BUILD_COMPILER=OFF",
            "-DHETERO_INSTALL=ON",
            "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON",
            "-DCMAKE_BUILD_TYPE=Debug",
            "-DCMAKE_CXX_FLAGS_DEBUG=",
        )
        jobs = str(len(os.sched_getaffinity(0)))
        self.assertNotIn("warning:", run("cmake", "--build", build, "-j", jobs))
        self.assertIn("'no-such-device'", run(build / "devices"))

        prefix = self.folder / "runtime prefix"
        run("cmake", "--install", build, "--prefix", prefix)
        libraries = [file.name for file in prefix.glob("lib*/*.so")]
        self.assertEqual(libraries, ["libhetero_runtime.so"])
        with self.assertRaisesRegex(AssertionError, "no component '(hetero|blas)'"):
            configure(
                ROOT / "test/project/installed",
                self.folder / "user",
                "-DLANGUAGE=CXX",
                f"-DHetero_ROOT={prefix}",
            )


if __name__ == "__main__":
    unittest.main()
