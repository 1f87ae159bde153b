#!/usr/bin/env python3
"""Races Hetero's f32 convolutions on a CPU against PyTorch's.

The method is that of cpu_race.py. Prints Markdown.
"""

import argparse
import functools
from typing import NamedTuple

import cpu_race  # It must set the environment before PyTorch loads.
import hetero
import torch
from cpu_race import TIMES


class Layer(NamedTuple):
    """It has one square image. Without filters, it is depthwise."""

    side: int
    channels: int
    filters: int | None
    taps: int
    stride: int


LAYERS = [
    Layer(224, 3, 64, 7, 2),
    Layer(56, 64, 64, 3, 1),
    Layer(56, 128, 128, 3, 2),
    Layer(28, 128, 128, 3, 1),
    Layer(14, 256, 256, 3, 1),
    Layer(7, 512, 512, 3, 1),
    Layer(56, 144, None, 3, 2),
    Layer(56, 96, None, 7, 1),
]

SOURCE = """
func.func @convolve(%x: {image}, %w: {weights}) -> {result} {{
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low{margins} high{margins} {{
  ^bb0(%a: index, %b: index, %c: index, %d: index):
    tensor.yield %zero : f32
  }} : {image} to {padded}
  %zeros = arith.constant dense<0.0> : {result}
  %y = linalg.{op} {{strides = dense<{stride}> : tensor<2xi64>}}
      ins(%padded, %w : {padded}, {weights}) outs(%zeros : {result}) -> {result}
  return %y : {result}
}}"""


def type_of(x: torch.Tensor) -> str:
    return f"tensor<{'x'.join(map(str, x.shape))}xf32>"


def race_layer(layer: Layer, channels_last: bool, seconds: float) -> float:
    groups, margin = 1 if layer.filters else layer.channels, layer.taps // 2
    layout = torch.channels_last if channels_last else torch.contiguous_format
    x = torch.randn(1, layer.channels, layer.side, layer.side)
    w = torch.randn(
        layer.filters or groups, layer.channels // groups, layer.taps, layer.taps
    )
    x, w = (each.contiguous(memory_format=layout) for each in (x, w))
    theirs = functools.partial(
        torch.conv2d, x, w, stride=layer.stride, padding=margin, groups=groups
    )
    order = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
    if layer.filters:
        op = "conv_2d_nhwc_hwcf" if channels_last else "conv_2d_nchw_fchw"
        weights = w.permute(2, 3, 1, 0) if channels_last else w
    else:
        op = f"depthwise_conv_2d_{'nhwc_hwc' if channels_last else 'nchw_chw'}"
        weights = w[:, 0].permute(1, 2, 0) if channels_last else w[:, 0]
    image, expected = x.permute(order), theirs().permute(order)
    source = SOURCE.format(
        op=op,
        stride=layer.stride,
        margins=[margin if axis > 1 else 0 for axis in order],
        image=type_of(image),
        padded=type_of(torch.nn.functional.pad(x, [margin] * 4).permute(order)),
        weights=type_of(weights),
        result=type_of(expected),
    )
    kernel = hetero.jit(source, device="host")
    ours = functools.partial(kernel, image, weights.contiguous())
    torch.testing.assert_close(ours(), expected, rtol=1e-3, atol=2e-3)
    own, peer = cpu_race.race([ours, theirs], seconds)
    return peer / own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each figure")
    options = parser.parse_args()
    torch.manual_seed(0)
    print("| Side | Channels | Filters | Window | Stride | First | Last |")
    print("|---:|---:|---:|---|---:|---:|---:|")
    for layer in LAYERS:
        ratios = [race_layer(layer, last, options.seconds) for last in (False, True)]
        cells = [
            *(layer.side, layer.channels, layer.filters or "depthwise"),
            *(f"{layer.taps}{TIMES}{layer.taps}", layer.stride),
            *(f"{ratio:.2f}{TIMES}" for ratio in ratios),
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
