"""A tiny random ModernBERT with a byte-level tokenizer, so that nothing is downloaded."""

import json
import math

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import amberdex
from amberdex._core.text.drafts import token_rows
from amberdex._core.text.encoder import Encoder
from amberdex._core.text.loading import load_session
from amberdex_models.convert import convert
from amberdex_models.resolve import resolve
from support import cli, ids, python

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
WIDTH, INNER, HEADS, LAYERS = 32, 48, 2, 3
CLS, SEP = 256, 257
CONFIG = {
    "model_type": "modernbert",
    "hidden_activation": "gelu",
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "global_attn_every_n_layers": 2,
    "global_rope_theta": 80000,
    "local_rope_theta": 10.0,
    "local_attention": 8,
    "norm_eps": 1e-5,
}


def random_weights():
    chance = np.random.default_rng(0)
    matrices = {"embeddings.tok_embeddings": (SEP + 1, WIDTH)}
    norms = ["embeddings.norm", "final_norm"]
    for layer in range(LAYERS):
        shapes = {"attn.Wqkv": (3 * WIDTH, WIDTH), "attn.Wo": (WIDTH, WIDTH)}
        shapes |= {"mlp.Wi": (2 * INNER, WIDTH), "mlp.Wo": (WIDTH, INNER)}
        matrices |= {f"layers.{layer}.{name}": shape for name, shape in shapes.items()}
        norms += [f"layers.{layer}.mlp_norm", f"layers.{layer}.attn_norm"] if layer else ["layers.0.mlp_norm"]
    weights = {name: chance.normal(0, shape[1] ** -0.5, shape) for name, shape in matrices.items()}
    weights |= {name: chance.uniform(0.5, 1.5, WIDTH) for name in norms}
    return {f"{name}.weight": values.astype(BFLOAT16) for name, values in weights.items()}


def byte_level_tokenizer():
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [*map(chr, printable), *(chr(256 + n) for n in range(256 - len(printable)))]
    bytes_as_letters = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    vocabulary = {token: id for id, token in enumerate([*letters, "[CLS]", "[SEP]"])}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": bytes_as_letters,
        "decoder": bytes_as_letters,
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", CLS], "sep": ["[SEP]", SEP]},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }


def write_model(folder, weights, **changes):
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG | changes))
    (folder / "tokenizer.json").write_text(json.dumps(byte_level_tokenizer()))
    return folder / "model.safetensors", folder / "config.json"


def forward(weights, tokens):
    weights = {name.removesuffix(".weight"): values.astype(np.float64) for name, values in weights.items()}
    positions, size = np.arange(len(tokens)), WIDTH // HEADS

    def normalize(values, name):
        centred = values - values.mean(axis=-1, keepdims=True)
        return centred / np.sqrt(centred.var(axis=-1, keepdims=True) + CONFIG["norm_eps"]) * weights[name]

    def as_turned_pairs(values, theta):
        pairs = values[..., : size // 2] + 1j * values[..., size // 2 :]
        return pairs * np.exp(1j * np.outer(positions, theta ** (-np.arange(0, size, 2) / size)))

    hidden = normalize(weights["embeddings.tok_embeddings"][tokens], "embeddings.norm")
    for layer in range(LAYERS):
        name, is_local = f"layers.{layer}", layer % CONFIG["global_attn_every_n_layers"] != 0
        theta = CONFIG["local_rope_theta" if is_local else "global_rope_theta"]
        projected = (normalize(hidden, f"{name}.attn_norm") if layer else hidden) @ weights[f"{name}.attn.Wqkv"].T
        query, key, value = projected.reshape(-1, 3, HEADS, size).transpose(1, 2, 0, 3)
        scores = np.einsum("hqd,hkd->hqk", as_turned_pairs(query, theta), as_turned_pairs(key, theta).conj()).real
        shares = np.exp(scores / math.sqrt(size))
        if is_local:
            shares *= abs(positions[:, None] - positions) <= CONFIG["local_attention"] // 2
        mixed = np.hstack(shares / shares.sum(axis=-1, keepdims=True) @ value)
        hidden = hidden + mixed @ weights[f"{name}.attn.Wo"].T
        inner, gate = np.hsplit(normalize(hidden, f"{name}.mlp_norm") @ weights[f"{name}.mlp.Wi"].T, 2)
        gelu = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        hidden = hidden + (gelu * gate) @ weights[f"{name}.mlp.Wo"].T
    return normalize(hidden, "final_norm")


def cosines(folder, weights, tokens):
    (folder / "model.onnx").write_bytes(convert(*write_model(folder, weights)))
    actual = load_session(folder / "model.onnx").run(None, {"input_ids": tokens[None]})[0][0]
    expected = forward(weights, tokens)
    return (actual * expected).sum(axis=1) / np.linalg.norm(actual, axis=1) / np.linalg.norm(expected, axis=1)


@pytest.mark.parametrize("length", [1, 5, 6, 40, 256])
def test_the_graph_agrees_with_a_plain_forward_pass(tmp_path, length):
    tokens = np.random.default_rng(length).integers(0, CLS, length)
    assert cosines(tmp_path, random_weights(), tokens).min() > 0.995


def test_one_token_s_outlier_leaves_the_others_close(tmp_path):
    weights = random_weights()
    # Only the first token has anything in channel 0, and one unit of the last MLP makes it huge.
    for name, values in weights.items():
        if name.endswith("Wo.weight"):
            values[0] = 0
    weights["embeddings.tok_embeddings.weight"][:, 0] = 0
    weights["embeddings.tok_embeddings.weight"][CLS, 0] = 10
    units = weights[f"layers.{LAYERS - 1}.mlp.Wi.weight"]
    units[[0, INNER]] = 0
    units[[0, INNER], 0] = 10
    weights[f"layers.{LAYERS - 1}.mlp.Wo.weight"][:, 0] = 0
    assert cosines(tmp_path, weights, np.array([CLS, *range(20)]))[1:].min() > 0.99


def test_another_process_converts_to_the_same_bytes(tmp_path):
    paths = write_model(tmp_path, random_weights())
    code = """
import pathlib, sys
from amberdex_models.convert import convert
print(convert(*map(pathlib.Path, sys.argv[1:])).hex())
"""
    assert bytes.fromhex(python(code, *paths)) == convert(*paths)


@pytest.mark.parametrize("change", [{"mlp_bias": True}, {"hidden_activation": "silu"}, {"local_rope_theta": None}])
def test_a_variant_that_would_convert_wrongly_is_refused(tmp_path, change):
    with pytest.raises(amberdex.UnusableIndex, match=r"config\.json is not plain"):
        convert(*write_model(tmp_path, random_weights(), **change))


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_MODELS", str(tmp_path / "cache"))
    write_model(tmp_path / "tiny", random_weights())
    return str(tmp_path / "tiny")


def test_line_ends_and_tabs_count_as_little_in_a_draft_as_punctuation(tiny):
    model = resolve(tiny)
    encoder = Encoder.load(model.settings, model.onnx, model.tokenizer)
    tokens = np.array(encoder.tokens("7;\n\t"))
    rows = token_rows(encoder, tokens, np.ones((4, 1)), np.array([[0], [1]]))[:, 0]
    assert rows / ((tokens + 1) / (tokens + 1001)) == pytest.approx([1, 0.1, 0.1, 0.1])


@pytest.mark.parametrize("flags", [[], ["--draft"]])
def test_a_byte_level_model_builds_and_searches(tmp_path, tiny, flags):
    texts = {"kiln": "The kiln is hot.", "long": "Größe 签名 🎉\n\t" * 80, "sums": "12345 + 67890"}
    records = tmp_path / "records.jsonl"
    records.write_text("".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in texts.items()))
    assert cli("build", records, "--model", tiny, "--out", tmp_path / "index", *flags).status == 0
    response = amberdex.open(tmp_path / "index").search(texts["kiln"], mode="semantic", min_confidence="weak")
    assert (ids(response)[0], bool(response.draft_vectors)) == ("kiln", bool(flags))
