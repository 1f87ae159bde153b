"""A `Kernel` behaves as Python's users expect of an object."""

import copy
import pickle
import subprocess
import sys

import hetero
import numpy as np
import pytest

SOURCE = """
func.func @layer(%a: tensor<?x8xf32>, %b: tensor<8x4xf32>) -> tensor<?x4xf32> {
  %c = hetero.gemm %a, %b : tensor<?x8xf32>, tensor<8x4xf32> -> tensor<?x4xf32>
  return %c : tensor<?x4xf32>
}
func.func @twice(%a: tensor<3xi32>, %x: f64) -> (tensor<3xi32>, tensor<3xi32>) {
  %b = arith.addi %a, %a : tensor<3xi32>
  return %b, %a : tensor<3xi32>, tensor<3xi32>
}"""


@pytest.fixture
def layer():
    return hetero.jit(SOURCE, entry="layer")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_computes_the_same(layer, small, clone):
    a, b = small(5, 8), small(8, 4)
    np.testing.assert_array_equal(clone(layer)(a, b), a @ b)


def test_a_pickle_runs_in_a_new_process(layer):
    code = (
        "import pickle, sys, numpy as np; f = pickle.load(sys.stdin.buffer)\n"
        "print(f(np.ones((1, 8), 'f4'), np.ones((8, 4), 'f4')).sum())"
    )
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, input=pickle.dumps(layer)) == b"32.0\n"


def test_it_shows_its_signature(layer):
    signature = "layer(float32[?, 8], float32[8, 4]) -> float32[?, 4]"
    assert layer.signature == signature
    assert repr(layer) == f"<hetero.Kernel {signature}, schedule='auto'>"
    assert hetero.jit(SOURCE, entry="twice").signature == (
        "twice(int32[3], float64) -> (int32[3], int32[3])"
    )


def test_its_schedule_can_be_given_back_and_survives_a_pickle(layer, small):
    a, b = small(50, 8), small(8, 4)
    schedule = layer.schedule(a, b)
    fixed = hetero.jit(SOURCE, entry="layer", schedule=schedule)
    fixed = pickle.loads(pickle.dumps(fixed))
    assert "tile = [" in schedule
    assert schedule in repr(fixed)
    assert fixed.schedule(a[:1], b) == schedule
    np.testing.assert_array_equal(fixed(a, b), a @ b)


def test_only_static_sizes_have_a_schedule_without_inputs(layer, small):
    static = hetero.jit(SOURCE.replace("?", "50"), entry="layer")
    assert static.schedule() == static.schedule(small(50, 8), small(8, 4))
    with pytest.raises(hetero.ArgumentError, match="depends on the sizes of input 0"):
        layer.schedule()


@pytest.mark.parametrize("form", [str, lambda path: path])
def test_jit_reads_a_file_and_names_it_in_errors(tmp_path, form):
    path = tmp_path / "layer.mlir"
    with pytest.raises(FileNotFoundError, match=r"layer\.mlir"):
        hetero.jit(form(path))
    path.write_text(SOURCE)
    kernel = hetero.jit(form(path), entry="twice")
    path.write_text("nonsense")
    assert pickle.loads(pickle.dumps(kernel)).signature.startswith("twice(")
    with pytest.raises(hetero.ProgramError, match=r"layer\.mlir:1:1"):
        hetero.jit(form(path))
