"""The library's entry point: validate, choose what is visible, and answer from one build."""

import copy
import os
import threading
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from amberdex._errors import AmberdexError, InvalidRequest, NoReranker, NoSemantics, UnusableIndex, damaged, quoted
from amberdex._operations.context import Context
from amberdex._request import validate
from amberdex._results import Document, Pack, Related, Response, Sessions, Status, Verification
from amberdex._store.cache import Cache, memory_budget
from amberdex._store.local import LocalStore, Store, default_location
from amberdex._store.snapshot import Snapshot
from amberdex._visibility import EVERYTHING, Grant

Result = Response | Document | Pack | Status | Sessions | Related

_MAX_ATTEMPTS = 20
_SCOPES_WARMED = 8


def open(location: str | os.PathLike[str] | None = None) -> "Index":
    """Open a folder, an s3:// or an https:// index; by default AMBERDEX_INDEX or the nearest .amberdex/."""
    return Index(location)


class Index:
    """A read-only index. It is thread-safe, and follows new builds at its location."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        if location is not None and (not isinstance(location, str | os.PathLike) or "\0" in str(location)):
            raise InvalidRequest(f"The location must be a path or a URL, not {quoted(location)}.")
        self._builds = _Builds(_open_store(os.fspath(location) if location else default_location()))
        self._grant = EVERYTHING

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

    def status(self, **parameters: Any) -> Status:
        """Counts of documents and vectors in the scopes asked for."""
        return cast(Status, self._call("status", parameters))

    def verify(self) -> Verification:
        """Check the size, hash and row count of every file, and that this installation makes the same terms."""
        from amberdex._operations.verify import faults_of

        snapshot = self._builds.current()
        while (faults := faults_of(snapshot)) and (newest := self._builds.current(fresh=True)) is not snapshot:
            snapshot = newest
        manifest = snapshot.manifest
        files = len(set(manifest.files()))
        return Verification(ok=not faults, build_id=manifest.build_id, files=files, faults=faults)

    def _warm_up(self) -> None:
        """Load the model, and what every search of the largest scopes needs."""
        live = (segment for segment in self._builds.current().manifest.segments if not segment.archived)
        for segment in sorted(live, key=lambda segment: -segment.chunks)[:_SCOPES_WARMED]:
            self.search("warm up", scopes=[segment.scope], limit=1)

    def _restricted(self, grant: Grant) -> "Index":
        view = copy.copy(self)
        view._grant = grant
        return view

    def _call(self, operation: str, given: Mapping[str, object]) -> Result:
        """Front ends come here directly, since their parameter names are data and may not even be identifiers."""
        request = validate(operation, given)
        builds: _Builds = self._builds
        context: Context = Context(builds.current(), request, self._grant)
        for _ in range(_MAX_ATTEMPTS):
            try:
                result = _run(operation, context)
            except UnusableIndex as error:
                context = self._recover(context, error)
            else:
                if not context.on_earlier_build:
                    builds.last_good = context.snapshot
                result.warnings += context.fallbacks
                result.warnings += filter(None, [context.snapshot.analyzer_fault, builds.store.warning])
                return result
        raise UnusableIndex("The index is being replaced faster than it can be read. Try again.")

    def _recover(self, failed: Context, error: UnusableIndex) -> Context:
        """The next thing to try after a file could not be used."""
        builds = self._builds
        if not failed.on_earlier_build and isinstance(error, NoSemantics | NoReranker) and not error.__cause__:
            return failed.without(error)  # the build never had it
        newest = builds.current(fresh=True)
        if newest is not failed.snapshot and not failed.on_earlier_build:
            return Context(newest, failed.request, self._grant)  # a rebuild pruned the file
        if isinstance(error, NoSemantics | NoReranker):
            return failed.without(error)
        earlier = builds.last_good
        if earlier and earlier is not failed.snapshot and not failed.on_earlier_build:
            warning = f"Answered from the earlier build {earlier.manifest.build_id}. {error}"
            return Context(earlier, failed.request, self._grant, (warning,), on_earlier_build=True)
        raise error


def _run(operation: str, context: Context) -> Result:
    request, snapshot = context.request, context.snapshot
    needs_model = operation in ("search", "pack") and request.mode != "lexical" and request.query.strip()
    if needs_model and context.can_embed and context.visible.segments:
        snapshot.start_loading_the_encoder()
    # Imported only now, so that numpy and the model load side by side.
    module = import_module(f"amberdex._operations.{operation}")
    try:
        result = cast(Result, getattr(module, operation)(context))
        if isinstance(result, Response) and any(hit.session for hit in result.hits):
            from amberdex._search.conversations import add_titles

            add_titles(result.hits, context.corpus(), snapshot.cache)
        return result
    except AmberdexError:
        raise
    except Exception as error:
        # A large file is not hashed before it is read, so its damage can show as any error at all.
        for file in (
            file for entry in context.visible.segments for part in entry.stored for file in part.files.values()
        ):
            if fault := snapshot.store.fault(file, thorough=True):
                raise damaged(fault) from error
        raise


class _Builds:
    """The snapshots of one location, shared by an index and its restricted views."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.last_good: Snapshot | None = None
        self._cache = Cache(memory_budget())
        self._swapping = threading.Lock()
        self._snapshot = Snapshot(store.manifest(), store, self._cache)

    def current(self, *, fresh: bool = False) -> Snapshot:
        manifest = self.store.manifest(fresh=fresh)
        with self._swapping:
            if manifest.build_id != self._snapshot.manifest.build_id or (not fresh and self.store.let_go_if_full()):
                self._snapshot = Snapshot(manifest, self.store, self._cache, self._snapshot)
            return self._snapshot


def _open_store(location: str) -> Store:
    if "://" not in location:
        return LocalStore(Path(location))
    from amberdex._store.remote import RemoteStore

    return RemoteStore(location)
