"""One score for each candidate, from both arms and from what the index knows about it."""

from functools import lru_cache

import numpy as np

from amberdex._format.manifest import Calibration
from amberdex._format.tables import KINDS, Mark, Trait
from amberdex._search.candidates import MESSAGE, Candidates, Probe
from amberdex._search.evidence import Evidence
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import UNDATED, Array

Signals = dict[str, Array]
_CODE = KINDS.index("code")
_BYTES = np.arange(256)


def blend(probe: Probe, found: Candidates, evidence: Evidence, calibration: Calibration) -> Signals:
    """Every signal by name; `score` is their outcome."""
    is_file = found.traits & Trait.SOURCE_FILE != 0
    has_files = bool(is_file.any())
    signals: Signals = {}
    if probe.by_words:
        of_document = np.where(is_file, WEIGHTS.document_in_files, WEIGHTS.document_in_prose)
        words = _scaled(found.bm25)
        score = signals["words"] = words + of_document * (_scaled(found.document_bm25) - words)
    if probe.vector is not None:
        score = signals["meaning"] = _scaled(np.maximum(found.cosine - calibration.unrelated, 0))
        if probe.by_words:
            share = signals["words_share"] = _words_share(probe, found, evidence, is_file)
            score = score + share * (signals["words"] - score)
    if probe.by_words:
        score = _newer_first(score, found, evidence)
        if found.phrase.any():
            signals["phrase"] = WEIGHTS.phrase * found.phrase
            score = score + signals["phrase"]
        if (found.kind == _CODE).any():
            signals["symbol"] = _symbol_bonus(probe, found, evidence)
            score = score + signals["symbol"]
        if has_files:
            names = (found.marks & Mark.FILE_NAME != 0) * WEIGHTS.file_name
            names = np.maximum(names, (found.marks & Mark.FOLDER != 0) * WEIGHTS.folder)
            signals["path"] = (evidence.shares @ names) * is_file
            score = score + signals["path"]
    if (found.kind == MESSAGE).any():
        own, score = score, _with_context(score, found)
        signals["context"] = score - own
    signals["prior"] = _priors(probe.query.asks_for, *WEIGHTS.demotions)[found.traits]
    signals["score"] = score * signals["prior"]
    return signals


def reciprocal_ranks(probe: Probe, found: Candidates) -> Signals:
    """Plain RRF, with no other signal."""
    score = np.zeros(len(found.chunk))
    for values, counts in ((found.bm25, found.bm25 > 0), (found.cosine, True)):
        ranks = (-values).argsort(kind="stable").argsort() + 1
        score += counts / (WEIGHTS.rrf_k + ranks)
    return {"score": score}


def _scaled(values: Array) -> Array:
    """Relative to the best, so that a runaway winner keeps its lead; ranks would hide it."""
    scaled: Array = values / (float(values.max()) or 1.0)
    return scaled


def _words_share(probe: Probe, found: Candidates, evidence: Evidence, is_file: Array) -> Array:
    prose = WEIGHTS.words_in_prose
    by_kind = np.array([prose, prose, WEIGHTS.words_in_snippets, WEIGHTS.words_in_messages])
    share = np.where(is_file, WEIGHTS.words_in_files, by_kind[found.kind])
    if probe.query.is_identifier:
        share = np.maximum(share, WEIGHTS.words_for_identifier)
    # When even the best match has few of the words, as across languages, its lead in BM25 means little.
    return share * min(1.0, float(evidence.coverage.max()) / WEIGHTS.trusted_coverage)


def _symbol_bonus(probe: Probe, found: Candidates, evidence: Evidence) -> Array:
    query = probe.query
    bonus = np.zeros(len(found.chunk))
    if query.symbols:
        marks = found.marks[query.symbols]
        each = np.maximum(
            (marks & Mark.DECLARES != 0) * WEIGHTS.declares, (marks & Mark.APPLIES != 0) * WEIGHTS.applies
        )
        bonus = each.mean(axis=0) * (1 if query.is_identifier else WEIGHTS.symbol_in_sentence)
    return bonus


def _with_context(score: Array, found: Candidates) -> Array:
    """A message gains from good neighbours in its thread, on the same scale as any other document."""
    gained = np.zeros(len(score))
    for distance, weight in enumerate(WEIGHTS.neighbours, 1):
        first, second = slice(None, -distance), slice(distance, None)
        apart = found.document[second] - found.document[first]
        near = (
            (found.thread[first] == found.thread[second]) & (apart > 0) & (apart <= len(WEIGHTS.neighbours))
        )
        near = weight * (near & (found.segment[first] == found.segment[second]))
        gained[first] += near * score[second]
        gained[second] += near * score[first]
    is_message = found.kind == MESSAGE
    lifted = score + gained
    # The best message scores no more than it did, so a chatty thread cannot bury a memory.
    scale = float(score[is_message].max()) / (float(lifted[is_message].max()) or 1.0)
    return np.where(is_message, lifted * scale, score)


def _newer_first(score: Array, found: Candidates, evidence: Evidence) -> Array:
    """Dated texts that match every word about equally well take their scores in order of time."""
    complete = ((evidence.coverage > 0.999) & (found.updated_at != UNDATED)).nonzero()[0]
    if len(complete) < 2:
        return score
    bm25 = found.bm25[complete]
    equals = complete[bm25 >= WEIGHTS.equal_words * bm25.max()]
    score = score.copy()
    score[equals[np.lexsort((score[equals], found.updated_at[equals]))]] = np.sort(score[equals])
    return score


@lru_cache(maxsize=64)
def _priors(
    asked_for: int, test: float, example: float, vendored: float, superseded: float, subagent: float
) -> Array:
    """A factor for each value of a document's traits."""
    factors = {
        Trait.TEST: test,
        Trait.EXAMPLE: example,
        Trait.VENDORED: vendored,
        Trait.SUPERSEDED: superseded,
        Trait.SUBAGENT: subagent,
    }
    priors: Array = np.prod(
        [np.where(_BYTES & trait & ~asked_for, factor, 1) for trait, factor in factors.items()], 0
    )
    return priors
