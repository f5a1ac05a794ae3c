"""Draft vectors: the weighted mean of a text's tokens, each of which the model has seen alone.

They take microseconds where the model takes milliseconds, and lie in a space of their own.
"""

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.text.encoder import Encoder
from amberdex._core.text.stopwords import stopwords

# A token of this rank in the vocabulary counts half. Vocabularies put common tokens first.
_HALF_WEIGHT_RANK = 1000
# Punctuation and stopwords are in every text, so they would make all drafts alike.
_FILLER_WEIGHT = 0.1
_STOPWORDS = stopwords("english")
# Keeps the directions in which tokens hardly differ from being blown up into noise.
_LEAST_VARIANCE = 0.05


def whitening_of(samples: Array) -> Array:
    """The mean of the tokens' vectors, then the rows of the matrix that evens out their directions."""
    variances, directions = np.linalg.eigh(np.cov(samples.astype(np.float64), rowvar=False))
    scales = (variances / variances.mean() + _LEAST_VARIANCE) ** -0.5
    return np.vstack([samples.mean(axis=0), (directions * scales) @ directions.T]).astype("<f2")


def token_rows(encoder: Encoder, tokens: Array, raw: Array, whitening: Array) -> Array:
    """What each token adds to a draft. In doubles, so that no row depends on those that it is computed with."""
    whitening = whitening.astype(np.float64)
    weights = (tokens + 1) / (tokens + 1 + _HALF_WEIGHT_RANK)
    weights[[_is_filler(encoder.spelling(token)) for token in tokens.tolist()]] *= _FILLER_WEIGHT
    rows: Array = (raw - whitening[0]) @ whitening[1:] * weights[:, None]
    return rows.astype(np.float32)


def _is_filler(spelling: str) -> bool:
    word = spelling.lstrip("▁ ")  # how tokenizers mark the start of a word
    return word.lower() in _STOPWORDS or not any(map(str.isalnum, word))


def unit_sum(rows: Array) -> Array:
    total: Array = rows.sum(axis=0)
    return total / np.float32(float(total @ total) ** 0.5 or 1)


def draft_of_query(encoder: Encoder, whitening: Array, text: str) -> Array:
    """The index has no table of tokens: a query has so few that the model can be asked for them."""
    tokens, occurrences = np.unique(
        np.array(encoder.tokens(text)[: encoder.settings.window], np.int64), return_inverse=True
    )
    if not len(tokens):
        return np.zeros(encoder.settings.dimension, np.float32)
    return unit_sum(token_rows(encoder, tokens, encoder.embed_alone(tokens), whitening)[occurrences])
