"""Contractions of any loops, and convolutions, against NumPy."""

import hetero
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

ELEMENTS = {"float16": "f16", "float32": "f32", "int8": "i8", "int32": "i32"}
SIZES = dict(zip("abcdefgh", (2, 3, 5, 7, 4, 9, 6, 17), strict=True))


def type_of(array, dynamic=False):
    sizes = "".join("?x" if dynamic else f"{size}x" for size in array.shape)
    return f"tensor<{sizes}{ELEMENTS[array.dtype.name]}>"


def run(op, arrays, device, dynamic=False, body=""):
    """Runs a linalg op on two operands and an `outs`."""
    x, y, z = (type_of(array, dynamic) for array in arrays)
    source = f"""func.func @f(%x: {x}, %y: {y}, %z: {z}) -> {z} {{
      %r = {op} ins(%x, %y : {x}, {y}) outs(%z : {z}) {body} -> {z}
      return %r : {z}
    }}"""
    return hetero.jit(source, device=device)(*arrays)


def indexing_maps(equation):
    operands = equation.replace("->", ",").split(",")
    loops = ", ".join(sorted(set("".join(operands))))
    maps = (f"affine_map<({loops}) -> ({', '.join(each)})>" for each in operands)
    return operands, f"indexing_maps = [{', '.join(maps)}]"


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    "equation",
    [
        "abcd,abde->abce",  # Two batch loops.
        "abc,bcd->ad",  # Two summed loops.
        "abc,dcb->ad",  # The factors store them in different orders.
        "abcd,eb->aecd",  # A batch that shares a factor.
        "abch,hd->abcd",  # Three row loops.
        "acbd,edbf->fcea",  # Everything is transposed.
        "abc,abc->ab",  # A batch of dot products.
        "abc,abc->",
        "abcd,d->cab",
    ],
)
def test_contraction(equation, dynamic, device, small):
    operands, maps = indexing_maps(equation)
    x, y, z = (small(*(SIZES[loop] for loop in each)) for each in operands)
    result = run(f"linalg.contract {maps}", (x, y, z), device, dynamic)
    assert_array_equal(result, z + np.einsum(equation, x, y))


@pytest.mark.parametrize(("dtype", "suffix"), [(np.float32, "f"), (np.int32, "i")])
def test_subtracted_product(dtype, suffix, device, small):
    x, y, z = (small(*shape, dtype=dtype) for shape in [(9, 5), (5, 7), (9, 7)])
    _, maps = indexing_maps("ac,cb->ab")
    element = ELEMENTS[x.dtype.name]
    body = f"""{{
    ^bb0(%a: {element}, %b: {element}, %out: {element}):
      %p = arith.mul{suffix} %a, %b : {element}
      %d = arith.sub{suffix} %out, %p : {element}
      linalg.yield %d : {element}
    }}"""
    loops = 'iterator_types = ["parallel", "parallel", "reduction"]'
    result = run(f"linalg.generic {{{maps}, {loops}}}", (x, y, z), device, body=body)
    assert_array_equal(result, z - x @ y)


def test_mmt4d_widens_its_tiles(device, small):
    x, y = small(3, 5, 4, 2, dtype=np.int8), small(2, 5, 8, 2, dtype=np.int8)
    z = small(3, 2, 4, 8, dtype=np.int32)
    expected = z + np.einsum("mkac,nkbc->mnab", x, y, dtype=np.int32)
    assert_array_equal(run("linalg.mmt4d", (x, y, z), device), expected)


@pytest.mark.parametrize(
    ("name", "image", "kernel", "result", "strides", "dilations"),
    [
        ("conv_1d_ncw_fcw", "ncw", "fcj", "nfw", [2], [1]),
        ("conv_1d_nwc_wcf", "nwc", "jcf", "nwf", [1], [3]),
        ("conv_2d", "hw", "ij", "hw", [1, 1], [1, 1]),
        ("conv_2d_nchw_fchw", "nchw", "fcij", "nfhw", [1, 1], [1, 1]),
        ("conv_2d_nchw_fchw", "nchw", "fcij", "nfhw", [2, 3], [2, 1]),
        ("conv_2d_nhwc_hwcf", "nhwc", "ijcf", "nhwf", [2, 1], [1, 2]),
        ("conv_2d_nhwc_fhwc", "nhwc", "fijc", "nhwf", [1, 1], [1, 1]),
        ("conv_2d_ngchw_gfchw", "ngchw", "gfcij", "ngfhw", [1, 2], [1, 1]),
        ("conv_2d_nhwgc_gfhwc", "nhwgc", "gfijc", "nhwgf", [1, 1], [2, 2]),
        ("depthwise_conv_2d_nchw_chw", "nchw", "cij", "nchw", [1, 1], [1, 1]),
        ("depthwise_conv_2d_nhwc_hwc", "nhwc", "ijc", "nhwc", [2, 2], [1, 1]),
    ],
)
@pytest.mark.parametrize(
    ("dynamic", "channels"),
    [(False, 5), (True, 5), (False, 64)],
    ids=["static", "dynamic", "vectors"],
)
def test_convolution(
    name, image, kernel, result, strides, dilations, dynamic, channels, device, small
):
    """The kernel's i and j slide along the image's h and w."""
    sizes = {"n": 2, "g": 3, "c": channels, "f": 7, "h": 11, "w": 23, "i": 2, "j": 3}
    x, y = (small(*(sizes[axis] for axis in each)) for each in (image, kernel))
    windows, axes = x, image
    sliding = [pair for pair in ("hi", "wj") if pair[0] in image]
    for (along, offset), stride, gap in zip(sliding, strides, dilations, strict=True):
        axis = image.index(along)
        windows = sliding_window_view(windows, (sizes[offset] - 1) * gap + 1, axis)
        windows = windows[(slice(None),) * axis + (slice(None, None, stride),)]
        windows, axes = windows[..., ::gap], axes + offset
    expected = np.einsum(f"{axes},{kernel}->{result}", windows, y)
    z = small(*expected.shape)
    vector = f"vector<{len(strides)}xi64>"
    steps = (
        f"{{strides = dense<{strides}> : {vector}, "
        f"dilations = dense<{dilations}> : {vector}}}"
    )
    op = f"linalg.{name} {steps if name != 'conv_2d' else ''}"
    assert_array_equal(run(op, (x, y, z), device, dynamic), z + expected)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("image", [(5, 9), (6, 11), (1, 1)])
def test_window_of_one_element(image, dynamic, small):
    """The image may be larger than the result."""
    height, width = min(image, (5, 9))
    x, w, z = small(2, 4, *image), small(3, 4, 1, 1), small(2, 3, height, width)
    expected = z + np.einsum("nchw,fc->nfhw", x[..., :height, :width], w[..., 0, 0])
    found = run("linalg.conv_2d_nchw_fchw", (x, w, z), "host", dynamic)
    assert_array_equal(found, expected)


def test_image_that_is_too_small_is_refused(small):
    arrays = small(5, 6), small(3, 3), small(3, 5)
    with pytest.raises(ValueError, match=r"operand 0 of 'linalg\.conv_2d' is too"):
        run("linalg.conv_2d", arrays, "host", dynamic=True)
