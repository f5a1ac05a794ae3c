"""BERT as an int8 graph: an encoder, or a cross-encoder if the checkpoint has a classifier."""

from typing import Any

import numpy as np

from amberdex_models.graph import Graph, Tensors

_INPUTS = ["input_ids", "token_type_ids"]


def is_plain_bert(config: dict[str, Any]) -> bool:
    layout = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    return layout == ("bert", "gelu", "absolute")


class Bert(Graph):
    def __init__(self, tensors: Tensors, config: dict[str, Any]) -> None:
        super().__init__()
        self._tensors = {name.removeprefix("bert."): tensor for name, tensor in tensors.items()}
        self._config = config

    def to_onnx(self) -> bytes:
        hidden = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            hidden = self._layer(hidden, f"encoder.layer.{layer}")
        if "classifier.weight" in self._tensors:
            return self.serialize("bert", _INPUTS, self._classifier(hidden), "logits", [1, 1])
        return self.serialize("bert", _INPUTS, hidden, "last_hidden_state", [1, "tokens", self._config["hidden_size"]])

    def _embeddings(self) -> str:
        words = self.int8_lookup(self._tensors["embeddings.word_embeddings.weight"], "input_ids")
        types = self.op("Gather", self._float("embeddings.token_type_embeddings.weight"), "token_type_ids")
        count = self.op("Shape", "input_ids", start=1)
        positions = self.op("Slice", self._float("embeddings.position_embeddings.weight"), self.ints(0), count)
        return self._normalize(self.op("Add", words, types), positions, "embeddings")

    def _layer(self, hidden: str, name: str) -> str:
        heads = self._config["num_attention_heads"]
        size = self._config["hidden_size"] // heads

        def by_head(part: str, order: list[int]) -> str:
            projected = self._dense(hidden, f"{name}.attention.self.{part}")
            return self.op("Transpose", self.op("Reshape", projected, self.ints(1, -1, heads, size)), perm=order)

        scores = self.op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = self.op("Softmax", self.op("Mul", scores, self.floats(size**-0.5)))
        mixed = self.op("Transpose", self.op("MatMul", scores, by_head("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, self.ints(1, -1, heads * size))
        attended = self._normalize(
            self._dense(mixed, f"{name}.attention.output.dense"), hidden, f"{name}.attention.output"
        )
        inner = self.op("Gelu", self._dense(attended, f"{name}.intermediate.dense"))
        return self._normalize(self._dense(inner, f"{name}.output.dense"), attended, f"{name}.output")

    def _classifier(self, hidden: str) -> str:
        def exact(values: str, name: str) -> str:
            return self.op("Gemm", values, self._float(f"{name}.weight"), self._float(f"{name}.bias"), transB=1)

        first = self.op("Gather", hidden, self.constant(np.array(0, np.int64)), axis=1)
        return exact(self.op("Tanh", exact(first, "pooler.dense")), "classifier")

    def _dense(self, values: str, name: str) -> str:
        return self.op("Add", self.int8_product(values, self._tensors[f"{name}.weight"]), self._float(f"{name}.bias"))

    def _normalize(self, values: str, residual: str, name: str) -> str:
        scale, bias = (self._float(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self.op("LayerNormalization", self.op("Add", values, residual), scale, bias, epsilon=epsilon)

    def _float(self, name: str) -> str:
        return self.floats(self._tensors[name])
