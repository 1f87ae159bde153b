"""What the tests of hetero-cc share."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
FLAGS = ["-O2", "-fopenacc", "-fopenmp"]
VERDICT = re.compile(r"^(.*):(\d+): (offloaded|kept): (.*)$", re.MULTILINE)


def run(*command, cwd=None, status=0, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "HETERO_DEVICE"}
    result = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    if result.returncode != status:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stderr}")
    return result


def compilers_for(source):
    """The user's, and Hetero's."""
    return ("cc", "hetero-cc") if source.suffix == ".c" else ("c++", "hetero-c++")


def run_traced(*command, device="host", **variables):
    """Gives the program's output, and the number of its launches on the device."""
    result = run(*command, HETERO_TRACE="1", HETERO_DEVICE=device, **variables)
    launches = re.findall(f"^hetero: launch nest on {device}", result.stderr, re.M)
    return result.stdout, len(launches)


class ScratchTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="hetero cc ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
