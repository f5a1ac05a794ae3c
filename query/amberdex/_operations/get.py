"""`get`: a document put together again from its chunks. It never touches the sources."""

import re
from typing import NamedTuple

from amberdex._core.errors import InvalidRequest, NotFound
from amberdex._links.cited import cited_by, fault_of
from amberdex._operations.context import Context
from amberdex._operations.places import Place, conversation_named, lines_of, resolve_file_loosely
from amberdex._results import Document
from amberdex._search.show.hits import describe
from amberdex._search.successors import successor_ids

_CHUNKS_AT_ONCE = 64
# Each is shown under its id and time, which count against an agent's room too.
_CHARS_A_MESSAGE = 400


class Excerpt(NamedTuple):
    text: str
    start_line: int | None
    end_line: int | None
    truncated: bool


def get(context: Context) -> Document:
    request = context.request
    try:
        target = resolve_file_loosely(context.corpus(), request.id, context.snapshot)
    except NotFound:
        if messages := conversation_named(context.corpus(), request.id):
            return _with_turns(context, messages[0], _conversation(context, messages))
        raise
    place, (start, end) = target.place, lines_of(target)
    if request.start_line or request.end_line:
        start, end = request.start_line or target.line, request.end_line
    if start and end and start > end:
        raise InvalidRequest(f"end_line is {end}, which is before the place's line {start}. Give a higher one.")
    document = _document(context, place, read(place, request.max_chars, start, end, request.offset))
    if request.around:
        _add_neighbours(context, place, document)
    if any(part.truncated for part in (document, *document.before, *document.after)):
        document.warnings.append(
            f"The text is cut at max_chars ({request.max_chars}). Ask for more, or for a range of lines."
        )
    return _with_turns(context, place, document)


def _with_turns(context: Context, place: Place, document: Document) -> Document:
    if not context.request.turns:
        return document
    if document.session and (document.kind == "message" or document.role in ("user", "assistant")):
        # Imported only now, since the hook reads messages too.
        from amberdex._operations.turns import turns_around

        document.turns = turns_around(place, context.request.max_chars)
    else:
        document.warnings.append("turns applies to the messages of a session, and this is not one.")
    return document


def read(place: Place, max_chars: int, start: int | None = None, end: int | None = None, offset: int = 0) -> Excerpt:
    """Lines are a file's own, or count from 1 in the text of a record. `offset` counts from the start of the lines."""
    row = place.row
    first = line = row.line if row.verbatim and row.line else 1
    if end is not None and end < first:
        raise InvalidRequest(f"end_line is {end}, and the text starts at line {first}. Give a higher one.")
    start, kept, size = max(start or first, first), [], 0
    chunk, stop = place.corpus.layout.first_chunk[place.document : place.document + 2].tolist()
    text = ""
    while chunk < stop and size <= offset + max_chars and (end is None or line <= end):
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
    if offset and offset >= len(whole):
        raise InvalidRequest(f"offset is {offset}, and the text has {len(whole)} characters. Give a lower one.")
    text, truncated = whole[offset : offset + max_chars], len(whole) > offset + max_chars
    if not row.verbatim:
        return Excerpt(text, row.line, row.line, truncated)
    start += whole.count("\n", 0, offset)
    return Excerpt(text, start, start + text.removesuffix("\n").count("\n"), truncated)


def _document(context: Context, place: Place, excerpt: Excerpt) -> Document:
    row = place.row
    return Document(
        **describe(place.segment, row),
        **excerpt._asdict(),
        overtaken=fault_of(place.corpus, place.document),
        superseded_by=successor_ids(place.corpus, place.document),
        properties=_properties(place),
        references=list(row.references),
        conflicts=list(row.conflicts),
        excludes=list(row.excludes),
        source_links=list(row.source_links),
        build_id=context.snapshot.manifest.build_id,
    )


def _properties(place: Place) -> str | None:
    """With what it cites where that is today."""
    properties, places = place.row.properties, [each.place for each in cited_by(place.corpus, place.document)]
    listed = re.compile(rf"^cites: [^,\n]*(?:, [^,\n]*){{,{len(places) - 1}}}", re.MULTILINE) if places else None
    return listed.sub(lambda _: f"cites: {', '.join(places)}", properties, 1) if listed and properties else properties


def _conversation(context: Context, messages: list[Place]) -> Document:
    """The first message, with the others after it. `offset` and `max_chars` count through all their texts."""
    request = context.request
    if request.start_line or request.end_line:
        raise InvalidRequest("A conversation has no lines. Give offset, or the id of one of its messages.")
    parts: list[Document] = []
    start, position = 0, request.offset
    stop = request.offset + request.max_chars
    for place in messages:
        if position == stop or len(parts) > request.max_chars // _CHARS_A_MESSAGE:
            break
        end = start + sum(len(chunk.text) for chunk in place.corpus.chunks(place.corpus.chunks_of(place.document)))
        if end > position:
            parts.append(_document(context, place, read(place, stop - position, offset=position - start)))
            position = min(end, stop)
        start = end
    if not parts:
        raise InvalidRequest(f"offset is {position}, and the conversation has {start} characters. Give a lower one.")
    first, last_id = parts[0], messages[-1].row.id
    first.after = parts[1:]
    if parts[-1].truncated or parts[-1].id != last_id:
        first.warnings.append(f"The conversation goes on at offset {position}. Its last message is {last_id}.")
    return first


def _add_neighbours(context: Context, place: Place, document: Document) -> None:
    request = context.request
    if document.session is None or not (document.kind == "message" or document.role):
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
