"""Times pretrained models on the CPU, eagerly and compiled by the backend "hetero".

The two sides run in interleaved rounds, and their results are compared first.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

TEXT = "A compiler for matrix products turns each layer of a model into a few kernels. "
Run = Callable[[Any], Any]


def generation() -> tuple[Any, list[tuple[str, Run]]]:
    name = "distilbert/distilgpt2"
    tokens = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt")
    options = {"min_new_tokens": 24, "max_new_tokens": 24, "pad_token_id": 0}
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    return model, [("24 tokens", lambda model: model.generate(**tokens, **options))]


def embeddings() -> tuple[Any, list[tuple[str, Run]]]:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenize = transformers.AutoTokenizer.from_pretrained(name)

    def case(texts: list[str]) -> tuple[str, Run]:
        tokens = tokenize(texts, padding=True, return_tensors="pt")
        label = "{} x {} tokens".format(*tokens.input_ids.shape)
        return label, lambda model: model(**tokens).last_hidden_state

    batches = [[TEXT], [TEXT * (1 + number % 4) for number in range(16)]]
    return transformers.AutoModel.from_pretrained(name), list(map(case, batches))


def classification() -> tuple[Any, list[tuple[str, Run]]]:
    kind, image = (
        transformers.AutoModelForImageClassification,
        torch.rand(1, 3, 224, 224),
    )
    model = kind.from_pretrained("microsoft/resnet-50")
    return model, [("1 image", lambda model: model(image).logits)]


MODELS = {"distilgpt2": generation, "minilm": embeddings, "resnet-50": classification}


def seconds_of(run: Run, model: Any) -> float:
    start = time.perf_counter()
    run(model)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    for name in arguments.models:
        torch.compiler.reset()
        eager, cases = MODELS[name]()
        compiled = copy.copy(eager)
        compiled.forward = torch.compile(eager.forward, backend="hetero")
        for label, run in cases:
            torch.testing.assert_close(run(compiled), run(eager), rtol=1e-3, atol=1e-3)
            rounds = [
                [seconds_of(run, model) for model in (eager, compiled)]
                for _ in range(arguments.rounds)
            ]
            theirs, ours = (1e3 * statistics.median(side) for side in zip(*rounds))
            times = f"eager {theirs:.1f} ms, Hetero {ours:.1f} ms"
            print(f"{name}, {label}: {times}, {theirs / ours:.2f}x", flush=True)


if __name__ == "__main__":
    main()
