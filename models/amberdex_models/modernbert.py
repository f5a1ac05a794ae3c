"""ModernBERT as an int8 graph: rotary positions, attention that is local in most layers, and a gated MLP."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from amberdex_models.graph import Graph, Tensors

_POSITION_KEYS = ("global_attn_every_n_layers", "global_rope_theta", "local_rope_theta", "local_attention")
_BIAS_KEYS = ("attention_bias", "mlp_bias", "norm_bias")
# Added to a score, this leaves nothing of it after the softmax.
_MASKED = -1e9
_LEAST_PEAK = 1e-12


def is_plain_modernbert(config: dict[str, Any]) -> bool:
    return (
        (config.get("model_type"), config.get("hidden_activation")) == ("modernbert", "gelu")
        and all(config.get(key) for key in _POSITION_KEYS)
        and not any(config.get(key) for key in (*_BIAS_KEYS, "rope_scaling"))
    )


class ModernBert(Graph):
    def __init__(self, tensors: Tensors, config: dict[str, Any]) -> None:
        super().__init__()
        self._tensors = {name.removeprefix("model."): tensor.astype(np.float32) for name, tensor in tensors.items()}
        self._config = config
        self._heads: int = config["num_attention_heads"]
        self._head_size: int = config["hidden_size"] // self._heads

    def to_onnx(self) -> bytes:
        config = self._config
        positions = self._positions()
        global_rotation = self._rotation(positions, config["global_rope_theta"])
        local_rotation = self._rotation(positions, config["local_rope_theta"])
        local_mask = self._local_mask(positions)
        words = self.int8_lookup(self._tensors["embeddings.tok_embeddings.weight"], "input_ids")
        hidden = self._normalize(words, "embeddings.norm")
        for layer in range(config["num_hidden_layers"]):
            name = f"layers.{layer}"
            normalized = self._normalize(hidden, f"{name}.attn_norm") if layer else hidden
            if layer % config["global_attn_every_n_layers"] == 0:
                attended = self._attention(normalized, name, global_rotation, None)
            else:
                attended = self._attention(normalized, name, local_rotation, local_mask)
            hidden = self.op("Add", hidden, attended)
            hidden = self.op("Add", hidden, self._mlp(self._normalize(hidden, f"{name}.mlp_norm"), name))
        hidden = self._normalize(hidden, "final_norm")
        shape: list[int | str] = [1, "tokens", config["hidden_size"]]
        return self.serialize("modernbert", ["input_ids"], hidden, "last_hidden_state", shape)

    def _positions(self) -> str:
        """A column of 0, 1, 2 and so on, one for each token."""
        count = self.op("Squeeze", self.op("Shape", "input_ids", start=1))
        steps = self.op("Range", self.floats(0), self.op("Cast", count, to=TensorProto.FLOAT), self.floats(1))
        return self.op("Unsqueeze", steps, self.ints(1))

    def _rotation(self, positions: str, theta: float) -> tuple[str, str]:
        """Cosines and signed sines. The graph computes them, since a table's last bits would vary by machine."""
        exponents = np.tile(np.arange(0, self._head_size, 2), 2) / -self._head_size
        angles = self.op("Mul", positions, self.op("Pow", self.floats(theta), self.floats(exponents)))
        signs = self.floats(np.repeat([-1, 1], self._head_size // 2))
        return self.op("Cos", angles), self.op("Mul", self.op("Sin", angles), signs)

    def _rotate(self, values: str, rotation: tuple[str, str]) -> str:
        cosines, sines = rotation
        middle, last_axis = self.ints(self._head_size // 2), self.ints(-1)
        first = self.op("Slice", values, self.ints(0), middle, last_axis)
        second = self.op("Slice", values, middle, self.ints(self._head_size), last_axis)
        swapped = self.op("Concat", second, first, axis=-1)
        return self.op("Add", self.op("Mul", values, cosines), self.op("Mul", swapped, sines))

    def _local_mask(self, positions: str) -> str:
        distances = self.op("Abs", self.op("Sub", positions, self.op("Transpose", positions)))
        is_far = self.op("Greater", distances, self.floats(self._config["local_attention"] // 2))
        return self.op("Where", is_far, self.floats(_MASKED), self.floats(0))

    def _attention(self, values: str, name: str, rotation: tuple[str, str], mask: str | None) -> str:
        def by_head(matrix: NDArray[Any]) -> str:
            projected = self.int8_product(values, matrix)
            heads = self.op("Reshape", projected, self.ints(1, -1, self._heads, self._head_size))
            return self.op("Transpose", heads, perm=[0, 2, 1, 3])

        query, key, value = map(by_head, np.split(self._tensors[f"{name}.attn.Wqkv.weight"], 3))
        query, key = self._rotate(query, rotation), self._rotate(key, rotation)
        scores = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = self.op("Mul", scores, self.floats(self._head_size**-0.5))
        if mask:
            scores = self.op("Add", scores, mask)
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores), value), perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, self.ints(1, -1, self._heads * self._head_size))
        return self.int8_product(mixed, self._tensors[f"{name}.attn.Wo.weight"])

    def _mlp(self, values: str, name: str) -> str:
        inner, gate = (self.int8_product(values, half) for half in np.split(self._tensors[f"{name}.mlp.Wi.weight"], 2))
        gated = self.op("Mul", self.op("Gelu", inner), gate)
        # A few tokens have huge values here, and one int8 scale for the whole text would flatten the other tokens.
        peaks = self.op("ReduceMax", self.op("Abs", gated), self.ints(-1))
        peaks = self.op("Max", peaks, self.floats(_LEAST_PEAK))
        product = self.int8_product(self.op("Div", gated, peaks), self._tensors[f"{name}.mlp.Wo.weight"])
        return self.op("Mul", product, peaks)

    def _normalize(self, values: str, name: str) -> str:
        scale = self.floats(self._tensors[f"{name}.weight"])
        return self.op("LayerNormalization", values, scale, epsilon=self._config.get("norm_eps", 1e-5))
