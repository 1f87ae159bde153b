#!/usr/bin/env python3
"""Races Hetero's softmax and layer norm on a CPU against PyTorch's.

The layer norm is written as torch-mlir exports it, with its variance in f64. The
method is that of cpu_race.py. Prints Markdown.
"""

import argparse
import functools
import statistics

import cpu_race  # It must set the environment before PyTorch loads.
import hetero
import torch
from cpu_race import TIMES, Call

SHAPES = [(65536, 10), (2364, 197), (128, 768), (4096, 1024), (512, 4096), (32, 128256)]

SOFTMAX = """
!t = tensor<?x?xf32>
func.func @softmax(%x: !t) -> !t {
  %y = linalg.softmax dimension(1) ins(%x : !t) outs(%x : !t) -> !t
  return %y : !t
}"""

LAYER_NORM = """
!t = tensor<?xWIDTHxf32>
!wide = tensor<?xWIDTHxf64>
!w = tensor<WIDTHxf32>
func.func @layer_norm(%x: !t, %weight: !w, %bias: !w) -> !t {
  %zero = arith.constant 0.0 : f32
  %wideZero = arith.constant 0.0 : f64
  %wide = arith.extf %x : !t to !wide
  %wideSum = hetero.reduce (%wide) over [1] init (%wideZero)
      : (!wide, f64) -> tensor<?xf64> { ^bb0(%acc: f64, %in: f64):
    %next = arith.addf %acc, %in : f64
    hetero.yield %next : f64
  }
  %wideMean = hetero.map (%wideSum) : tensor<?xf64> -> tensor<?xf64> { ^bb0(%s: f64):
    %n = arith.constant WIDTH.0 : f64
    %mean = arith.divf %s, %n : f64
    hetero.yield %mean : f64
  }
  %squares = hetero.map (%wide, %wideMean[0]) : !wide, tensor<?xf64> -> !wide {
  ^bb0(%in: f64, %mean: f64):
    %d = arith.subf %in, %mean : f64
    %square = arith.mulf %d, %d : f64
    hetero.yield %square : f64
  }
  %spread = hetero.reduce (%squares) over [1] init (%wideZero)
      : (!wide, f64) -> tensor<?xf64> { ^bb0(%acc: f64, %in: f64):
    %next = arith.addf %acc, %in : f64
    hetero.yield %next : f64
  }
  %sum = hetero.reduce (%x) over [1] init (%zero)
      : (!t, f32) -> tensor<?xf32> { ^bb0(%acc: f32, %in: f32):
    %next = arith.addf %acc, %in : f32
    hetero.yield %next : f32
  }
  %means = hetero.map (%sum) : tensor<?xf32> -> tensor<?xf32> { ^bb0(%s: f32):
    %n = arith.constant WIDTH.0 : f32
    %mean = arith.divf %s, %n : f32
    hetero.yield %mean : f32
  }
  %scales = hetero.map (%spread) : tensor<?xf64> -> tensor<?xf32> { ^bb0(%s: f64):
    %n = arith.constant WIDTH.0 : f64
    %epsilon = arith.constant 1.0e-5 : f32
    %variance = arith.divf %s, %n : f64
    %narrow = arith.truncf %variance : f64 to f32
    %padded = arith.addf %narrow, %epsilon : f32
    %scale = math.rsqrt %padded : f32
    hetero.yield %scale : f32
  }
  %y = hetero.map (%x, %means[0], %scales[0], %weight, %bias)
      : !t, tensor<?xf32>, tensor<?xf32>, !w, !w -> !t {
  ^bb0(%in: f32, %mean: f32, %scale: f32, %w: f32, %b: f32):
    %d = arith.subf %in, %mean : f32
    %unit = arith.mulf %d, %scale : f32
    %weighted = arith.mulf %unit, %w : f32
    %out = arith.addf %weighted, %b : f32
    hetero.yield %out : f32
  }
  return %y : !t
}"""


def softmax(rows: int, width: int) -> list[Call]:
    x = torch.randn(rows, width)
    ours = functools.partial(hetero.jit(SOFTMAX, device="host"), x)
    return [ours, functools.partial(torch.softmax, x, 1)]


def layer_norm(rows: int, width: int) -> list[Call]:
    x, weight, bias = torch.randn(rows, width), torch.randn(width), torch.randn(width)
    kernel = hetero.jit(LAYER_NORM.replace("WIDTH", str(width)), device="host")
    theirs = functools.partial(torch.layer_norm, x, (width,), weight, bias)
    return [functools.partial(kernel, x, weight, bias), theirs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each row")
    options = parser.parse_args()
    torch.manual_seed(0)
    print("| Kernel | Rows | Hetero µs | PyTorch µs | Ratio |")
    print("|---|---|---:|---:|---:|")
    for make in softmax, layer_norm:
        ratios = []
        for rows, width in SHAPES:
            calls = make(rows, width)
            torch.testing.assert_close(calls[0](), calls[1](), rtol=1e-4, atol=1e-5)
            ours, theirs = cpu_race.race(calls, options.seconds)
            ratios.append(theirs / ours)
            times = f"{ours * 1e6:.0f} | {theirs * 1e6:.0f} | {ratios[-1]:.2f}{TIMES}"
            print(f"| {make.__name__} | {rows}{TIMES}{width} | {times} |", flush=True)
        mean = statistics.geometric_mean(ratios)
        print(f"| {make.__name__} | Geometric mean | | | {mean:.2f}{TIMES} |")


if __name__ == "__main__":
    main()
