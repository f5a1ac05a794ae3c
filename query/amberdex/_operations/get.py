"""`get`: a document put together again from its chunks. It never touches the sources."""

from typing import NamedTuple

from amberdex._errors import InvalidRequest, NotFound, choices, quoted
from amberdex._format.documents import DocumentRow
from amberdex._format.manifest import SegmentEntry
from amberdex._operations.context import Context
from amberdex._results import Document
from amberdex._search.show import describe
from amberdex._store.corpus import Corpus

_CHUNKS_AT_ONCE = 64


class Place(NamedTuple):
    corpus: Corpus
    document: int

    @property
    def row(self) -> DocumentRow:
        return self.corpus.documents([self.document])[0]

    @property
    def segment(self) -> SegmentEntry:
        return self.corpus.entry_of(self.document)


class Excerpt(NamedTuple):
    text: str
    start_line: int | None
    end_line: int | None
    truncated: bool


def find_by_id(corpus: Corpus, id: str, scope: str | None = None) -> list[Place]:
    """At most one in a scope. An id in another case counts only where there is none in this one."""
    places = [Place(corpus, number) for number in corpus.lookup("id", [id], scope).tolist()]
    if len(places) > 1:
        places = [place for place in places if place.row.id == id] or places
    return list({place.segment.scope: place for place in reversed(places)}.values())[::-1]


def get(context: Context) -> Document:
    request, scopes = context.request, context.visible.scopes
    places = find_by_id(context.corpus(), request.id)
    if not places:
        where = choices(scopes) or "this index"
        raise NotFound(f"No document has the id {quoted(request.id)} in {where}. Search to find its id.")
    if len(places) > 1:
        owners = choices(place.segment.scope for place in places)
        raise InvalidRequest(f"The id {quoted(request.id)} is in several scopes. Name one of: {owners}.")
    place = places[0]
    document = _document(context, place, read(place, request.max_chars, request.start_line, request.end_line))
    if request.around:
        _add_neighbours(context, place, document)
    if any(part.truncated for part in (document, *document.before, *document.after)):
        document.warnings.append(
            f"The text is cut at max_chars ({request.max_chars}). Ask for more, or for a range of lines."
        )
    return document


def read(place: Place, max_chars: int, start: int | None = None, end: int | None = None) -> Excerpt:
    """Lines are a file's own, or count from 1 in the text of a record."""
    row = place.row
    first = line = row.line if row.verbatim and row.line else 1
    if end is not None and end < first:
        raise InvalidRequest(f"end_line is {end}, and the text starts at line {first}. Give a higher one.")
    start, kept, size = max(start or first, first), [], 0
    chunk, stop = place.corpus.layout.first_chunk[place.document : place.document + 2].tolist()
    text = ""
    while chunk < stop and size <= max_chars and (end is None or line <= end):
        batch = range(chunk, min(stop, chunk + _CHUNKS_AT_ONCE))
        chunk = batch.stop
        text = "".join(part.text for part in place.corpus.chunks(batch))
        lines = text.split("\n")
        wanted = lines[max(start - line, 0) : None if end is None else end - line + 1]
        kept.append("\n".join(wanted))
        size += len(kept[-1])
        line += len(lines) - 1
    last = line - text.endswith("\n")
    if chunk == stop and start > last:
        raise InvalidRequest(f"start_line is {start}, and the document ends at line {last}. Give a lower one.")
    whole = "".join(kept)
    text = whole[:max_chars]
    if not row.verbatim:
        return Excerpt(text, row.line, row.line, len(whole) > max_chars)
    return Excerpt(text, start, start + text.removesuffix("\n").count("\n"), len(whole) > max_chars)


def _document(context: Context, place: Place, excerpt: Excerpt) -> Document:
    row = place.row
    return Document(
        **describe(place.segment, row),
        **excerpt._asdict(),
        properties=row.properties,
        references=list(row.references),
        conflicts=list(row.conflicts),
        excludes=list(row.excludes),
        source_links=list(row.source_links),
        build_id=context.snapshot.manifest.build_id,
    )


def _add_neighbours(context: Context, place: Place, document: Document) -> None:
    request = context.request
    if document.session is None:
        document.warnings.append("around applies to the messages of a session, and this is not one.")
        return
    thread = place.corpus.layout.thread
    nearby = range(max(place.document - request.around, 0), min(place.document + request.around + 1, len(thread)))
    numbers = [n for n in nearby if n != place.document and thread[n] == thread[place.document]]
    room = request.max_chars - len(document.text)
    for number in sorted(numbers, key=lambda n: abs(n - place.document)):
        neighbour = Place(place.corpus, number)
        found = _document(context, neighbour, read(neighbour, room))
        room -= len(found.text)
        if number < place.document:
            document.before.insert(0, found)
        else:
            document.after.append(found)
