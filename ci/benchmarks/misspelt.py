"""Queries made from a source tree: an identifier or a rare word that only one file has, cut short or mistyped."""

import random
import string
from collections import defaultdict

from amberdex._core.text.analyzer import WORD, Analyzer

_LEAST_CHARS = 8
_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".php", ".hpp")


def cut(word, chance):
    return word[: -(-2 * len(word) // 3)]


def mistyped(word, chance):
    """One letter dropped, added, changed or swapped with the next."""
    at = chance.choice([n for n in range(len(word) - 1) if word[n : n + 2].isalpha()])
    head, letter, tail, other = word[:at], word[at], word[at + 1 :], chance.choice(string.ascii_lowercase)
    wrong = [head + tail, head + other + letter + tail, head + other + tail, head + tail[0] + letter + tail[1:]]
    return chance.choice([each for each in wrong if each.lower() != word.lower()])


def words_of_one_file(tree):
    analyzer, files, written = Analyzer(), defaultdict(set), {}
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        for raw in set(WORD.findall(path.read_text(encoding="utf-8", errors="replace"))):
            word = analyzer.word(raw)
            for term in word.terms:
                files[term].add(path.relative_to(tree).as_posix())
            if (
                path.suffix in _SUFFIXES
                and len(raw) >= _LEAST_CHARS
                and raw.isascii()
                and raw.replace("_", "").isalpha()
            ):
                written[word.whole] = min(raw, written.get(word.whole, raw))
    return sorted((raw, *files[term]) for term, raw in written.items() if len(files[term]) == 1)


def in_top_three(index, tree, change, count=100):
    """For each word whose file is indexed, whether the changed word finds it."""
    chance, words = random.Random(0), words_of_one_file(tree)
    indexed = {path for path, _ in index._builds.current().corpus(index._builds.current().manifest.segments).files()}
    words = [(word, path) for word, path in words if path in indexed]
    for word, path in chance.sample(words, min(count, len(words))):
        yield path in [hit.path for hit in index.search(change(word, chance), limit=3).hits]
