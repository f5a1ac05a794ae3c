"""What a build did, and everything that it left out."""

import copy
import hashlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.manifest import Manifest
from amberdex._core.text.analyzer import without_surrogates

MAX_ENTRIES_A_FILE = 100


@dataclass
class Report:
    build_id: str | None = None
    documents: int = 0
    chunks: int = 0
    embedded: int = 0
    reused: int = 0
    draft_vectors: int = 0
    # The files that were read. After a refresh, only those that had changed.
    read: int = 0
    ignored: int = 0
    dropped: int = 0
    replayed: int = 0
    scopes: dict[str, int] = field(default_factory=dict)
    # What the index had before this build, and no longer has.
    removed: dict[str, Any] = field(default_factory=lambda: {"scopes": [], "documents": 0})
    # The kept conversations that were read in place of their transcripts.
    kept_history: list[str] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    redactions: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Bad input, as opposed to files left out by rule. `--strict` fails on these.
    faults: list[str] = field(default_factory=list)
    _entries: Counter[tuple[str, str]] = field(default_factory=Counter)
    _folder: str = ""
    # When each file that was read had last been written, in nanoseconds.
    changes: dict[Path, int] = field(default_factory=dict)

    def within(self, folder: Path) -> "Report":
        """The same lists, for paths that are relative to this source's folder."""
        view = copy.copy(self)
        view._folder = str(folder)
        return view

    def skip(self, path: str, reason: str, line: int | None = None, *, fault: bool = False) -> None:
        if self._has_room(path, fault=fault):
            reason = f"line {line}: {reason}" if line else reason
            self.skipped.append(
                {
                    "path": without_secrets(path),
                    "reason": without_secrets(reason),
                    "source": without_secrets(self._folder),
                }
            )
            if fault:
                self.faults.append(without_secrets(f"{path}: {reason}"))

    def warn(self, message: str, path: str | None = None, line: int | None = None, *, fault: bool = False) -> None:
        if path is None or self._has_room(path, fault=fault):
            place = f"{path}:{line}: " if line else f"{path}: " if path else ""
            self.warnings.append(without_secrets(place + message))
            if fault:
                self.faults.append(self.warnings[-1])

    def redacted(self, path: str, line: int | None, kind: str) -> None:
        self.redactions.append({"path": without_secrets(path), "line": line, "kind": kind})

    def absorb(self, other: "Report") -> None:
        self.skipped += other.skipped
        self.redactions += other.redactions
        self.warnings += other.warnings
        self.faults += other.faults

    def count(self, manifest: Manifest) -> None:
        self.build_id = manifest.build_id
        for segment in manifest.segments:
            self.documents += segment.documents
            self.chunks += segment.chunks
            self.draft_vectors += segment.drafts
            self.scopes[segment.scope] = self.scopes.get(segment.scope, 0) + segment.documents
        if manifest.model:
            self.reused = max(self.chunks - self.embedded - self.draft_vectors, 0)

    def leave_out(self, told: set[str]) -> list[str]:
        """Drop the findings with these marks, and return the marks of all."""
        marks: list[str] = []
        for name in ("skipped", "redactions", "warnings", "faults"):
            findings = getattr(self, name)
            own = [hashlib.sha256(ascii((name, finding)).encode()).hexdigest()[:12] for finding in findings]
            setattr(self, name, [finding for finding, mark in zip(findings, own, strict=True) if mark not in told])
            marks += own
        return marks

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_") and name != "changes"}

    def _has_room(self, path: str, *, fault: bool) -> bool:
        self._entries[self._folder, path] += 1
        if self._entries[self._folder, path] == MAX_ENTRIES_A_FILE + 1:
            self.warn(f"{path}: only its first {MAX_ENTRIES_A_FILE} problems are listed.", fault=fault)
        return self._entries[self._folder, path] <= MAX_ENTRIES_A_FILE or (fault and not self.faults)


class StrictFailure(InvalidRequest):
    def __init__(self, report: Report) -> None:
        super().__init__(
            f"--strict: {len(report.faults)} problem(s) in the input, so the index is left as it was. "
            f"Correct them, or build without --strict. The first: {report.faults[0]}"
        )
        self.report = report


def without_secrets(text: str) -> str:
    from amberdex_pipeline.redaction import redact  # its patterns are slow to compile, and a refresh may need none
    from amberdex_pipeline.redaction.private_text import without_private

    return redact(without_private(without_surrogates(text)))[0]
