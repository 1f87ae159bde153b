"""The kinds of array that the tests run on: all that this machine has."""

import dataclasses
import functools
import importlib.util

import hetero
import ml_dtypes
import numpy as np
import pytest


@functools.cache
def has_gpu():
    return any(
        device.name == "cuda:0" and not device.problem for device in hetero.devices()
    )


@dataclasses.dataclass
class Kind:
    """Moves NumPy's arrays to a library and a device, and back."""

    library: str
    device: str

    @property
    def module(self):
        return importlib.import_module(self.library)

    def put(self, array):
        if self.library == "cupy" and array.dtype.name.startswith("float8"):
            pytest.skip("CuPy has no 8-bit floats")
        if self.library != "torch":
            return self.module.array(array)
        bits = np.array(array).view(f"i{array.itemsize}")
        tensor = self.module.from_numpy(bits).to(self.device)
        return tensor.view(getattr(self.module, array.dtype.name))

    def get(self, array):
        """Also checks that the array is of this kind."""
        if self.library != "torch":
            assert type(array) is self.module.ndarray
            return array.get() if self.library == "cupy" else array
        assert type(array) is self.module.Tensor
        assert array.device.type == self.device
        name = str(array.dtype).removeprefix("torch.")
        bits = array.view(getattr(self.module, f"int{8 * array.itemsize}"))
        return bits.cpu().numpy().view(getattr(ml_dtypes, name, name))


def kinds():
    found = [Kind("numpy", "cpu")]
    if importlib.util.find_spec("torch"):
        found.append(Kind("torch", "cpu"))
    for library in ("torch", "cupy"):
        if importlib.util.find_spec(library) and has_gpu():
            found.append(Kind(library, "cuda"))
    return found


@pytest.fixture(params=kinds(), ids=lambda kind: f"{kind.library}-{kind.device}")
def kind(request):
    return request.param


@pytest.fixture
def gpu():
    if not has_gpu():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def small():
    """Makes arrays of small integers, whose products are exact in every type."""
    random = np.random.default_rng(1)

    def make(*shape, dtype=np.float32):
        low = 0 if dtype == np.uint8 else -3
        return np.asarray(random.integers(low, 4, shape)).astype(dtype)

    return make


def working_devices():
    """The first device of each API."""
    names = {device.name for device in hetero.devices() if not device.problem}
    return sorted(names & {"host", "opencl:0", "vulkan:0", "cuda:0"})


@pytest.fixture(params=working_devices())
def device(request):
    return request.param


@pytest.fixture(params=["cpu", "cuda"])
def place(request):
    """Each of PyTorch's devices, with nothing compiled or reported yet."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    torch = pytest.importorskip("torch")
    torch.compiler.reset()
    importlib.import_module("hetero.torch").report(reset=True)
    torch.manual_seed(1)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param
