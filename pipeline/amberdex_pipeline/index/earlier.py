"""The chunks that the last build made of a document, which spare parsing it again if it has not changed."""

import numpy as np

from amberdex._format.chunks import NewChunk
from amberdex._format.vocabulary import DIGEST_BYTES
from amberdex._store.segment import Segment


class EarlierChunks:
    """Of an intact segment, whose vectors are therefore stored too."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        digests = segment.document_table.digests().view(f"V{DIGEST_BYTES}").tolist()
        self._numbers = {digest: number for number, digest in enumerate(digests)}
        self._first_chunks = np.concatenate([[0], segment.document_table.facts().chunks.cumsum()])

    def of(self, digest: bytes) -> list[NewChunk] | None:
        if (number := self._numbers.get(digest)) is None:
            return None
        return self._segment.chunk_table.read_whole(*self._first_chunks[number : number + 2].tolist())
