#!/usr/bin/env python3
"""Races hetero.matmul on a CPU against NumPy, or PyTorch for types that NumPy lacks.

Sizes are known only at run time, and each call allocates its result. The two sides
take turns, and each side's median counts. A ratio is the peer's time over Hetero's.
Every element of Hetero's result is checked before it is timed. Prints Markdown.
"""

import argparse
import csv
import functools
import importlib
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# By default OpenBLAS's idle threads spin for 2^28 cycles, on the cores that the other
# side needs for its turn. 2^20 still carries them from one call to the next.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
# LLVM's OpenMP, which some builds of PyTorch use, spins for 200 ms.
os.environ.setdefault("KMP_BLOCKTIME", "1")

import hetero
import numpy as np
import torch

Call = Callable[[], Any]
Shape = tuple[int, ...]

TYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "i8": torch.int8,
}
TURN_SECONDS = 0.004
LEAST_TURNS = 3
TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass
class Row:
    group: str
    a: Shape
    b: Shape
    type: str = "f32"
    layout: str = "nn"
    device: str = "host"

    def __str__(self) -> str:
        a, b = (TIMES.join(map(str, shape)) for shape in (self.a, self.b))
        return f"{a} by {b} {self.type} {self.layout}"


def suite_rows() -> Iterator[Row]:
    with Path(__file__).with_name("cpu.csv").open() as file:
        for line in csv.DictReader(file):
            m, n, k = (int(line[size]) for size in "mnk")
            if line["type"] in TYPES:
                yield Row(line["group"], (m, k), (k, n), line["type"], line["layout"])


def all_rows() -> Iterator[Row]:
    yield from suite_rows()
    for type in ("f32", "bf16"):
        for n, k in ((4096, 4096), (3072, 768), (1001, 2500)):
            for layout in ("nn", "nt"):
                yield Row(f"vector-{type}", (1, k), (k, n), type, layout)
            for layout in ("nn", "tn"):
                yield Row(f"vector-{type}", (n, k), (k, 1), type, layout)
    for k in (1_000_000, 20_000_000):
        yield Row("dot", (k,), (k,))
    for batch, k in ((200_000, 10), (10_000, 100), (1000, 4096), (10, 1_000_000)):
        yield Row("dot", (batch, 1, k), (batch, k, 1))
    yield Row("small-k", (2000, 1), (1, 2000))
    yield Row("small-k", (1500, 4), (4, 1500))
    yield Row("small-k", (500_000, 3), (3, 3))
    yield Row("small-k", (500_000, 8), (8, 1))
    yield Row("batch", (2048, 2048), (96, 2048, 1))
    yield Row("batch", (512, 512), (64, 512, 4))
    yield Row("batch", (96, 1, 2048), (2048, 2048))
    yield Row("batch", (50_000, 4, 4), (50_000, 4, 4))
    yield Row("batch", (96, 1, 64), (96, 64, 512))
    for type in ("bf16", "f16", "i8"):
        yield Row("narrow", (512, 512), (512, 512), type, "nt")
        yield Row("narrow", (32, 2048), (2048, 2048), type, "nt")
        yield Row("narrow", (4, 4096), (4096, 4096), type, "nt")
        yield Row("narrow", (1, 4096), (4096, 4096), type, "nt")
    for row in suite_rows():
        yield Row("opencl", row.a, row.b, row.type, row.layout, "opencl")
    yield Row("opencl", (1, 4096), (4096, 4096), device="opencl")
    yield Row("opencl", (10_000, 1, 100), (10_000, 100, 1), device="opencl")


def operand(shape: Shape, type: str, letter: str) -> torch.Tensor:
    """Lies in NumPy's memory, which has huge pages, whichever library reads it."""
    stored = shape[::-1] if letter == "t" else shape
    memory = np.empty(math.prod(shape) * TYPES[type].itemsize, np.uint8)
    tensor = torch.from_numpy(memory).view(TYPES[type]).view(stored)
    tensor.copy_(
        torch.randint(-128, 128, stored) if type == "i8" else torch.randn(stored)
    )
    return tensor.T if letter == "t" else tensor


def check(row: Row, a: torch.Tensor, b: torch.Tensor, result: torch.Tensor) -> None:
    x, y = a.double().numpy(), b.double().numpy()
    exact = x @ y
    bound = np.zeros(())
    if result.is_floating_point():
        roundoff = np.finfo(np.float64 if row.type == "f64" else np.float32).eps
        # Terms have random signs and a size of about 1, so K roundings of partial sums
        # near sqrt(K) add up to about K units.
        bound = 8 * (row.a[-1] + 8) * roundoff + torch.finfo(result.dtype).eps * abs(
            exact
        )
    if result.shape != exact.shape or not np.all(
        abs(result.double().numpy() - exact) <= bound
    ):
        raise SystemExit(f"{row}: Hetero's result is wrong")


def race(calls: list[Call], seconds: float) -> list[float]:
    """A turn starts with a call that is not timed, to wake the side's threads."""
    samples: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + seconds
    while len(samples[0]) < LEAST_TURNS or time.perf_counter() < deadline:
        for call, times in zip(calls, samples):
            call()
            start, count = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < TURN_SECONDS:
                call()
                count += 1
            times.append(elapsed / count)
    return [statistics.median(times) for times in samples]


def race_row(row: Row, seconds: float) -> list[float]:
    a, b = (
        operand(row.a, row.type, row.layout[0]),
        operand(row.b, row.type, row.layout[1]),
    )
    peer: Callable[..., Any] = torch._int_mm if row.type == "i8" else torch.matmul
    arguments: tuple[Any, Any] = (a, b)
    if row.type in ("f32", "f64"):
        peer, arguments = np.matmul, (a.numpy(), b.numpy())
    ours = functools.partial(hetero.matmul, *arguments, device=row.device)
    check(row, a, b, torch.as_tensor(ours()))
    return race([ours, functools.partial(peer, *arguments)], seconds)


def race_token(seconds: float) -> list[float]:
    """One step of decoding after 8 tokens, with the weights as they were loaded."""
    transformers = importlib.import_module("transformers")

    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    forwards: dict[Any, tuple[Any, Any]] = {}
    for layer in model.modules():
        if isinstance(layer, (transformers.Conv1D, torch.nn.Linear)):
            weight = (
                layer.weight.T if isinstance(layer, torch.nn.Linear) else layer.weight
            )
            ours = functools.partial(hetero.matmul, b=weight.detach(), bias=layer.bias)
            forwards[layer] = (ours, layer.forward)
    tokens = torch.arange(1000, 1009)[None]
    cache = model(tokens[:, :-1]).past_key_values

    def step(side: int) -> Any:
        for layer, choices in forwards.items():
            layer.forward = choices[side]
        logits = model(tokens[:, -1:], past_key_values=cache).logits
        cache.crop(-1)
        return logits

    torch.testing.assert_close(step(0), step(1), rtol=1e-5, atol=1e-3)
    return race([functools.partial(step, side) for side in (0, 1)], 4 * seconds)


def main() -> None:
    rows = list(all_rows())
    groups = [*dict.fromkeys(row.group for row in rows), "token"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups)
    parser.add_argument("--seconds", type=float, default=1, help="for each row")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)

    ratios: dict[str, list[tuple[float, str]]] = {}

    def report(group: str, title: str, ours: float, theirs: float) -> None:
        ratios.setdefault(group, []).append((theirs / ours, title))
        times = f"{ours * 1e6:.0f} | {theirs * 1e6:.0f} | {theirs / ours:.2f}{TIMES}"
        print(f"| {group} | {title} | {times} |", flush=True)

    print("| Group | Product | Hetero µs | Peer µs | Ratio |\n|---|---|---:|---:|---:|")
    for row in rows:
        if row.group in options.groups:
            report(row.group, str(row), *race_row(row, options.seconds))
    if "token" in options.groups:
        report("token", "distilgpt2", *race_token(options.seconds))

    print("\n| Group | Rows | Geometric mean | Worst | Worst row |")
    print("|---|---:|---:|---:|---|")
    for group, results in ratios.items():
        mean = statistics.geometric_mean(ratio for ratio, _ in results)
        worst, title = min(results)
        figures = f"{len(results)} | {mean:.2f}{TIMES} | {worst:.2f}{TIMES}"
        print(f"| {group} | {figures} | {title} |")


if __name__ == "__main__":
    main()
