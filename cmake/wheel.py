"""Packs a finished build as a manylinux wheel with Python's stable ABI."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = [
    "auditwheel==6.8.2",
    "nanobind==3.1.0",
    "patchelf==0.19.3.0",
    "scikit-build-core==1.2.1",
]


def run(*command: object, **variables: str) -> None:
    words = [str(word) for word in command]
    subprocess.run(words, env=os.environ | variables, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("output", type=Path, help="the folder for the wheel")
    arguments = parser.parse_args()

    work = arguments.build.resolve() / "wheel"
    tools = work / "venv/bin"
    if not tools.exists():
        run(sys.executable, "-m", "venv", tools.parent)
    pip = (tools / "python", "-m", "pip", "--quiet", "--disable-pip-version-check")
    run(*pip, "install", *TOOLS)

    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        install = ("cmake", "--install", arguments.build, "--prefix", prefix)
        run(*install, "--component", "hetero", "--strip")
        run(
            *(*pip, "wheel", ROOT, "--no-deps", "--no-build-isolation"),
            f"--wheel-dir={scratch}",
            f"--config-settings=cmake.define.Hetero_ROOT={prefix}",
            "--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_MLIR=ON",
            HETERO_PORTABLE_WHEEL="1",
        )
        (wheel,) = Path(scratch).glob("*.whl")
        run(
            *(tools / "auditwheel", "repair", wheel, "--wheel-dir", arguments.output),
            PATH=f"{tools}{os.pathsep}{os.environ['PATH']}",
        )


if __name__ == "__main__":
    main()
