"""The work on a batch of documents that needs no other batch: chunking them, and counting their words."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from amberdex._core.format.chunks import ChunkRow, NewChunk
from amberdex._core.format.citations import cites_among
from amberdex._core.format.documents import DocumentRow, Labels, NewDocument
from amberdex._core.format.vocabulary import DIGEST_BYTES, Trait
from amberdex._core.text.asking import has_an_error, is_a_question
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.documents.chunks import Chunk, Window, chunk
from amberdex_pipeline.documents.narration import is_narration
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.transcripts.work import is_report
from amberdex_pipeline.index.counting import Counted, Field, WordCounter
from amberdex_pipeline.index.embedding.abridging import words_to_embed

_TRAITS_BY_PATH = {
    Trait.TEST: re.compile(
        r"(?:^|[/.])(?i:tests?|__tests__|specs?|testdata|fixtures|__mocks__|e2e)/|(?:^|/)(?:test_|conftest\.)"
        r"|(?:[_.](?:tests?|spec)|(?:^|/)tests?|[a-z]Tests?)\.\w+$"
        # Gradle's source sets, Xcode's targets and Flutter's folders; then names that only these languages give tests.
        r"|(?:^|/)(?:src/[a-z]\w*Test|src/testFixtures|\w+Tests|integration_test|test_driver)/"
        r"|[a-z](?:Spec|Suite|IT)\.(?:kt|scala|swift)$|\.(?:bats|tftest\.hcl)$|(?:(?:^|/)test-[^/]*|-test)\.(?:ba)?sh$"
    ),
    Trait.EXAMPLE: re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|bench(?:es|marks?))/(?<!com/example/)", re.I),
    Trait.VENDORED: re.compile(r"(?:^|/)_?(?:vendor(?:ed)?|third[_-]?party|node_modules|site-packages)/", re.I),
}
_QUESTION_CHARS = 160
_PASTE_CHARS = 4000
_window = lru_cache(maxsize=1)(Window)


class Fresh(NamedTuple):
    """A document of the segment with this number, still to be chunked."""

    segment: int
    document: Document
    digest: bytes

    @property
    def size(self) -> int:
        return len(self.document.text)


class Kept(NamedTuple):
    """A document with its chunks, as the last build has them or as they were just made."""

    segment: int
    document: NewDocument
    chunks: list[NewChunk]

    @property
    def size(self) -> int:
        return sum(len(piece.row.text) for piece in self.chunks)


class Settings(NamedTuple):
    stemmer: str
    model: LocalModel | None
    # What decides a vector besides its text. A vector is named by a hash of both.
    identity: bytes


class Job(NamedTuple):
    documents: list[Fresh | Kept]
    settings: Settings


class Done(NamedTuple):
    documents: list[Kept]
    counted: Counted
    warnings: list[str]


def run(job: Job) -> Done:
    counter, chunk_count = WordCounter(job.settings.stemmer), 0
    warnings: list[str] = []
    documents = [_chunked(each, job.settings, warnings) if isinstance(each, Fresh) else each for each in job.documents]
    for segment, document, chunks in documents:
        counter.enter(segment)
        for position, piece in enumerate(chunks):
            for field, text in _fields(document, piece, is_first=position == 0):
                if text:
                    counter.add(chunk_count, field, text)
            chunk_count += 1
    return Done(documents, counter.count(chunk_count), warnings)


def _chunked(fresh: Fresh, settings: Settings, warnings: list[str]) -> Kept:
    document = fresh.document
    cut = chunk(document, _window(settings.model), warnings.append)
    traits = _traits(document)
    chunks = [
        _new_chunk(document, piece, words_to_embed(traits, piece, before), settings)
        for before, piece in zip([None, *cut], cut, strict=False)
    ]
    labels = Labels(bool(document.title), document.named_by_path, list(document.aliases))
    return Kept(fresh.segment, NewDocument(_row(document), labels, len(chunks), traits, fresh.digest), chunks)


def _new_chunk(document: Document, piece: Chunk, words: int | None, settings: Settings) -> NewChunk:
    start = end = document.line
    if document.verbatim and document.line:
        start, end = document.line + piece.first, document.line + piece.last
    row = ChunkRow(start, end, piece.heading, piece.text)
    if not settings.model:
        return NewChunk(row, piece.declares, piece.applies, "", None)
    new = NewChunk(row, piece.declares, piece.applies, piece.context, None, words)
    return new._replace(digest=hashlib.sha256(settings.identity + new.embedded_text.encode()).digest()[:DIGEST_BYTES])


def _row(document: Document) -> DocumentRow:
    values = vars(document) | {"title": document.title or document.session_title, "names": document.names()[1:]}
    return DocumentRow._make(values[name] for name in DocumentRow._fields)


def _fields(new: NewDocument, piece: NewChunk, *, is_first: bool) -> Iterable[tuple[Field, str | None]]:
    document, labels = new.row, new.labels
    yield Field.BODY, piece.row.text
    if is_first:
        yield Field.BODY, document.properties
        yield Field.BODY, " ".join(document.source_links)
    # A conversation's title finds its opening message. On every message it would drown their own words.
    if is_first and not labels.has_own_title and new.traits & Trait.OPENS_THREAD:
        yield Field.LABEL, document.title
    title, heading = (labels.has_own_title and document.title) or "", piece.row.heading or ""
    if labels.named_by_path and document.path:
        folder, name = posixpath.split(document.path)
        yield Field.FOLDER, folder
        yield Field.FILE_NAME, posixpath.splitext(name)[0]
        title = "" if title == name else title
    if not heading.startswith(title):
        yield Field.LABEL, title
    for label in (heading, *document.tags, *labels.aliases):
        yield Field.LABEL, label
    yield Field.SYMBOL, " ".join(piece.declares)
    yield Field.DECORATOR, " ".join(piece.applies)
    yield Field.EXCLUDED, " ".join(document.excludes)


def _only_asks(text: str) -> bool:
    """A longer question also tells something."""
    return (len(text) <= _QUESTION_CHARS and is_a_question(text)) or has_an_error(text[:_PASTE_CHARS])


def _traits(document: Document) -> int:
    traits = Trait.SUBAGENT * document.subagent | Trait.PRIVATE * document.private
    traits |= Trait.CITES * bool(cites_among(document.mentions))
    traits |= Trait.OPENS_CONVERSATION * document.opens_conversation | Trait.OPENS_THREAD * document.opens_thread
    if document.superseded or document.status == "Deprecated":
        traits |= Trait.SUPERSEDED
    if document.superseded_privately and document.status != "Deprecated":
        traits |= Trait.SUPERSEDED_PRIVATELY
    is_reply = document.kind == "message" and document.role == "assistant"
    if document.is_reported or (is_reply and is_narration(document.text)):
        traits |= Trait.NARRATION
    if document.kind == "message" and is_report(document.id):
        traits |= Trait.REPORT
    if document.kind == "message" and document.role == "user" and _only_asks(document.text):
        traits |= Trait.ASKS
    if document.kind == "code" and document.path and document.named_by_path:
        traits |= sum(trait for trait, pattern in _TRAITS_BY_PATH.items() if pattern.search(document.path))
        traits |= Trait.SOURCE_FILE
    return traits
