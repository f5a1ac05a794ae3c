"""The record that a publisher leaves of a build: its manifest, with when and from which commits it was published."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Self

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.manifest import RECORDS_FOLDER, Manifest, parse_manifest
from amberdex_pipeline.ship.targets import Target

NO_BUILD = "none"
_NAME = re.compile(rf"{RECORDS_FOLDER}/(\d{{8}})-({NO_BUILD}|[0-9a-f]{{16}})-([0-9a-f]{{16}})\.json")


class RecordName(NamedTuple):
    """All that the history needs of a record is in the name of its file."""

    number: int
    replaces: str
    build_id: str

    @property
    def path(self) -> str:
        return f"{RECORDS_FOLDER}/{self.number:08}-{self.replaces}-{self.build_id}.json"


@dataclass(frozen=True)
class Publication:
    """What a record holds. The time and commits lie outside the manifest, so that builds stay repeatable."""

    manifest: Manifest
    published_at: str | None = None
    commits: tuple[str, ...] = ()
    # None if it is not known, as for a build that came here by other means.
    has_private: bool | None = None

    @classmethod
    def starting_now(cls, manifest: Manifest, commits: tuple[str, ...], *, has_private: bool) -> Self:
        return cls(manifest, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", commits, has_private)

    @classmethod
    def from_bytes(cls, content: bytes, where: str, *, may_be_outdated: bool = False) -> Self:
        try:
            fields = json.loads(content)
            raw, published_at, commits = fields["manifest"].encode(), fields["published_at"], tuple(fields["commits"])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UnusableIndex(
                f"{where} is damaged, or an earlier release wrote it. Run `amberdex migrate` on the destination, "
                "or publish again."
            ) from None
        manifest = parse_manifest(raw, where, may_be_outdated=may_be_outdated)
        return cls(manifest, published_at, commits, fields.get("has_private"))

    def to_bytes(self) -> bytes:
        # The manifest is held as text, so that a rollback restores its very bytes.
        return json.dumps(vars(self) | {"manifest": self.manifest.raw.decode()}).encode()


def list_records(target: Target) -> list[RecordName]:
    """The newest first."""
    matches = filter(None, map(_NAME.fullmatch, target.list(RECORDS_FOLDER)))
    return sorted((RecordName(int(match[1]), match[2], match[3]) for match in matches), reverse=True)


def read_record(target: Target, record: RecordName) -> Publication | None:
    """None if it was pruned meanwhile."""
    stored = target.read(record.path)
    return Publication.from_bytes(stored[0], record.path) if stored else None


def chain(records: list[RecordName], current: Manifest | None) -> list[RecordName]:
    """The current build's record, then those of the builds before it."""
    found, wanted = [], current and current.build_id
    for record in records:
        if record.build_id == wanted:
            found.append(record)
            wanted = record.replaces
    return found
