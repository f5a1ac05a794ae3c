"""The files that a query names by path or as a module, as a stack trace or an import does."""

import re
from collections import defaultdict
from itertools import pairwise

from amberdex._core.store.corpus import Corpus
from amberdex._search.parse import Query

_MENTION = re.compile(r"[\w-]+(?:(?:[./\\]|::)[\w-]+)*")
_SEPARATOR = re.compile(r"[./\\]|::")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")
_MOST_FILES = 48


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


def _files_by_pair(corpus: Corpus) -> dict[tuple[str, str], list[int]]:
    """A file goes by its name and extension, and by its folder and name."""
    key = (corpus.key, "files by pair")
    by_pair: dict[tuple[str, str], list[int]] | None = corpus.term_cache.get(key)
    if by_pair is None:
        by_pair = defaultdict(list)
        for path, document in corpus.files():
            *folders, name = path.lower().split("/")
            stem, _, extension = name.rpartition(".")
            by_pair[stem.rpartition(".")[2], extension].append(document)
            module = folders if stem in _STANDS_FOR_ITS_FOLDER else [*folders, stem]
            if len(module) > 1:
                by_pair[module[-2], module[-1]].append(document)
        corpus.term_cache.put(key, by_pair, 300 * len(by_pair))
    return by_pair
