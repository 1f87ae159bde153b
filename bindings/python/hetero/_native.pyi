from collections.abc import Callable
from typing import Any, overload

version: str

def attention(
    q: object | None,
    k: object | None,
    v: object | None,
    causal: int,
    scale: float | None,
    mask: object | None,
    device: str | None,
) -> object: ...
def devices() -> list[Any]: ...
def matmul(
    a: object | None,
    b: object | None,
    ends: object | None,
    bias: object | None,
    activation: str | None,
    residual: object | None,
    gate: object | None,
    scale_a: object | None,
    scale_b: object | None,
    out: object | None,
    dtype: str | None,
    precision: str,
    device: str | None,
) -> object: ...
def pack_weights(
    source: str,
    arrays: dict[str, Any],
    format: str,
    group: int,
    flag: bool,
    dtype: str,
    device: str | None,
) -> tuple[Any, ...]: ...

class Weights:
    _dequantize: Callable[[str | None], Any]
    def __init__(
        self,
        format: str,
        rows: int,
        columns: int,
        group: int,
        dtype: str,
        arrays: tuple[Any, ...],
    ) -> None: ...

class Program:
    @overload
    def __init__(self, artifact: bytes, device: str | None) -> None: ...
    @overload
    def __init__(
        self, source: bytes, path: bytes, entry: str, schedule: str, device: str | None
    ) -> None: ...
    def schedule(self, arguments: tuple[Any, ...]) -> str: ...
    def outputs(self) -> list[Any]: ...
    def signature(self) -> str: ...
    def source(self) -> bytes: ...
    def call(self, arguments: tuple[Any, ...], outs: tuple[Any, ...]) -> list[Any]: ...
