"""Real models under `torch.compile(backend="hetero")` follow eager PyTorch."""

import copy
import os

import pytest
from compiled import report, torch

transformers = pytest.importorskip("transformers")


def load(kind, name):
    try:
        return kind.from_pretrained(name)
    except OSError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"cannot download {name}: {error}")


def products_on_hetero():
    found = report()
    assert not [op for op in found.on_pytorch if op.is_product], str(found)
    assert not [op for op in found.on_pytorch if "refused" in op.reason], str(found)
    return [sum(op.is_product for op in graph.ops) for graph in found.graphs]


@torch.no_grad()
def test_distilgpt2_generates_the_same_text(place):
    name = "distilbert/distilgpt2"
    model = load(transformers.AutoModelForCausalLM, name).to(place)
    prompt = "The quick brown fox jumps over the lazy"
    tokens = load(transformers.AutoTokenizer, name)(prompt, return_tensors="pt").to(
        place
    )
    options = {
        "max_new_tokens": 12,
        "output_logits": True,
        "return_dict_in_generate": True,
    }
    expected = model.generate(**tokens, **options)
    model.forward = torch.compile(model.forward, backend="hetero", fullgraph=True)
    found = model.generate(**tokens, **options)

    assert torch.equal(found.sequences, expected.sequences)
    torch.testing.assert_close(found.logits, expected.logits, rtol=1e-5, atol=1e-3)
    # The prompt, the first step, and then one graph for every length of the cache.
    assert products_on_hetero() == [5 * model.config.n_layer + 1] * 3


@torch.no_grad()
def test_minilm_gives_the_same_embeddings(place):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = load(transformers.AutoModel, name).to(place)
    tokenize = load(transformers.AutoTokenizer, name)
    compiled = torch.compile(model, backend="hetero", fullgraph=True, dynamic=True)
    texts = [
        "A compiler for matrix products.",
        "It is padded.",
        "So is this one, a bit.",
    ]
    for batch in (texts, texts[1:]):
        tokens = tokenize(batch, padding=True, return_tensors="pt").to(place)
        torch.testing.assert_close(
            dict(compiled(**tokens)), dict(model(**tokens)), rtol=1e-4, atol=1e-4
        )
    assert products_on_hetero() == [7 * model.config.num_hidden_layers + 1]


@torch.no_grad()
def test_resnet_50_gives_the_same_logits(place):
    kind = transformers.AutoModelForImageClassification
    model = load(kind, "microsoft/resnet-50").to(place)
    image = torch.nn.functional.interpolate(torch.randn(1, 3, 14, 14), 224).to(place)
    logits = torch.compile(model, backend="hetero", fullgraph=True)(image).logits
    torch.testing.assert_close(logits, model(image).logits, rtol=1e-4, atol=1e-3)
    assert products_on_hetero() == [54]


SMALL = {"vocab_size": 61, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
TRAINED = {
    "llama": transformers.LlamaConfig(
        hidden_size=64,
        intermediate_size=96,
        num_attention_heads=4,
        num_key_value_heads=2,
        num_hidden_layers=2,
        **SMALL,
    ),
    "gpt2 with dropout": transformers.GPT2Config(
        n_embd=32, n_head=2, n_layer=1, n_positions=32, attn_pdrop=0.0, **SMALL
    ),
}


@pytest.mark.parametrize("name", TRAINED)
def test_twenty_training_steps_follow_eagers_losses(place, name):
    start = (
        transformers.AutoModelForCausalLM.from_config(TRAINED[name]).to(place).train()
    )
    batches = (torch.randint(61, (20, 4, 1)) + 3 * torch.arange(24)).to(place) % 61

    def train(wrap):
        model = copy.deepcopy(start)
        step, optimizer = wrap(model), torch.optim.AdamW(model.parameters(), 4e-3)
        torch.manual_seed(2)
        for batch in batches:
            loss = step(input_ids=batch, labels=batch).loss
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    expected = list(train(lambda model: model))
    found = list(train(lambda model: torch.compile(model, backend="hetero")))
    assert expected[-1] < expected[0] - 1
    assert found == pytest.approx(expected, rel=1e-3)
    assert {graph.kind for graph in report().graphs} == {"forward", "backward"}
    assert sum(products_on_hetero()) > 15
