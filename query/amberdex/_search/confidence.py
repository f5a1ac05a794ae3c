"""How good the evidence for each candidate is: from its cosine, its term coverage and its margin."""

import math
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.postings import Mark
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.store.corpus import Corpus
from amberdex._search.parse.query import CODE_SHAPED, SERIAL_ID, Query
from amberdex._search.retrieve.candidates import Candidates, Wording
from amberdex._search.score.signals import Signals, relative
from amberdex._search.weights import WEIGHTS

_MEMORY = KINDS.index("memory")


class Confidence(NamedTuple):
    """`level` indexes weak, moderate and strong. `support` is the evidence beyond what chance gives.

    `margin` is the distance behind the best score, as a share of it.
    """

    level: Array
    support: Array
    margin: Array


def judge(score: Array, signals: Signals, found: Candidates, corpus: Corpus, wording: Wording) -> Confidence:
    coverage, meaning = signals.coverage, wording.meaning
    may_be_strong = _has_the_very_words(signals, wording.query)
    if not meaning:
        rare_words = np.minimum(coverage * signals.rare_words, WEIGHTS.most_rare_words)
        support = coverage + WEIGHTS.rare_word * rare_words - WEIGHTS.words_bar
        may_be_strong |= (coverage >= WEIGHTS.strong_coverage) & (rare_words >= WEIGHTS.telling_words)
        slack = WEIGHTS.slack
    else:
        calibration = meaning.calibration
        closeness = (found.cosine - calibration.unrelated) / (calibration.related - calibration.unrelated)
        support = _support_with_meaning(coverage, closeness, found, corpus)
        may_be_strong |= (support > 0) & _is_about_the_same(closeness, signals, corpus)
        slack = min(WEIGHTS.slack, WEIGHTS.chance * (_chance(corpus.chunk_count) - _chance(0)))
    margin = relative(score) - 1
    # Once something fits, the query belongs to this index, and its other hits need less; in a tiny index, no less.
    is_moderate = support > (-slack if support.max() > 0 else 0)
    if meaning and not wording.query.is_long:
        is_moderate &= ~_is_far_behind(closeness, coverage)
    if wording.query.frames:
        is_moderate |= _declares_a_frame(found, wording)
    is_strong = may_be_strong & (support + WEIGHTS.margin * margin > 0)
    if meaning and (chance := _chance_in_talk(signals, found, corpus, wording.query)) is not None:
        doubt = WEIGHTS.bar_in_talk * _has_an_unheard_word(wording)
        is_moderate &= (support.max() > (WEIGHTS.bar_in_talk + doubt) * chance) | (chance == 0)
        is_strong &= (support > (WEIGHTS.strong_bar_in_talk + doubt) * chance) | (chance == 0)
    level = np.add(is_moderate, is_moderate & is_strong & (not wording.replaced), dtype=np.int8)
    if SERIAL_ID.fullmatch(wording.query.text.strip()):
        level *= coverage > 0
    return Confidence(level, support, margin)


def _chance_in_talk(signals: Signals, found: Candidates, corpus: Corpus, query: Query) -> Array | None:
    """Months of talk about one project come close to any question on it. A memory or the very words are no accident."""
    if query.is_long or not corpus.layout.has_messages or not corpus.is_reply.take(found.document).any():
        return None
    is_meant = (found.kind == _MEMORY) | (signals.coverage > WEIGHTS.complete)
    chance: Array = ~is_meant * (_chance(corpus.chunk_count) - _chance(0))
    return chance


def _has_an_unheard_word(wording: Wording) -> bool:
    """A word that no text has is more likely a new subject than a new way to put an old one."""
    if wording.query.is_a_task:  # which may well name something new
        return False
    concepts, frequencies = wording.query.concepts, wording.matches.frequencies
    return any(not (frequencies[concept.whole] or concept.synonyms or concept.is_bigram) for concept in concepts)


def _is_far_behind(closeness: Array, coverage: Array) -> Array:
    """Many near neighbours show that the query is on this index's topic, but not that a distant text is."""
    topic = _topic(closeness)
    is_behind: Array = (closeness < WEIGHTS.far_behind * topic) & (coverage <= WEIGHTS.far_behind**2 * coverage.max())
    return is_behind & (topic > WEIGHTS.least_topic)


def _declares_a_frame(found: Candidates, wording: Wording) -> Array:
    """A function that a trace went through. A plain name such as `get` counts only in a file that the trace names."""
    frames = wording.query.frames
    is_sure = np.array(list(frames.values()))[:, None] | np.isin(found.document, list(wording.named))
    declares: Array = ((found.marks[list(frames)] & Mark.DECLARES != 0) & is_sure).any(axis=0)
    return declares


def _topic(closeness: Array) -> float:
    """A query with many near neighbours is on this index's topic; one lone neighbour is more often chance."""
    rank = WEIGHTS.topic_rank
    return float(np.partition(closeness, -rank)[-rank]) if len(closeness) >= rank else 0


def _has_the_very_words(signals: Signals, query: Query) -> Array:
    """Every word, where the words single something out. "continue" and "list the files" are found anywhere."""
    is_complete: Array = signals.coverage > WEIGHTS.complete
    if signals.rare_words >= WEIGHTS.telling_words or CODE_SHAPED.search(query.text):
        return is_complete
    is_name = query.is_identifier and len(query.text) >= WEIGHTS.least_name_chars
    return is_complete & (signals.symbol > 0 if is_name and signals.symbol is not None else False)


def _is_about_the_same(closeness: Array, signals: Signals, corpus: Corpus) -> Array:
    """A prompt of many words, like a large index, comes close to something by chance."""
    telling = min(signals.rare_words / WEIGHTS.most_rare_words, 1) ** 2
    wordiness = min(max(signals.rare_words, WEIGHTS.most_rare_words), WEIGHTS.wordy) / WEIGHTS.most_rare_words
    bar = WEIGHTS.same + WEIGHTS.chance * (math.log(wordiness) + _chance(corpus.chunk_count) - _chance(0))
    evidence = closeness + WEIGHTS.same_coverage * telling * signals.coverage
    is_same: Array = evidence >= bar
    return is_same


def _chance(chunks: int) -> float:
    """The best of n unrelated cosines grows as sqrt(2 ln n)."""
    return math.sqrt(2 * math.log(max(chunks, WEIGHTS.small_index)))


def _support_with_meaning(coverage: Array, closeness: Array, found: Candidates, corpus: Corpus) -> Array:
    # A long text is a little close to everything.
    length = np.log(np.maximum(corpus.layout.chunk_length.take(found.chunk), 1))
    bar = WEIGHTS.bar + WEIGHTS.chance * _chance(corpus.chunk_count) + WEIGHTS.bar_by_length * length
    topic = WEIGHTS.topic * max(_topic(closeness), WEIGHTS.least_topic)
    support = closeness + coverage**WEIGHTS.coverage_power + topic - bar
    if corpus.drafts:
        of_drafts = WEIGHTS.draft * closeness + coverage + topic - bar - WEIGHTS.draft_bar
        support = np.where(corpus.is_draft.take(found.chunk), of_drafts, support)
    # A model cannot know a ticket id or a made-up name, so having all the words is enough.
    return np.where(coverage > WEIGHTS.complete, np.maximum(support, WEIGHTS.slack), support)
