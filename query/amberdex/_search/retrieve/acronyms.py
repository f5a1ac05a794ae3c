"""The phrases that a query's acronyms stand for, where the texts that it may find spell them out."""

import re

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import Analyzer
from amberdex._search.parse.query import Query
from amberdex._search.retrieve.candidates import Wording, best_among
from amberdex._search.retrieve.words import Matches, with_phrase

_ACRONYM = re.compile(r"(?<![\w./-])([A-Z]{2,5})s?(?![\w/-]|\.\w)")
# Two initials fit too many headings by chance, as CI does "Common Issues", so only these count.
_OF_TWO_LETTERS = {
    "CI": "continuous integration",
    "MR": "merge request",
    "OS": "operating system",
    "PR": "pull request",
    "QA": "quality assurance",
    "RC": "release candidate",
    "UI": "user interface",
    "UX": "user experience",
    "VM": "virtual machine",
}
_MOST_ACRONYMS = 3
_CHUNKS_READ = 8
_CODE = KINDS.index("code")


def spelled_out(wording: Wording, corpus: Corpus, allowed: Array | None, analyzer: Analyzer) -> dict[str, str]:
    """By the acronym as it is typed. An acronym that the index has synonyms for keeps those."""
    query = wording.query
    if query.is_long or not wording.by_words:
        return {}
    known = {member.upper() for member in query.synonyms}
    acronyms = {found[0]: found[1] for found in _ACRONYM.finditer(query.text) if found[1] not in known}
    phrases, headings = {}, None
    for typed, letters in list(acronyms.items())[:_MOST_ACRONYMS]:
        if len(letters) == 2:
            phrase = _listed(letters, corpus, allowed, analyzer)
        else:
            headings = _likely_headings(wording, corpus, allowed) if headings is None else headings
            found = re.search(r"\b" + "[ -]".join(f"{letter}[a-z]+" for letter in letters) + r"\b", headings)
            phrase = found[0].lower().replace("-", " ") if found else None
        if phrase:
            phrases[typed] = phrase
    return phrases


def _listed(letters: str, corpus: Corpus, allowed: Array | None, analyzer: Analyzer) -> str | None:
    if letters not in _OF_TWO_LETTERS:
        return None
    phrase = Query(_OF_TWO_LETTERS[letters], analyzer, [])
    return phrase.text if len(with_phrase(phrase, Matches(phrase, corpus, allowed), corpus)) else None


def _likely_headings(wording: Wording, corpus: Corpus, allowed: Array | None) -> str:
    """With the titles, of the notes and memories that come closest to the query."""
    layout = corpus.layout
    is_written = (layout.kind < _CODE).take(layout.chunk_document)
    chunks = np.concatenate(best_among(is_written, wording, corpus, allowed, _CHUNKS_READ))
    documents, rows = corpus.both(layout.chunk_document[chunks].tolist(), chunks.tolist())
    return "\n".join(filter(None, (*(row.heading for row in rows), *(row.title for row in documents))))
