"""Draft vectors for many texts, from a table of tokens that grows on this machine as they are met."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.store.threads import side_by_side
from amberdex._core.text.drafts import token_rows, unit_sum, whitening_of
from amberdex._core.text.encoder import Encoder, tokens_of
from amberdex_models.fetch import LocalModel, cache_folder
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.common.model_loading import tokenizer_at
from amberdex_pipeline.common.workers import cores
from amberdex_pipeline.index.embedding.local import encoder_of

# Rises when the same model would give other drafts.
_METHOD = 2
# The whitening is fitted to this many tokens, spread over those that are common enough to be words.
_SAMPLED_TOKENS, _FIRST_WORD, _LAST_WORD = 2048, 1000, 30_000
_SAMPLES_A_CALL = 64
_WHITENING = b"whitening"


class Drafter:
    def __init__(self, model: LocalModel, identity: bytes) -> None:
        self._model = model
        self._tokenizer = tokenizer_at(model.tokenizer)
        self._cache = Cache(cache_folder() / f"drafts-{identity.hex()}-{_METHOD}" / "tokens.db")
        with suppress(OSError):  # without a cache, a build only takes longer
            cache_folder().mkdir(parents=True, exist_ok=True)
        self.whitening = self._whitening(self._cached([_WHITENING]).get(_WHITENING))
        # Memory is taken only for the rows that are filled.
        self._rows = np.zeros((self._tokenizer.get_vocab_size(), model.settings.dimension), np.float32)
        self._is_known = np.zeros(len(self._rows), np.bool_)

    def drafts(self, texts: list[str]) -> Array:
        """As fp16 bytes, like the model's own vectors."""
        shares = side_by_side(self._tokens, list(_shares(texts)))
        met = np.bincount(np.concatenate([own for share in shares for own in share]), minlength=len(self._is_known)) > 0
        cached = self._cached([b"%d" % token for token in (met & ~self._is_known).nonzero()[0].tolist()])
        rows: Array = np.frombuffer(b"".join(cached.values()), np.uint8).reshape(-1, 2 * self._rows.shape[1])
        self._learn(np.array(list(map(int, cached)), np.int64), rows)
        if len(new := (met & ~self._is_known).nonzero()[0]):
            rows_of = partial(self._rows_of, self._encoder)
            rows = np.concatenate(side_by_side(rows_of, np.array_split(new, min(cores(), len(new)))))
            self._learn(new, rows)
            with suppress(OSError):
                self._cache.put("vectors", {b"%d" % token: row.tobytes() for token, row in zip(new, rows, strict=True)})
        return np.concatenate(side_by_side(self._sums, shares)).view(np.uint8)

    @cached_property
    def _encoder(self) -> Encoder:
        """Most edits have only tokens that are cached, and need no model."""
        return encoder_of(self._model)

    def _cached(self, keys: list[bytes]) -> dict[bytes, bytes]:
        with suppress(OSError):
            return self._cache.get("vectors", keys)
        return {}

    def _tokens(self, texts: list[str]) -> list[Array]:
        return [tokens_of(text, self._tokenizer) for text in texts]

    def _sums(self, texts: list[Array]) -> Array:
        return np.array([unit_sum(self._rows.take(tokens, axis=0)) for tokens in texts], "<f2")

    def _rows_of(self, encoder: Encoder, tokens: Array) -> Array:
        """One token a call, since the model's output depends on its batch."""
        raw = np.concatenate([encoder.embed_alone(tokens[at : at + 1]) for at in range(len(tokens))])
        return token_rows(encoder, tokens, raw, self.whitening).astype("<f2").view(np.uint8)

    def _learn(self, tokens: Array, rows: Array) -> None:
        self._rows[tokens], self._is_known[tokens] = rows.view("<f2"), True

    def _whitening(self, cached: bytes | None) -> Array:
        dimension, size = self._model.settings.dimension, self._tokenizer.get_vocab_size()
        if cached:
            return np.frombuffer(cached, "<f2").reshape(-1, dimension)
        first = _FIRST_WORD if size > 2 * _FIRST_WORD else 0
        sample = np.linspace(first, min(size, _LAST_WORD) - 1, _SAMPLED_TOKENS).astype(np.int64)
        calls = sample.reshape(cores() if _SAMPLED_TOKENS // _SAMPLES_A_CALL % cores() == 0 else 1, -1, _SAMPLES_A_CALL)
        whitening = whitening_of(np.concatenate(side_by_side(partial(_embed_each, self._encoder), list(calls))))
        with suppress(OSError):
            self._cache.put("vectors", {_WHITENING: whitening.tobytes()})
        return whitening


def _embed_each(encoder: Encoder, calls: Array) -> Array:
    return np.concatenate([encoder.embed_alone(tokens) for tokens in calls])


def _shares(texts: list[str]) -> Iterator[list[str]]:
    size = -(-len(texts) // cores())
    return (texts[start : start + size] for start in range(0, len(texts), size))
