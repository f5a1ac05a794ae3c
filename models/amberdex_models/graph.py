"""An ONNX graph under construction, with the int8 parts that every architecture needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Tensors = dict[str, NDArray[Any]]

# Seven bits keep AVX2's 16-bit accumulators from overflowing on processors without VNNI.
_MATRIX_RANGE = 63
_EMBEDDING_RANGE = 127


class Graph:
    """Each method adds nodes or a constant, and returns the name of the result."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, list(inputs), [output], **attributes))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def floats(self, values: NDArray[Any] | float) -> str:
        return self.constant(np.asarray(values, np.float32))

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def int8_lookup(self, table: NDArray[Any], ids: str) -> str:
        codes, scales = _quantize(table, _EMBEDDING_RANGE)
        rows = self.op("Cast", self.op("Gather", self.constant(codes), ids), to=TensorProto.FLOAT)
        return self.op("Mul", rows, self.op("Gather", self.constant(scales[:, None]), ids))

    def int8_product(self, values: str, matrix: NDArray[Any]) -> str:
        """`values @ matrix.T`, in the pattern that onnxruntime fuses into one kernel."""
        codes, scales = _quantize(matrix, _MATRIX_RANGE)
        quantized, scale, zero = (f"t{len(self._nodes)}{part}" for part in "qsz")
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [values], [quantized, scale, zero]))
        zeros = self.constant(np.zeros(len(scales), np.int8))
        product = self.op("MatMulInteger", quantized, self.constant(codes.T), zero, zeros)
        product = self.op("Cast", product, to=TensorProto.FLOAT)
        return self.op("Mul", product, self.op("Mul", scale, self.constant(scales)))

    def serialize(self, title: str, inputs: list[str], result: str, name: str, shape: list[int | str]) -> bytes:
        self._nodes.append(helper.make_node("Identity", [result], [name]))
        tokens = [helper.make_tensor_value_info(tensor, TensorProto.INT64, [1, "tokens"]) for tensor in inputs]
        output = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        graph = helper.make_graph(self._nodes, title, tokens, [output], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())


def _quantize(matrix: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Symmetric, with one scale a row."""
    matrix = matrix.astype(np.float32, copy=False)
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(limit)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
