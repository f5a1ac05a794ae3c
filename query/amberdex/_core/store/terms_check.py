"""For an index without the analyzer's fingerprint: its terms, compared with those that its texts give here."""

from collections import Counter
from collections.abc import Iterator

from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentRow
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import Analyzer
from amberdex._core.text.drift import other_terms

_CHUNKS_SAMPLED = 3
_BATCH = 256


def unindexed_terms(corpus: Corpus, indexed: dict[str, int], analyzer: Analyzer) -> list[str]:
    """The terms that more chunks have than the index says, the commonest first. Reads every text."""
    found: Counter[str] = Counter()
    owners = corpus.layout.chunk_document.tolist()
    for start in range(0, len(owners), _BATCH):
        numbers = range(start, min(start + _BATCH, len(owners)))
        for document, chunk in zip(*corpus.both(owners[start : numbers.stop], numbers), strict=True):
            found.update({term for text in _indexed_texts(chunk, document) for term in analyzer.terms(text)})
    missing = [term for term, chunks in found.items() if chunks > indexed.get(term, 0)]
    return sorted(missing, key=lambda term: (-found[term], term))


def is_indexed_otherwise(word: str, corpus: Corpus, analyzer: Analyzer) -> bool:
    """Whether a word that has no postings is in a text after all. Reads only a few chunks, so it can miss it."""
    term = analyzer.word(word).whole
    if not term:
        return False
    found = corpus.postings(other_terms(analyzer, word))
    sample = corpus.chunks([chunk for postings in found for chunk in postings.chunks[:_CHUNKS_SAMPLED].tolist()])
    return any(term in analyzer.terms(f"{chunk.heading or ''}\n{chunk.text}") for chunk in sample)


def _indexed_texts(chunk: ChunkRow, document: DocumentRow) -> Iterator[str]:
    """Those that a build is sure to have indexed. It leaves out a title that the heading or the path repeats."""
    title, heading = document.title or "", chunk.heading or ""
    yield from (chunk.text, heading, *document.tags)
    if not heading.startswith(title) and not (document.path or "").endswith(title):
        yield title
