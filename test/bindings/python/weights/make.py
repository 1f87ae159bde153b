"""Writes formats.npz: small layers as their own packages quantise, pack and read them.

    pip install --no-deps auto-gptq==0.7.1 autoawq==0.2.9 gguf==0.19.0 torchao==0.18.0
    pip install --no-deps accelerate psutil
    python make.py

It also needs PyTorch and transformers. For each layer, `matrix` is the K x N matrix
that the package itself decodes from the other arrays.
"""

import importlib
import importlib.metadata
import sys
import types
from pathlib import Path
from unittest import mock

import gguf
import numpy as np
import torch
from torchao.prototype.mx_formats import mx_tensor
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

K, N = 96, 32
PACKAGES = {"auto_gptq": "auto-gptq", "awq": "autoawq"}


def import_alone(name):
    """Imports a module without its packages' `__init__`s, which need a GPU's tools."""
    parts = name.split(".")
    folder = Path(
        importlib.metadata.distribution(PACKAGES[parts[0]]).locate_file(parts[0])
    )
    for depth in range(1, len(parts)):
        package = types.ModuleType(".".join(parts[:depth]))
        package.__path__ = [str(folder.joinpath(*parts[1:depth]))]

        sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(name)


def gptq(bits, group, activation_order):
    algorithm = import_alone("auto_gptq.quantization.gptq")
    layers = import_alone("auto_gptq.nn_modules.qlinear.qlinear_cuda")
    linear = torch.nn.Linear(K, N, bias=False)
    solver = algorithm.GPTQ(linear)
    solver.quantizer.configure(bits, perchannel=True, sym=False)
    solver.add_batch(torch.randn(256, K) * torch.rand(K), None)
    with mock.patch("torch.cuda.synchronize"):
        found = solver.fasterquant(group_size=group, actorder=activation_order)
    packed = layers.QuantLinear(bits, group, K, N, bias=False)
    packed.pack(linear.half(), *found)
    arrays = {name: tensor.numpy() for name, tensor in packed.state_dict().items()}
    return arrays | {"matrix": packed(torch.eye(K).half()).numpy()}


def awq():
    layers = import_alone("awq.modules.linear.gemm")
    linear = torch.nn.Linear(K, N, bias=False).half()
    groups = linear.weight.reshape(N, -1, 32)
    scales = (groups.amax(2) - groups.amin(2)) / 15
    zeros = (-groups.amin(2) / scales).round()
    levels = (groups / scales[..., None]).round() + zeros[..., None]
    rounded = (levels.clamp(0, 15) - zeros[..., None]) * scales[..., None]
    linear.weight.data = rounded.reshape(N, K)
    packed = layers.WQLinear_GEMM.from_linear(
        linear, 4, 32, scales=scales.T.contiguous(), zeros=zeros.T.contiguous()
    )
    matrix = layers.dequantize_gemm(packed.qweight, packed.qzeros, packed.scales, 4, 32)
    arrays = {name: tensor.numpy() for name, tensor in packed.state_dict().items()}
    return arrays | {"matrix": matrix.numpy()}


def of_gguf(name):
    kind = gguf.GGMLQuantizationType[name]
    data = gguf.quantize(torch.randn(N, K).numpy(), kind)
    return {"data": data, "matrix": gguf.dequantize(data, kind).T}


def mxfp4():
    """torchao writes it, and both torchao and gpt-oss's reader decode it."""
    weights = torch.randn(N, K) * 2.0 ** torch.randint(-100, 100, (N, 1))
    fp4 = torch.float4_e2m1fn_x2
    scales, blocks = mx_tensor.to_mx(weights, fp4, 32)
    matrix = mx_tensor.to_dtype(blocks, scales, fp4, 32, torch.float32).T
    blocks, scales = blocks.view(torch.uint8), scales.view(torch.uint8).reshape(N, -1)
    other = convert_moe_packed_tensors(blocks.reshape(1, N, -1, 16), scales[None])
    assert torch.equal(other[0].float(), matrix)
    arrays = {
        "weights": weights.T,
        "blocks": blocks,
        "scales": scales,
        "matrix": matrix,
    }
    return {name: tensor.numpy() for name, tensor in arrays.items()}


def main():
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    layers = {
        "gptq4": gptq(4, 32, False),
        "gptq4_reordered": gptq(4, 32, True),
        "gptq4_ragged": gptq(4, 64, True),
        "gptq8": gptq(8, 32, True),
        "gptq2": gptq(2, -1, False),
        "awq": awq(),
        "mxfp4": mxfp4(),
    } | {name: of_gguf(name) for name in ("Q4_0", "Q8_0", "MXFP4")}
    np.savez_compressed(
        Path(__file__).with_name("formats.npz"),
        **{
            f"{layer}.{name}": array
            for layer, arrays in layers.items()
            for name, array in arrays.items()
        },
    )


if __name__ == "__main__":
    main()
