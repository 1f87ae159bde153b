"""Weights of four or eight bits, which `matmul` decodes as it goes."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any, Literal

from . import _native
from ._errors import ArgumentError, require_text
from ._libraries import dtype_name
from ._routing import with_operator

Format = Literal["int4", "int8", "fp4"]


class Quantized(_native.Weights):
    """A matrix of K rows and N columns, which can be the `b` or `gate` of `matmul`.

    Each element is `(level - zero point) * scale`, rounded to `dtype`. It comes from
    `hetero.quantize`, or from one of the `from_` functions here, which repack other
    programs' weights without loss. The constructor only puts together again what
    the attributes of such an object give.
    """

    def __init__(
        self,
        format: Format,
        shape: tuple[int, int],
        group: int,
        dtype: object,
        codes: Any,
        scales: Any,
        zero_points: Any = None,
        row_order: Any = None,
    ) -> None:
        require_text(format=format)
        rows, columns, group = map(operator.index, (*shape, group))
        self._form = (format, (rows, columns), group, dtype_name(dtype))
        self._arrays = (codes, scales, zero_points, row_order)
        super().__init__(format, rows, columns, group, self._form[3], self._arrays)

    @property
    def format(self) -> Format:
        return self._form[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self._form[1]

    @property
    def group(self) -> int:
        """So many neighbours in a column share a scale and a zero point."""
        return self._form[2]

    @property
    def dtype(self) -> str:
        """The name of the type that the elements are rounded to."""
        return self._form[3]

    @property
    def codes(self) -> Any:
        """A row of int32 for each column, in the order that tensor cores take."""
        return self._arrays[0]

    @property
    def scales(self) -> Any:
        """A row for each group, and N columns."""
        return self._arrays[1]

    @property
    def zero_points(self) -> Any:
        """None, or int8 in the shape of the scales."""
        return self._arrays[2]

    @property
    def row_order(self) -> Any:
        """None, or for each stored row the number that it has in the matrix."""
        return self._arrays[3]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays if array is not None)

    def __repr__(self) -> str:
        rows, columns = self.shape
        return (
            f"<hetero.Quantized {self.format}, {rows} x {columns} of {self.dtype} "
            f"in groups of {self.group}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Quantized, (*self._form, *self._arrays)

    @with_operator
    def dequantize(self, *, device: object = None) -> Any:
        """The matrix, as an array of `dtype` like those that this object holds."""
        return self._dequantize(None if device is None else str(device))

    def astype(self, dtype: object) -> Quantized:
        """The same arrays, for a matrix that is rounded to another float."""
        return Quantized(self.format, self.shape, self.group, dtype, *self._arrays)

    def transfer(self, move: Callable[[Any], Any]) -> Quantized:
        """Moves each array to another device or library, as by `cupy.asarray`."""
        moved = (None if array is None else move(array) for array in self._arrays)
        return Quantized(*self._form, *moved)

    @staticmethod
    def from_codes(
        codes: Any,
        scales: Any,
        zero_points: Any = None,
        *,
        format: Format = "int4",
        group: int | None = None,
    ) -> Quantized:
        """Packs K x N integers from 0 to 15, or to 255 for `int8`.

        Args:
            scales: A row for each group, in the matrix's dtype.
            zero_points: Integers like the codes, one for each scale. Without them they
                are 8 for `int4` and 128 for `int8`. `fp4` has none.
            group: By default K divided by the number of groups. If it is given, the
                last group may be shorter.
        """
        arrays = {"codes": codes, "scales": scales}
        if zero_points is not None:
            arrays["zero_points"] = zero_points
        weights = _pack("codes", arrays, format=format, group=_given_group(group))
        most = 255 if format == "int8" else 15
        for name in arrays.keys() - {"scales"}:
            array = arrays[name]
            if 0 not in array.shape and (array.min() < 0 or int(array.max()) > most):
                raise ArgumentError(
                    f"{name} has values from {int(array.min())} to {int(array.max())}; "
                    f"those of {format} go from 0 to {most}"
                )
        return weights

    @staticmethod
    def from_gptq(
        qweight: Any,
        qzeros: Any,
        scales: Any,
        g_idx: Any = None,
        *,
        group: int | None = None,
        checkpoint_format: Literal["gptq", "gptq_v2"] = "gptq",
    ) -> Quantized:
        """Repacks the tensors of a GPTQ layer of 2, 4 or 8 bits.

        Args:
            g_idx: The group of each row. A model with `desc_act` needs it.
            group: The configuration's `group_size`. Without `g_idx`, it is needed where
                it does not divide K.
            checkpoint_format: As in the model's configuration.
        """
        if checkpoint_format not in ("gptq", "gptq_v2"):
            raise ArgumentError(
                f"checkpoint_format is {checkpoint_format!r}; it must be 'gptq' or "
                "'gptq_v2'"
            )
        arrays = {"qweight": qweight, "qzeros": qzeros, "scales": scales}
        is_v2 = checkpoint_format == "gptq_v2"
        if g_idx is None:
            return _pack("gptq", arrays, group=_given_group(group), flag=is_v2)
        if not hasattr(g_idx, "ndim"):
            raise TypeError(f"g_idx must be an array, not {type(g_idx).__name__}")
        groups = g_idx.tolist() if g_idx.ndim == 1 else []
        group, in_order = _given_group(group) or groups.count(0), sorted(groups)
        if not group or in_order != [row // group for row in range(len(groups))]:
            raise ArgumentError(
                "g_idx must have one axis, and must give the groups from 0 on "
                f"equally many rows ({group}), or fewer to the last"
            )
        if groups != in_order:
            arrays["g_idx"] = g_idx.argsort()
        weights = _pack("gptq", arrays, group=group, flag=is_v2)
        if weights.shape[0] != len(groups):
            raise ArgumentError(
                f"g_idx has {len(groups)} entries, but qweight has {weights.shape[0]} "
                "rows of weights"
            )
        return weights

    @staticmethod
    def from_awq(qweight: Any, qzeros: Any, scales: Any) -> Quantized:
        """Repacks the tensors of an AWQ layer whose version is `gemm`."""
        return _pack("awq", {"qweight": qweight, "qzeros": qzeros, "scales": scales})

    @staticmethod
    def from_gguf(data: Any, format: object, *, dtype: object = "float32") -> Quantized:
        """Repacks the bytes of a GGUF tensor, which have a row for each of N outputs.

        Args:
            format: `Q4_0`, `Q8_0` or `MXFP4`, as a string or as the `tensor_type` that
                the package `gguf` gives.
            dtype: Only `float32` and `float64` hold every weight exactly.
        """
        name = str(getattr(format, "name", format))
        return _pack("gguf", {"data": data}, format=name, dtype=dtype_name(dtype))

    @staticmethod
    def from_mxfp4(
        blocks: Any, scales: Any, *, dtype: object = "bfloat16"
    ) -> Quantized:
        """Repacks MXFP4 as gpt-oss and torchao store it.

        Args:
            blocks: N x K/32 x 16 bytes, or N x K/2, with the earlier element in the low
                half of each.
            scales: N x K/32 of E8M0, as bytes or as `float8_e8m0fnu`.
            dtype: All but `float16` hold every weight exactly.
        """
        arrays = {"blocks": _as_bytes(blocks), "scales": _as_bytes(scales)}
        return _pack("mxfp4", arrays, dtype=dtype_name(dtype))


def _as_bytes(array: Any) -> Any:
    """Views MXFP4's own dtypes, in which no kernel computes, as bytes."""
    library, _, name = str(getattr(array, "dtype", "")).rpartition(".")
    if name not in ("float8_e8m0fnu", "float4_e2m1fn_x2"):
        return array
    return array.view(sys.modules[library].uint8 if library else "uint8")


def _given_group(group: int | None) -> int:
    """0 stands for None."""
    if group is None:
        return 0
    if not 0 < operator.index(group) < 2**31:
        raise ArgumentError(f"group is {group}; it must be from 1 to {2**31 - 1}")
    return operator.index(group)


def _pack(
    source: str,
    arrays: dict[str, Any],
    *,
    format: str = "",
    group: int = 0,
    flag: bool = False,
    dtype: str = "",
    device: str | None = None,
) -> Quantized:
    require_text(format=format)
    own, rows, columns, group, dtype, parts = _native.pack_weights(
        source, arrays, format, group, flag, dtype, device
    )
    return Quantized(own, (rows, columns), group, dtype, *parts)


@with_operator
def quantize(
    w: Any,
    format: Format,
    group: int | None = None,
    *,
    symmetric: bool = False,
    device: object = None,
) -> Quantized:
    """Rounds each element of the K x N matrix `w` to the nearest of its group's levels.

    Args:
        format: `int4`, `int8`, or `fp4` with scales that are powers of two (MXFP4).
        group: So many neighbours in a column share a scale. It must divide K, and is
            by default 128, or 32 for `fp4`. With K, each column has one scale.
        symmetric: Leaves out the zero points of `int4` and `int8`.
        device: Computes arrays in host memory elsewhere, which copies them.
    """
    return _pack(
        "matrix",
        {"w": w},
        format=format,
        group=_given_group(group) or (32 if format == "fp4" else 128),
        flag=bool(symmetric),
        device=None if device is None else str(device),
    )
