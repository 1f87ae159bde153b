"""Hetero's operators and regions on DTensors, in two processes that talk by gloo."""

import copy
import datetime
import itertools
import os
import subprocess
import sys

import hetero
import pytest

torch = pytest.importorskip("torch")

import hetero.torch  # noqa: E402
from torch.distributed.fsdp import fully_shard  # noqa: E402
from torch.distributed.tensor import (  # noqa: E402
    DTensor,
    Partial,
    Replicate,
    Shard,
    debug,
    distribute_tensor,
    init_device_mesh,
    parallel,
)

F = torch.nn.functional


def shard(mesh, tensor, placement):
    if placement.is_partial():
        share = (0.25, 0.75)[mesh.get_local_rank()]
        return DTensor.from_local(tensor * share, mesh, [placement])
    return distribute_tensor(tensor, mesh, [placement])


def any_placements_give_the_whole_result(mesh):
    a, b, bias, scales = (
        torch.randn(6, 8),
        torch.randn(8, 5),
        torch.randn(5),
        torch.rand(2, 5),
    )
    placements = [Replicate(), Shard(0), Shard(1), Partial()]
    # The linear call comes first, so that a rule that is wrongly remembered would show.
    extras = [{}, {"activation": "relu"}, {"scale_b": scales}, {"gate": b.cos()}]
    for of_a, of_b, extra in itertools.product(placements, placements, extras):
        expected = hetero.matmul(a, b, bias=bias, **extra)
        options = {
            name: shard(mesh, each, Replicate()) if torch.is_tensor(each) else each
            for name, each in (extra | {"bias": bias}).items()
        }
        for multiply in (hetero.matmul, torch.ops.hetero.matmul):
            found = multiply(shard(mesh, a, of_a), shard(mesh, b, of_b), **options)
            torch.testing.assert_close(found.full_tensor(), expected)


def attention_needs_no_traffic_between_heads(mesh):
    whole = [torch.randn(2, heads, 5, 8, requires_grad=True) for heads in (4, 2, 2)]
    parts = [shard(mesh, x, Shard(1)) for x in whole]
    with debug.CommDebugMode() as traffic:
        y = hetero.attention(*parts, causal=True)
        found = torch.autograd.grad(y, parts, y.detach())
    assert traffic.get_total_counts() == 0
    z = F.scaled_dot_product_attention(*whole, is_causal=True, enable_gqa=True)
    expected = torch.autograd.grad(z, whole, z.detach())
    torch.testing.assert_close([x.full_tensor() for x in (y, *found)], [z, *expected])


def experts_split_by_columns_and_rows(mesh):
    x, up, down = torch.randn(6, 8), torch.randn(3, 8, 4), torch.randn(3, 4, 8)
    ends = torch.tensor([2, 2, 6])

    def experts(x, up, down, ends):
        h = hetero.grouped_matmul(x, up, ends, activation="relu")
        return hetero.grouped_matmul(h, down, ends, activation="silu")

    placements = [Replicate(), Shard(2), Shard(1), Replicate()]
    found = experts(*map(shard, [mesh] * 4, (x, up, down, ends), placements))
    torch.testing.assert_close(found.full_tensor(), experts(x, up, down, ends))


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.gate, self.down = (
            torch.nn.Linear(*sizes) for sizes in [(8, 12), (8, 12), (12, 8)]
        )

    def forward(self, x):
        h = hetero.matmul(
            x, self.up.weight.T, gate=self.gate.weight.T, activation="silu"
        )
        down = self.down
        return hetero.matmul(
            h, down.weight.T, bias=down.bias, activation="gelu", residual=x
        )

    def in_pytorch(self, x):
        h = F.silu(F.linear(x, self.gate.weight)) * F.linear(x, self.up.weight)
        return F.gelu(self.down(h), approximate="tanh") + x


def assert_same_gradients(sharded, whole):
    for found, expected in zip(sharded.parameters(), whole.parameters()):
        if expected.grad is not None:
            torch.testing.assert_close(found.grad.full_tensor(), expected.grad)


def split_by_columns_and_rows(mesh, block):
    columns, rows = parallel.ColwiseParallel(), parallel.RowwiseParallel()
    plan = {"up": columns, "gate": columns, "down": rows}
    return parallel.parallelize_module(copy.deepcopy(block), mesh, plan)


def a_tensor_parallel_layer_needs_one_all_reduce(mesh):
    block, x = Block(), torch.randn(2, 3, 8)
    sharded, own = split_by_columns_and_rows(mesh, block), shard(mesh, x, Replicate())
    with debug.CommDebugMode() as traffic:
        y = sharded(own)
    assert {str(op): n for op, n in traffic.get_comm_counts().items()} == {
        "c10d_functional.all_reduce": 1
    }
    y.to_local().square().sum().backward()
    block.in_pytorch(x).square().sum().backward()
    torch.testing.assert_close(y.to_local(), block.in_pytorch(x))
    assert_same_gradients(sharded, block)


def fsdp_averages_the_gradients(mesh):
    block, x = Block(), torch.randn(2, 3, 8)
    sharded = fully_shard(copy.deepcopy(block), mesh=mesh)
    sharded(x[mesh.get_local_rank()]).square().sum().backward()
    (block.in_pytorch(x).square().sum() / 2).backward()
    assert_same_gradients(sharded, block)


def the_backend_compiles_a_tensor_parallel_layer(mesh):
    class Plain(Block):
        def forward(self, x):
            return self.down(F.silu(self.gate(x)) * self.up(x)).relu()

    block, x = Plain(), torch.randn(2, 3, 8)
    sharded = split_by_columns_and_rows(mesh, block)
    y = torch.compile(sharded, backend="hetero", fullgraph=True)(x)
    y.square().sum().backward()
    block(x).square().sum().backward()
    torch.testing.assert_close(y, block(x))
    assert_same_gradients(sharded, block)
    report = hetero.torch.report()
    assert any(op.is_product for op in report.on_hetero)
    assert not any(op.is_product for op in report.on_pytorch)


CHECKS = [
    any_placements_give_the_whole_result,
    attention_needs_no_traffic_between_heads,
    experts_split_by_columns_and_rows,
    a_tensor_parallel_layer_needs_one_all_reduce,
    fsdp_averages_the_gradients,
    the_backend_compiles_a_tensor_parallel_layer,
]


def test_two_processes(tmp_path):
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__, rank, tmp_path / "store"], env=variables
        )
        for rank in "01"
    ]
    assert [rank.wait() for rank in ranks] == [0, 0]


if __name__ == "__main__":
    torch.distributed.init_process_group(
        "gloo",
        init_method=f"file://{sys.argv[2]}",
        rank=int(sys.argv[1]),
        world_size=2,
        timeout=datetime.timedelta(minutes=5),
    )
    for run in CHECKS:
        torch.manual_seed(1)
        run(init_device_mesh("cpu", (2,)))
    torch.distributed.destroy_process_group()
