"""Writes a GPT-2 with its weights, in the ops that an exporter would use."""

import array
import math
import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]

    @property
    def type(self) -> str:
        return "tensor<" + "".join(f"{size}x" for size in self.shape) + "f32>"


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.blobs: list[str] = []
        numbers = random.Random(1)
        noise = array.array("f", (numbers.gauss(0, 0.05) for _ in range(4099)))
        self.noise = noise.tobytes().hex()

    def op(self, text: str, *shape: int) -> Tensor:
        """In `text`, RESULT stands for the result's type."""
        result = Tensor(f"%v{len(self.lines)}", shape)
        self.lines.append(f"{result.name} = {text.replace('RESULT', result.type)}")
        return result

    def weights(self, *shape: int) -> Tensor:
        """Each starts elsewhere in the noise, so that no two are equal."""
        name, start = f"w{len(self.blobs)}", 8 * len(self.blobs)
        digits = 8 * math.prod(shape)
        data = (self.noise * (digits // len(self.noise) + 2))[start : start + digits]
        self.blobs.append(f'{name}: "0x04000000{data}"')
        return self.op(f"arith.constant dense_resource<{name}> : RESULT", *shape)

    def fill(self, value: float, *shape: int) -> Tensor:
        return self.op(f"arith.constant dense<{value:e}> : RESULT", *shape)

    def each(self, name: str, *operands: Tensor) -> Tensor:
        names = ", ".join(operand.name for operand in operands)
        return self.op(f"{name} {names} : RESULT", *operands[0].shape)

    def named(self, name: str, inputs: list[Tensor], out: Tensor, rest: str) -> Tensor:
        names = ", ".join(tensor.name for tensor in inputs)
        types = ", ".join(tensor.type for tensor in inputs)
        operands = f"ins({names} : {types}) outs({out.name} : RESULT)"
        return self.op(f"linalg.{name} {operands} {rest}", *out.shape)

    def broadcast(self, x: Tensor, like: Tensor, added: list[int]) -> Tensor:
        out = self.fill(0, *like.shape)
        return self.named("broadcast", [x], out, f"dimensions = {added}")

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        out = self.fill(0, *(x.shape[axis] for axis in order))
        return self.named("transpose", [x], out, f"permutation = {list(order)}")

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        sizes, listed = f"%s{len(self.lines)}", f"tensor<{len(shape)}xi64>"
        self.lines.append(f"{sizes} = arith.constant dense<{list(shape)}> : {listed}")
        types = f"({x.type}, {listed}) -> RESULT"
        return self.op(f"tensor.reshape {x.name}({sizes}) : {types}", *shape)

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        name = "matmul" if len(a.shape) == 2 else "batch_matmul"
        out = self.fill(0, *a.shape[:-1], b.shape[-1])
        return self.named(name, [a, b], out, "-> RESULT")

    def with_weights(self, name: str, x: Tensor) -> Tensor:
        return self.each(name, x, self.broadcast(self.weights(x.shape[2]), x, [0, 1]))

    def linear(self, x: Tensor, width: int) -> Tensor:
        batch, tokens, depth = x.shape
        y = self.product(
            self.reshape(x, batch * tokens, depth), self.weights(depth, width)
        )
        return self.with_weights("arith.addf", self.reshape(y, batch, tokens, width))

    def mean(self, x: Tensor) -> Tensor:
        out = self.fill(0, *x.shape[:2])
        total = self.named("reduce {arith.addf}", [x], out, "dimensions = [2]")
        mean = self.each("arith.divf", total, self.fill(x.shape[2], *out.shape))
        return self.broadcast(mean, x, [2])

    def norm(self, x: Tensor) -> Tensor:
        x = self.each("arith.subf", x, self.mean(x))
        variance = self.mean(self.each("arith.mulf", x, x))
        variance = self.each("arith.addf", variance, self.fill(1e-5, *x.shape))
        x = self.each("arith.mulf", x, self.each("math.rsqrt", variance))
        return self.with_weights("arith.addf", self.with_weights("arith.mulf", x))

    def attention(self, x: Tensor, heads: int) -> Tensor:
        batch, tokens, width = x.shape
        size, all_three = width // heads, self.linear(x, 3 * width)

        def part(index: int) -> Tensor:
            ranges = f"[0, 0, {index * width}] {list(x.shape)} [1, 1, 1]"
            text = f"{all_three.name}{ranges} : {all_three.type} to RESULT"
            y = self.op(f"tensor.extract_slice {text}", *x.shape)
            y = self.transpose(self.reshape(y, batch, tokens, heads, size), 0, 2, 1, 3)
            return self.reshape(y, batch * heads, tokens, size)

        scores = self.product(part(0), self.transpose(part(1), 0, 2, 1))
        scores = self.each("arith.mulf", scores, self.fill(size**-0.5, *scores.shape))
        shares = self.named("softmax dimension(2)", [scores], scores, "-> RESULT")
        y = self.reshape(self.product(shares, part(2)), batch, heads, tokens, size)
        return self.linear(self.reshape(self.transpose(y, 0, 2, 1, 3), *x.shape), width)

    def feed_forward(self, x: Tensor) -> Tensor:
        y = self.linear(x, 4 * x.shape[2])
        gate = self.each("arith.addf", self.each("math.erf", y), self.fill(1, *y.shape))
        return self.linear(self.each("arith.mulf", y, gate), x.shape[2])


def gpt2(
    layers: int = 12, heads: int = 12, words: int = 50257, tokens: int = 1024
) -> str:
    """From embedded tokens to logits. The defaults give GPT-2 small's 498 MB."""
    writer, width = Writer(), 64 * heads
    first = Tensor("%x", (2, tokens, width))
    positions = writer.broadcast(writer.weights(tokens, width), first, [0])
    x = writer.each("arith.addf", first, positions)
    for _ in range(layers):
        x = writer.each("arith.addf", x, writer.attention(writer.norm(x), heads))
        x = writer.each("arith.addf", x, writer.feed_forward(writer.norm(x)))
    rows = writer.reshape(writer.norm(x), 2 * tokens, width)
    logits = writer.product(rows, writer.transpose(writer.weights(words, width), 1, 0))
    y = writer.reshape(logits, 2, tokens, words)
    return "\n".join(
        [
            f"func.func @main(%x: {first.type}) -> {y.type} {{",
            *writer.lines,
            f"return {y.name} : {y.type}",
            "}",
            "{-# dialect_resources: { builtin: {",
            ",\n".join(writer.blobs),
            "} } #-}",
        ]
    )
