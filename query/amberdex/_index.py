"""The library's entry point: validate, choose what is visible, and answer from one build."""

import copy
import os
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from amberdex._core.callers import InContext
from amberdex._core.errors import (
    AmberdexError,
    InvalidRequest,
    NoReranker,
    NoSemantics,
    NotFound,
    UnusableIndex,
    damaged,
    quoted,
)
from amberdex._core.format.zones import MACHINE_ZONE, Zone
from amberdex._core.store.builds import Builds
from amberdex._core.store.locations import locations_to_ask
from amberdex._core.store.snapshot import Snapshot
from amberdex._needs import NEEDS_ALL, Needs
from amberdex._operations.context import Context
from amberdex._request import validate
from amberdex._results import Brief, Document, Hit, Memories, Pack, Related, Response, Sessions, Status, Verification
from amberdex._visibility import EVERYTHING, Grant

if TYPE_CHECKING:
    from amberdex._core.store.several_builds import SeveralBuilds

Result = Response | Document | Pack | Status | Sessions | Related | Brief | Memories

Location = str | os.PathLike[str]

_MAX_ATTEMPTS = 20
_MAX_LOCATIONS = 100
_SCOPES_WARMED = 8


def open(location: Location | Sequence[Location] | None = None) -> "Index":
    """Open a folder, an s3:// or an https:// index, or a list of them as one.

    The default is AMBERDEX_INDEX, or the nearest .amberdex/ with the team's index that `setup` has accepted.
    """
    return Index(location)


class Index:
    """A read-only index. It is thread-safe, and follows new builds at its location."""

    def __init__(self, location: Location | Sequence[Location] | None = None) -> None:
        first, *others = locations = _locations(location)
        self._builds: Builds | SeveralBuilds
        if others:
            from amberdex._core.store import several_builds

            self._builds = several_builds.SeveralBuilds(locations)
        else:
            self._builds = Builds(first)
        self._grant = EVERYTHING
        self._zone = MACHINE_ZONE

    @property
    def build_id(self) -> str:
        return self._builds.current().manifest.build_id

    def search(self, query: str = "", **parameters: Any) -> Response:
        """Ranked hits. The keywords are the flags of `amberdex search` in snake case."""
        return cast(Response, self._call("search", {"query": query, **parameters}))

    def get(self, id: str, **parameters: Any) -> Document:
        """A document, some of its lines (`start_line`, `end_line`), or the messages `around` it."""
        return cast(Document, self._call("get", {"id": id, **parameters}))

    def pack(self, query: str = "", **parameters: Any) -> Pack:
        """The hits or given `ids` and what they link to, within a `budget` of characters."""
        return cast(Pack, self._call("pack", {"query": query, **parameters}))

    def sessions(self, **parameters: Any) -> Sessions:
        """The conversations, newest first, each with its first request and last reply."""
        return cast(Sessions, self._call("sessions", parameters))

    def related(self, id: str, **parameters: Any) -> Related:
        """The conversations, commits, notes and code linked to a document, or with `id:LINE` to a definition."""
        return cast(Related, self._call("related", {"id": id, **parameters}))

    def brief(self, **parameters: Any) -> Brief:
        """What a new conversation should know: standing rules, where the last work ended, and what is open."""
        return cast(Brief, self._call("brief", parameters))

    def memories(self, **parameters: Any) -> Memories:
        """The memories and the rules that were only said, newest first, with whose each is and whether it holds."""
        return cast(Memories, self._call("memories", parameters))

    def status(self, **parameters: Any) -> Status:
        """Counts of documents and vectors in the scopes asked for."""
        return cast(Status, self._call("status", parameters))

    def verify(self) -> Verification:
        """Check the size, hash and row count of every file, and that this installation makes the same terms."""
        snapshot = self._builds.current()
        while (faults := _faults(snapshot)) and (newest := self._builds.current(fresh=True)) is not snapshot:
            snapshot = newest
        files = len({file for build in snapshot.builds() for file in build.manifest.files()})
        return Verification(ok=not faults, build_id=snapshot.manifest.build_id, files=files, faults=faults)

    def _warm_up(self) -> None:
        """Load the model, and what every search of the largest scopes needs."""
        live = (segment for segment in self._builds.current().manifest.segments if not segment.archived)
        for segment in sorted(live, key=lambda segment: -segment.chunks)[:_SCOPES_WARMED]:
            self.search("warm up", scopes=[segment.scope], limit=1)

    def _restricted(self, grant: Grant, zone: Zone = MACHINE_ZONE) -> "Index":
        view = copy.copy(self)
        view._grant, view._zone = grant, zone
        return view

    def _call(
        self,
        operation: str,
        given: Mapping[str, object],
        *,
        passages: bool = False,
        in_context: InContext | None = None,
        needs: Needs = NEEDS_ALL,
    ) -> Result:
        """Front ends come here directly, since their parameter names are data and may not even be identifiers."""
        request = validate(operation, given, self._zone)
        request.passages, request.in_context, request.needs = passages, in_context, needs
        builds = self._builds
        context: Context = Context(builds.current(), request, self._grant)
        for _ in range(_MAX_ATTEMPTS):
            try:
                result = _run(operation, context)
            except NotFound as error:
                if not context.snapshot.left_out:
                    raise
                raise NotFound(f"{error} {context.left_out()[0]}") from None
            except UnusableIndex as error:
                context = self._recover(operation, context, error)
            else:
                if not context.on_earlier_build and not context.is_narrowed:
                    builds.last_good = context.snapshot
                result.warnings += (*context.fallbacks, *context.left_out())
                result.warnings += filter(
                    None, [context.snapshot.analyzer_fault, *builds.warnings(context.may_read_all)]
                )
                return result
        raise UnusableIndex("The index is being replaced faster than it can be read. Try again.")

    def _recover(self, operation: str, failed: Context, error: UnusableIndex) -> Context:
        """The next thing to try after a file could not be used."""
        builds = self._builds
        if not failed.on_earlier_build and isinstance(error, NoSemantics | NoReranker) and not error.__cause__:
            return failed.without(error)  # the build never had it
        newest = builds.current(fresh=True)
        is_newer = any(build not in failed.snapshot.builds() for build in newest.builds())
        if is_newer and not failed.on_earlier_build and not failed.is_narrowed:
            return Context(newest, failed.request, self._grant)  # a rebuild pruned the file
        if isinstance(error, NoSemantics | NoReranker):
            return failed.without(error)
        if working := builds.without_the_failing(failed.snapshot, partial(_run_on_one, operation, failed)):
            return Context(working, failed.request, self._grant, is_narrowed=True)
        earlier = builds.last_good
        if earlier and earlier is not failed.snapshot and not failed.on_earlier_build and not failed.is_narrowed:
            warning = f"Answered from the earlier build {earlier.manifest.build_id}. {error}"
            return Context(earlier, failed.request, self._grant, (warning,), on_earlier_build=True)
        raise error


def _run_on_one(operation: str, failed: Context, member: Snapshot) -> Result:
    """On the part of one index that the request may see."""
    from amberdex._core.store.joined import JoinedSnapshot
    from amberdex._core.store.shared_scope import copies_in

    joined = failed.snapshot
    assert isinstance(joined, JoinedSnapshot)
    position = next(position for position, each in joined.members.items() if each is member)
    names = {scope: joined.names[position, scope] for scope in member.manifest.by_scope}
    visible = {(entry.scope, entry.archived) for entry in failed.visible.segments}
    context = Context(member, failed.request, failed.grant, can_embed=False, can_rerank=False)
    context.visible = failed.visible._replace(
        segments=[entry for entry in member.manifest.segments if (names[entry.scope], entry.archived) in visible]
    )
    # Joining a scope reads more than some requests do alone, and also its archive.
    for entry in member.manifest.segments:
        if names[entry.scope] in failed.visible.scopes:
            copies_in(member.segment(entry))
            member.segment(entry).every("supersedes")
    return _run(operation, context)


def _run(operation: str, context: Context) -> Result:
    request, snapshot = context.request, context.snapshot
    needs_model = operation in ("search", "pack") and request.mode != "lexical" and request.query.strip()
    if needs_model and context.can_embed and context.visible.segments:
        context.models.start_loading_the_encoder()
    # Imported only now, so that numpy and the model load side by side.
    module = import_module(f"amberdex._operations.{operation}")
    try:
        result = cast(Result, getattr(module, operation)(context))
        if isinstance(result, Response) and any(hit.session for hit in result.hits):
            from amberdex._search.show.conversations import add_titles

            add_titles(result.hits, context.corpus(), snapshot.cache)
        add_local_times(result, request.zone)
        return result
    except AmberdexError:
        raise
    except Exception as error:
        # A mapped file can be damaged after it was checked, which shows as any error at all.
        for file in (
            file for entry in context.visible.segments for part in entry.stored for file in part.files.values()
        ):
            if fault := snapshot.store.fault(file, thorough=True):
                raise damaged(fault) from error
        raise


def _faults(snapshot: Snapshot) -> list[str]:
    from amberdex._operations.verify import faults_of

    return [*snapshot.left_out.values(), *(fault for build in snapshot.builds() for fault in faults_of(build))]


def _locations(given: object) -> list[str]:
    if given is None or given == "":
        return locations_to_ask(None)
    listed: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not 0 < len(listed) <= _MAX_LOCATIONS:
        raise InvalidRequest(f"The list has {len(listed)} locations. Give from 1 to {_MAX_LOCATIONS}.")
    for location in listed:
        if not isinstance(location, str | os.PathLike) or not str(location) or "\0" in str(location):
            raise InvalidRequest(f"The location must be a path or a URL, not {quoted(location)}.")
    return list(dict.fromkeys(map(os.fspath, listed)))


def add_local_times(result: object, zone: Zone) -> None:
    """A pack's entries have theirs already, since they count against its budget."""
    dated: list[Hit | Document] = []
    if isinstance(result, Response):
        dated += result.hits
    elif isinstance(result, Related):
        dated += result.entries
    elif isinstance(result, Document):
        dated += (*result.before, result, *result.after)
    elif isinstance(result, Sessions):
        for session in result.sessions:
            session.started_local, session.ended_local = zone.shown(session.started_at), zone.shown(session.ended_at)
    for item in dated:
        item.updated_local = zone.shown(item.updated_at)
