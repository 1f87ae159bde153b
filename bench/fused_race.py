#!/usr/bin/env python3
"""Races Hetero's gated, scaled, softmax and convolution kernels against PyTorch's.

Each side is a CUDA graph that goes through enough sets of inputs to overflow L2, with
a small foreign kernel after each call. The graphs take turns, and the median counts.
Prints Markdown.
"""

import argparse
import dataclasses
import functools
import statistics
from collections.abc import Callable, Sequence

import hetero
import torch
from torch.nn import functional

Call = Callable[[], torch.Tensor]
TIMES = "\N{MULTIPLICATION SIGN}"
BLOCK = 128  # Elements along each side of a block that has one scale.
ROUNDS = 9

SOFTMAX = """
!t = tensor<?x?xf32>
func.func @softmax(%x: !t) -> !t {
  %y = linalg.softmax dimension(1) ins(%x : !t) outs(%x : !t) -> !t
  return %y : !t
}"""

CONVOLUTION = """
!x = tensor<{batch}x{side}x{side}x{channels}xbf16>
!w = tensor<{filters}x3x3x{channels}xbf16>
!sums = tensor<{batch}x{inner}x{inner}x{filters}xf32>
!y = tensor<{batch}x{inner}x{inner}x{filters}xbf16>
func.func @convolve(%x: !x, %w: !w) -> !y {{
  %zero = arith.constant dense<0.0> : !sums
  %sums = linalg.conv_2d_nhwc_fhwc ins(%x, %w : !x, !w) outs(%zero : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !y
  return %y : !y
}}"""

compile_once = functools.cache(hetero.jit)


@dataclasses.dataclass
class Entrants:
    """The calls on one set of inputs."""

    ours: Call
    theirs: Sequence[Call]
    input_bytes: int


def random(*shape: int, scale: float = 1) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16) * scale


def gated(m: int, n: int, k: int) -> Entrants:
    x, weights = random(m, k), random(2 * n, k, scale=0.02)
    gate, up = (half.T for half in weights.chunk(2))

    def in_one_product() -> torch.Tensor:
        sums = x @ weights.T
        return functional.silu(sums[:, :n]) * sums[:, n:]

    return Entrants(
        functools.partial(hetero.matmul, x, up, gate=gate, activation="silu"),
        [in_one_product, lambda: functional.silu(x @ gate) * (x @ up)],
        x.nbytes + weights.nbytes,
    )


def scaled(m: int, n: int, k: int) -> Entrants:
    a = random(m, k).to(torch.float8_e4m3fn)
    b = random(n, k).to(torch.float8_e4m3fn).T
    of_a = torch.rand(k // BLOCK, m, device="cuda").add(0.5).T
    of_b = torch.rand(n // BLOCK, k // BLOCK, device="cuda").add(0.5).T
    return Entrants(
        functools.partial(hetero.matmul, a, b, scale_a=of_a, scale_b=of_b),
        [lambda: torch._scaled_mm(a, b, of_a, of_b, out_dtype=torch.bfloat16)],
        a.nbytes + b.nbytes,
    )


def softmax(rows: int, length: int) -> Entrants:
    x = torch.randn(rows, length, device="cuda")
    ours = functools.partial(compile_once(SOFTMAX), x)
    return Entrants(ours, [lambda: x.softmax(1)], x.nbytes)


def convolution(batch: int, side: int, channels: int, filters: int) -> Entrants:
    x = random(batch, side, side, channels)
    w = random(filters, 3, 3, channels, scale=0.05)
    source = CONVOLUTION.format(
        batch=batch, side=side, inner=side - 2, channels=channels, filters=filters
    )

    def by_cudnn() -> torch.Tensor:
        return functional.conv2d(x.movedim(3, 1), w.movedim(3, 1)).movedim(1, 3)

    return Entrants(functools.partial(compile_once(source), x, w), [by_cudnn], x.nbytes)


SHAPES: dict[Callable[..., Entrants], list[tuple[int, ...]]] = {
    gated: [
        (4096, 14336, 4096),
        (2048, 11008, 4096),
        (512, 8192, 2048),
        (64, 11008, 4096),
        (16, 14336, 4096),
        (1, 18944, 3584),
    ],
    scaled: [
        (4096, 7168, 2048),
        (4096, 4096, 7168),
        (512, 4096, 7168),
        (128, 7168, 2048),
        (64, 4096, 7168),
        (16, 7168, 16384),
    ],
    softmax: [(131072, 128), (32768, 1024), (4096, 4096), (512, 128256), (64, 32000)],
    convolution: [
        (16, 114, 64, 64),
        (32, 58, 96, 192),
        (32, 58, 128, 128),
        (32, 30, 256, 256),
        (64, 16, 512, 512),
    ],
}


def median_microseconds(sides: Sequence[Sequence[Call]]) -> list[float]:
    """The time of one call on each side."""
    foreign = torch.zeros(32, device="cuda")
    graphs = [torch.cuda.CUDAGraph() for _ in sides]
    for graph, calls in zip(graphs, sides, strict=True):
        calls[0]()
        with torch.cuda.graph(graph):
            for call in calls:
                call()
                foreign += 1
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    samples: list[list[float]] = [[] for _ in sides]
    order = list(range(len(sides)))
    for _ in range(ROUNDS):
        for side in order:
            start.record()
            graphs[side].replay()
            end.record()
            end.synchronize()
            samples[side].append(1e3 * start.elapsed_time(end) / len(sides[side]))
        order.reverse()
    return [statistics.median(own) for own in samples]


def race(make: Callable[[], Entrants]) -> tuple[float, float]:
    """Checks Hetero's result, and gives its time and PyTorch's best."""
    first = make()
    expected = first.theirs[0]().float()
    error = (first.ours().float() - expected).norm() / expected.norm()
    if not error < 1e-2:
        raise ArithmeticError(f"Hetero's result has a relative error of {error:.3g}")
    count = min(max(400_000_000 // first.input_bytes, 4), 64)
    sets = [first, *(make() for _ in range(count - 1))]
    peers = zip(*(each.theirs for each in sets), strict=True)
    ours, *theirs = median_microseconds([[each.ours for each in sets], *peers])
    return ours, min(theirs)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.manual_seed(0)
    print("| Kernel | Sizes | Hetero µs | PyTorch µs | Ratio |")
    print("|---|---|---:|---:|---:|")
    for make, shapes in SHAPES.items():
        ratios = []
        for shape in shapes:
            ours, theirs = race(functools.partial(make, *shape))
            ratios.append(theirs / ours)
            sizes = TIMES.join(map(str, shape))
            times = f"{ours:.1f} | {theirs:.1f} | {ratios[-1]:.2f}{TIMES}"
            print(f"| {make.__name__} | {sizes} | {times} |", flush=True)
        mean = statistics.geometric_mean(ratios)
        print(f"| {make.__name__} | Geometric mean | | | {mean:.2f}{TIMES} |")


if __name__ == "__main__":
    main()
