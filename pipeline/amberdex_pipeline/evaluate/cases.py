"""Labelled queries: a BEIR folder, JSON Lines of a query and what it should find, or known items of the index."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amberdex import Index
from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import WORD, Analyzer
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.formats.values import Fields, normal_key

_LABEL_KEYS = ("expected", "ids", "paths", "expected_ids", "expected_paths")
_KEYS = ("query", "text", "id", *_LABEL_KEYS, "forbidden", "scope", "scopes", "variants", "group", "category")
_MAX_BYTES = 256 << 20

_TRIES_A_CASE = 20


@dataclass
class Case:
    """`gains` maps an id or a path to its worth. A case without any must get no hit."""

    id: str
    query: str
    gains: dict[str, float]
    group: str = "default"
    scopes: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)


def load_cases(path: Path, split: str | None = None) -> list[Case]:
    cases = _beir(path, split) if path.is_dir() else [_case(path, line, fields) for line, fields in _objects(path)]
    if not cases:
        raise InvalidRequest(f'{path} has no labelled queries. Add lines such as {{"query": …, "expected": […]}}.')
    return cases


def _case(path: Path, line: int, fields: Fields) -> Case:
    def strings(*keys: str) -> list[str]:
        values = [fields.get(key) for key in keys]
        items = [item for v in values if v is not None for item in (v if isinstance(v, list) else [v])]
        if not all(isinstance(item, str | int) for item in items):
            raise InvalidRequest(f"{path}:{line}: {keys[0]} must be a list of strings.")
        return list(map(str, items))

    for key in fields.raw:  # a misspelt label would turn the case into one that must be quiet
        if normal_key(key) not in map(normal_key, _KEYS):
            raise InvalidRequest(f"{path}:{line}: unknown key {quoted(key)}. The keys are: {choices(_KEYS)}.")
    query = fields.string("query", "text")
    if not query:
        raise InvalidRequest(f"{path}:{line}: query is missing. Give every line one.")
    gains = dict.fromkeys(strings(*_LABEL_KEYS), 1.0)
    group = fields.string("group", "category") or ("default" if gains else "quiet")
    id = fields.string("id") or f"line {line}"
    return Case(id, query, gains, group, strings("scope", "scopes"), strings("variants"), strings("forbidden"))


def _beir(folder: Path, split: str | None) -> list[Case]:
    splits = {path.stem: path for path in sorted(folder.glob("qrels/*.tsv"))}
    name = split or next((name for name in ("test", "dev", *splits) if name in splits), None)
    if name not in splits:
        raise InvalidRequest(f"{folder} has no qrels/{split or '*'}.tsv. Its splits are: {choices(splits) or 'none'}.")
    gains: dict[str, dict[str, float]] = {}
    for line, text in _lines(splits[name]):
        try:
            query, document, gain = (column.strip() for column in text.split("\t")[:3])
            if float(gain) > 0:
                gains.setdefault(query, {})[document] = float(gain)
        except ValueError:
            if gains or text.count("\t") < 2:  # the first line may be a header
                raise InvalidRequest(
                    f"{splits[name]}:{line}: write query id, document id and gain, with tabs."
                ) from None
    queries = {fields.string("id"): fields for _, fields in _objects(folder / "queries.jsonl")}
    if missing := [id for id in gains if id not in queries]:
        raise InvalidRequest(f"{folder / 'queries.jsonl'} lacks queries that the qrels name: {choices(missing, 5)}.")
    return [
        Case(
            id, fields.string("text") or "", gains[id], fields.string("group", "category") or "default", _scope(fields)
        )
        for id, fields in queries.items()
        if id in gains
    ]


def _scope(fields: Fields) -> list[str]:
    return list(filter(None, [fields.string("scope")]))


def _objects(path: Path) -> Iterator[tuple[int, Fields]]:
    for line, text in _lines(path):
        try:
            value: Any = json.loads(text)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise InvalidRequest(f"{path}:{line}: not a JSON object. Write one object a line.")
        yield line, Fields(value)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise InvalidRequest(f"{path} is not a file of at most {_MAX_BYTES >> 20} MiB. Check the path.")
    return ((line, text) for line, text in enumerate(decode(path.read_bytes()).split("\n"), 1) if text.strip())


def known_item_cases(index: Index, count: int, scopes: list[str]) -> list[Case]:
    """Seeded, so that an unchanged index gets the same queries."""
    snapshot, chance = index._builds.current(), random.Random(0)
    live = [s for s in snapshot.manifest.segments if not s.archived and (not scopes or s.scope in scopes)]
    corpora = [snapshot.corpus([entry]) for entry in live]
    cases: dict[tuple[str, str], Case] = {}
    weights = [entry.chunks for entry in live]
    for corpus in chance.choices(corpora, weights, k=count * _TRIES_A_CASE) if live else []:
        for case in _known_item(corpus, snapshot.analyzer, chance):
            cases.setdefault((case.scopes[0], *case.gains), case)  # type: ignore[arg-type]
        if len(cases) == count:
            break
    return list(cases.values())


def _known_item(corpus: Corpus, analyzer: Analyzer, chance: random.Random) -> Iterator[Case]:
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
