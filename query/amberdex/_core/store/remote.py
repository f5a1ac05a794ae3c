"""An index behind a URL. Small files and models are fetched whole, and of the others what a query needs."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from weakref import WeakSet

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.guide import Blob
from amberdex._core.format.manifest import MAX_MANIFEST_BYTES, File, Manifest, parse_manifest
from amberdex._core.store.cache import memory_budget, refresh_seconds
from amberdex._core.store.checked import CheckedBlob, bytes_of, is_checked_by_block, load_while_hashing
from amberdex._core.store.downloads import Downloads, download_fault
from amberdex._core.store.local import Item, Result
from amberdex._core.store.origins import RETRIES, NoRanges, Unavailable, origin_at
from amberdex._core.store.partial import PartialBlob
from amberdex._core.store.threads import MOST_THREADS, side_by_side

# Up to this size, one request for the whole file is quicker than one for its guide and more for its blocks.
WHOLE_UP_TO = 512 << 10
_PART_BYTES = 4 << 20
_PARTS_AT_ONCE = 8
# Before each retry, in seconds.
_PAUSES = (0.1, 0.5)


class RemoteStore:
    def __init__(self, location: str) -> None:
        self.warning: str | None = None
        self._origin = origin_at(location)
        self._downloads = Downloads()
        self._remembered = self._downloads.folder / f"{hashlib.sha256(ascii(location).encode()).hexdigest()[:32]}.json"
        self._interval = refresh_seconds()
        self._refreshing = threading.Lock()
        self._fetching: dict[str, threading.Lock] = {}
        self._requests = threading.Semaphore(MOST_THREADS)
        self._has_ranges = True
        self._partial_blobs: WeakSet[PartialBlob] = WeakSet()
        self._counting, self._memory_budget = threading.Lock(), memory_budget()
        self._hashed: set[str] = set()
        self._has_discarded = False
        self._checked_at, self._down_until, self._outage = time.monotonic(), 0.0, ""
        try:
            self._manifest = self._read_manifest(None)
        except Unavailable as error:
            if not (error.is_outage and (remembered := self._last_known_manifest())):
                raise UnusableIndex(
                    f"{location.partition('?')[0]}/{MANIFEST} cannot be fetched ({error}). Check the URL, the "
                    "network and the credentials, or run `amberdex publish`."
                ) from None
            self._manifest = remembered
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

    def let_go_if_full(self) -> bool:
        with self._counting:
            is_full = sum(blob.held_bytes for blob in self._partial_blobs) > self._memory_budget
            if is_full:
                self._partial_blobs.clear()
        return is_full

    def has_discarded(self) -> bool:
        with self._counting:
            has_discarded, self._has_discarded = self._has_discarded, False
        return has_discarded

    def open(self, file: File) -> Blob:
        is_cached_whole = not file.fault(self._downloads.folder / file.path, thorough=False)
        if file.size > WHOLE_UP_TO and self._has_ranges and not is_cached_whole:
            blob = PartialBlob(file, self._downloads, partial(self._part, file))
            with self._counting:
                self._partial_blobs.add(blob)
            return blob
        for _ in range(3):
            with suppress(FileNotFoundError):  # another download may push it out of the cache at any moment
                if is_checked_by_block(file):
                    data = bytes_of(file, self._copy(file, thorough=False))
                    return CheckedBlob(file, data, on_damage=partial(self._discard, file))
                return Blob(file, bytes_of(file, self._copy(file, thorough=file.path not in self._hashed)))
        raise UnusableIndex(f"{file.path} does not stay in the download cache. Raise AMBERDEX_CACHE_MB.")

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return side_by_side(function, items)

    def load(self, file: File, load: Callable[[Path], Result]) -> Result:
        path = self._copy(file, thorough=False)
        if file.path in self._hashed:
            return load(path)
        loaded = load_while_hashing(file, path, load)
        return load(self._copy(file, thorough=True)) if loaded is None else loaded

    def fault(self, file: File, *, thorough: bool) -> str | None:
        if not thorough:
            return None
        if self._downloads.discard_if_damaged(file):
            return f"the cached copy of {file.path} was damaged, and the next reader will fetch it again"
        try:
            return _retried(lambda: download_fault(file, self._origin.read(file.path)))
        except Unavailable as error:
            return f"{file.path} cannot be fetched ({error})"

    def _copy(self, file: File, *, thorough: bool) -> Path:
        """The whole file in the cache, fetched if it is missing or is found to be damaged."""
        path = self._downloads.folder / file.path
        with self._fetching.setdefault(file.path, threading.Lock()):
            if fault := file.fault(path, thorough=thorough):
                try:
                    self._download(file)
                except Unavailable as error:
                    raise _unfetched(file, error) from None
            if fault or thorough:
                self._hashed.add(file.path)
        return self._downloads.used(path)

    def _discard(self, file: File) -> None:
        """Another process may have replaced the copy already, and then it is only this one's view that must go."""
        self._downloads.discard_if_damaged(file)
        with self._counting:
            self._has_discarded = True

    def _download(self, file: File) -> None:
        if file.size > _PART_BYTES and self._has_ranges:
            try:
                return self._downloads.store(file, self._in_parts(file))
            except NoRanges:
                self._has_ranges = False
        return self._ask(lambda: self._downloads.store(file, self._read(file.path, file.size)))

    def _in_parts(self, file: File) -> Iterator[bytes]:
        spans = [(start, min(start + _PART_BYTES, file.size)) for start in range(0, file.size, _PART_BYTES)]
        for first in range(0, len(spans), _PARTS_AT_ONCE):
            yield from side_by_side(partial(self._range, file), spans[first : first + _PARTS_AT_ONCE])

    def _part(self, file: File, start: int, stop: int) -> bytes:
        """From an origin without ranges, the part is read from a copy of the whole."""
        if self._has_ranges:
            try:
                return self._range(file, (start, stop))
            except NoRanges:
                self._has_ranges = False
            except Unavailable as error:
                raise _unfetched(file, error) from None
        return bytes(self.open(file).data[start:stop])

    def _range(self, file: File, span: tuple[int, int]) -> bytes:
        size = span[1] - span[0]
        return self._ask(lambda: _at_most(size, self._read(file.path, size, span)))

    def _ask(self, attempt: Callable[[], Result]) -> Result:
        """After an outage it fails at once for a while, so that not every request waits for a timeout."""
        if time.monotonic() < self._down_until:
            raise Unavailable(self._outage, is_outage=True)
        try:
            return _retried(attempt)
        except Unavailable as error:
            if error.is_outage:
                self._outage, self._down_until = str(error), time.monotonic() + self._interval
            raise

    def _read(self, name: str, size: int = 0, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        """An answer that does not give its length shows a cut only by being under `size`."""
        received = 0
        with self._requests:
            for block in self._origin.read(name, span):
                received += len(block)
                yield block
        if received < size:
            raise Unavailable(f"only {received} of {size} bytes came", is_outage=False, retries=RETRIES)

    def _last_known_manifest(self) -> Manifest | None:
        try:
            return parse_manifest(self._remembered.read_bytes(), MANIFEST)
        except (OSError, UnusableIndex):
            return None

    def _read_manifest(self, known: Manifest | None) -> Manifest:
        raw = self._ask(lambda: _at_most(MAX_MANIFEST_BYTES + 1, self._read(MANIFEST)))
        if raw.lstrip().startswith(b"<"):
            raise Unavailable("a web page came in its place, perhaps one to log in", is_outage=False)
        if known and known.raw == raw:
            return known
        manifest = parse_manifest(raw, f"The remote {MANIFEST}")
        self._hashed, self._fetching = set(), {}
        with suppress(UnusableIndex), self._downloads.writing(self._remembered) as stream:
            stream.write(raw)
        return manifest

    def _note_failure(self, error: Exception) -> None:
        self.warning = f"Answered from the last known build, as no newer manifest could be read ({error})."


def _retried(attempt: Callable[[], Result]) -> Result:
    for retries, pause in enumerate(_PAUSES):
        try:
            return attempt()
        except Unavailable as error:
            if retries >= error.retries:
                raise
        time.sleep(pause)
    return attempt()


def _at_most(size: int, blocks: Iterator[bytes]) -> bytes:
    """Of an origin that sends more than it should, no more is read."""
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > size:
            break
    return bytes(data[:size])


def _unfetched(file: File, error: Unavailable) -> UnusableIndex:
    remedy = "Try again later." if error.is_outage else "Check the origin, or publish the index again."
    return UnusableIndex(f"{file.path} cannot be fetched ({error}). {remedy}")
