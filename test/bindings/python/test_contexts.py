"""Work goes to the stream that the caller means, in green contexts and in threads."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import hetero
import pytest

pytestmark = pytest.mark.usefixtures("gpu")
torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")
green_contexts = pytest.importorskip("torch.cuda.green_contexts")

# A small kernel, a persistent one with clusters, and one that splits K.
shapes = pytest.mark.parametrize("m, k", [(256, 256), (4096, 1024), (64, 16384)])


@pytest.fixture(scope="module", params=[8, 32])
def green(request):
    return green_contexts.GreenContext.create(num_sms=request.param, device_id=0)


@contextlib.contextmanager
def inside(green):
    green.set_context()
    try:
        yield
    finally:
        green.pop_context()


def late_product(enter, m, k):
    """Multiplies a matrix that the current stream fills only after a delay."""
    a = torch.zeros(m, k, device="cuda", dtype=torch.bfloat16)
    b = torch.ones_like(a).T
    hetero.matmul(a, b)
    for value in (1, 2):
        torch.cuda.synchronize()
        with enter():
            torch.cuda._sleep(10**8)
            a.fill_(value)
            assert bool((hetero.matmul(a, b) == k * value).all())


@shapes
def test_the_default_stream_of_a_green_context(green, m, k):
    late_product(lambda: inside(green), m, k)


@shapes
def test_a_stream_of_a_green_context(green, m, k):
    stream = green.Stream()
    late_product(lambda: torch.cuda.stream(stream), m, k)


def capture_per_thread_stream(value):
    with cupy.cuda.Stream.ptds as stream:
        x = cupy.full((256, 256), value, "float32")
        y = cupy.zeros_like(x)
        stream.synchronize()
        stream.begin_capture()
        hetero.matmul(x, x, out=y)
        graph = stream.end_capture()
        assert not y.any()
        graph.launch(stream)
        return float(y.min()), float(y.max())


def test_each_thread_captures_its_own_default_stream():
    assert capture_per_thread_stream(1) == (256, 256)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(capture_per_thread_stream, 2).result() == (1024, 1024)
