"""For an index without the analyzer's fingerprint: its terms, compared with those that its texts give here."""

from collections import Counter
from collections.abc import Iterator

from amberdex._format.tables import PIECE_ROWS, ChunkRow, DocumentRow
from amberdex._store.segment import Segment
from amberdex._text.analyzer import Analyzer
from amberdex._text.drift import other_terms

_CHUNKS_SAMPLED = 3


def unindexed_terms(segment: Segment, analyzer: Analyzer) -> list[str]:
    """The terms that more chunks have than the index says, the commonest first. Reads every text."""
    found: Counter[str] = Counter()
    owners = segment.layout.chunk_document.tolist()
    for start in range(0, len(owners), PIECE_ROWS):
        numbers = range(start, min(start + PIECE_ROWS, len(owners)))
        documents = segment.documents(owners[number] for number in numbers)
        for chunk, document in zip(segment.chunks(numbers), documents, strict=True):
            found.update({term for text in _indexed_texts(chunk, document) for term in analyzer.terms(text)})
    indexed = segment.chunks_by_term()
    missing = [term for term, chunks in found.items() if chunks > indexed.get(term, 0)]
    return sorted(missing, key=lambda term: (-found[term], term))


def is_indexed_otherwise(word: str, segments: list[Segment], analyzer: Analyzer) -> bool:
    """Whether a word that has no postings is in a text after all. Reads only a few chunks, so it can miss it."""
    term = analyzer.word(word).whole
    if not term:
        return False
    others = other_terms(analyzer, word)
    for segment in segments:
        for postings in filter(None, segment.postings(others)):
            sample = segment.chunks(postings.chunk[:_CHUNKS_SAMPLED].tolist())
            if any(term in analyzer.terms(f"{chunk.heading or ''}\n{chunk.text}") for chunk in sample):
                return True
    return False


def _indexed_texts(chunk: ChunkRow, document: DocumentRow) -> Iterator[str]:
    """Those that a build is sure to have indexed. It leaves out a title that the heading or the path repeats."""
    title, heading = document.title or "", chunk.heading or ""
    yield from (chunk.text, heading, *document.tags)
    if not heading.startswith(title) and not (document.path or "").endswith(title):
        yield title
