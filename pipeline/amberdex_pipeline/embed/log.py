"""A file of named vectors that only grows, so that an interruption loses at most its last record."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amberdex._format.vocabulary import DIGEST_BYTES

DIGEST = np.dtype(f"S{DIGEST_BYTES}")
_BATCH = 8192


class VectorLog:
    def __init__(self, path: Path, vector_bytes: int) -> None:
        self.path = path
        self.record = np.dtype([("digest", DIGEST), ("vector", np.uint8, vector_bytes), ("checksum", "<u4")])

    def append(self, digests: NDArray[Any], vectors: NDArray[np.uint8]) -> None:
        records = np.zeros(len(digests), self.record)
        records["digest"], records["vector"] = digests, vectors
        records["checksum"] = self._checksums(records)
        with self.path.open("ab") as stream:
            size = stream.tell()
            if torn := size % self.record.itemsize:
                stream.truncate(size - torn)
            stream.write(records.tobytes())

    def digests(self) -> NDArray[Any]:
        """In file order. A damaged record has an empty digest, so its text is embedded again."""
        found = [np.empty(0, DIGEST)]
        if self.path.exists():
            with self.path.open("rb") as stream:
                while data := stream.read(_BATCH * self.record.itemsize):
                    records = np.frombuffer(data, self.record, len(data) // self.record.itemsize)
                    found.append(np.where(records["checksum"] == self._checksums(records), records["digest"], b""))
        return np.concatenate(found)

    def read(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """The intact records' names and vectors, for a log that is small enough to hold."""
        data = self.path.read_bytes() if self.path.exists() else b""
        records = np.frombuffer(data, self.record, len(data) // self.record.itemsize)
        intact = records[(records["checksum"] == self._checksums(records)) & (records["digest"] != b"")]
        return intact["digest"], np.ascontiguousarray(intact["vector"])

    def _checksums(self, records: NDArray[Any]) -> NDArray[np.uint32]:
        """A sum weighted by position, which numpy makes for thousands of records at once."""
        words = records.view("<u2").reshape(len(records), self.record.itemsize // 2)[:, :-2]
        sums: NDArray[np.uint32] = words @ np.arange(1, 2 * words.shape[1], 2, dtype=np.uint32)
        return sums
