"""What the tests that use Hetero from outside its checkout have in common."""

import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Union

ROOT = Path(__file__).resolve().parents[2]


def run(*command: Union[str, Path]) -> str:
    """Gives all that the command prints, or fails the test with it."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode != 0:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stdout}")
    return result.stdout


def configure(source: Path, build: Path, *options: str) -> str:
    return run("cmake", "-GNinja", "-S", source, "-B", build, *options)


def scratch_folder(case: type[unittest.TestCase]) -> Path:
    """Its name has a space, which scripts tend to get wrong."""
    scratch = tempfile.TemporaryDirectory(prefix="hetero test ")
    case.addClassCleanup(scratch.cleanup)
    return Path(scratch.name).resolve()
