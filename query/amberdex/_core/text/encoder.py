"""ONNX models: the encoder that makes vectors and the cross-encoder that reranks."""

from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.manifest import ModelSettings
from amberdex._core.text.loading import load_session, load_tokenizer

Vector: TypeAlias = Array


class _Model:
    """One text a call: int8 output depends on the batch, and this is also the fastest way."""

    def __init__(self, settings: ModelSettings, session: Any, tokenizer: Any) -> None:
        self.settings = settings
        self._session = session
        self._tokenizer = tokenizer
        self._inputs = [tensor.name for tensor in session.get_inputs()]
        self._output = [session.get_outputs()[0].name]

    @classmethod
    def load(cls, settings: ModelSettings, onnx: Path, tokenizer: Path) -> Self:
        return cls(settings, load_session(onnx), load_tokenizer(tokenizer))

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

    def tokens(self, text: str) -> Array:
        return tokens_of(text, self._tokenizer)

    @property
    def vocabulary_size(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def spelling(self, token: int) -> str:
        """Decoded, since a byte-level vocabulary writes line ends and punctuation as letters."""
        return str(self._tokenizer.decode([token], skip_special_tokens=False))

    def embed_alone(self, tokens: Array) -> Array:
        """Each token as a text of its own, in one call if the model takes batches."""
        if len(tokens) > 1 and self._session.get_inputs()[0].shape[0] == 1:
            return np.concatenate([self.embed_alone(one) for one in tokens.reshape(-1, 1)])
        frame = self._tokenizer.encode("", padding=None, truncation=None).ids
        ids = np.insert(np.tile(np.array(frame, np.int64), (len(tokens), 1)), min(len(frame), 1), tokens, axis=1)
        feed = {"input_ids": ids, "token_type_ids": np.zeros_like(ids), "attention_mask": np.ones_like(ids)}
        vectors: Array = self._session.run(self._output, {name: feed[name] for name in self._inputs})[0]
        if vectors.ndim == 3:
            vectors = vectors[:, 0] if self.settings.pooling == "cls" else vectors.mean(axis=1)
        return vectors

    def _embed(self, text: str) -> tuple[Vector, bool]:
        vector, cut = self._run(text)
        if vector.ndim == 2:
            vector = vector[0] if self.settings.pooling == "cls" else vector.sum(axis=0)
        norm = float(vector @ vector) ** 0.5
        if not 0 < norm < np.inf:
            raise ValueError("the model gave a vector that is zero or not finite")
        return vector / np.float32(norm), cut


def tokens_of(text: str, tokenizer: Any) -> Array:
    return np.from_dlpack(tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids_dlpack)


class CrossEncoder(_Model):
    def logit(self, query: str, text: str) -> float:
        logit = float(self._run((query, text))[0].flat[0])
        if not np.isfinite(logit):
            raise ValueError("the model gave a score that is not finite")
        return logit
