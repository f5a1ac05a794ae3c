"""What reading each file gave, without the texts, so that a refresh need read only the files that have changed."""

import hashlib
import marshal
from dataclasses import fields
from operator import attrgetter
from typing import Any

from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.common.report import Report, without_secrets
from amberdex_pipeline.documents.spool import Entry, ReadFile
from amberdex_pipeline.formats.document import Bookmark, Conversation
from amberdex_pipeline.formats.transcripts.names import NAME_FILES
from amberdex_pipeline.sources.decision import NO_STAMP, Decision, Stamp
from amberdex_pipeline.sources.directories import Workplace

_ENTRY_FIELDS = [field.name for field in fields(Entry)][1:]
_entry_values = attrgetter(*_ENTRY_FIELDS[1 : _ENTRY_FIELDS.index("offset")])
# Most files have just these, and share them once they are thawed. Only reading a file would change them.
_NO_CONVERSATION, _NO_FINDINGS = Conversation(), Report()


def freeze(file: ReadFile) -> bytes | None:
    """Before settling changes the entries. None for a file that must be read every time."""
    neighbours = {path: tuple(stamp) for path, stamp in file.neighbours.items()}
    if any(without_secrets(path) != path for path in neighbours):
        return None
    report, talks = file.report, list(map(_frozen_conversation, file.conversations))
    numbers = {conversation: number for number, conversation in enumerate(file.conversations)}
    return marshal.dumps(
        (
            neighbours,
            file.reader,
            None if talks == [_frozen_conversation(_NO_CONVERSATION)] and not file.bookmark else talks,
            vars(file.bookmark) if file.bookmark else None,
            (report.skipped, report.redactions, report.warnings, report.faults),
            [(numbers[entry.conversation], *_entry_values(entry)) for entry in file.entries],
            file.changed,
            file.gave,
            file.holds,
        )
    )


def digest_of(file: ReadFile) -> str:
    """Of what it gave, before settling changes the entries."""
    talks, report = list(map(_frozen_conversation, file.conversations)), file.report
    facts = marshal.dumps((talks, report.skipped, report.warnings), 2)
    return hashlib.sha256(facts + b"".join(entry.body_digest for entry in file.entries)).hexdigest()[:16]


def thaw(frozen: bytes, decision: Decision) -> ReadFile:
    neighbours, reader, conversations, bookmark, findings, entries, changed, gave, holds = marshal.loads(frozen)
    skipped, redactions, warnings, faults = findings
    report = (
        Report(skipped=skipped, redactions=redactions, warnings=warnings, faults=faults)
        if any(findings)
        else _NO_FINDINGS
    )
    talks = [_NO_CONVERSATION] if conversations is None else list(map(_thawed_conversation, conversations))
    file = ReadFile(decision, talks, report, None, reader, frozen=frozen)
    file.neighbours = {path: Stamp(*stamp) for path, stamp in neighbours.items()}
    file.changed, file.gave, file.holds = changed, gave, holds
    file.bookmark = bookmark and Bookmark(**bookmark)
    file.entries = [Entry(file, file.conversations[number], *values) for number, *values in entries]
    return file


def _frozen_conversation(talk: Conversation) -> dict[str, Any]:
    return vars(talk) | {"workplace": vars(talk.workplace)}


def _thawed_conversation(values: dict[str, Any]) -> Conversation:
    workplace = Workplace(**values.pop("workplace"))
    return Conversation(**values, workplace=workplace)


def row_of(file: ReadFile) -> bytes:
    return marshal.dumps((*file.decision.stamp.trusted(), file.frozen), 2)


class RememberedFiles:
    def __init__(self, rules: str) -> None:
        """`rules` stands for everything, besides a file and its source, that decides what reading it gives."""
        shapes = [[field.name for field in fields(shape)] for shape in (ReadFile, Entry, Conversation, Bookmark)]
        self._rules = ascii((rules, marshal.version, shapes))
        # While a file has one of these rows, its own stays in the cache.
        self.stand_ins: dict[bytes, bytes] = {}
        self._cache: Cache | None = None
        self._files: dict[bytes, bytes] = {}
        self._sources: dict[int, str] = {}

    def load(self, cache: Cache) -> None:
        self._cache = cache
        self._files = cache.get("files", list(cache.keys("files") - self.stand_ins.keys()) if self.stand_ins else None)

    def save(self, cache: Cache, files: list[ReadFile]) -> None:
        keyed, stored = {self.key(file.decision): file for file in files if file.frozen}, cache.keys("files")
        rows = {key: row_of(file) for key, file in keyed.items() if not file.is_resting}
        new = {key: row for key, row in rows.items() if key not in stored or self._files.get(key) != row}
        cache.put("files", new, without=stored - keyed.keys())

    def recall(self, decision: Decision) -> tuple[ReadFile | None, bool]:
        """What the file gave last time, and whether it is unchanged."""
        if (key := self.key(decision)) in self.stand_ins:
            file, is_unchanged = _recalled(self.stand_ins[key], decision)
            if file and is_unchanged:
                file.is_resting = True
                return file, True
            self.drop_stand_ins([key])
        return _recalled(self._files.get(key), decision)

    def drop_stand_ins(self, keys: list[bytes]) -> None:
        if self._cache and (dropped := [key for key in keys if self.stand_ins.pop(key, None)]):
            self._files |= self._cache.get("files", dropped)

    def make_whole(self, file: ReadFile) -> bool:
        """A stand-in that was dropped. False if the file must be read for that."""
        whole, is_unchanged = self.recall(file.decision)
        if not (whole and is_unchanged):
            return False
        for field in fields(ReadFile):
            setattr(file, field.name, getattr(whole, field.name))
        for entry in file.entries:
            entry.file = file
        return True

    def forget(self, decision: Decision) -> None:
        for rows in (self._files, self.stand_ins):
            rows.pop(self.key(decision), None)

    def key(self, decision: Decision) -> bytes:
        """A hash, since a file's name may hold a secret."""
        if not (source := self._sources.get(id(decision.source))):
            source = hashlib.sha256((self._rules + ascii(decision.source)).encode()).hexdigest()
            self._sources[id(decision.source)] = source
        parts = f"{source}\0{decision.path}\0{decision.relative}\0{decision.archived_by}\0{decision.is_private}"
        return hashlib.sha256(parts.encode(errors="surrogatepass")).digest()[:16]


def _recalled(row: bytes | None, decision: Decision) -> tuple[ReadFile | None, bool]:
    if not row:
        return None, False
    *stamp_then, frozen = marshal.loads(row)
    file = thaw(frozen, decision)
    changed = [path for path, stamp in file.neighbours.items() if Stamp.of(path) != stamp]
    if not all(path.endswith(NAME_FILES) for path in changed):
        return None, False
    return file, not changed and tuple(stamp_then) == decision.stamp != NO_STAMP
