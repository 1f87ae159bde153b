"""Compares the Python package with torch.compile(mode="max-autotune") on a GPU.

  steady     GPT-2's output layer, and a linear layer with bias, SiLU and a residual
  first      the time to the first result of that layer, in fresh processes
  warm-call  the host's time for one small call

Every result is checked before it is timed.
"""

import argparse
import importlib
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Call = Callable[[], Any]

ROUNDS = 41
CALLS_PER_ROUND = 8
CACHE_VARIABLES = (
    "HETERO_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUDA_CACHE_PATH",
)


@dataclass
class Case:
    title: str
    m: int
    n: int
    k: int
    has_epilogue: bool

    def inputs(self) -> list[Tensor]:
        """One set is enough: with the result it is over twice the size of L2."""
        torch.manual_seed(0)
        normal = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
        tensors = [normal(self.m, self.k), normal(self.n, self.k) / self.k**0.5]
        if self.has_epilogue:
            tensors += [normal(self.n), normal(self.m, self.n)]
        return tensors


GPT2 = Case("GPT-2's output layer", 8192, 50257, 768, has_epilogue=False)
LAYER = Case("bias, SiLU and a residual", 4096, 4096, 4096, has_epilogue=True)


def layer(x: Tensor, weight: Tensor, *rest: Tensor) -> Tensor:
    if not rest:
        return functional.linear(x, weight)
    bias, residual = rest
    return functional.silu(functional.linear(x, weight, bias)) + residual


def with_hetero(x: Tensor, weight: Tensor, *rest: Tensor) -> Call:
    import hetero  # Here, so that the time to the first result includes it.

    if not rest:
        return partial(hetero.matmul, x, weight.T)
    bias, residual = rest
    return partial(
        hetero.matmul, x, weight.T, bias=bias, activation="silu", residual=residual
    )


def with_torch_compile(*inputs: Tensor) -> Call:
    # Otherwise each call would first copy its inputs into the CUDA graph's own.
    for tensor in inputs:
        torch._dynamo.mark_static_address(tensor)
    return partial(torch.compile(layer, mode="max-autotune", dynamic=False), *inputs)


def with_eager(*inputs: Tensor) -> Call:
    return partial(layer, *inputs)


SIDES: dict[str, Callable[..., Call]] = {
    "hetero": with_hetero,
    "torch.compile": with_torch_compile,
    "eager": with_eager,
}


def check(result: Tensor, inputs: list[Tensor]) -> None:
    """The values are about 1, and eager PyTorch rounds to bf16 three times."""
    expected = layer(*(tensor.float() for tensor in inputs))
    torch.testing.assert_close(result.float(), expected, rtol=2**-7, atol=2**-4)


def device_microseconds(call: Call) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()  # The device is then busy, so no side's time on the host counts.
    start.record()
    for _ in range(CALLS_PER_ROUND):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3 / CALLS_PER_ROUND


def host_microseconds(call: Call) -> float:
    calls = 200  # Few enough that the driver's queue never fills.
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) * 1e6 / calls


def race(calls: dict[str, Call], measure: Callable[[Call], float]) -> dict[str, float]:
    """The median of each, over rounds in which all take turns to go first."""
    names = list(calls)
    times: dict[str, list[float]] = {name: [] for name in names}
    for round_number in range(ROUNDS):
        first = round_number % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(measure(calls[name]))
    return {name: statistics.median(each) for name, each in times.items()}


def report(title: str, times: dict[str, float], unit: str) -> None:
    columns = ", ".join(f"{name} {value:.4g} {unit}" for name, value in times.items())
    ratio = times["torch.compile"] / times["hetero"]
    print(f"{title}: {columns}; torch.compile / hetero = {ratio:.3g}", flush=True)


def steady() -> None:
    for case in (GPT2, LAYER):
        inputs = case.inputs()
        calls = {name: side(*inputs) for name, side in SIDES.items()}
        for call in calls.values():
            for _ in range(3):  # Compile; record the CUDA graph; replay it.
                check(call(), inputs)
        title = f"{case.title}, {case.m}x{case.n}x{case.k}"
        report(title, race(calls, device_microseconds), "us")


def print_seconds_to_first_result(side: str) -> None:
    """The clock starts with PyTorch imported and the inputs on the device."""
    inputs = LAYER.inputs()
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = SIDES[side](*inputs)()
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
    check(result, inputs)


def first() -> None:
    for caches in ("empty", "warm"):
        times = {}
        for side in ("hetero", "torch.compile"):
            command = [sys.executable, __file__, "--first-result-of", side]
            times[side] = float(subprocess.check_output(command).splitlines()[-1])
        report(f"first result, {caches} caches", times, "s")


def warm_call() -> None:
    import hetero

    a = torch.randint(-2, 3, (64, 64), device="cuda").half()
    out, bias = torch.empty_like(a), torch.zeros_like(a[0])
    host = a[:8, :8].float().cpu().numpy()
    calls: dict[str, Call] = {
        "torch.matmul": lambda: torch.matmul(a, a),
        "PyTorch": lambda: hetero.matmul(a, a),
        "PyTorch, out": lambda: hetero.matmul(a, a, out=out),
        "PyTorch, bias": lambda: hetero.matmul(a, a, bias=bias),
    }
    if importlib.util.find_spec("cupy"):
        b = importlib.import_module("cupy").from_dlpack(a)
        calls["CuPy"] = lambda: hetero.matmul(b, b)
    for call in calls.values():
        torch.testing.assert_close(torch.from_dlpack(call()), a @ a)
    calls["NumPy, 8x8 on the host"] = lambda: hetero.matmul(host, host)
    torch.testing.assert_close(hetero.matmul(host, host), host @ host)
    for name, microseconds in race(calls, host_microseconds).items():
        print(f"warm call, {name}: {microseconds:.1f} us")


# `first` comes first, since it needs the caches empty.
PARTS = {"first": first, "steady": steady, "warm-call": warm_call}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part")
    parser.add_argument("--first-result-of", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "this benchmark needs an NVIDIA GPU that PyTorch can use\n")
    torch.set_grad_enabled(False)
    if arguments.first_result_of:
        print_seconds_to_first_result(arguments.first_result_of)
        return
    # Empty caches also mean that Hetero has no tuning records.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for variable in CACHE_VARIABLES:
            os.environ[variable] = os.path.join(folder, variable)
        print(
            f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", flush=True
        )
        for name, part in PARTS.items():
            if name in (arguments.only or PARTS):
                part()


if __name__ == "__main__":
    main()
