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
# Memories and notes come before it.
_CODE = KINDS.index("code")
_COMPLETE = 0.999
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
            # In a lone function, how often a word recurs says little; whether it is there says more.
            signals["words"] = np.where((found.kind == _CODE) & ~is_file, evidence.coverage, signals["words"])
            share = signals["words_share"] = _words_share(probe, found, evidence, is_file)
            score = score + share * (signals["words"] - score)
    if probe.by_words:
        score = _newer_first(score, found, evidence)
    if has_files:
        lift = signals["agreement"] = WEIGHTS.agreement * _agreement(score, found) * is_file
        if probe.by_words:
            signals["path"] = (
                evidence.shares @ _path_weights(WEIGHTS.file_name, WEIGHTS.folder)[found.marks]
            ) * is_file
            lift = lift + signals["path"]
        score = _reordered(score, lift, is_file, WEIGHTS.file_edge)
    if (is_message := found.kind == MESSAGE).any():
        signals["context"] = WEIGHTS.neighbours * _neighbours(score, found)
        score = _reordered(score, signals["context"], is_message, 1.0)
    if probe.by_words and (sole := _sole_match(probe, found, evidence)) is not None:
        signals["sole_match"] = WEIGHTS.sole_match * sole
        score = score + signals["sole_match"]
    if probe.by_words and found.phrase.any():
        signals["phrase"] = WEIGHTS.phrase * found.phrase
        score = score + signals["phrase"]
    if probe.by_words and probe.query.symbols:
        signals["symbol"] = _symbol_bonus(probe, found)
        score = score + signals["symbol"]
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
    # When even the best match has few of the words, as in a paraphrase, its lead in BM25 means little.
    best = float(evidence.coverage.max())
    in_prose, in_one_liners, elsewhere = (
        min(max((best - low) / (high - low), WEIGHTS.least_trust), 1.0)
        for low, high in (WEIGHTS.trust_in_prose, WEIGHTS.trust_in_one_liners, WEIGHTS.trust_elsewhere)
    )
    if probe.query.is_identifier:
        return np.full(len(is_file), WEIGHTS.words_for_identifier * elsewhere)
    prose = WEIGHTS.words_in_prose * np.where(found.document_length < WEIGHTS.one_liner_terms, in_one_liners, in_prose)
    others = np.where(found.kind == MESSAGE, WEIGHTS.words_in_messages, WEIGHTS.words_in_snippets)
    return np.where(found.kind < _CODE, prose, elsewhere * np.where(is_file, WEIGHTS.words_in_files, others))


def _reordered(score: Array, lift: Array, members: Array, edge: float) -> Array:
    """A lift reorders one kind of document. Its best stays about where it was, so it cannot bury the others."""
    lifted = score + lift
    scale = edge * float(score.max(where=members, initial=0)) / (float(lifted.max(where=members, initial=0)) or 1.0)
    return np.where(members, lifted * min(scale, 1.0), score)


def _agreement(score: Array, found: Candidates) -> Array:
    """How much of the best evidence is in the chunk's file. Only the top counts, so paging does not move it."""
    energy = score * score
    if len(score) > WEIGHTS.depth:
        energy *= score >= np.partition(score, -WEIGHTS.depth)[-WEIGHTS.depth]
    file = np.zeros(len(score), dtype=np.intp)
    ((found.document[1:] != found.document[:-1]) | (found.segment[1:] != found.segment[:-1])).cumsum(out=file[1:])
    agreement: Array = np.sqrt(_scaled(np.bincount(file, energy)))[file]
    return agreement


def _neighbours(score: Array, found: Candidates) -> Array:
    """The summed scores of the two messages on each side, in the same thread."""
    total = np.zeros(len(score))
    for distance in (1, 2):
        first, second = slice(None, -distance), slice(distance, None)
        apart = found.document[second] - found.document[first]
        near = (found.thread[first] == found.thread[second]) & (apart > 0) & (apart <= 2)
        near &= found.segment[first] == found.segment[second]
        total[first] += near * score[second]
        total[second] += near * score[first]
    return total


def _sole_match(probe: Probe, found: Candidates, evidence: Evidence) -> Array | None:
    """The one text that has every word as typed is most likely the very item that is remembered."""
    is_prose = found.kind != _CODE
    if not is_prose.any() or evidence.coverage.max() < _COMPLETE:
        return None
    complete: Array = np.logical_and.reduce(found.marks[[concept.whole for concept in probe.query.concepts]])
    documents = set(zip(found.segment[complete].tolist(), found.document[complete].tolist(), strict=True))
    return complete & is_prose if len(documents) == 1 else None


def _symbol_bonus(probe: Probe, found: Candidates) -> Array:
    marks = found.marks[probe.query.symbols]
    each = np.maximum((marks & Mark.DECLARES != 0) * WEIGHTS.declares, (marks & Mark.APPLIES != 0) * WEIGHTS.applies)
    bonus: Array = each.mean(axis=0) * (1 if probe.query.is_identifier else WEIGHTS.symbol_in_sentence)
    return bonus


@lru_cache(maxsize=8)
def _path_weights(file_name: float, folder: float) -> Array:
    """A weight for each value of a posting's marks."""
    return np.where(_BYTES & Mark.FILE_NAME, file_name, np.where(_BYTES & Mark.FOLDER, folder, 0)).astype(np.float32)


def _newer_first(score: Array, found: Candidates, evidence: Evidence) -> Array:
    """Dated texts that match every word about equally well take their scores in order of time."""
    complete = ((evidence.coverage > _COMPLETE) & (found.updated_at != UNDATED)).nonzero()[0]
    if len(complete) < 2:
        return score
    bm25 = found.bm25[complete]
    equals = complete[bm25 >= WEIGHTS.equal_words * bm25.max()]
    score = score.copy()
    score[equals[np.lexsort((score[equals], found.updated_at[equals]))]] = np.sort(score[equals])
    return score


@lru_cache(maxsize=64)
def _priors(asked_for: int, test: float, example: float, vendored: float, superseded: float, subagent: float) -> Array:
    """A factor for each value of a document's traits."""
    factors = {
        Trait.TEST: test,
        Trait.EXAMPLE: example,
        Trait.VENDORED: vendored,
        Trait.SUPERSEDED: superseded,
        Trait.SUBAGENT: subagent,
    }
    priors: Array = np.prod([np.where(_BYTES & trait & ~asked_for, factor, 1) for trait, factor in factors.items()], 0)
    return priors
