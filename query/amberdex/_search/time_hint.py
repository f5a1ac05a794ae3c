"""A time that a question names favours the documents of that time. It hides none."""

import time
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.zones import DAY, Zone
from amberdex._core.store.corpus import Corpus
from amberdex._search.parse import Query
from amberdex._search.weights import WEIGHTS
from amberdex._times import period_named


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
