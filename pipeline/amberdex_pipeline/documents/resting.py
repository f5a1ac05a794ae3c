"""Conversations that a change cannot reach rest: a refresh takes their settled documents' digests from the cache.

Transcripts are kin if they share a mark: a session, an opening, an id or a message. Only kin can displace, rename or
link each other's messages, so kin are settled together or rest together. All else that bears on their messages is
worked out anew by each refresh, from stand-ins, and compared: their setting, and which text is a template.
"""

import hashlib
import marshal
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.documents.read_before import RememberedFiles, freeze, row_of, thaw
from amberdex_pipeline.documents.settle import SegmentKey
from amberdex_pipeline.documents.spool import Entry, ReadFile, Run
from amberdex_pipeline.documents.templates import Tally, piece_keys
from amberdex_pipeline.formats.document import Bookmark

Contents = dict[SegmentKey, list[Entry | Run]]
# So many low bits of a mark rule out nearly all of those that no awake file has.
_SIEVE = 1 << 20


class Reached(Exception):
    """A change has reached kin that were resting. They are awake now, and settling must start again."""


class _Kin(NamedTuple):
    # By each file's key: its stand-in's row, a hash of its setting, and its number of replayed messages.
    files: dict[bytes, tuple[bytes, bytes, int]]
    marks: bytes
    # In their segments' order: the scope, the file's key, and the rest of a `Run`.
    runs: list[tuple[str, bytes, str, bytes, bytes]]
    # Their `piece_keys`, and how many conversations had each.
    pieces: bytes
    counts: bytes
    # The scope, pieces and template of each request. They are unpacked only when a count has changed.
    requests: bytes


class Resting:
    def __init__(self, remembered: RememberedFiles) -> None:
        self._remembered = remembered
        self._rules = b""
        self._stored: dict[bytes, _Kin] = {}
        self._kin: dict[bytes, _Kin] = {}
        self.begin()

    def load(self, cache: Cache, rules: bytes) -> None:
        """`rules` stands for the software and the settings."""
        rows = cache.get("settled")
        self._stored = {key: _Kin(*marshal.loads(row)) for key, row in rows.items() if key.startswith(rules)}
        self._kin = dict(self._stored)
        self._remembered.stand_ins = {key: row for kin in self._kin.values() for key, (row, _, _) in kin.files.items()}

    def begin(self) -> None:
        """Of each attempt at settling."""
        self._stand_ins: dict[bytes, ReadFile] = {}
        self._marks: dict[ReadFile, set[int]] = {}
        self._settings: dict[ReadFile, bytes] = {}
        self._requests: list[Entry] = []
        self._tally = Tally(piece_keys([]))

    def meet(self, files: Iterable[ReadFile]) -> None:
        """Before anything is done to them."""
        for file in files:
            if file.is_resting:
                self._stand_ins[self._remembered.key(file.decision)] = file
            else:
                self._marks[file] = _marks_of(file)

    def wake_kin(self) -> None:
        """Of the files that were met. Their stand-ins are made whole."""
        keys = [key for key in self._wake(self._reached()) if key in self._stand_ins]
        files = [self._stand_ins.pop(key) for key in keys]
        if not all(map(self._remembered.make_whole, files)):
            raise Reached
        self.meet(files)

    def tally(self, requests: list[Entry]) -> Tally:
        """Of these requests' pieces and the resting ones'."""
        self._requests = requests
        self._tally = Tally(np.concatenate([piece_keys(requests), _joined(k.pieces for k in self._kin.values())]))
        return self._tally

    def confirm(self, settings: dict[ReadFile, object]) -> None:
        """Once the others are settled. `settings` has each file that may rest, with all that bears on it."""
        self._settings = {file: hashlib.sha256(ascii(each).encode()).digest()[:12] for file, each in settings.items()}
        for file, marks in self._marks.items():
            marks.update(_hashed(entry.id for entry in file.entries))  # settling may have given them other ids
        moved = {name for name, kin in self._kin.items() if not self._has_its_setting(kin)}
        if self._wake(self._reached() | moved | self._with_other_templates()):
            raise Reached
        for kin in self._kin.values():
            for key, (_, _, replayed) in kin.files.items():
                self._stand_ins[key].replayed = replayed

    def among(self, settled: dict[SegmentKey, list[Entry]]) -> Contents:
        """All that each segment has, in order."""
        contents: Contents = {key: [*entries] for key, entries in settled.items()}
        for kin in self._kin.values():
            for scope, key, session, digests, stored_as in kin.runs:
                run = Run(self._stand_ins[key], session, digests, stored_as)
                contents.setdefault(SegmentKey(scope, False), []).append(run)
        return {key: sorted(own, key=lambda each: each.part_of or "") for key, own in sorted(contents.items())}

    def save(
        self, cache: Cache, rules: bytes, settled: dict[SegmentKey, list[Entry]], stored_as: Callable[[Entry], bytes]
    ) -> None:
        """The kin that were settled may rest from now on."""
        families = list(self._families())
        numbers = {file: number for number, family in enumerate(families) for file in family}
        entries: list[list[Entry]] = [[] for _ in families]
        requests: list[list[Entry]] = [[] for _ in families]
        for shares, every in ((entries, (e for own in settled.values() for e in own)), (requests, self._requests)):
            for entry in (entry for entry in every if entry.file in numbers):
                shares[numbers[entry.file]].append(entry)
        made = (self._kin_of(*each, stored_as) for each in zip(families, entries, requests, strict=True))
        now = self._kin | {rules + min(kin.files): kin for kin in made}
        rows = {name: marshal.dumps(tuple(kin)) for name, kin in now.items() if kin != self._stored.get(name)}
        cache.put("settled", rows, without=cache.keys("settled") - now.keys())

    def _reached(self) -> set[bytes]:
        names, marks = list(self._kin), [kin.marks for kin in self._kin.values()]
        awake = set[int]().union(*self._marks.values()) if names else set()
        resting = np.frombuffer(b"".join(marks), np.uint32)
        sieve = np.zeros(_SIEVE, np.bool_)
        sieve[np.fromiter(awake, np.uint32) % _SIEVE] = True
        passing = sieve.take(resting % _SIEVE).nonzero()[0].tolist()
        shared = [place * resting.itemsize for place in passing if resting.item(place) in awake]
        return {names[number] for number in np.cumsum(list(map(len, marks))).searchsorted(shared, "right").tolist()}

    def _wake(self, names: set[bytes]) -> list[bytes]:
        keys = [key for name in names for key in self._kin.pop(name).files]
        self._remembered.drop_stand_ins(keys)
        return keys

    def _has_its_setting(self, kin: _Kin) -> bool:
        return all(
            key in self._stand_ins and self._settings.get(self._stand_ins[key]) == setting
            for key, (_, setting, _) in kin.files.items()
        )

    def _with_other_templates(self) -> set[bytes]:
        counts = self._tally.counts(_joined(kin.pieces for kin in self._kin.values())).tobytes()
        changed, end = set(), 0
        for name, kin in self._kin.items():
            own = counts[end : (end := end + len(kin.counts))]
            if own != kin.counts:
                self._kin[name] = kin._replace(counts=own)
                if any(self._tally.template_in(*request) != was for *request, was in marshal.loads(kin.requests)):
                    changed.add(name)
        return changed

    def _families(self) -> Iterator[dict[ReadFile, ReadFile]]:
        """The files that are kin and can all rest, each with its stand-in."""
        stand_ins = {file: each for file in self._settings if file in self._marks and (each := _stand_in(file))}
        restless = set[int]().union(*(marks for file, marks in self._marks.items() if file not in stand_ins))
        holders: dict[int, list[ReadFile]] = {}
        for file in stand_ins:
            for mark in self._marks[file]:
                holders.setdefault(mark, []).append(file)
        while stand_ins:
            family = dict([stand_ins.popitem()])
            for file in (queue := list(family)):
                for other in (other for mark in self._marks[file] for other in holders.pop(mark, ())):
                    if other not in family:
                        family[other] = stand_ins.pop(other)
                        queue.append(other)
            if all(restless.isdisjoint(self._marks[file]) for file in family):
                yield family

    def _kin_of(
        self,
        family: dict[ReadFile, ReadFile],
        entries: list[Entry],
        requests: list[Entry],
        stored_as: Callable[[Entry], bytes],
    ) -> _Kin:
        keys = {file: self._remembered.key(file.decision) for file in family}
        runs = []
        for (scope, file, session), run in groupby(entries, lambda entry: (entry.scope, entry.file, entry.session)):
            own = list(run)
            digests = b"".join(map(Entry.digest, own)), b"".join(map(stored_as, own))
            runs.append((scope, keys[file], session or "", *digests))
        pieces = piece_keys(requests)
        return _Kin(
            {keys[file]: (row_of(each), self._settings[file], file.replayed) for file, each in family.items()},
            np.array(sorted(set[int]().union(*map(self._marks.__getitem__, family))), np.uint32).tobytes(),
            runs,
            pieces.tobytes(),
            self._tally.counts(pieces).tobytes(),
            marshal.dumps([(entry.scope, entry.pieces, entry.template) for entry in requests]),
        )


def _stand_in(file: ReadFile) -> ReadFile | None:
    """The file as it was read, with one message of each kind that is told apart before settling."""
    if not file.frozen:
        return None
    stand_in = thaw(file.frozen, file.decision)
    if not all(map(_is_plain_message, stand_in.entries)):
        return None
    kinds = {(entry.conversation, entry.scope, entry.session): entry for entry in stand_in.entries}
    stand_in.entries = [replace(entry, pieces=(), kept_links=None) for entry in kinds.values()]
    stand_in.bookmark = stand_in.bookmark and Bookmark()
    for talk in stand_in.conversations:
        talk.touches, talk.withdrawn = [], []
    stand_in.frozen = freeze(stand_in)
    return stand_in


def _is_plain_message(entry: Entry) -> bool:
    is_message = entry.kind == "message" and bool(entry.session and entry.replay_key)
    return is_message and not (entry.archived or entry.supersedes or entry.other_names or entry.cited_paths)


def _marks_of(file: ReadFile) -> set[int]:
    names: list[str | None] = []
    for talk in file.conversations:
        # Sub-agents often open alike, which makes them kin only where their messages could be replays.
        names += (talk.session, talk.parent, talk.opening if talk.replays_anew or not talk.delegated else None)
    for entry in file.entries:
        replay_key = None if entry.conversation.replays_anew else entry.replay_key
        names += (entry.id, entry.part_of, replay_key, *entry.supersedes)
    return _hashed(names)


def _hashed(names: Iterable[str | None]) -> set[int]:
    """Two that happen to be equal only make more files kin."""
    return {zlib.crc32(name.lower().encode(errors="surrogatepass")) for name in names if name}


def _joined(pieces: Iterable[bytes]) -> Array:
    return np.frombuffer(b"".join(pieces), np.int64)
