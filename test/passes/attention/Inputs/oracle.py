"""Inputs for attention.mlir, and a check of its result against plain softmax.

oracle.py write FOLDER f2|f4   writes q.npy, k.npy and v.npy
oracle.py check FILE           prints the largest error, and fails if it is too large
"""

import math
import operator
import random
import struct
import sys
from pathlib import Path

HEADS, QUERIES, KEYS, SIZE = 2, 140, 150, 64
# Each weight is rounded to f16, and no value is greater than 1.
TOLERANCE = 2**-11 + 2**-16
CODES = {"f2": "e", "f4": "f"}

Matrix = list[list[float]]


def draw(seed: int, rows: int, limit: float) -> list[Matrix]:
    """Multiples of `limit` / 64, which f16 holds exactly."""
    dice = random.Random(seed)
    return [
        [[dice.randint(-64, 64) * limit / 64 for _ in range(SIZE)] for _ in range(rows)]
        for _ in range(HEADS)
    ]


def inputs() -> dict[str, list[Matrix]]:
    q, k, v = draw(1, QUERIES, 4), draw(2, KEYS, 2), draw(3, KEYS, 1)
    # These scores overflow exp unless the maximum is taken from them.
    q[0][5] = [64 * x for x in q[0][5]]
    # These are all far below 0, which is what a key past the end would score.
    q[1][7][0] = -1024
    for key in k[1]:
        key[0] = 2
    return {"q": q, "k": k, "v": v}


def write(path: Path, heads: list[Matrix], dtype: str) -> None:
    shape = (HEADS, len(heads[0]), SIZE)
    header = repr({"descr": f"<{dtype}", "fortran_order": False, "shape": shape})
    numbers = [x for head in heads for row in head for x in row]
    path.write_bytes(
        b"\x93NUMPY\1\0\x76\0"
        + (header.ljust(117) + "\n").encode()
        + struct.pack(f"<{len(numbers)}{CODES[dtype]}", *numbers)
    )


def attend(query: list[float], keys: Matrix, values: Matrix) -> list[float]:
    scores = [sum(map(operator.mul, query, key)) / 8 for key in keys]
    top = max(scores)
    weights = [math.exp(score - top) for score in scores]
    total = sum(weights)
    return [
        sum(map(operator.mul, weights, column)) / total
        for column in zip(*values, strict=True)
    ]


def check(path: Path) -> int:
    expected = [
        x
        for queries, keys, values in zip(*inputs().values(), strict=True)
        for query in queries
        for x in attend(query, keys, values)
    ]
    actual = struct.unpack(
        f"<{len(expected)}f", path.read_bytes()[-4 * len(expected) :]
    )
    errors = [abs(x - y) for x, y in zip(actual, expected, strict=True)]
    print(f"the largest error is {max(errors):.2g}")
    return 0 if all(error <= TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    if sys.argv[1] == "check":
        sys.exit(check(Path(sys.argv[2])))
    for name, tensor in inputs().items():
        write(Path(sys.argv[2]) / f"{name}.npy", tensor, sys.argv[3])
