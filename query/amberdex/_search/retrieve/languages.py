"""The documents in a programming language. A notebook is in that of its code cells too."""

import re

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept

_NOTEBOOK = "jupyter"
_CODE_CELL = re.compile(r"^# %% cell \d+ \[(?!markdown\])(\w+)\]", re.MULTILINE)


def in_language(corpus: Corpus, language: str) -> Array:
    language = language.lower()
    notebooks = [number for number, kernel in _kernels(corpus).items() if kernel == language]
    return np.union1d(corpus.lookup("language", [language]), np.array(notebooks, np.intp))


@kept(lambda kernels: 150 * len(kernels))
def _kernels(corpus: Corpus) -> dict[int, str]:
    """Each notebook is read only as far as its first code cell."""
    kernels: dict[int, str] = {}
    unread = {number: corpus.chunks_of(number) for number in corpus.lookup("language", [_NOTEBOOK]).tolist()}
    while unread:
        for number, chunk in zip(unread, corpus.chunks([chunks[0] for chunks in unread.values()]), strict=True):
            if cell := _CODE_CELL.search(chunk.text):
                kernels[number] = cell[1]
        unread = {number: chunks[1:] for number, chunks in unread.items() if number not in kernels and chunks[1:]}
    return kernels
