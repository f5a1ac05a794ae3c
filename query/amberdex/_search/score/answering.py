"""Of passages on a question's subject, which read like its answer. The wording that is looked for is English."""

import re

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.sentences import GIVES_A_CAUSE
from amberdex._search.retrieve.candidates import Candidates
from amberdex._search.weights import WEIGHTS

_ASKS_HOW = re.compile(r"\s*how (?:do|can|to|should)\b", re.IGNORECASE)
_SHOWS_A_COMMAND = re.compile(r"\A\$ |```")


def answer_likeness(question: str, score: Array, found: Candidates, corpus: Corpus) -> Array:
    """Above 0 for a passage that reads like an answer. Of the messages, which have a score, the best are read."""
    # A reply leads with its conclusion, and goes on with details.
    likeness: Array = -np.log1p(found.chunk - corpus.layout.first_chunk.take(found.document))
    best = (-score).argsort(kind="stable")[: WEIGHTS.depth]
    best = best[score[best] > 0]
    wanted = _SHOWS_A_COMMAND if _ASKS_HOW.match(question) else GIVES_A_CAUSE
    texts = map(str.lower, corpus.texts(found.chunk[best].tolist()))
    likeness[best] += [bool(wanted.search(text)) + (("`" in text) - ("let me " in text)) / 2 for text in texts]
    return likeness
