"""The files that a task is likely to touch: those that it names, those that like work edited, and a test."""

import math
import posixpath
import re
from collections import defaultdict

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import Trait
from amberdex._core.store.corpus import Corpus
from amberdex._links.mentions import files_called
from amberdex._links.written import file_at
from amberdex._search.retrieve.candidates import Lead, Wording
from amberdex._search.retrieve.words import best_of
from amberdex._search.weights import WEIGHTS

_MOST_VOTERS = 20
_MOST_FILES = 12
_MOST_NAMED = 48
_MOST_NAMESAKES = 8
_MOST_FOLDERS = 16
_PATH = re.compile(r"[\w./-]+")
_TEST_NAMES = (
    "{}_test{}",
    "test_{}{}",
    "{}.test{}",
    "{}.spec{}",
    "{}_spec{}",
    "{}Test{}",
    "{}Tests{}",
    "{}Spec{}",
    "{}Suite{}",
    "{}_test{}s",
)


def files_for(task: Wording, corpus: Corpus) -> dict[int, Lead]:
    """Only what the request's filters leave has a score by words, so no other work has a vote."""
    by_words = np.maximum.reduceat(task.matches.bm25, corpus.layout.first_chunk[:-1])
    leads: dict[int, Lead] = {}

    def add(file: int, gain: float, reason: str, *, is_sure: bool = False) -> None:
        earlier = leads.get(file, Lead(0, reason, is_sure))
        leads[file] = earlier._replace(gain=earlier.gain + gain)

    for file, sureness in _named_in(task.query.text, corpus).items():
        add(file, sureness, "named in the query", is_sure=sureness == 1)
    for file, share in _edited_in_like_work(by_words, corpus).items():
        add(file, WEIGHTS.edited_file * share, "edited in like work")
    source = _likeliest_source(by_words, leads, corpus)
    if source is not None and (test := _test_of(source, corpus)) is not None:
        add(test, WEIGHTS.edited_file, f"tests {_place_of(source, corpus)}")
    return leads


def _named_in(text: str, corpus: Corpus) -> dict[int, float]:
    """Each file, with how surely it is the one meant."""
    named: dict[int, float] = {}
    for word in dict.fromkeys(_PATH.findall(text.replace("\\", "/"))):
        mention = word.rstrip(".").removeprefix("./")
        if "." in mention and len(named) < _MOST_NAMED:
            files = files_called(corpus, mention, None) or _ending(mention, corpus)
            for file in files if len(files) <= _MOST_NAMESAKES else ():
                named[file] = max(named.get(file, 0), 1 / len(files))
    return named


def _ending(path: str, corpus: Corpus) -> list[int]:
    """The files whose whole path is the longest ending of this one, which may start outside the project."""
    parts = path.split("/")[-_MOST_FOLDERS:]
    for ending in ("/".join(parts[start:]) for start in range(1, len(parts))):
        if files := [file for file in files_called(corpus, ending, None) if _place_of(file, corpus) == ending]:
            return files
    return []


def _edited_in_like_work(by_words: Array, corpus: Corpus) -> dict[int, float]:
    """Each file, with its share of the best file's votes. A turn or commit on many files says little of each."""
    contexts, work = corpus.contexts, corpus.having("edits")
    scores = np.maximum.reduceat(by_words, contexts.first_document[:-1]).take(contexts.of_document)
    best = best_of(work, scores, _MOST_VOTERS)
    voters = best[np.lexsort((-corpus.layout.updated_at[best], -scores[best]))].tolist()
    votes: dict[tuple[str, str], float] = defaultdict(float)
    for position, (number, row) in enumerate(zip(voters, corpus.documents(voters), strict=True)):
        for path in row.edits:
            votes[corpus.entry_of(number).scope, path] += 1 / (position + 3) / math.sqrt(len(row.edits))
    leading = sorted(votes, key=lambda place: (-votes[place], place))[:_MOST_FILES]
    files = {file: votes[place] for place in leading if (file := file_at(corpus, *place)) is not None}
    return {file: own / max(files.values()) for file, own in files.items()}


def _likeliest_source(by_words: Array, leads: dict[int, Lead], corpus: Corpus) -> int | None:
    scores = by_words * (corpus.layout.traits & (Trait.SOURCE_FILE | Trait.TEST) == Trait.SOURCE_FILE)
    if not scores.any():
        return None
    scores /= scores.max()
    for file, lead in leads.items():
        scores[file] += lead.gain * (scores[file] > 0)
    return int(scores.argmax())


def _test_of(source: int, corpus: Corpus) -> int | None:
    """By the usual names. Of several, the one whose folders are most like the source's."""
    *folders, name = _place_of(source, corpus).split("/")
    names = (pattern.format(*posixpath.splitext(name)) for pattern in _TEST_NAMES)
    tests = [test for name in names for test in files_called(corpus, name, corpus.entry_of(source).scope)]
    return min(tests, key=lambda test: len({*folders} ^ {*_place_of(test, corpus).split("/")[:-1]}), default=None)


def _place_of(file: int, corpus: Corpus) -> str:
    row = corpus.documents([file])[0]
    return row.location or row.path or ""
