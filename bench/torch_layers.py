"""Times two layers of transformers on a GPU: eagerly, by Inductor and by Hetero.

The weights are random, and in bf16. Each side is replayed from a CUDA graph, in
interleaved rounds. With one backend and empty caches, `first` is a cold start.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

CALLS, ROUNDS = 5, 10
COMMON = {"num_hidden_layers": 2, "vocab_size": 256, "use_cache": False}


def decoder(kind: Any, size: int, inner: int, heads: int, key_heads: int) -> Any:
    return kind(
        hidden_size=size,
        intermediate_size=inner,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        **COMMON,
    )


LLAMA = decoder(transformers.LlamaConfig, 4096, 14336, 32, 8)
CASES = {
    "llama": (LLAMA, 2, 2048),
    "llama-token": (LLAMA, 16, 1),
    "qwen2": (decoder(transformers.Qwen2Config, 1536, 8960, 12, 2), 4, 512),
    "bert": (transformers.BertConfig(**COMMON), 32, 128),
}


def capture(call: Callable[[], Any]) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()
    graph.replay()
    return graph


def microseconds_of(graph: Any) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3 / CALLS


def race(name: str, backends: list[str]) -> None:
    config, batch, tokens = CASES[name]
    torch.compiler.reset()
    with torch.device("cuda"):
        model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16).eval()
        x = torch.randn(batch, tokens, config.hidden_size, dtype=torch.bfloat16)

    def eager() -> Any:
        return model(inputs_embeds=x).last_hidden_state

    expected = eager().float()
    graphs = {"eager": capture(eager)}
    for backend in backends:
        compiled, start = torch.compile(eager, backend=backend), time.perf_counter()
        error = ((compiled() - expected).norm() / expected.norm()).item()
        seconds = time.perf_counter() - start
        print(f"{name}, {backend}: first {seconds:.1f} s, off eager by {error:.4f}")
        graphs[backend] = capture(compiled)
    rounds = [list(map(microseconds_of, graphs.values())) for _ in range(ROUNDS)]
    for side, times in zip(graphs, zip(*rounds)):
        print(f"{name}, {side}: {statistics.median(times):.0f} µs", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--backends", nargs="+", default=["inductor", "hetero"])
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    for name in arguments.cases:
        race(name, arguments.backends)


if __name__ == "__main__":
    main()
