"""Ranking's first step: what speaks for each candidate. Nothing here knows of a score."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.postings import Mark
from amberdex._core.format.vocabulary import KINDS, Trait
from amberdex._core.store.corpus import Corpus
from amberdex._search.parse.query import SERIAL_ID
from amberdex._search.retrieve.candidates import MESSAGE, Candidates, Wording
from amberdex._search.weights import WEIGHTS

_CODE = KINDS.index("code")
_VERSION = re.compile(r"[vV]\d+")
_EVERY_BYTE = np.arange(256)


@dataclass(slots=True)
class Signals:
    """One value for each candidate, or None where the query or the mode gives no such evidence."""

    # How much of the query the chunk accounts for, from 0 to 1, with rare words counting for more.
    coverage: Array
    # The whole query's rarity, counted in words that only one chunk has.
    rare_words: float
    is_file: Array
    # A factor below 1 for tests, examples and the like.
    prior: Array
    # Each arm's verdict, relative to its best, and the words' share where there are both.
    words: Array | None = None
    meaning: Array | None = None
    words_share: Array | None = None
    # The query's words in the file's name and folders.
    path: Array | None = None
    # Bonuses.
    phrase: Array | None = None
    symbol: Array | None = None
    # The query's neighbouring words that are neighbours here too.
    pairs: Array | None = None
    # The query names the file.
    named: Array | None = None
    # The history links it to the query.
    linked: Array | None = None
    # How well the document's date fits a time that the query names.
    timely: Array | None = None


def gather_signals(wording: Wording, found: Candidates, corpus: Corpus) -> Signals:
    query = wording.query
    shares, coverage, rare_words = _coverage(wording, found, corpus.chunk_count)
    is_file = found.traits & Trait.SOURCE_FILE != 0
    signals = Signals(coverage, rare_words, is_file, _prior(wording, found))
    if wording.meaning:
        signals.meaning = relative(np.maximum(found.cosine - wording.meaning.calibration.unrelated, 0))
    if wording.time:
        signals.timely = wording.time.fit.take(found.document)
    if not wording.by_words:
        return signals

    of_chunk = relative(found.bm25)
    in_files = WEIGHTS.document_for_long_query if query.is_long else WEIGHTS.document_in_files
    document_share = np.where(is_file, in_files, WEIGHTS.document_in_prose)
    document_share[found.kind == MESSAGE] = WEIGHTS.document_in_messages
    signals.words = of_chunk + document_share * (relative(found.document_bm25) - of_chunk)
    if wording.meaning:
        signals.words_share = _words_share(wording, found, signals, corpus)
        is_snippet = (found.kind == _CODE) & ~is_file
        if corpus.drafts:
            is_draft = corpus.is_draft.take(found.chunk)
            draft_share = np.where(is_file, WEIGHTS.draft_meaning_in_files, WEIGHTS.draft_meaning)
            signals.words_share = 1 - (1 - signals.words_share) * np.where(is_draft, draft_share, 1)
            is_snippet &= ~is_draft
        # In a lone function, how often a word recurs says little; whether it is there says more.
        signals.words += is_snippet * WEIGHTS.coverage_in_snippets * (coverage - signals.words)
    if is_file.any():
        signals.path = (shares @ _path_weight_by_marks(WEIGHTS.file_name, WEIGHTS.folder).take(found.marks)) * is_file
    if found.phrase.any():
        signals.phrase = WEIGHTS.phrase * found.phrase
    if query.symbols:
        signals.symbol = _symbol_bonus(wording, found, shares)
    if len(query.follows) > 1 and corpus.layout.has_messages:
        signals.pairs = _pairs(wording, found, shares)
    if wording.named:
        sureness = np.array([wording.named.get(document, 0) for document in found.document.tolist()])
        # A stack trace names many files, and most of them only passed the call on.
        signals.named = WEIGHTS.named_file * sureness / math.sqrt(max(sum(wording.named.values()), 1))
    if leads := wording.leads:
        signals.linked = np.array([leads[n].gain if n in leads else 0.0 for n in found.document.tolist()])
    return signals


def relative(values: Array) -> Array:
    """To the best, so that a runaway winner keeps its lead; ranks would hide it."""
    scaled: Array = values / (float(values.max()) or 1.0)
    return scaled


def _prior(wording: Wording, found: Candidates) -> Array:
    query, traits = wording.query, found.traits
    if versions := [c.whole for c in query.concepts if _VERSION.fullmatch(c.word)]:
        is_in_that_folder = (found.marks[versions] & Mark.FOLDER).any(axis=0)
        traits = np.where(is_in_that_folder, traits & ~np.uint8(Trait.SUPERSEDED), traits)
    return _prior_by_traits(query.asks_for, *WEIGHTS.demotions).take(traits)


def _coverage(wording: Wording, found: Candidates, chunk_count: int) -> tuple[Array, Array, float]:
    """Each term's share of the query, each candidate's coverage, and the query's rarity."""
    query, frequencies = wording.query, wording.matches.frequencies
    total = chunk_count + WEIGHTS.imagined_chunks
    rarities = [math.log(total / (frequency + 1)) for frequency in frequencies]
    present = (found.marks >= Mark.PRESENT).astype(np.float32)
    covered = present if len(query.concepts) == len(query.terms) else present.copy()
    weights = [0.0] * len(query.terms)
    for concept in query.concepts:
        is_unseen_bigram = concept.is_bigram and not frequencies[concept.whole]
        weights[concept.whole] = rarities[concept.whole] * (WEIGHTS.unseen_bigram if is_unseen_bigram else 1)
        weights[concept.whole] *= query.weights[concept.whole]
        parts = () if concept.parts and SERIAL_ID.fullmatch(concept.word) else concept.parts
        for terms in filter(None, (parts, *concept.synonyms)):
            own = np.array([rarities[term] for term in terms], dtype=np.float32)
            np.maximum(covered[concept.whole], (own / own.sum()) @ present[list(terms)], out=covered[concept.whole])
    rarity = sum(weights)
    shares = np.array([weight / (rarity or 1) for weight in weights], dtype=np.float32)
    coverage = shares @ covered
    for line in filter(None, query.key_lines):
        own = np.array([rarities[term] for term in line], dtype=np.float32)
        # A line of a few common words, such as "please fix this", cannot stand for the whole.
        enough = max(float(own.sum()), WEIGHTS.key_line_rarity * math.log(total))
        np.maximum(coverage, own @ covered[line] / enough, out=coverage)
    return shares, coverage, rarity / math.log(total)


def _words_share(wording: Wording, found: Candidates, signals: Signals, corpus: Corpus) -> Array:
    best_coverage = float(signals.coverage.max())

    def trust(low: float, high: float) -> float:
        """When even the best match has few of the words, as in a paraphrase, its lead in BM25 means little."""
        return min(max((best_coverage - low) / (high - low), WEIGHTS.least_trust), 1.0)

    elsewhere = trust(*WEIGHTS.trust_elsewhere)
    if wording.query.is_long:
        return np.full(len(found.chunk), WEIGHTS.words_for_long_query)
    if wording.query.is_identifier:
        return np.full(len(found.chunk), WEIGHTS.words_for_identifier * elsewhere)
    is_one_liner = corpus.layout.document_length.take(found.document) < WEIGHTS.one_liner_terms
    in_prose = np.where(is_one_liner, trust(*WEIGHTS.trust_in_one_liners), trust(*WEIGHTS.trust_in_prose))
    in_others = np.where(found.kind == MESSAGE, WEIGHTS.words_in_messages, WEIGHTS.words_in_snippets)
    in_others = np.where(signals.is_file, WEIGHTS.words_in_files, in_others)
    is_memory_or_note = found.kind < _CODE
    return np.where(is_memory_or_note, WEIGHTS.words_in_prose * in_prose, elsewhere * in_others)


def _pairs(wording: Wording, found: Candidates, shares: Array) -> Array:
    terms, bits = np.array(wording.query.follows, np.uint32).T
    is_followed = found.follows[terms] & bits[:, None] == bits[:, None]
    share: Array = (shares[terms] * (bits != 0)) @ is_followed
    share *= (found.kind == MESSAGE) * WEIGHTS.pairs_in_messages
    return share


def _symbol_bonus(wording: Wording, found: Candidates, shares: Array) -> Array:
    query = wording.query
    marks = found.marks[query.symbols]
    each = np.maximum((marks & Mark.DECLARES != 0) * WEIGHTS.declares, (marks & Mark.APPLIES != 0) * WEIGHTS.applies)
    if query.is_long:  # which names many, so one that matters is enough
        best: Array = (each * relative(shares[query.symbols])[:, None]).max(axis=0)
        return WEIGHTS.symbol_in_long_query * best
    bonus: Array = each.mean(axis=0) * (1 if query.is_identifier else WEIGHTS.symbol_in_sentence)
    return bonus


@lru_cache(maxsize=8)
def _path_weight_by_marks(file_name: float, folder: float) -> Array:
    in_folder = np.where(_EVERY_BYTE & Mark.FOLDER, folder, 0)
    return np.where(_EVERY_BYTE & Mark.FILE_NAME, file_name, in_folder).astype(np.float32)


@lru_cache(maxsize=64)
def _prior_by_traits(asked_for: int, *demotions: float) -> Array:
    """A query for tests, say, lifts the demotion of tests."""
    traits = (Trait.TEST, Trait.EXAMPLE, Trait.VENDORED, Trait.SUPERSEDED, Trait.SUBAGENT)
    prior = np.ones(len(_EVERY_BYTE))
    for trait, factor in zip(traits, demotions, strict=True):
        prior[_EVERY_BYTE & trait & ~asked_for != 0] *= factor
    return prior
