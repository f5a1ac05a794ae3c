"""An index behind a URL. Files are fetched when a query first needs them."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amberdex._errors import UnusableIndex
from amberdex._format.manifest import MANIFEST, MAX_MANIFEST_BYTES, File, Manifest, parse_manifest
from amberdex._store.cache import number_from_environment
from amberdex._store.downloads import Downloads, download_fault
from amberdex._store.local import HASHED_AT_FIRST_USE
from amberdex._store.origins import Unavailable, origin_at

_REFRESH_SECONDS = 10


class RemoteStore:
    def __init__(self, location: str) -> None:
        self.warning: str | None = None
        self._origin = origin_at(location)
        self._downloads = Downloads()
        self._remembered = self._downloads.folder / f"{hashlib.sha256(ascii(location).encode()).hexdigest()[:32]}.json"
        self._interval = number_from_environment("AMBERDEX_REFRESH_SECONDS", _REFRESH_SECONDS)
        self._refreshing, self._fetching = threading.Lock(), threading.Lock()
        self._hashed: set[str] = set()
        self._checked_at, self._down_until = time.monotonic(), 0.0
        try:
            self._manifest = self._read_manifest(None)
        except Unavailable as error:
            if not (error.is_outage and self._remembered.exists()):
                raise UnusableIndex(
                    f"{location.partition('?')[0]}/{MANIFEST} cannot be fetched ({error}). Check the URL, the "
                    "network and the credentials, or run `amberdex publish`."
                ) from None
            self._manifest = parse_manifest(self._remembered.read_bytes(), MANIFEST)
            self._note_failure(error)

    def manifest(self, *, fresh: bool = False) -> Manifest:
        is_due = fresh or time.monotonic() - self._checked_at >= self._interval
        # One caller asks the origin; the others go on with what there is.
        if is_due and self._refreshing.acquire(blocking=fresh):
            try:
                self._checked_at = time.monotonic()
                self._manifest, self.warning = self._read_manifest(self._manifest), None
            except (Unavailable, UnusableIndex) as error:
                self._note_failure(error)
            finally:
                self._refreshing.release()
        return self._manifest

    def path(self, file: File) -> Path:
        path = self._downloads.folder / file.path
        thorough = file.size <= HASHED_AT_FIRST_USE and file.path not in self._hashed
        if file.fault(path, thorough=thorough):
            with self._fetching:
                if file.fault(path, thorough=thorough):
                    try:
                        self._downloads.store(file, self._read(file.path))
                    except Unavailable as error:
                        raise UnusableIndex(f"{file.path} cannot be fetched ({error}). Try again later.") from None
        self._hashed.add(file.path)
        return self._downloads.used(path)

    def fault(self, file: File, *, thorough: bool) -> str | None:
        try:
            return download_fault(file, self._origin.read(file.path)) if thorough else None
        except Unavailable as error:
            return f"{file.path} cannot be fetched ({error})"

    def _read(self, name: str) -> Iterator[bytes]:
        """After an outage it fails at once for a while, so that not every request waits for a timeout."""
        if time.monotonic() < self._down_until:
            raise Unavailable("the origin is down", is_outage=True)
        try:
            yield from self._origin.read(name)
        except Unavailable as error:
            if error.is_outage:
                self._down_until = time.monotonic() + self._interval
            raise

    def _read_manifest(self, known: Manifest | None) -> Manifest:
        raw = bytearray()
        for block in self._read(MANIFEST):
            raw += block
            if len(raw) > MAX_MANIFEST_BYTES:
                break
        if known and known.raw == raw:
            return known
        manifest = parse_manifest(bytes(raw), f"The remote {MANIFEST}")
        self._hashed = set()
        with suppress(UnusableIndex), self._downloads.writing(self._remembered) as stream:
            stream.write(raw)
        return manifest

    def _note_failure(self, error: Exception) -> None:
        self.warning = f"Answered from the last known build, as no newer manifest could be read ({error})."
