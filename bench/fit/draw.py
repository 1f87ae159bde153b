#!/usr/bin/env python3
"""Prints random shapes for hetero-time-schedules: `draw.py SEED COUNT`."""

import math
import random
import sys
from typing import NamedTuple

Span = tuple[int, int]


class Group(NamedTuple):
    """A kind of shape, with its share of all and the spans of its sizes."""

    name: str
    share: float
    type: str
    layouts: str
    m: Span
    n: Span
    k: Span
    batch: Span = (1, 1)
    multiple: int = 8


USUAL = (256, 8192)
LARGE = (2048, 16384)
WIDE = (128, 4096)
WEIGHT = (1024, 32768)
GROUPS = [
    Group("16bit", 0.30, "bf16", "nt nt nn tn tt", USUAL, USUAL, USUAL),
    Group("large", 0.06, "bf16", "nt nt nn tn", LARGE, LARGE, LARGE, multiple=256),
    Group("rows", 0.18, "bf16", "nt nt nn", (1, 256), WEIGHT, WEIGHT),
    Group("small", 0.05, "bf16", "nt nn tn", (16, 1024), (16, 1024), (16, 2048)),
    Group("deep", 0.03, "bf16", "nt tn", (32, 768), (32, 768), (4096, 131072)),
    Group("flat", 0.04, "bf16", "nt nn", (512, 16384), (64, 16384), (16, 384)),
    Group("batched", 0.03, "bf16", "nn", (32, 1024), (32, 1024), (32, 1024), (4, 512)),
    Group("unaligned", 0.03, "bf16", "nt", (32, 4096), WIDE, WIDE, multiple=0),
    Group("8bit", 0.04, "e4m3", "nt", (16, 8192), (512, 8192), (512, 8192), (1, 1), 16),
    Group("tf32", 0.03, "tf32", "nt", WIDE, WIDE, WIDE),
    Group("f32", 0.10, "f32", "nn nt tn", WIDE, WIDE, WIDE),
    Group("f32rows", 0.03, "f32", "nt nn", (1, 128), (512, 8192), (512, 8192)),
    Group("f64", 0.08, "f64", "nn nt", WIDE, WIDE, WIDE),
]
MOST_ELEMENTS = 2.5e8


def draw_size(span: Span, multiple: int, is_round: bool) -> int:
    """Log-uniform. A round size keeps three bits, and a multiple of 0 is odd."""
    size = math.exp(random.uniform(*map(math.log, span)))
    if multiple == 0:
        return int(size) | 1
    if is_round:
        multiple = max(multiple, 2 ** (int(math.log2(size)) - 2))
    return max(round(size / multiple), 1) * multiple


def draw_shape(group: Group) -> str:
    # About a millisecond.
    most_products = 1.5e10 if group.type in ("f32", "f64") else 3e11
    while True:
        is_round = random.random() < 0.3
        batch = draw_size(group.batch, 1, is_round)
        m = draw_size(group.m, 1 if group.m[0] == 1 else group.multiple, is_round)
        n = draw_size(group.n, group.multiple, is_round)
        k = draw_size(group.k, group.multiple, is_round)
        elements = batch * (m * k + k * n + m * n)
        if batch * m * n * k <= most_products and elements <= MOST_ELEMENTS:
            layout = random.choice(group.layouts.split())
            return f"{group.name} {group.type} {layout} {batch} {m} {n} {k}"


def main(seed: str, count: str) -> None:
    random.seed(int(seed))
    for group in GROUPS:
        shapes = [draw_shape(group) for _ in range(round(group.share * int(count)))]
        print("\n".join(dict.fromkeys(shapes)))


if __name__ == "__main__":
    main(*sys.argv[1:])
