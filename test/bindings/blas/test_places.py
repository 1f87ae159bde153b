"""Where a process's first products run, beside another BLAS and with a warm cache.

Usage: test_places.py LIBRARY PLUGIN
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LIBRARY, PLUGIN = sys.argv.pop(1), sys.argv.pop(1)
SCRIPT = """
import ctypes, sys, threading
plugin, size, delay = ctypes.CDLL(sys.argv[1]), *map(int, sys.argv[2:])
threading.stack_size(64 * 1024)
threading.Thread(target=lambda: print(plugin.square(size, delay))).start()
"""


class Places(unittest.TestCase):
    def setUp(self):
        self.cache = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def place(self, size, delay, device=""):
        """Of a new process's first product, whose own BLAS takes `delay` ms a call."""
        variables = {
            "LD_PRELOAD": LIBRARY,
            "HETERO_BLAS_VERBOSE": "1",
            "HETERO_BLAS_DEVICE": device,
            "HETERO_DEVICE": "host",
            "HETERO_CACHE_DIR": str(self.cache),
            "HETERO_CACHE_SIZE": "",
        }
        result = subprocess.run(
            [sys.executable, "-c", SCRIPT, PLUGIN, str(size), str(delay)],
            env=os.environ | variables, capture_output=True, text=True, check=True,
        )  # fmt: skip
        place = result.stderr.split()[-1]
        self.assertEqual(int(result.stdout), -1 if place == "next" else size)
        return place

    def test_a_faster_blas_keeps_its_products(self):
        for size in (2, 100, 1700):
            self.assertEqual(self.place(size, delay=0), "next")

    def test_a_cached_kernel_is_used_at_once(self):
        # The first process leaves its menu in the cache, and compiles nothing.
        self.assertEqual(self.place(800, delay=30), "loops")
        self.assertEqual(len(list(self.cache.glob("kernels/*"))), 1)
        self.assertEqual(self.place(800, delay=30), "loops")
        self.assertEqual(self.place(800, delay=30, device="host"), "host")
        self.assertEqual(self.place(800, delay=30), "host")
        self.assertEqual(self.place(800, delay=0), "next")


if __name__ == "__main__":
    unittest.main()
