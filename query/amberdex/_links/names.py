"""Where a name is declared and where it occurs. Postings know only its stem, so the text has the last word."""

from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.postings import MARKS_SHIFT, Mark
from amberdex._core.format.vocabulary import Trait
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import Analyzer
from amberdex._search.parse.query import CODE_SHAPED

MOST_NAMES = 64
_MOST_DECLARATIONS = 16


class Occurrences(NamedTuple):
    name: str
    declaring: Array
    others: Array


def is_distinctive(name: str) -> bool:
    """`load_prefs` and `HttpClient` can only be names. `load` is also a word."""
    return bool(CODE_SHAPED.search(name.strip("_")))


def occurrences(names: list[str], corpus: Corpus, analyzer: Analyzer) -> list[Occurrences]:
    """Chunks, for the most distinctive of the names."""
    chosen = sorted(dict.fromkeys(names), key=is_distinctive, reverse=True)[:MOST_NAMES]
    terms = {name: term for name in chosen if len(name) > 2 and (term := analyzer.word(name).whole)}
    found = []
    for name, (chunks, facts) in zip(terms, corpus.postings(list(terms.values())), strict=True):
        declares = facts & (Mark.DECLARES << MARKS_SHIFT) != 0
        found.append(Occurrences(name, chunks[declares], chunks[~declares]))
    return found


def declarations(found: Occurrences, corpus: Corpus, scope: str | None) -> dict[int, int]:
    """Each file that declares the very name, with the chunk. Empty if so many do that the name says nothing."""
    chunks = found.declaring if scope is None else found.declaring[in_scope(found.declaring, corpus, scope)]
    if len(chunks) > _MOST_DECLARATIONS:
        return {}
    exact = [
        chunk for chunk, names in zip(chunks, corpus.declared(chunks.tolist()), strict=True) if found.name in names
    ]
    return {corpus.layout.chunk_document.item(chunk): int(chunk) for chunk in reversed(exact)}


def in_scope(chunks: Array, corpus: Corpus, scope: str) -> Array:
    is_own = np.array([segment.entry.scope == scope for segment in corpus.segments])
    mask: Array = is_own[np.searchsorted(corpus.chunk_starts, chunks, "right") - 1]
    return mask


def in_source_files(chunks: Array, corpus: Corpus, scope: str) -> Array:
    is_source = corpus.layout.traits[corpus.layout.chunk_document[chunks]] & Trait.SOURCE_FILE != 0
    kept: Array = chunks[is_source & in_scope(chunks, corpus, scope)]
    return kept
