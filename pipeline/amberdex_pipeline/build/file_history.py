"""Keeps the cache's rows of who wrote or cites each file. Only a conversation or a memory that has changed is read."""

import json
import posixpath
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from amberdex._core.format.citations import cites_among, names_among
from amberdex._core.format.file_history import (
    CITATION,
    CITED_LINES,
    EDIT,
    HISTORY_NOTE,
    TURN,
    Citation,
    CitedLines,
    Edit,
    Turn,
    key_of,
)
from amberdex._core.format.notes import read_note
from amberdex._core.format.vocabulary import KINDS, Trait
from amberdex._core.store.builds import Builds
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.corrections import corrections_of
from amberdex._core.store.turns import request_of
from amberdex._core.text.sentences import gist, reasons_among
from amberdex_pipeline.build.said_rules import said_rule_rows
from amberdex_pipeline.common.cache import Cache

_MESSAGE, _MEMORY = KINDS.index("message"), KINDS.index("memory")
_VERSION_CHARS = 16
_MOST_CHUNKS = 40
_MOST_REPLIES = 12
_MEMORY_CHARS = 600
_CORRECTION_CHARS = 240
# A shorter request, such as "yes, do that", takes its meaning from the turn before it.
_TELLING_REQUEST_CHARS = 60

Row = tuple[tuple[str, ...], Edit | Citation | CitedLines | Turn]


def note_history(index: Path) -> None:
    snapshot, cache = Builds(str(index)).current(), Cache.of(index)
    stored = cache.keys("history")
    known = {key[-_VERSION_CHARS:].decode() for key in stored}
    rows: dict[bytes, bytes] = {}
    current, shared_names, named_from = set[str](), {}, {}
    last = read_note(index, HISTORY_NOTE)
    for entry in (entry for entry in snapshot.manifest.segments if not entry.archived):
        corpus = snapshot.corpus([entry])
        for version, documents in _linked_to_files(corpus).items():
            current.add(version)
            for number in () if version in known else documents:
                for (kind, *name), row in _rows_of(corpus, number):
                    rows[key_of(kind, entry.scope, *name, version)] = json.dumps(row).encode()
        for version, row_key, stored_rule in said_rule_rows(index, corpus):
            current.add(version)
            rows[row_key] = stored_rule
        named_from[entry.scope] = int(corpus.segments[0].digests()[corpus.layout.kind != _MESSAGE, 0].sum())
        is_same = last.get("named_from", {}).get(entry.scope) == named_from[entry.scope]
        shared_names[entry.scope] = last["shared_names"][entry.scope] if is_same else _names_of_several_files(corpus)
    cache.put("history", rows, without=(key for key in stored if key[-_VERSION_CHARS:].decode() not in current))
    note = {"build_id": snapshot.manifest.build_id, "shared_names": shared_names, "named_from": named_from}
    cache.note(**{HISTORY_NOTE: note})


def _linked_to_files(corpus: Corpus) -> dict[str, list[int]]:
    """The requests with edits and the memories that name files, by a hash of all that their rows come from."""
    requests, naming = corpus.having("edits"), corpus.having("mentions")
    if not len(requests) and not len(naming):
        return {}
    layout = corpus.layout
    is_told = (layout.kind[naming] == _MEMORY) | np.isin(naming, layout.citing)
    memories = naming[is_told & (layout.traits[naming] & Trait.SUPERSEDED == 0)]
    numbers = np.concatenate([requests[layout.kind[requests] == _MESSAGE], memories])
    hashes = np.full(corpus.document_count, zlib.crc32(corpus.segments[0].entry.scope.encode()), np.uint64)
    np.add.at(hashes, layout.thread, corpus.segments[0].digests()[:, 0])
    linked: dict[str, list[int]] = {}
    for version, number in zip(hashes[layout.thread[numbers]].tolist(), numbers.tolist(), strict=True):
        linked.setdefault(f"{version:016x}", []).append(number)
    return linked


def _rows_of(corpus: Corpus, number: int) -> Iterator[Row]:
    row = corpus.documents([number])[0]
    if row.kind != "message":
        text, cites = _text(corpus, number).strip(), cites_among(row.mentions)
        for position, (path, lines_cited, marks, digest, _) in enumerate(cites):
            memory = row.id, row.path, row.updated_at, text[:_MEMORY_CHARS]
            yield (CITED_LINES, path, row.id, str(position)), CitedLines(memory, (path, lines_cited, marks, digest))
        for name in (
            names_among(row.mentions) if row.kind == "memory" else ()
        ):  # of a long one, the line that names the file
            lines = (line for line in text.split("\n") if len(text) > _MEMORY_CHARS and name in line)
            citation = Citation(row.id, row.path, row.updated_at, next(lines, text)[:_MEMORY_CHARS])
            yield (CITATION, name.lower(), row.id), citation
        return
    for path, marks in row.edits.items():
        yield (EDIT, path, row.id), Edit(row.id, row.session or "", row.updated_at, marks)
    contexts = corpus.contexts
    turn, first_turn = contexts.of_document[[number, corpus.layout.thread[number]]].tolist()
    asked, replies = _text(corpus, number) if row.role == "user" else "", _replies(corpus, turn)
    is_short = len(asked) < _TELLING_REQUEST_CHARS and turn > first_turn
    # A corrected reply gives the reason for the mistake.
    if is_short and not corrections_of(corpus, request_of(corpus, number - 1)):
        replies = _replies(corpus, turn - 1)[-1:] + replies
    has_title = row.title not in (None, row.session, row.id)
    opening = corpus.layout.thread.item(number)
    topic = gist(row.title or "" if has_title else _text(corpus, opening) * corpus.with_role("user").item(opening))
    names = [posixpath.basename(path) for path in row.edits]
    reasons = reasons_among(asked, [_text(corpus, n) for n in replies], names)
    corrections = corrections_of(corpus, number)
    correction = _text(corpus, corrections[0])[:_CORRECTION_CHARS] if corrections else ""
    yield (TURN, row.id), Turn(gist(asked), topic, reasons, correction)


def _replies(corpus: Corpus, turn: int) -> list[int]:
    start, stop = corpus.contexts.first_document[turn : turn + 2].tolist()
    replies: list[int] = (corpus.is_answer[start:stop].nonzero()[0] + start)[-_MOST_REPLIES:].tolist()
    return replies


def _text(corpus: Corpus, document: int) -> str:
    return corpus.text_of(document, _MOST_CHUNKS)


def _names_of_several_files(corpus: Corpus) -> list[str]:
    """A memory that says `index.ts` cites no file, if there are many."""
    naming = corpus.having("mentions")
    if not len(naming) or not (corpus.layout.kind[naming] == _MEMORY).any():
        return []
    counts = Counter(posixpath.basename(path).lower() for path in _outside_messages(corpus, "path"))
    return sorted(name for name in _outside_messages(corpus, "mentions") if counts[name] > 1)


def _outside_messages(corpus: Corpus, field: str) -> set[str]:
    values, documents = corpus.segments[0].every(field)
    return set(compress(values, (corpus.layout.kind[documents] != _MESSAGE).tolist()))
