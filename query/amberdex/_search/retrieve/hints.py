"""The time and the files that a query names. They favour some documents, and hide none."""

import re
import time
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.zones import DAY, Zone
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept
from amberdex._search.parse.query import Query
from amberdex._search.weights import WEIGHTS
from amberdex._times import period_named

_MENTION = re.compile(r"[\w-]+(?:(?:[./\\]|::)[\w-]+)*")
_SEPARATOR = re.compile(r"[./\\]|::")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")
_MOST_FILES = 48


class TimeHint(NamedTuple):
    words: str
    # For each document, 1 within the time named, falling to 0 over the days after it.
    fit: Array


def time_hint(query: Query, corpus: Corpus, zone: Zone) -> TimeHint | None:
    """None unless some document is of that time. The dates in a pasted log are not what is asked about."""
    if query.is_long or not corpus.layout.has_dates:
        return None
    times = corpus.layout.updated_at
    period = period_named(query.text, int(time.time() * 1000), corpus.layout.newest(zone), zone)
    if period is None:
        return None
    # People tell of a thing for some days after it happened.
    days_after = (np.maximum(zone.aligned(times, period.end), period.end) - period.end) / DAY
    fit = zone.is_since(times, period.start) * np.maximum(1 - days_after / WEIGHTS.days_told, 0)
    return TimeHint(period.words, fit.astype(np.float32)) if fit.any() else None


def files_named(query: Query, corpus: Corpus) -> dict[int, float]:
    """Each document, with how surely it is the one meant: a name that several files have counts less for each."""
    if not (query.is_long or "/" in query.text or "\\" in query.text):
        return {}
    mentions = dict.fromkeys(_MENTION.findall(query.text.lower()))
    pairs = dict.fromkeys(pair for mention in mentions for pair in pairwise(_SEPARATOR.split(mention)))
    if not pairs:
        return {}
    by_pair = _files_by_pair(corpus)
    named: dict[int, float] = {}
    for pair in pairs:
        for document in by_pair.get(pair, ()):
            named[document] = max(named.get(document, 0), 1 / len(by_pair[pair]))
    return {document: named[document] for document in sorted(named, key=lambda d: (-named[d], d))[:_MOST_FILES]}


@kept(lambda by_pair: 300 * len(by_pair))
def _files_by_pair(corpus: Corpus) -> dict[tuple[str, str], list[int]]:
    """A file goes by its name and extension, and by its folder and name."""
    by_pair: dict[tuple[str, str], list[int]] = defaultdict(list)
    for path, document in corpus.files():
        *folders, name = path.lower().split("/")
        stem, _, extension = name.rpartition(".")
        by_pair[stem.rpartition(".")[2], extension].append(document)
        module = folders if stem in _STANDS_FOR_ITS_FOLDER else [*folders, stem]
        if len(module) > 1:
            by_pair[module[-2], module[-1]].append(document)
    return by_pair
