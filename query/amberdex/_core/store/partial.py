"""A remote file of which only the needed blocks are fetched, each checked before it can be read."""

import mmap
import threading
from collections.abc import Callable, Iterable

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.guide import BLOCK_BYTES, CHECKSUM_BYTES, Blob, block_count, checksum, guide_hash
from amberdex._core.format.manifest import File
from amberdex._core.store.downloads import Downloads
from amberdex._core.store.threads import side_by_side

# Fetching a gap this small takes less time than another request does.
_BRIDGED_BLOCKS = 6
# A longer run is split, since one connection is slower than several.
_BLOCKS_A_REQUEST = 128


class PartialBlob(Blob):
    """The download cache has a sparse copy. A hole in it fails its checksum like any damage, and is fetched."""

    is_partial = True

    def __init__(self, file: File, downloads: Downloads, fetch: Callable[[int, int], bytes]) -> None:
        assert file.guide
        # Memory is taken only for the pages that are written.
        super().__init__(file, memoryview(mmap.mmap(-1, file.size)))
        self.held_bytes = 0
        self._guide = file.guide
        self._downloads = downloads
        self._fetch = fetch
        self._present = bytearray(block_count(file.guide))
        self._lock = threading.Lock()
        self._load_guide()

    def need(self, ranges: Iterable[tuple[int, int]]) -> None:
        blocks = {n for start, stop in ranges for n in range(start // BLOCK_BYTES, -(-stop // BLOCK_BYTES))}
        if not self._missing(blocks):
            return
        with self._lock:
            cached = _runs(self._missing(blocks), bridged=0)
            for run, data in zip(cached, self._downloads.read_parts(self.file, map(self._span, cached)), strict=True):
                self._accept(run, data)
            wanted = _runs(self._missing(blocks), bridged=_BRIDGED_BLOCKS)
            fetched = side_by_side(self._fetch_run, wanted)
            self._downloads.write_parts(
                self.file, [(run.start * BLOCK_BYTES, d) for run, d in zip(wanted, fetched, strict=True)]
            )

    def _load_guide(self) -> None:
        start, stop = self._guide.offset, self._guide.offset + self._guide.size
        (content,) = self._downloads.read_parts(self.file, [(start, stop)])
        if guide_hash(content) != self._guide.hash:
            content = self._fetch(start, stop)
            if guide_hash(content) != self._guide.hash:
                raise self._damaged()
            self._downloads.write_parts(self.file, [(start, content)])
        self.data[start:stop] = content

    def _fetch_run(self, run: range) -> bytes:
        data = self._fetch(*self._span(run))
        if not self._accept(run, data):
            raise self._damaged()
        return data

    def _accept(self, run: range, data: bytes) -> bool:
        """Take the blocks that match their checksums, and say whether all did."""
        is_whole, view = True, memoryview(data)
        for position, number in enumerate(run):
            block = view[position * BLOCK_BYTES : (position + 1) * BLOCK_BYTES]
            at = self._guide.offset + number * CHECKSUM_BYTES
            if checksum(block) != self.data[at : at + CHECKSUM_BYTES]:
                is_whole = False
            elif not self._present[number]:
                self.data[number * BLOCK_BYTES : number * BLOCK_BYTES + len(block)] = block
                self._present[number] = True
                self.held_bytes += len(block)
        return is_whole

    def _missing(self, blocks: set[int]) -> list[int]:
        return sorted(number for number in blocks if not self._present[number])

    def _span(self, run: range) -> tuple[int, int]:
        return run.start * BLOCK_BYTES, min(run.stop * BLOCK_BYTES, self._guide.offset)

    def _damaged(self) -> UnusableIndex:
        return UnusableIndex(
            f"The download is damaged: {self.file.path} does not match its checksums. Publish the index again."
        )


def _runs(blocks: list[int], bridged: int) -> list[range]:
    runs: list[range] = []
    for number in blocks:
        if runs and number - runs[-1].stop <= bridged and number - runs[-1].start < _BLOCKS_A_REQUEST:
            runs[-1] = range(runs[-1].start, number + 1)
        else:
            runs.append(range(number, number + 1))
    return runs
