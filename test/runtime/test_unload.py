"""Work goes on, and the process exits cleanly, after dlclose of Hetero's user."""

import _ctypes
import ctypes
import sys
import time
import unittest
from pathlib import Path

PLUGIN = Path(sys.argv.pop(1)).resolve()
N = 256


class Unload(unittest.TestCase):
    def test_work_outlives_the_plugin(self):
        matrix = ctypes.c_float * (N * N)
        ones = matrix(*[1] * (N * N))
        for _ in range(2):
            result = matrix()
            plugin = ctypes.CDLL(str(PLUGIN))
            plugin.startSquaring(ones, result, N)
            _ctypes.dlclose(plugin._handle)
            maps = Path("/proc/self/maps").read_text()
            self.assertEqual(maps.count(PLUGIN.name), 0)
            self.assertGreater(maps.count("libhetero_runtime.so"), 0)
            deadline = time.monotonic() + 120
            while set(result) != {N}:
                self.assertLess(time.monotonic(), deadline, "the work never ended")
                time.sleep(0.01)


if __name__ == "__main__":
    unittest.main()
