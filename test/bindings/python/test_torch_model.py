"""A pretrained model gives the same answers with Hetero in its linear layers."""

import functools
import os

import hetero
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MODEL = "distilbert/distilgpt2"


def load(kind):
    try:
        return kind.from_pretrained(MODEL)
    except OSError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"cannot download {MODEL}: {error}")


@torch.no_grad()
def test_distilgpt2_predicts_the_same_tokens():
    model = load(transformers.AutoModelForCausalLM)
    prompt = "The quick brown fox jumps over the lazy"
    tokens = load(transformers.AutoTokenizer)(prompt, return_tensors="pt")
    expected = model(**tokens).logits

    products = []

    def forward(weight, bias, x):
        products.append(weight)
        return hetero.matmul(x, weight, bias=bias)

    # The weights stay where the loader mapped them, which may be at odd addresses.
    for layer in model.modules():
        if isinstance(layer, transformers.Conv1D):
            layer.forward = functools.partial(forward, layer.weight, layer.bias)
        elif isinstance(layer, torch.nn.Linear):
            layer.forward = functools.partial(forward, layer.weight.T, layer.bias)
    logits = model(**tokens).logits

    assert len(products) == 4 * model.config.n_layer + 1
    torch.testing.assert_close(logits, expected, rtol=1e-5, atol=1e-3)
    assert torch.equal(logits.argmax(-1), expected.argmax(-1))
