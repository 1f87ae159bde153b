"""Ctrl-C ends a call on the host. Each of these calls would take hours."""

import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, threading, hetero, numpy as np

def ones(*shape, dtype):
    return np.lib.stride_tricks.as_strided(
        np.ones(sum(shape), dtype), shape, [np.dtype(dtype).itemsize] * len(shape)
    )

signal.signal(signal.SIGINT, signal.default_int_handler)
a, b = {factors}
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    hetero.matmul(a, b)
except KeyboardInterrupt:
    print(hetero.matmul(a[:2, :3], b[:3, :2]).sum().item() == 12)
"""


def output_of(program):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, text=True, timeout=120)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_it_ends_in_the_middle_of_a_block_and_the_next_call_works(dtype):
    factors = (
        f"ones(4096, 1 << 24, dtype='{dtype}'), ones(1 << 24, 4096, dtype='{dtype}')"
    )
    assert output_of(PROGRAM.format(factors=factors)) == "True\n"


def test_another_handler_lets_the_call_finish():
    program = """
import os, signal, threading, time, hetero, numpy as np
calls = []
signal.signal(signal.SIGINT, lambda *_: calls.append(hetero.matmul(a[0], a[0])))
a = np.ones((2048, 2048))
hetero.matmul(a[0], a[0])
threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
print((hetero.matmul(np.broadcast_to(a, (3, *a.shape)), a) == 2048).all())
while not calls:
    time.sleep(0.01)
print(len(calls))
"""
    assert output_of(program) == "True\n1\n"
