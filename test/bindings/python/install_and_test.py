"""Builds the wheel with pip, installs it in a scratch folder, and tests it there.

binding  the wheel of ./dev wheel, for which pip builds only the binding, with no MLIR;
         it is also tested with the oldest NumPy, and with the PyTorch of the
         interpreter that PYTORCH_PYTHON names, which ./dev test installs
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
ROOT = TESTS.parents[2]
SKIPPED = 77
BACKEND = "nanobind-backend==1.0.0"
# The oldest series that pyproject.toml allows.
OLDEST_NUMPY = ["numpy==1.23.5", "ml_dtypes==0.5.1"]


def run(*command: object, **variables: str) -> None:
    subprocess.run(
        [str(word) for word in command], env=os.environ | variables, check=True
    )


def pip(python: Path, *arguments: object) -> None:
    run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def python_with_tools(build: Path) -> Path:
    python = build / "test/bindings/python/venv/bin/python"
    if not python.exists():
        run(sys.executable, "-m", "venv", python.parents[1])
    pip(python, "install", "--requirement", TESTS / "requirements.txt")
    return python


def install(python: Path, scratch: Path, *needs: str) -> None:
    """Installs the wheel for that interpreter, in place of any earlier copy."""
    shutil.rmtree(scratch / "site", ignore_errors=True)
    (wheel,) = scratch.glob("hetero-*.whl")
    pip(python, "install", wheel, *needs, "--no-deps", "--target", scratch / "site")


def run_tests(python: Path, scratch: Path, selection: str, *first: Path) -> None:
    """Runs the selected tests. Packages in the folders `first` replace others."""
    run(
        *(python, "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", TESTS),
        *("-k", selection),
        PYTHONPATH=os.pathsep.join(map(str, [*first, scratch / "site"])),
        HETERO_CACHE_DIR=str(scratch / "cache"),
    )


def run_with_oldest_numpy(python: Path, scratch: Path) -> None:
    if sys.version_info >= (3, 12):
        print("NumPy 1.23 is not tested, since it has no wheel for this Python")
        return
    pip(python, "install", "--target", scratch / "oldest", *OLDEST_NUMPY)
    run_tests(python, scratch, "test_memory or test_errors", scratch / "oldest")


def run_with_pytorch(scratch: Path) -> None:
    python = os.environ.get("PYTORCH_PYTHON")
    if python:
        # The tests would skip themselves if these could not be imported.
        run(python, "-c", "import torch, transformers")
        install(Path(python), scratch, BACKEND)
        run_tests(Path(python), scratch, "torch")
    elif os.environ.get("CI") == "true":
        sys.exit("CI needs PyTorch; set PYTORCH_PYTHON, or use ./dev test")
    else:
        print("PyTorch is not tested, since PYTORCH_PYTHON is not set")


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
            install(python, scratch)
            # The same sources need not pass every test twice.
            run_tests(python, scratch, "package or jit")
        else:
            run(sys.executable, ROOT / "cmake/wheel.py", arguments.build, scratch)
            assert list(scratch.glob("hetero-*-cp310-abi3-manylinux*.whl"))
            install(python, scratch, BACKEND)
            run_tests(python, scratch, "")
            run_with_oldest_numpy(python, scratch)
            run_with_pytorch(scratch)
    return 0


if __name__ == "__main__":
    sys.exit(main())
