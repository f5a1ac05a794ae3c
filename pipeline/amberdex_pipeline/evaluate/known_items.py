"""Queries made from the index itself: a word that only one document has, and one other word of its chunk."""

import random
from collections.abc import Iterator

from amberdex import Index
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import WORD, Analyzer
from amberdex_pipeline.evaluate.cases import Case

_TRIES_A_CASE = 20


def known_item_cases(index: Index, count: int, scopes: list[str]) -> list[Case]:
    """Seeded, so that an unchanged index gets the same queries."""
    snapshot, chance = index._builds.current(), random.Random(0)
    live = [s for s in snapshot.manifest.segments if not s.archived and (not scopes or s.scope in scopes)]
    corpora = [snapshot.corpus([entry]) for entry in live]
    cases: dict[tuple[str, str], Case] = {}
    weights = [entry.chunks for entry in live]
    for corpus in chance.choices(corpora, weights, k=count * _TRIES_A_CASE) if live else []:
        for case in _case(corpus, snapshot.analyzer, chance):
            cases.setdefault((case.scopes[0], *case.gains), case)  # type: ignore[arg-type]
        if len(cases) == count:
            break
    return list(cases.values())


def _case(corpus: Corpus, analyzer: Analyzer, chance: random.Random) -> Iterator[Case]:
    chunk = chance.randrange(corpus.chunk_count)
    owners = corpus.layout.chunk_document
    text = corpus.chunks([chunk])[0].text
    words = {word: term for word in WORD.findall(text) if 4 <= len(word) <= 60 and (term := analyzer.word(word).whole)}
    found = zip(words, corpus.postings(list(words.values())), strict=True)
    rare = [
        word for word, postings in found if len(postings.chunks) and (owners[postings.chunks] == owners[chunk]).all()
    ]
    if rare:
        word = chance.choice(rare)
        others = [other for other in words if other not in rare]
        query = " ".join([word, *chance.sample(others, min(len(others), 1))])
        id = corpus.documents([int(owners[chunk])])[0].id
        yield Case(f"known item {id}", query, {id: 1}, "known-item", [corpus.entry_of(0).scope])
