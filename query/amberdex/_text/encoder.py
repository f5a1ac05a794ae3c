"""ONNX models: the encoder that makes vectors and the cross-encoder that reranks."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from amberdex._format.manifest import ModelSettings

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

Vector = NDArray[np.float32]


def import_onnxruntime() -> Any:
    # Its telemetry starts at import, writes under HOME and uploads; the API call to stop it comes too late.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def load_tokenizer(path: Path) -> "CompiledTokenizer":
    from tokenizers import Tokenizer

    return Tokenizer.from_str(path.read_text(encoding="utf-8")).compile()


class _Model:
    """One text a call on one thread: int8 output depends on the batch, and this is also the fastest way."""

    def __init__(self, settings: ModelSettings, onnx: Path, tokenizer: Path) -> None:
        runtime = import_onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self.settings = settings
        self._tokenizer = load_tokenizer(tokenizer)
        self._session = runtime.InferenceSession(
            str(onnx), options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._output = [self._session.get_outputs()[0].name]

    def _run(self, text: str | tuple[str, str]) -> tuple[Vector, bool]:
        """The first output, and whether the text had to be cut to the window."""
        encoding = self._tokenizer.encode(text, padding=None, truncation=None)
        tokens = np.array([encoding.ids, encoding.type_ids, encoding.attention_mask], dtype=np.int64)
        window = self.settings.window
        cut = tokens.shape[1] > window
        if cut:
            tokens = np.hstack([tokens[:, : window - 1], tokens[:, -1:]])
        feed = {"input_ids": tokens[0:1], "token_type_ids": tokens[1:2], "attention_mask": tokens[2:3]}
        return self._session.run(self._output, {name: feed[name] for name in self._inputs})[0][0], cut


class Encoder(_Model):
    def embed_query(self, text: str) -> tuple[Vector, bool]:
        return self._embed(self.settings.query_prefix + text)

    def embed_document(self, text: str) -> Vector:
        return self._embed(self.settings.document_prefix + text)[0]

    def _embed(self, text: str) -> tuple[Vector, bool]:
        vector, cut = self._run(text)
        if vector.ndim == 2:
            vector = vector[0] if self.settings.pooling == "cls" else vector.sum(axis=0)
        norm = float(vector @ vector) ** 0.5
        if not 0 < norm < np.inf:
            raise ValueError("the model gave a vector that is zero or not finite")
        return vector / np.float32(norm), cut


class CrossEncoder(_Model):
    def logit(self, query: str, text: str) -> float:
        logit = float(self._run((query, text))[0].flat[0])
        if not np.isfinite(logit):
            raise ValueError("the model gave a score that is not finite")
        return logit
