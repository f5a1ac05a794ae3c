"""Ranking's first step: what speaks for each candidate. Nothing here knows of a score."""

import math
import re
from dataclasses import dataclass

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
_IN_PATH = Mark.FILE_NAME | Mark.FOLDER
_DEMOTED = Trait.TEST | Trait.EXAMPLE | Trait.VENDORED | Trait.SUPERSEDED | Trait.SUBAGENT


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
    # Any large file has many of a long query's words somewhere.
    document_share = WEIGHTS.document * ~(is_file & query.is_long)
    signals.words = of_chunk + document_share * (relative(found.document_bm25) - of_chunk)
    if wording.meaning:
        signals.words_share = _words_share(wording, found, signals, corpus)
        # In a lone function, how often a word recurs says little; whether it is there says more.
        is_snippet = (found.kind == _CODE) & ~is_file
        if corpus.drafts:
            is_snippet &= ~corpus.is_draft.take(found.chunk)
        signals.words = np.where(is_snippet, coverage, signals.words)
    if is_file.any():
        signals.path = WEIGHTS.exact * (shares @ (found.marks & _IN_PATH != 0)) * is_file
    if found.phrase.any():
        signals.phrase = WEIGHTS.exact * found.phrase
    if query.symbols:
        signals.symbol = _symbol_bonus(wording, found, shares)
    if len(query.follows) > 1 and corpus.layout.has_messages:
        signals.pairs = _pairs(wording, found, shares)
    if wording.named:
        sureness = np.array([wording.named.get(document, 0) for document in found.document.tolist()])
        # A stack trace names many files, and most of them only passed the call on.
        signals.named = WEIGHTS.hint * sureness / math.sqrt(max(sum(wording.named.values()), 1))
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
    # A query for tests, say, lifts the demotion of tests.
    prior: Array = WEIGHTS.demoted ** np.bitwise_count(traits & (_DEMOTED & ~query.asks_for)).astype(float)
    return prior


def _coverage(wording: Wording, found: Candidates, chunk_count: int) -> tuple[Array, Array, float]:
    """Each term's share of the query, each candidate's coverage, and the query's rarity."""
    query, frequencies = wording.query, wording.matches.frequencies
    total = chunk_count + WEIGHTS.small_index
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
        enough = max(float(own.sum()), WEIGHTS.telling_words * math.log(total))
        np.maximum(coverage, own @ covered[line] / enough, out=coverage)
    return shares, coverage, rarity / math.log(total)


def _words_share(wording: Wording, found: Candidates, signals: Signals, corpus: Corpus) -> Array:
    share = np.full(len(found.chunk), WEIGHTS.words)
    if not wording.query.is_long:
        if not wording.query.is_identifier:
            share[found.kind == _CODE] = WEIGHTS.words_in_snippets
            share[signals.is_file] = WEIGHTS.words_in_files
        # When even the best match has few of the words, as in a paraphrase, its lead in BM25 means little.
        # A memory or note of one line is nearly always asked for in other words.
        is_short = corpus.layout.document_length.take(found.document) < WEIGHTS.one_liner_terms
        trusted = np.where(is_short & (found.kind < _CODE), 1, WEIGHTS.trusted_coverage)
        share *= np.minimum(signals.coverage.max() / trusted, 1) ** 2
    if corpus.drafts:
        share = 1 - (1 - share) * np.where(corpus.is_draft.take(found.chunk), WEIGHTS.draft, 1)
    return share


def _pairs(wording: Wording, found: Candidates, shares: Array) -> Array:
    terms, bits = np.array(wording.query.follows, np.uint32).T
    is_followed = found.follows[terms] & bits[:, None] == bits[:, None]
    share: Array = (shares[terms] * (bits != 0)) @ is_followed
    share *= (found.kind == MESSAGE) * WEIGHTS.hint
    return share


def _symbol_bonus(wording: Wording, found: Candidates, shares: Array) -> Array:
    query = wording.query
    has_it = found.marks[query.symbols] & (Mark.DECLARES | Mark.APPLIES) != 0
    # A long query names many, so one that matters is enough.
    share = (has_it * relative(shares[query.symbols])[:, None]).max(axis=0) if query.is_long else has_it.mean(axis=0)
    bonus: Array = share * (WEIGHTS.exact if query.is_identifier else WEIGHTS.symbol_in_sentence)
    return bonus
