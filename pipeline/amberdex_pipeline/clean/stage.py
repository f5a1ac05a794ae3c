"""Cleaned documents, spooled to disk so that any number of them can be deduplicated and sorted."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from amberdex._errors import quoted
from amberdex._text.analyzer import without_surrogates
from amberdex_pipeline.document import Conversation, Document
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.report import Report

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = OFF;
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY, scope, id, archived, updated_at, file, line, session, thread, sequence,
        replay_key, digest
    );
    CREATE UNIQUE INDEX identity ON documents (scope, id);
    CREATE TABLE bodies (number INTEGER PRIMARY KEY, body);
    CREATE TABLE supersedes (number, target);
    CREATE TABLE files (file INTEGER PRIMARY KEY, family, generation, ended_at);
"""
_DROP_REPLAYS = """
    DELETE FROM documents WHERE number IN (
        SELECT number FROM (
            SELECT number, file, first_value(file) OVER (
                PARTITION BY scope, archived, family, replay_key ORDER BY generation, ended_at, file
            ) AS original
            FROM documents JOIN files USING (file) WHERE replay_key IS NOT NULL
        ) WHERE file != original
    )
"""
_IN_ORDER = "FROM documents WHERE scope = ? AND archived = ? ORDER BY session, thread, sequence, number"

_VERSION_FOLDER = re.compile(r"(?:^|/)v([0-9]{1,2})/")

# A scope, the archive flag, and a folder that holds v1/, v2/ and so on.
_Parent = tuple[str | None, bool, str]


@dataclass
class _File:
    relative: str
    folder: Path
    conversation: Conversation


class Stage:
    def __init__(self, path: Path, report: Report) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)
        self._report = report
        self._files: list[_File] = []
        self._count = 0
        self._newest_versions: dict[_Parent, int] = {}

    def close(self) -> None:
        self._database.close()

    def begin_file(self, file: SourceFile, folder: Path) -> None:
        self._files.append(_File(file.relative, folder, file.conversation))

    def add(self, document: Document, *, keep: bool) -> None:
        """A document that is not kept still displaces older ones with its id, but its text is never written."""
        if not self._claim_id(document):
            return
        self._count += 1
        body = document.to_bytes()
        # A transcript is in file order; other messages of a session are in order of time.
        sequence = document.id if not document.session else 0 if document.replay_key else document.updated_at
        self._database.execute(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(self._count, document.scope, _identity(document), document.archived, document.updated_at),
                *(len(self._files) - 1, document.line, document.session, document.thread, sequence),
                *(document.replay_key, hashlib.sha256(body).digest() if keep else None),
            ),
        )
        if found := _version_folder(document):
            self._newest_versions[found[0]] = max(found[1], self._newest_versions.get(found[0], 0))
        if keep:
            self._database.execute("INSERT INTO bodies VALUES (?, ?)", (self._count, body))
            for target in document.supersedes:
                self._database.execute("INSERT INTO supersedes VALUES (?, ?)", (self._count, target.lower()))

    def settle(self) -> None:
        """Once everything is read: keep one copy of what forks replay, and let go of dropped documents."""
        conversations = [file.conversation for file in self._files]
        parents = {talk.session: talk.parent for talk in conversations if talk.parent}
        for number, talk in enumerate(conversations):
            if talk.session:
                lineage = [talk.session]
                while (parent := parents.get(lineage[-1])) and parent not in lineage:
                    lineage.append(parent)
                row = (number, lineage[-1] if talk.replays_anew else "", len(lineage), talk.ended_at)
                self._database.execute("INSERT INTO files VALUES (?, ?, ?, ?)", row)
        self._report.dropped = self._database.execute("DELETE FROM documents WHERE digest IS NULL").rowcount
        self._report.replayed += self._database.execute(_DROP_REPLAYS).rowcount

    def segments(self) -> list[tuple[str, bool]]:
        rows = self._database.execute("SELECT DISTINCT scope, archived FROM documents ORDER BY 1, 2")
        return [(scope, bool(archived)) for scope, archived in rows]

    def digest(self, scope: str, archived: bool, recipe: str) -> str:
        """A hash of everything that the segment is made from."""
        digest = hashlib.sha256(recipe.encode())
        for body_digest, file in self._database.execute(f"SELECT digest, file {_IN_ORDER}", (scope, archived)):
            digest.update(body_digest + (self._files[file].conversation.title or "").encode())
        return digest.hexdigest()[:32]

    def documents(self, scope: str, archived: bool) -> Iterator[Document]:
        """In segment order, in which the messages of a thread are adjacent."""
        key = (scope, archived)
        sql = "SELECT target FROM supersedes CROSS JOIN documents USING (number) WHERE scope = ? AND archived = ?"
        superseded = {target for (target,) in self._database.execute(sql, key)}
        for number, file in self._database.execute(f"SELECT number, file {_IN_ORDER}", key):
            (body,) = self._database.execute("SELECT body FROM bodies WHERE number = ?", (number,)).fetchone()
            document = Document.from_bytes(body)
            document.session_title = self._files[file].conversation.title
            if superseded and not superseded.isdisjoint(document.names()):
                document.superseded = True
            if (found := _version_folder(document)) and found[1] < self._newest_versions[found[0]]:
                document.superseded = True
            yield document

    def _claim_id(self, document: Document) -> bool:
        """Ids are unique in a scope: the newest record wins, and a file of another source is renamed."""
        sql = (
            "SELECT number, id, archived, updated_at, file, line, replay_key FROM documents WHERE scope = ? AND id = ?"
        )
        holder = self._database.execute(sql, (document.scope, _identity(document))).fetchone()
        if holder is None:
            return True
        number, id, archived, updated_at, file_number, line, replay_key = holder
        this, other = self._files[-1], self._files[file_number]
        if document.replay_key and document.replay_key == replay_key and this is not other:
            self._report.replayed += 1
            return False
        if document.replay_key:
            document.id += f"@{document.line}"
            return self._claim_id(document)
        if this.folder != other.folder and document.id.startswith(this.relative):
            document.id = f"{without_surrogates(this.folder.name)}/{document.id}"
            self._report.warn(f"another source has this path in {document.scope}, so its id is {document.id}.", id)
            return self._claim_id(document)
        # On equal dates, a copy in the archive leaves the live one alone, but a file can archive its own record.
        wins = (document.updated_at or 0, document.archived == (this is other)) > (
            updated_at or 0,
            bool(archived) == (this is other),
        )
        loser, loser_line, winner = (other, line, this) if wins else (this, document.line, other)
        reason = f"duplicate id {quoted(id)}; the record in {winner.relative} is kept, being newer or first"
        self._report.skip(loser.relative, reason, loser_line)
        if wins:
            self._database.execute("DELETE FROM documents WHERE number = ?", (number,))
        return wins


def _identity(document: Document) -> str:
    return document.id.lower() if document.id_ignores_case else document.id


def _version_folder(document: Document) -> tuple[_Parent, int] | None:
    """Code in v3/ is superseded if there is a v4/ beside it."""
    match = _VERSION_FOLDER.search(document.path or "") if document.kind == "code" else None
    return ((document.scope, document.archived, match.string[: match.start()]), int(match[1])) if match else None
