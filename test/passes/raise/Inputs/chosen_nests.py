"""Runs nests that the random ones leave out.

chosen_nests.py FOLDER

Each must give Python's own result, or else the message that stands beside it.
"""

import math
import os
import random
import sys
from pathlib import Path

from nests import Nest, agree, interpret, run

SIZES = {"m": 5, "n": 6, "p": 7}
SHAPES = {"a": [8, 8], "b": [8, 8], "c": [8, 8], "x": [64], "y": [64]}

# Each `;` starts a line, with a `>` for each level of indentation.
ROWS = "for i in range(0, m):;>"
CELLS = ROWS + "for j in range(0, n):;>>"
TERMS = CELLS + "for k in range(0, p):;>>>"
RIGHT = [
    TERMS + "c[i, j] += a[i, k] * b[j, k] + b[i, k] * a[j, k]",
    TERMS + "c[i, j] += a[i, k] * b[j, k];>>>c[i, j] -= b[i, k] * a[j, k]",
    TERMS + "if a[i, k] != 0:;>>>>c[i, j] += a[i, k] * b[k, j]",
    TERMS + "if b[i, j] > 0:;>>>>c[i, j] += a[i, k] * b[k, j]",
    TERMS + "if k >= i and k <= j:;>>>>c[i, j] += a[i, k] * b[k, j]",
    TERMS + "c[i, j] = min(c[i, j], a[i, k] + b[k, j])",
    TERMS + "c[i, j] += x[i + k] * y[j * p + k]",
    CELLS + "s = 0;>>for k in range(0, p):;>>>s += a[i, k] * b[k, j];>>>c[i, j] = s",
    CELLS + "s = a[i, j];>>a[i, j] = b[i, j];>>b[i, j] = s",
    CELLS + "y[i + j] += x[i] * a[0, j]",
    CELLS + "y[0] += a[i, j] * b[j, i]",
    ROWS + "for j in range(0, m - i):;>>c[i, i + j] += a[i + j, i]",
    ROWS + "c[i, i] += x[2 * i + 1];>y[i] = y[i + 1]",
    ROWS + "s = -9;>for j in range(0, n):;>>s = max(s, a[i, j]);>y[i] = s",
    ROWS + "for j in range(0, n, 2):;>>c[i, j] = a[i, j];>>c[i, j + 1] = b[i, j]",
    "for e in range(0, m * n):;>for k in range(0, p):;"
    ">>y[e] += a[e // n, k] * b[k, e % n]",
]
REFUSED = {
    TERMS + "c[i, j] += c[i, k] * b[k, j]": "the iterations must run in order",
    TERMS + "c[i, j] = a[i, k] * b[k, j]": "several iterations store to the same",
    TERMS + "c[i, j] = 2 * c[i, j] + a[i, k]": "the iterations must run in order",
    CELLS + "y[i * i + j] = 1": "is not linear",
    ROWS + "s = 1;>for k in range(0, p):;>>s = s * s + a[i, k];>y[i] = s": "is no sum",
    "s = 0;" + ROWS + "s += x[i];>y[i] = s + 1": "is used before the loop ends",
    CELLS + "c[i, j] = a[i + 4, j]": "subscript 0 of argument 0 runs past the end",
    CELLS + "c[i, j] = x[i * n + j - 1]": "is negative",
    CELLS + "y[i * p * 3 + j] = 1": "runs past the end",
    ROWS + "for j in range(0, i + p):;>>c[i, j] = 1": "runs past the end",
    CELLS + "y[i * m + j] = a[i, j]": "the rows of argument 1 overlap",
    "for i in range(0, m, m - n):;>y[i] = 1": "step is not positive",
}


def main(folder):
    dice, failures = random.Random(1), 0
    for number, (short, message) in enumerate((dict.fromkeys(RIGHT) | REFUSED).items()):
        text = "\n".join(
            " " * (len(line) - len(line.lstrip(">"))) + line.lstrip(">")
            for line in short.split(";")
        )
        shapes = {name: shape for name, shape in SHAPES.items() if f"{name}[" in text}
        nest = Nest(text, "f32", SIZES, shapes)
        for name, shape in shapes.items():
            nest.data[name] = [dice.randint(-3, 3) for _ in range(math.prod(shape))]
        if "b" in shapes and "min" not in text:
            nest.data["b"][10] = math.inf
        got = run(
            nest, Path(folder, str(number)), os.environ.get("HETERO_DEVICE", "host")
        )
        if not (message in got if message else agree(got, interpret(nest))):
            print(f"nest {number}:", text, "gave:", got, sep="\n")
            failures += 1
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
