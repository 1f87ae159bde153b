"""Builds the wheel with pip, installs it in a scratch folder, and tests it there.

binding  only the binding, against an installation of the build, with no MLIR
git      everything, from the last commit's git URL, with the system's compiler;
         that takes minutes, so it runs only with CI=true
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parents[1]
SKIPPED = 77


def run(*command: object, **variables: str) -> None:
    subprocess.run(
        [str(word) for word in command], env=os.environ | variables, check=True
    )


def pip(python: Path, *arguments: object) -> None:
    run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def python_with_tools(build: Path) -> Path:
    python = build / "test/python/venv/bin/python"
    if not python.exists():
        run(sys.executable, "-m", "venv", python.parents[1])
    pip(python, "install", "--requirement", TESTS / "requirements.txt")
    return python


def build_binding(python: Path, build: Path, scratch: Path) -> None:
    prefix = scratch / "prefix"
    run("cmake", "--install", build, "--prefix", prefix, "--component", "hetero")
    pip(
        python,
        *("wheel", ROOT, "--no-deps", "--no-build-isolation"),
        f"--config-settings=cmake.define.Hetero_ROOT={prefix}",
        "--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_MLIR=ON",
    )
    shutil.rmtree(prefix)  # The wheel must carry all that it needs.


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("route", choices=["binding", "git"])
    arguments = parser.parse_args()
    if arguments.route == "git" and os.environ.get("CI") != "true":
        return SKIPPED
    python = python_with_tools(arguments.build)

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.chdir(scratch)
        if arguments.route == "git":
            os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = str(len(os.sched_getaffinity(0)))
            pip(python, "wheel", f"git+{ROOT.as_uri()}", "--no-deps")
        else:
            build_binding(python, arguments.build, scratch)
        (wheel,) = scratch.glob("hetero-*.whl")
        pip(python, "install", wheel, "--no-deps", "--target", scratch / "site")
        # The same sources need not pass every test twice.
        only = ["-k", "package or jit"] if arguments.route == "git" else []
        run(
            *(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", TESTS, *only),
            PYTHONPATH=str(scratch / "site"),
            HETERO_CACHE_DIR=str(scratch / "cache"),
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
