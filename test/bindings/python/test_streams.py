"""On a GPU, calls join the library's current stream, and never wait for it."""

import gc

import hetero
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("gpu")
torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")

# Few tiles and long sums: the kernel splits K, and so needs a workspace.
SPLIT = (64, 16384)
SQUARE = (256, 256)
shapes = pytest.mark.parametrize("shape", [SQUARE, SPLIT], ids=["square", "split"])


def block_stream():
    """Keeps the current stream busy for about half a second."""
    torch.cuda._sleep(10**9)


def factors(small, shape):
    a = torch.tensor(small(*shape), device="cuda")
    return a, torch.tensor(small(*shape), device="cuda").T


def test_the_split_shape_takes_a_workspace_from_torch(small):
    a, b = factors(small, SPLIT)
    out = a @ b
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    hetero.matmul(a, b, out=out)
    assert torch.cuda.max_memory_allocated() > before
    assert torch.cuda.memory_allocated() == before


@shapes
def test_torch_calls_are_ordered_and_do_not_wait(small, shape):
    a, b = factors(small, shape)
    expected = (a + 1) @ b * 2
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        # Loading a kernel may wait for the device, so all are loaded first.
        (hetero.matmul(a + 2, b) * 3).fill_(0)
        torch.full_like(a, 0)
        block_stream()
        result = hetero.matmul(a + 1, b)
        # This gets the memory of `a + 1`, which the call has yet to read.
        torch.full_like(a, torch.nan)
        result = result * 2
        assert not stream.query()
        assert torch.equal(result, expected)


@shapes
def test_cupy_calls_are_ordered_and_do_not_wait(small, shape):
    host_a, host_b = small(*shape), small(*shape).T
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, b = cupy.array(host_a), cupy.array(host_b)
        hetero.matmul(a + 2, b)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            block_stream()
        result = hetero.matmul(a + 1, b)
        assert not stream.done
        assert (result.get() == (host_a + 1) @ host_b).all()


def test_streams_come_and_go(small):
    host = small(*SPLIT)
    expected = host @ host.T
    a = cupy.array(host)
    cupy.cuda.Device().synchronize()
    for _ in range(100):
        with cupy.cuda.Stream(non_blocking=True):
            assert (hetero.matmul(a, a.T).get() == expected).all()
    with cupy.cuda.Stream.ptds:
        assert (hetero.matmul(a, a.T).get() == expected).all()


@shapes
def test_torch_graphs_replay_side_by_side(small, shape):
    """The first call is captured too, and each graph has its own workspace."""
    pairs = [factors(small, shape) for _ in range(2)]
    graphs, results = [], []
    for a, b in pairs:
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            results.append(hetero.matmul(a, b, dtype=torch.float64))
        a += 1
    torch.cuda.synchronize()
    streams = [torch.cuda.Stream() for _ in graphs]
    for _ in range(50):
        for graph, stream in zip(graphs, streams, strict=True):
            with torch.cuda.stream(stream):
                graph.replay()
    torch.cuda.synchronize()
    for (a, b), result in zip(pairs, results, strict=True):
        assert torch.equal(result, (a @ b).double())


def test_a_cupy_graph_keeps_its_workspace(small):
    host = small(*SPLIT)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, out = cupy.array(host), cupy.empty((SPLIT[0],) * 2, np.float32)
        cupy.get_default_memory_pool().free_all_blocks()
        stream.begin_capture()
        hetero.matmul(a, a.T, out=out)
        graph = stream.end_capture()
        later = [cupy.zeros(2**16, np.uint8) for _ in range(100)]
        graph.launch()
        assert (out.get() == host @ host.T).all()
        assert not any(array.get().any() for array in later)


def test_a_graph_outlives_its_kernel(small):
    kernel = hetero.jit("""
        !t = tensor<?x?xf32>
        func.func @f(%a: !t, %b: !t) -> !t {
          %c = hetero.gemm %a, %b : !t, !t -> !t
          return %c : !t
        }""")
    a, b = factors(small, SQUARE)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = kernel(a, b)
    del kernel
    gc.collect()
    graph.replay()
    assert torch.equal(result, a @ b)


def test_without_room_for_a_workspace_another_variant_runs(small):
    host = small(*SPLIT)
    a, out = cupy.array(host), cupy.empty((SPLIT[0],) * 2, np.float32)
    refused = []

    def refuse(size):
        refused.append(size)
        raise MemoryError

    with cupy.cuda.using_allocator(refuse):
        hetero.matmul(a, a.T, out=out)
    assert refused
    assert (out.get() == host @ host.T).all()


def test_arrays_must_share_a_device_and_a_stream(small):
    host = small(*SQUARE)
    a, b = torch.tensor(host, device="cuda"), cupy.array(host)
    assert torch.equal(hetero.matmul(a, b, device="cuda"), a @ a)
    with pytest.raises(ValueError, match="a is on cuda:0, but b is on host"):
        hetero.matmul(a, host)
    with pytest.raises(ValueError, match="device is 'host', but a is on cuda:0"):
        hetero.matmul(a, a, device="host")
    with cupy.cuda.Stream(), pytest.raises(ValueError, match="streams differ"):
        hetero.matmul(a, b)
