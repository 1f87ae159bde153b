"""Runs the GEMM parts of Netlib's testers with libhetero_blas preloaded.

Usage: test_netlib.py LIBRARY [unittest's options]
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from collections import Counter
from pathlib import Path

# Where Debian's libblas-test puts them.
TESTERS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "blas")
# Each tester, its input file, and the routine under test.
REAL = [
    ("xblat3s", "sblat3.in", "sgemm_"),
    ("xblat3d", "dblat3.in", "dgemm_"),
    ("xscblat3", "sin3", "cblas_sgemm"),
    ("xdcblat3", "din3", "cblas_dgemm"),
]
COMPLEX = [
    ("xblat3c", "cblat3.in", "cgemm_"),
    ("xblat3z", "zblat3.in", "zgemm_"),
    ("xccblat3", "cin3", "cblas_cgemm"),
    ("xzcblat3", "zin3", "cblas_zgemm"),
]


def settings(name: str, sizes: str) -> str:
    """Netlib's input file, for GEMM alone, and with these sizes if there are any."""
    text = (TESTERS / name).read_text()
    text = re.sub(r"^(?!.*gemm)(\w+ +)T PUT", r"\1F PUT", text, flags=re.M | re.I)
    if sizes:
        lines = f"{len(sizes.split())}\n{sizes}\n"
        text, found = re.subn(r".*NUMBER OF VALUES OF N\n.*\n", lines, text)
        assert found == 1
    return text


class Netlib(unittest.TestCase):
    library: Path

    def setUp(self) -> None:
        if not (TESTERS / "xblat3s").exists():
            self.assertNotEqual(os.environ.get("CI"), "true", "CI needs libblas-test")
            self.skipTest("libblas-test is not installed")

    def run_tester(self, tester: str, text: str, device: str) -> tuple[str, str]:
        """Gives the tester's report and the library's log."""
        # Netlib's own BLAS stands behind ours, whichever the system prefers.
        variables = {
            "LD_LIBRARY_PATH": str(TESTERS),
            "LD_PRELOAD": str(self.library),
            "HETERO_BLAS_VERBOSE": "1",
            "HETERO_BLAS_DEVICE": device,
        }
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(
                [TESTERS / tester], input=text, cwd=folder, env=os.environ | variables,
                capture_output=True, text=True, check=True,
            )  # fmt: skip
            reports = [file.read_text() for file in Path(folder).glob("*.out")]
        return result.stdout + "".join(reports), result.stderr

    def check(
        self, suites: list[tuple[str, str, str]], sizes: str = "", device: str = ""
    ) -> set[str]:
        """Runs these testers, and gives the places where their products ran."""
        places: Counter[str] = Counter()
        for tester, name, routine in suites:
            report, log = self.run_tester(tester, settings(name, sizes), device)
            self.assertNotRegex(report, r"FAIL|FATAL|SUSPECT|\*\*\*\*\*")
            self.assertRegex(report, r"(?i)gemm +PASSED THE TESTS OF ERROR-EXITS")
            passed = re.findall(r"PASSED THE .*TESTS \( *(\d+) CALLS\)", report)
            self.assertEqual(len(passed), 2 if "cblas" in routine else 1, report)

            # Every call that the tester counted was taken by our library.
            taken = re.findall(rf"^hetero-blas: {routine} \S+ (\S+)$", log, re.M)
            self.assertEqual(len(taken), sum(map(int, passed)))
            places.update(taken)
        return set(places) - {"none"}

    def test_passes_as_shipped(self) -> None:
        # Netlib's own BLAS is the better place for the narrowest products.
        self.assertEqual(self.check(REAL + COMPLEX) - {"loops"}, {"next"})

    def test_passes_at_sizes_up_to_65(self) -> None:
        self.assertEqual(self.check(REAL, "0 1 7 16 33 64 65", "loops"), {"loops"})
        self.assertEqual(self.check(COMPLEX, "0 1 7 65", "loops"), {"loops"})

    def test_passes_on_the_hosts_kernels(self) -> None:
        # Each list stays within one class of sizes and of alignment, so a tester
        # compiles one variant for each pair of transposes and conjugations.
        for sizes in ("0 34 50 64", "65"):
            self.assertEqual(self.check(REAL, sizes, "host"), {"host"})
        self.assertEqual(self.check(COMPLEX[::3], "0 18", "host"), {"host"})

    def test_passes_when_its_device_is_missing(self) -> None:
        self.assertEqual(self.check(REAL, "2", "cuda:99"), {"host"})


if __name__ == "__main__":
    Netlib.library = Path(sys.argv.pop(1)).resolve()
    unittest.main()
