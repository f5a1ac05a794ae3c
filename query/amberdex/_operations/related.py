"""`related`: why a file or a definition is as it is, and what else touches it; or what a message or commit led to."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from amberdex._core.errors import InvalidRequest, quoted
from amberdex._core.format.vocabulary import RELATIONS, Trait
from amberdex._core.text.analyzer import fold
from amberdex._links import history, in_lines, mentions, usage
from amberdex._links.outcomes import add_turns
from amberdex._links.reasons import reason_for, weighed_words
from amberdex._links.subject import Link, Subject, at_line, whole
from amberdex._operations.context import Context
from amberdex._operations.places import Place, Target, referenced, referencing, resolve_loosely
from amberdex._results import Related, RelatedEntry, fields_of
from amberdex._search.retrieve.in_context import documents_in
from amberdex._search.show.conversations import add_titles
from amberdex._search.show.hits import hit_of

_WEAKER = ("similar", "read")


def related(context: Context) -> Related:
    request, corpus = context.request, context.corpus()
    subject = subject_of(resolve_loosely(corpus, request.id, context.snapshot))
    links = links_of(context, subject, request.relations or RELATIONS)
    is_a_change = subject.row.kind in ("commit", "message")
    shown, more = first_of_each(
        links if subject.span or is_a_change else _commits_by_date(links, subject), request.limit
    )
    entries = _entries(shown, subject)
    for link, entry in zip(shown, entries, strict=True) if request.with_lines else ():
        entry.lines = in_lines.of_a_link(subject, link)
    add_titles(entries, corpus, context.snapshot.cache)
    add_turns(entries, corpus)
    return Related(
        status="ok" if entries else "no_match",
        id=subject.row.id,
        scope=subject.scope,
        start_line=subject.span and subject.span[0],
        end_line=subject.span and subject.span[1],
        symbol=subject.names[0] if subject.span and subject.names else None,
        scopes=context.visible.scopes,
        build_id=context.snapshot.manifest.build_id,
        warnings=[],
        more=more,
        entries=entries,
        lines=in_lines.of_a_file(subject) if request.with_lines and not is_a_change else {},
        missing=history.missing_files(subject) if is_a_change else [],
    )


def _commits_by_date(links: list[Link], subject: Subject) -> list[Link]:
    """The newest first. The other links keep their places."""
    times = subject.corpus.layout.updated_at
    commits = (link for link in links if link.relation == "committed_in")
    by_date = iter(sorted(commits, key=lambda link: -times.item(link.document)))
    return [next(by_date) if link.relation == "committed_in" else link for link in links]


def subject_of(target: Target) -> Subject:
    corpus, document = target.place
    subject = whole(corpus, document)
    if target.line is None or not subject.row.verbatim:
        return subject
    final = corpus.chunks(corpus.chunks_of(document)[-1:])[0]
    # A chunk's `end_line` is its last line with text, and `get` also takes the blank ones after it.
    last = (final.end_line or 0) + final.text[len(final.text.rstrip()) :].removesuffix("\n").count("\n")
    if target.line > last:
        raise InvalidRequest(f"{quoted(subject.row.id)} ends at line {last}. Give a line up to that.")
    return at_line(subject, target.line, target.end_line)


def first_of_each(links: list[Link], limit: int) -> tuple[list[Link], dict[str, int]]:
    """The first of each relation, and how many of each are left out."""
    counts: Counter[str] = Counter()
    kept = []
    for link in links:
        counts[link.relation] += 1
        if counts[link.relation] <= limit:
            kept.append(link)
    return kept, {relation: count - limit for relation, count in counts.items() if count > limit}


def links_of(context: Context, subject: Subject, relations: tuple[str, ...]) -> list[Link]:
    """The close ones first, then by relation. A document is there once in a relation, and not in one that says less."""
    links: dict[tuple[str, int], Link] = {}
    linked = set()
    known = documents_in(in_context, subject.corpus) if (in_context := context.request.in_context) else None
    for link in _every_link(context, subject, relations):
        if known is not None and known[link.document]:
            continue
        is_itself = link.document == subject.document and link.relation != "used_by"
        if link.relation in relations and not is_itself and not (link.relation in _WEAKER and link.document in linked):
            links.setdefault((link.relation, link.document), link)
            linked.add(link.document)
    for relation, stronger in (("mentions", "references"), ("mentioned_by", "referenced_by")):
        links = {key: link for key, link in links.items() if key[0] != relation or (stronger, key[1]) not in links}
    return sorted(links.values(), key=lambda link: (not link.is_close, RELATIONS.index(link.relation)))


def _every_link(context: Context, subject: Subject, relations: tuple[str, ...]) -> Iterator[Link]:
    analyzer, model, row = context.snapshot.analyzer, context.models.manifest.model, subject.row
    if row.kind == "commit":
        yield from history.of_a_commit(subject)
    elif row.kind == "message":
        yield from history.of_a_message(subject)
    else:
        yield from history.of_a_file(subject)
    if row.kind not in ("commit", "message") and "mentioned_by" in relations:
        yield from mentions.mentioned_by(subject, analyzer)
    if row.kind in ("memory", "note") and "mentions" in relations:
        yield from mentions.mentions(subject, analyzer)
    is_source = subject.corpus.layout.traits[subject.document] & Trait.SOURCE_FILE
    if is_source and "used_by" in relations:
        yield from usage.used_by(subject, analyzer)
    if is_source and "uses" in relations:
        yield from usage.uses(subject, analyzer)
    own = Place(subject.corpus, subject.document)
    for field, verb in (("references", "references"), ("conflicts", "conflicts with")):
        for place in filter(None, referenced(own, field)):
            yield Link("references", place.document, f"{row.id} {verb} it")
        for place in referencing(own, field):
            yield Link("referenced_by", place.document, f"{verb} {row.id}")
    if model and context.can_embed and "similar" in relations:
        from amberdex._links.similar import similar  # the other links do without FAISS

        yield from similar(subject, model.settings.calibration)


def _entries(links: list[Link], subject: Subject) -> list[RelatedEntry]:
    corpus = subject.corpus
    found = ((link.chunk_to_show(corpus), link.document) for link in links)
    chunks = [corpus.layout.first_chunk.item(document) if chunk is None else chunk for chunk, document in found]
    entries, wanted = [], cache(partial(weighed_words, subject))
    for link, row, chunk in zip(links, *corpus.both([link.document for link in links], chunks), strict=True):
        confidence = "strong" if link.is_certain else "moderate"
        hit = hit_of(corpus.entry_of(link.document), row, chunk, list(map(fold, link.names)), confidence, link.reason)
        entries.append(RelatedEntry(**fields_of(hit), relation=link.relation))
        if link.relation == "edited_in" and subject.row.kind != "commit":
            _add_reason(entries[-1], subject, link.document, wanted())
    return entries


def _add_reason(entry: RelatedEntry, subject: Subject, request: int, wanted: dict[str, float]) -> None:
    asked, reply = reason_for(subject, request, wanted)
    if asked:
        entry.snippet, entry.highlights = asked.text, []
    if reply:
        entry.reply, entry.reply_id = reply.text, subject.corpus.documents([reply.document])[0].id
