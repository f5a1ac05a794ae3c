"""What a partial or misspelt word may stand for. Only the words of the visible segments are offered."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from string import ascii_lowercase
from typing import NamedTuple

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import WORD, Analyzer
from amberdex._search.parse.query import Query

# A word in at most this many chunks is rare. A near spelling replaces it only if it is `_MORE_COMMON` times as common.
_RARE = 2
_MORE_COMMON = 5
# In a query of more words than this, only absent words are guessed at, and only once.
_FEW_WORDS = 3
_MOST_GUESSES = 4
_MOST_WORDS_GUESSED = 4
_MOST_COMPLETIONS = 64
_MOST_CHUNKS_CHECKED = 32
_LEAST_CHARS = 4
_LEAST_CHARS_IN_A_SENTENCE = 5
_MOST_CHARS_EDITED = 48
_SHORT_HASHES = range(7, 13)
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{7,}")


class Guess(NamedTuple):
    """The query with some words replaced."""

    text: str
    replaced: dict[str, str]


def guesses(
    query: Query, frequencies: list[int], corpus: Corpus, analyzer: Analyzer, is_common_word: Callable[[str], bool]
) -> list[Guess]:
    """The likeliest first."""
    if query.is_long:
        return []
    is_short = len(query.words) <= _FEW_WORDS
    meant: dict[str, list[str]] = {}
    for typed, frequency in islice(_doubtful(query, frequencies, is_common_word), _MOST_WORDS_GUESSED):
        if words := _words_meant(typed, frequency, corpus, analyzer, is_common_word):
            meant[typed] = words
    found = []
    for choice in range(min(max(map(len, meant.values()), default=0), _MOST_GUESSES if is_short else 1)):
        replaced = {typed: words[min(choice, len(words) - 1)] for typed, words in meant.items()}
        found.append(Guess(with_words_replaced(query.text, replaced), replaced))
    return found


def with_words_replaced(text: str, words: dict[str, str]) -> str:
    return WORD.sub(lambda word: words.get(word[0], word[0]), text)


def _doubtful(query: Query, frequencies: list[int], is_common_word: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
    is_alone, is_short = len(query.words) == 1, len(query.words) <= _FEW_WORDS
    for concept in query.concepts:
        frequency = frequencies[concept.whole]
        if concept.is_bigram or concept.synonyms or frequency > (_RARE if is_short else 0):
            continue
        if len(concept.word) < (_LEAST_CHARS if is_short else _LEAST_CHARS_IN_A_SENTENCE):
            continue
        # Alone, "auth" may be the start of a word. Among others, a word of the language is meant as it is.
        if is_alone or not is_common_word(concept.word):
            yield concept.word, frequency


def _words_meant(
    typed: str, frequency: int, corpus: Corpus, analyzer: Analyzer, is_common_word: Callable[[str], bool]
) -> list[str]:
    """Longer words before near ones, and the more common first."""
    word = analyzer.word(typed)
    if not word.spellings:
        return []
    start = word.spellings[0]
    found = _by_frequency(_completions(start, corpus), corpus, analyzer, least=1)
    if len(found) < _MOST_GUESSES and not is_common_word(typed):
        near = _by_frequency(corpus.words_among(_near(start)), corpus, analyzer, max(_MORE_COMMON * frequency, 1))
        found |= {term: place for term, place in near.items() if term not in found}
    found.pop(word.whole or "", None)
    return [_as_written(*place, corpus, analyzer) for place in islice(found.values(), _MOST_GUESSES)]


def _completions(start: str, corpus: Corpus) -> list[str]:
    """More digits would make another ticket or version, so only a hash goes on after a digit."""
    words = corpus.words_starting(start)
    if start[-1].isdigit():
        is_hash = _HASH.fullmatch(start)
        words = [word for word in words if is_hash and _HASH.fullmatch(word) and not word.isdigit()]
    return sorted(words, key=len)


def _near(word: str) -> set[str]:
    """One letter more, less, changed or swapped; or the short forms of a hash. An id with digits has no neighbours."""
    if _HASH.fullmatch(word) and not word.isdigit():
        return {word[:length] for length in _SHORT_HASHES}
    if not word.isalpha() or len(word) > _MOST_CHARS_EDITED:
        return set()
    letters = {*ascii_lowercase, *word}
    near = set()
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        near |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        near |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return near


def _by_frequency(words: list[str], corpus: Corpus, analyzer: Analyzer, least: int) -> dict[str, tuple[str, int]]:
    """For each term, its first word and a chunk that has it. A word of removed documents alone has no chunks."""
    found: dict[str, tuple[int, str, int]] = {}
    for start in range(0, len(words), _MOST_COMPLETIONS):
        batch = words[start : start + _MOST_COMPLETIONS]
        terms = [analyzer.word(word).whole or word for word in batch]
        doubtful = {term for segment in corpus.segments for term in segment.among_the_removed(terms)}
        for word, term, postings in zip(batch, terms, corpus.postings(terms), strict=True):
            is_wanted = term not in found and len(postings.chunks) >= least and len(found) < _MOST_COMPLETIONS
            if is_wanted and (term not in doubtful or _is_still_written(word, postings.chunks, corpus, analyzer)):
                found[term] = (len(postings.chunks), word, postings.chunks.item(0))
        if len(found) == _MOST_COMPLETIONS:
            break
    return {term: found[term][1:] for term in sorted(found, key=lambda term: -found[term][0])}


def _is_still_written(word: str, chunks: Array, corpus: Corpus, analyzer: Analyzer) -> bool:
    """A word of a document since removed or archived may share its stem with a visible one."""
    for number in chunks[:_MOST_CHUNKS_CHECKED].tolist():
        [row], [chunk] = corpus.both([corpus.layout.chunk_document.item(number)], [number])
        text = " ".join(filter(None, (chunk.text, chunk.heading, row.title, row.path, row.id, *row.tags)))
        if any(word in analyzer.word(raw).spellings for raw in WORD.findall(text)):
            return True
    return False


def _as_written(word: str, chunk: int, corpus: Corpus, analyzer: Analyzer) -> str:
    """The dictionary has `getapikey` for `getApiKey`."""
    for raw in WORD.findall(corpus.texts([chunk])[0]):
        spellings = analyzer.word(raw).spellings
        if len(spellings) > 1 and spellings[0] == word:
            return str(raw)
    return word
