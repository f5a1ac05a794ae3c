"""A BERT checkpoint in safetensors as an int8 ONNX graph for one text a call, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from amberdex._errors import UnusableIndex

# Seven bits keep AVX2's 16-bit accumulators from overflowing on processors without VNNI.
_MATRIX_RANGE = 63
_EMBEDDING_RANGE = 127


def convert(weights: Path, config_path: Path) -> bytes:
    config = json.loads(config_path.read_text(encoding="utf-8"))
    layout = (
        config.get("model_type"),
        config.get("hidden_act"),
        config.get("position_embedding_type", "absolute"),
    )
    if layout != ("bert", "gelu", "absolute"):
        raise UnusableIndex(f"{config_path} is not plain BERT, which is all that converts. Export it to ONNX.")
    tensors = {name.removeprefix("bert."): tensor for name, tensor in load_file(weights).items()}
    graph = _Graph(tensors, config)
    hidden = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = graph.layer(hidden, f"encoder.layer.{layer}")
    if "classifier.weight" in tensors:
        return graph.serialize(graph.classifier(hidden), "logits", [1, 1])
    return graph.serialize(hidden, "last_hidden_state", [1, "tokens", config["hidden_size"]])


def _quantize(matrix: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Symmetric, with one scale a row."""
    matrix = matrix.astype(np.float32, copy=False)
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(limit)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


class _Graph:
    def __init__(self, tensors: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._tensors = tensors
        self._config = config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self) -> str:
        codes, scales = _quantize(self._tensors["embeddings.word_embeddings.weight"], _EMBEDDING_RANGE)
        words = self._op("Cast", self._op("Gather", self._constant(codes), "input_ids"), to=TensorProto.FLOAT)
        words = self._op("Mul", words, self._op("Gather", self._constant(scales[:, None]), "input_ids"))
        types = self._op("Gather", self._float("embeddings.token_type_embeddings.weight"), "token_type_ids")
        count = self._op("Shape", "input_ids", start=1)
        positions = self._op("Slice", self._float("embeddings.position_embeddings.weight"), self._ints(0), count)
        return self._normalize(self._op("Add", words, types), positions, "embeddings")

    def layer(self, hidden: str, name: str) -> str:
        heads = self._config["num_attention_heads"]
        size = self._config["hidden_size"] // heads

        def by_head(part: str, order: list[int]) -> str:
            projected = self._dense(hidden, f"{name}.attention.self.{part}")
            return self._op("Transpose", self._op("Reshape", projected, self._ints(1, -1, heads, size)), perm=order)

        scores = self._op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = self._op("Softmax", self._op("Mul", scores, self._constant(np.array(size**-0.5, np.float32))))
        mixed = self._op("Transpose", self._op("MatMul", scores, by_head("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        mixed = self._op("Reshape", mixed, self._ints(1, -1, heads * size))
        attended = self._normalize(
            self._dense(mixed, f"{name}.attention.output.dense"), hidden, f"{name}.attention.output"
        )
        inner = self._op("Gelu", self._dense(attended, f"{name}.intermediate.dense"))
        return self._normalize(self._dense(inner, f"{name}.output.dense"), attended, f"{name}.output")

    def classifier(self, hidden: str) -> str:
        def exact(values: str, name: str) -> str:
            return self._op("Gemm", values, self._float(f"{name}.weight"), self._float(f"{name}.bias"), transB=1)

        first = self._op("Gather", hidden, self._constant(np.array(0, np.int64)), axis=1)
        return exact(self._op("Tanh", exact(first, "pooler.dense")), "classifier")

    def serialize(self, result: str, name: str, shape: list[int | str]) -> bytes:
        self._nodes.append(helper.make_node("Identity", [result], [name]))
        inputs = [
            helper.make_tensor_value_info(tensor, TensorProto.INT64, [1, "tokens"])
            for tensor in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        graph = helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())

    def _dense(self, values: str, name: str) -> str:
        codes, scales = _quantize(self._tensors[f"{name}.weight"], _MATRIX_RANGE)
        quantized, scale, zero = (f"t{len(self._nodes)}{part}" for part in "qsz")
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [values], [quantized, scale, zero]))
        zeros = self._constant(np.zeros(len(scales), np.int8))
        product = self._op("MatMulInteger", quantized, self._constant(codes.T), zero, zeros)
        product = self._op("Cast", product, to=TensorProto.FLOAT)
        product = self._op("Mul", product, self._op("Mul", scale, self._constant(scales)))
        return self._op("Add", product, self._float(f"{name}.bias"))

    def _normalize(self, values: str, residual: str, name: str) -> str:
        scale, bias = (self._float(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._op("LayerNormalization", self._op("Add", values, residual), scale, bias, epsilon=epsilon)

    def _op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, list(inputs), [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def _float(self, name: str) -> str:
        return self._constant(self._tensors[name].astype(np.float32))

    def _ints(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))
