"""`pack`: hits or given documents, and what they link to, within a budget of characters."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from amberdex._core.errors import InvalidRequest, NotFound
from amberdex._core.format.vocabulary import to_iso
from amberdex._core.format.zones import Zone
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import MAX_TERM_CHARS, UNSPACED, WORD
from amberdex._core.text.snippets import as_shown
from amberdex._links.outcomes import add_turns
from amberdex._needs import NEEDS_NO_TURNS
from amberdex._operations.context import Context
from amberdex._operations.get import Excerpt, read
from amberdex._operations.named_hits import altered
from amberdex._operations.places import Place, Target, find_by_id, lines_of, referenced, referencing, resolve
from amberdex._operations.related import first_of_each, links_of, subject_of
from amberdex._operations.search import search
from amberdex._quoting import NOTICE, cut_at_a_word
from amberdex._results import Hit, Pack, PackEntry, entry_markdown
from amberdex._search.show.hits import describe

MAX_ENTRIES = 100
_MAX_LOOKUPS = 500
_FOLLOWED = ("edited", "committed", "edited_in", "committed_in", "mentions", "mentioned_by", "used_by")
_MOST_OF_A_RELATION = 3
_QUERY_CHARS = 2000
_REASON_CHARS, _CLAUSES = 200, 4
_LONGEST_TEXT = 1 << 24
_LONGEST_LINE = 1 << 18
_LONG_LINE = 600

# An entry cut shorter than this says too little to be worth its heading.
_LEAST_TEXT = 200
_BLANK_LINE = len("\n\n")


class Candidate(NamedTuple):
    number: int
    whole: PackEntry
    # What is cut where the whole does not fit. For a hit, it starts where that matched.
    excerpt: PackEntry
    # Whether the lines are a file's own, and so end earlier when the text is cut.
    counts_lines: bool

    def size(self, entry: PackEntry | None) -> int:
        return len(entry_markdown(self.number, entry)) + _BLANK_LINE if entry else 0

    def cut_to(self, length: int) -> PackEntry:
        if len(self.whole.text) <= length:
            return self.whole
        entry = replace(self.excerpt, text=start_of(self.excerpt.text, length), truncated=True)
        if self.counts_lines and entry.start_line:
            entry.end_line = entry.start_line + entry.text.count("\n")
        return entry

    def within(self, room: int) -> PackEntry | None:
        if self.size(self.whole) <= room:
            return self.whole
        lengths = range(min(len(self.whole.text), room))
        length = bisect_right(lengths, room, key=lambda length: self.size(self.cut_to(length))) - 1
        entry = self.cut_to(length) if length >= (1 if self.number == 1 else _LEAST_TEXT) else None
        return entry if entry and entry.text else None


@dataclass
class _Item:
    place: Place
    reason: str
    depth: int = 0
    hit: Hit | None = None
    lines: tuple[int | None, int | None] = (None, None)


def pack(context: Context) -> Pack:
    request = context.request
    scopes, corpus = context.visible.scopes, context.corpus()
    build_id = context.snapshot.manifest.build_id
    query = request.query if len(request.query) <= _QUERY_CHARS else cut_at_a_word(request.query, _QUERY_CHARS)
    result = Pack(status="no_match", query=query, scopes=scopes, build_id=build_id, warnings=[], entries=[])
    items = _roots(context, corpus, result.warnings)
    _follow_links(context, items, result.warnings)
    candidates = [_candidate(number, item, request.budget, request.zone) for number, item in enumerate(items, 1)]
    result.entries = spend(candidates, request.budget, corpus)
    if left_out := len(items) - len(result.entries):
        result.warnings.append(f"{left_out} entries did not fit in the budget of {request.budget} characters.")
    result.status = "ok" if result.entries else "no_match"
    return result


def _roots(context: Context, corpus: Corpus, warnings: list[str]) -> list[_Item]:
    items: list[_Item] = []
    for id in context.request.ids:
        try:
            for target in [Target(place) for place in find_by_id(corpus, id)] or [resolve(corpus, id)]:
                item = _Item(target.place, "asked for by id", lines=lines_of(target))
                read(item.place, 1, *item.lines)  # lines that it does not have are refused here
                items += [] if item in items else [item]
        except (NotFound, InvalidRequest) as error:
            warnings.append(str(error))
    if context.request.query.strip():
        response = search(altered(context, needs=NEEDS_NO_TURNS))  # the entries get their own
        warnings += response.warnings
        asked_for = {item.place for item in items if not any(item.lines)}
        for hit in response.hits:
            place = find_by_id(corpus, hit.id, hit.scope)[0]
            if place not in asked_for:
                items.append(_Item(place, f"search hit ({_brief(hit.reason)})", hit=hit))
    return items


def _follow_links(context: Context, items: list[_Item], warnings: list[str]) -> None:
    """Breadth first. A link resolves only in the visible segments of its own scope."""
    seen, lookups, dangling = {item.place for item in items}, 0, 0
    for item in items:  # grows as it goes
        if item.depth == context.request.depth:
            break
        for linked in _links(context, item):
            lookups += 1
            if len(items) >= MAX_ENTRIES or lookups > _MAX_LOOKUPS:
                warnings.append(f"Not every link was followed: a pack has at most {MAX_ENTRIES} entries.")
                return
            dangling += linked is None
            if linked and linked.place not in seen:
                seen.add(linked.place)
                items.append(linked)
    if dangling:
        warnings.append(f"{dangling} link(s) lead to no visible document.")


def _links(context: Context, item: _Item) -> Iterator[_Item | None]:
    """None for a link that leads nowhere."""
    source, id, depth = item.place, item.place.row.id, item.depth + 1
    for reason, field in ((f"conflict of {id}", "conflicts"), (f"reference of {id}", "references")):
        yield from (place and _Item(place, reason, depth) for place in referenced(source, field))
    if context.request.backlinks:
        for reason, field in ((f"conflicts with {id}", "conflicts"), (f"references {id}", "references")):
            yield from (_Item(place, reason, depth) for place in referencing(source, field))
    if context.request.related:
        yield from _related(context, item)


def _related(context: Context, item: _Item) -> Iterator[_Item]:
    line, end_line = (item.hit.start_line, item.hit.end_line) if item.hit else item.lines
    links = links_of(context, subject_of(Target(item.place, line, end_line)), _FOLLOWED)
    for link in first_of_each(links, _MOST_OF_A_RELATION)[0]:
        place = Place(item.place.corpus, link.document)
        number = link.chunk_to_show(place.corpus) if place.row.verbatim else None
        chunk = None if number is None else place.corpus.chunks([number])[0]
        lines = (chunk.start_line, chunk.end_line) if chunk else (None, None)
        yield _Item(place, f"{item.place.row.id} {link.relation}: {link.reason}", item.depth + 1, lines=lines)


def _candidate(number: int, item: _Item, budget: int, zone: Zone) -> Candidate:
    """A hit in a source file is its own lines. Any other is its document, or if need be that from where it matched."""
    place, row, hit = item.place, item.place.row, item.hit
    if hit and row.verbatim and row.kind == "code":
        whole = excerpt = read(place, budget, hit.start_line, hit.end_line)
    else:
        whole = read(place, budget, *item.lines)
        excerpt = _from_the_match(place, hit, budget) if hit else whole
    return Candidate(number, _entry(item, whole, zone), _entry(item, excerpt, zone), row.verbatim)


def _from_the_match(place: Place, hit: Hit, budget: int) -> Excerpt:
    is_in_lines = place.row.verbatim
    excerpt = read(place, budget + _LONGEST_LINE, hit.start_line) if is_in_lines else read(place, _LONGEST_TEXT)
    matched = hit.snippet.strip("…")
    text = excerpt.text if matched in excerpt.text else as_shown(excerpt.text)
    start = max(text.find(matched), 0)
    # A file's passage is shown from its first line, unless it starts far into that line.
    if is_in_lines and start - text.rfind("\n", 0, start) < _LONG_LINE:
        start = 0
    line = excerpt.start_line
    if is_in_lines and line:
        line += text.count("\n", 0, start)
    return excerpt._replace(text=text[start : start + budget], start_line=line)


def _entry(item: _Item, excerpt: Excerpt, zone: Zone) -> PackEntry:
    row, hit = item.place.row, item.hit
    text = excerpt.text.lstrip("\n")
    if row.verbatim and excerpt.start_line and text:
        excerpt = excerpt._replace(start_line=excerpt.start_line + len(excerpt.text) - len(text))
    return PackEntry(
        **describe(item.place.segment, row),
        **excerpt._replace(text=text.rstrip("\n") or row.properties or "")._asdict(),
        updated_local=zone.shown(to_iso(row.updated_at)),
        reason=item.reason,
        depth=item.depth,
        confidence=hit.confidence if hit else None,
        stance=hit.stance if hit else None,
    )


def _brief(reason: str) -> str:
    """A reason quotes the query's words, of which a long query has many. Its verdicts come last."""
    if len(reason) <= _REASON_CHARS:
        return reason
    return "; ".join(cut_at_a_word(clause, _REASON_CHARS // _CLAUSES) for clause in reason.split("; ")[-_CLAUSES:])


def spend(candidates: list[Candidate], budget: int, corpus: Corpus) -> list[PackEntry]:
    room = budget - len(f"{NOTICE}\n")
    roots = _with_turns([candidate for candidate in candidates if not candidate.whole.depth], corpus)
    chosen = list(zip(roots, _best_first(roots, room), strict=True))
    entries = [entry for _, entry in chosen if entry]
    room -= sum(root.size(entry) for root, entry in chosen)
    # A turn only makes an entry longer, so it is not read for one that has no room without it.
    links = _with_turns(_fitting(candidates[len(roots) :], room), corpus)
    return entries + _evenly(_fitting(links, room), room) if entries else []


def _with_turns(candidates: list[Candidate], corpus: Corpus) -> list[Candidate]:
    add_turns((entry for each in candidates for entry in (each.whole, each.excerpt)), corpus)
    return candidates


def _best_first(roots: list[Candidate], room: int) -> list[PackEntry | None]:
    """Each is whole if it fits. One that does not leaves half of the room to the rest, and gets what they leave."""
    entries = []
    for root in roots:
        half = None if root.size(root.whole) <= room else root.within(room // 2)
        entries.append(half or root.within(room))
        room -= root.size(entries[-1])
    for position, root in enumerate(roots):
        room += root.size(entries[position])
        entries[position] = root.within(room) or entries[position]
        room -= root.size(entries[position])
    return entries


def _fitting(links: list[Candidate], room: int) -> list[Candidate]:
    """As many as fit with their least text, in order."""
    sizes = accumulate(link.size(link.cut_to(_LEAST_TEXT)) for link in links)
    return links[: bisect_right(list(sizes), room)]


def _evenly(links: list[Candidate], room: int) -> list[PackEntry]:
    """Every text is cut to the one length that uses up the room."""
    longer = range(_LEAST_TEXT + 1, room)
    more = bisect_right(longer, room, key=lambda length: sum(link.size(link.cut_to(length)) for link in links))
    return [link.cut_to(_LEAST_TEXT + more) for link in links]


def start_of(text: str, most: int) -> str:
    """Up to the end of a word. Only a script without spaces, or a run too long to be a word, is cut anywhere."""
    if len(text) <= most:
        return text
    nearby = range(most, max(most - MAX_TERM_CHARS, 0), -1)
    end = next((at for at in nearby if text[at].isspace()), None)
    if end is None:
        words = WORD.finditer(text, nearby.stop, most + MAX_TERM_CHARS)
        crossing = next((word for word in words if word.start() < most < word.end()), None)
        is_a_word = crossing and len(crossing[0]) <= MAX_TERM_CHARS and not UNSPACED.match(text, most)
        end = crossing.start() if crossing and is_a_word else most
    return text[:end].rstrip()
