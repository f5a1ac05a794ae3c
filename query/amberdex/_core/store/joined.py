"""The builds of several indexes as one snapshot. Ranking cannot tell that there are several."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex._core.errors import NO_MODEL, UnusableIndex
from amberdex._core.format.guide import Blob
from amberdex._core.format.manifest import File, Manifest, ModelEntry, SegmentEntry
from amberdex._core.store.cache import Cache
from amberdex._core.store.clones import Names, joint_names
from amberdex._core.store.local import Files, Item, LocalStore, Result
from amberdex._core.store.snapshot import Snapshot

if TYPE_CHECKING:
    from amberdex._core.store.segment import Segment

# A model's files and its measured cosines differ a little from machine to machine. Another model's differ by more.
_CALIBRATION_SLACK = 0.02


class JoinedSnapshot(Snapshot):
    def __init__(
        self,
        members: dict[int, Snapshot],
        left_out: dict[int, str],
        cache: Cache,
        previous: Snapshot | None = None,
        names: Names | None = None,
    ) -> None:
        """Both are keyed by an index's position in the caller's list. `left_out` says why."""
        self.members = members
        self.names = names or joint_names({position: member.manifest for position, member in members.items()})
        self._owners: dict[str, list[tuple[int, SegmentEntry]]] = {}
        alike: dict[tuple[str, bool], list[SegmentEntry]] = {}
        for position, member in members.items():
            for entry in member.manifest.segments:
                scope = self.names[position, entry.scope]
                self._owners.setdefault(scope, []).append((position, entry))
                alike.setdefault((scope, entry.archived), []).append(entry._replace(scope=scope))
        manifests = {position + 1: member.manifest for position, member in members.items()}
        _check_analyzers(manifests)
        no_model = _why_no_model(manifests)
        segments = [_added_up(entries) for _, entries in sorted(alike.items())]
        manifest = _joined(list(manifests.values()), segments, has_model=not no_model)
        super().__init__(manifest, _JoinedFiles(list(members.values())), cache, previous)
        self.left_out = left_out
        self.aliases = {own: joint for (_, own), joint in self.names.items() if own not in self._owners}
        self._narrower: dict[tuple[str, ...], Snapshot] = {}
        self._why_no_model = no_model or NO_MODEL
        self._by_model: dict[tuple[int, ...], Snapshot] = {}
        self._earlier_by_model = previous._by_model if isinstance(previous, JoinedSnapshot) else {}
        self.analyzer_fault = next(filter(None, (member.analyzer_fault for member in members.values())), None)

    def builds(self) -> list[Snapshot]:
        return list(self.members.values())

    def joined_within(self, may_join: Callable[[str], bool]) -> Snapshot:
        renamed = {name for (_, own), joint in self.names.items() if own != joint for name in (own, joint)}
        if all(map(may_join, renamed)):
            return self
        key = tuple(sorted(filter(may_join, renamed)))
        if key not in self._narrower:
            names = joint_names({position: member.manifest for position, member in self.members.items()}, may_join)
            self._narrower.setdefault(key, JoinedSnapshot(self.members, self.left_out, self.cache, self, names))
        return self._narrower[key]

    def as_served(self, entry: SegmentEntry) -> SegmentEntry:
        return self.segment(entry).entry if self._is_shared(entry.scope) else entry

    def with_model_for(self, entries: list[SegmentEntry]) -> Snapshot:
        """Where the indexes' models differ, only those that have the segments need agree."""
        if self.manifest.model:
            return self
        manifests = {
            position + 1: self.members[position].manifest
            for entry in entries
            for position, own in self._owners[entry.scope]
            if own.archived == entry.archived
        }
        if not manifests:
            return self
        manifests = dict(sorted(manifests.items()))
        no_model = _why_no_model(manifests)
        manifest = _joined(list(manifests.values()), [], has_model=not no_model)
        key = tuple(manifests)
        if key not in self._by_model:
            view = Snapshot(manifest, self.store, Cache(0), self._with_the_model(manifest.model))
            view._why_no_model = no_model or NO_MODEL
            self._by_model.setdefault(key, view)
        return self._by_model[key]

    def open_segment(self, entry: SegmentEntry) -> "Segment":
        from amberdex._core.store.shared_scope import as_one_segment

        owners = self._owners[entry.scope]
        if not self._is_shared(entry.scope):
            position, own = owners[0]
            member = self.members[position]
            return member.segment(entry) if own.scope == entry.scope else member.open_segment(entry)
        return as_one_segment(entry, self.store, [(n, self.members[n].segment(own)) for n, own in owners])

    def _is_shared(self, scope: str) -> bool:
        return len({position for position, _ in self._owners[scope]}) > 1

    def _with_the_model(self, model: ModelEntry | None) -> Snapshot | None:
        """One that has it already, so that it is not loaded twice."""
        known = (*self._by_model.values(), *self._earlier_by_model.values())
        return next((view for view in known if view.manifest.model == model), None)


class _JoinedFiles:
    """Files are named by their content, so any index that has one will do, and a local one is best."""

    def __init__(self, members: list[Snapshot]) -> None:
        remote_first = sorted(members, key=lambda member: isinstance(member.store, LocalStore))
        self._stores = {file.path: member.store for member in remote_first for file in member.manifest.files()}
        self._members = remote_first[::-1]
        self._slowest: Files = remote_first[0].store

    def open(self, file: File) -> Blob:
        return self._stores[file.path].open(file)

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self._slowest.each(function, items)

    def load(self, file: File, load: Callable[[Path], Result]) -> Result:
        """The copy of a team's index names a model, and has none."""
        stores = (member.store for member in self._members if file in member.manifest.files())
        whole = (store for store in stores if not store.fault(file, thorough=False))
        return next(whole, self._stores[file.path]).load(file, load)

    def fault(self, file: File, *, thorough: bool) -> str | None:
        return self._stores[file.path].fault(file, thorough=thorough)


def _check_analyzers(manifests: dict[int, Manifest]) -> None:
    if len({manifest.stemmer for manifest in manifests.values()}) > 1:
        stemmers = ", ".join(f"index {number} has {manifest.stemmer}" for number, manifest in manifests.items())
        raise UnusableIndex(
            f"The indexes have different stemmers ({stemmers}), so their words do not compare. "
            "Build them with one `stemmer`, or search them apart."
        )


def _why_no_model(manifests: dict[int, Manifest]) -> str | None:
    models = [manifest.model for manifest in manifests.values()]
    if not any(models):
        return NO_MODEL
    if not all(is_the_same_model(models[0], model) for model in models):
        names = (f"index {n} has {each.model.settings.name if each.model else 'none'}" for n, each in manifests.items())
        return f"The indexes have different models ({', '.join(names)}). Build them with one --model."
    if len({manifest.drafting.whitening.sha256 for manifest in manifests.values() if manifest.drafting}) > 1:
        return "The indexes' drafts were made in different ways. Run `amberdex build` on all but one of them."
    return None


def is_the_same_model(one: ModelEntry | None, other: ModelEntry | None) -> bool:
    if not (one and other) or one.settings._replace(calibration=other.settings.calibration) != other.settings:
        return False
    cosines = zip(one.settings.calibration, other.settings.calibration, strict=True)
    return all(abs(own - others) <= _CALIBRATION_SLACK for own, others in cosines)


def _added_up(entries: list[SegmentEntry]) -> SegmentEntry:
    """Its counts include what several indexes have, which only `as_served` can take off."""
    if len(entries) == 1:
        return entries[0]
    return entries[0]._replace(
        documents=sum(entry.documents for entry in entries),
        chunks=sum(entry.chunks for entry in entries),
        drafts=sum(entry.drafts for entry in entries),
        files={},
        parts=tuple(part for entry in entries for part in entry.stored),
        order=(),
    )


def _joined(manifests: list[Manifest], segments: list[SegmentEntry], *, has_model: bool) -> Manifest:
    synonyms = dict.fromkeys(tuple(group) for manifest in manifests for group in manifest.synonyms)
    return Manifest(
        version=manifests[0].version,
        build_id=hashlib.sha256(" ".join(manifest.build_id for manifest in manifests).encode()).hexdigest()[:16],
        stemmer=manifests[0].stemmer,
        synonyms=list(map(list, synonyms)),
        fingerprint=manifests[0].fingerprint,
        model=manifests[0].model if has_model else None,
        reranker=next(filter(None, (manifest.reranker for manifest in manifests)), None),
        drafting=next(filter(None, (manifest.drafting for manifest in manifests)), None),
        segments=segments,
        raw=b"",
    )
