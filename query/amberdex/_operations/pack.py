"""`pack`: hits or given documents, and what they link to, within a budget of characters."""

from collections.abc import Iterator
from dataclasses import dataclass

from amberdex._errors import quoted
from amberdex._operations.context import Context
from amberdex._operations.get import Place, find_by_id, read
from amberdex._operations.search import search
from amberdex._render.markdown import pack_markdown
from amberdex._results import Hit, Pack, PackEntry
from amberdex._search.show import describe
from amberdex._store.corpus import Corpus

MAX_ENTRIES = 100
# An entry cut shorter than this says too little to be worth its heading.
_LEAST_TEXT = 200
_MAX_LOOKUPS = 500


@dataclass
class _Item:
    place: Place
    reason: str
    depth: int = 0
    hit: Hit | None = None


def pack(context: Context) -> Pack:
    request = context.request
    scopes, corpus = context.visible.scopes, context.corpus()
    build_id = context.snapshot.manifest.build_id
    result = Pack(status="no_match", query=request.query, scopes=scopes, build_id=build_id, warnings=[], entries=[])
    items = _roots(context, corpus, result.warnings)
    _follow_links(context, items, result.warnings)
    _fill(result, items, request.budget)
    result.status = "ok" if result.entries else "no_match"
    return result


def _roots(context: Context, corpus: Corpus, warnings: list[str]) -> list[_Item]:
    items: list[_Item] = []
    for id in context.request.ids:
        places = find_by_id(corpus, id)
        items += [_Item(place, "asked for by id") for place in places if all(place != i.place for i in items)]
        if not places:
            warnings.append(f"No document has the id {quoted(id)}.")
    if context.request.query.strip():
        response = search(context)
        warnings += response.warnings
        asked_for = {item.place for item in items}
        for hit in response.hits:
            place = find_by_id(corpus, hit.id, hit.scope)[0]
            if place not in asked_for:
                items.append(_Item(place, f"search hit ({hit.reason})", hit=hit))
    return items


def _follow_links(context: Context, items: list[_Item], warnings: list[str]) -> None:
    """Breadth first. A link resolves only in the visible segments of its own scope."""
    seen, lookups, dangling = {item.place for item in items}, 0, 0
    for item in items:  # grows as it goes
        if item.depth == context.request.depth:
            break
        for reason, place in _links(item.place, backlinks=context.request.backlinks):
            lookups += 1
            if len(items) >= MAX_ENTRIES or lookups > _MAX_LOOKUPS:
                warnings.append(f"Not every link was followed: a pack has at most {MAX_ENTRIES} entries.")
                return
            dangling += place is None
            if place and place not in seen:
                seen.add(place)
                items.append(_Item(place, reason, item.depth + 1))
    if dangling:
        warnings.append(f"{dangling} link(s) lead to no visible document.")


def _links(source: Place, *, backlinks: bool) -> Iterator[tuple[str, Place | None]]:
    corpus, row, scope = source.corpus, source.row, source.segment.scope

    def having(field: str, values: list[str]) -> list[Place]:
        return [Place(corpus, number) for number in corpus.lookup(field, values, scope).tolist()]

    for reason, names in ((f"conflict of {row.id}", row.conflicts), (f"reference of {row.id}", row.references)):
        for name in names:
            yield reason, next(iter(find_by_id(corpus, name, scope) or having("names", [name])), None)
    if backlinks:
        for reason, field in ((f"conflicts with {row.id}", "conflicts"), (f"references {row.id}", "references")):
            for place in having(field, [row.id, *row.names]):
                yield reason, place


def _fill(result: Pack, items: list[_Item], budget: int) -> None:
    """As many entries as fit, in order; then every text is cut to the one length that uses up the budget."""
    entries = [_entry(item, budget) for item in items]
    texts = [(entry.text, entry.truncated) for entry in entries]

    def fits(count: int, length: int) -> bool:
        result.entries = entries[:count]
        for entry, (text, truncated) in zip(result.entries, texts, strict=False):
            entry.text, entry.truncated = text[:length], truncated or len(text) > length
        return len(pack_markdown(result)) <= budget

    count = len(entries)
    while count > 1 and not fits(count, _LEAST_TEXT):
        count -= 1
    low, high = 0, budget
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(count, middle) else (low, middle - 1)
    if not fits(count, low):
        result.entries = []
    if left_out := len(entries) - len(result.entries):
        result.warnings.append(f"{left_out} entries did not fit in the budget of {budget} characters.")


def _entry(item: _Item, budget: int) -> PackEntry:
    """A hit in a source file brings its own lines, and a hit in a long note starts where it matched."""
    row, hit = item.place.row, item.hit
    excerpt = read(item.place, budget)
    if hit and row.verbatim and (row.kind == "code" or len(excerpt.text) > budget // 4):
        excerpt = read(item.place, budget, hit.start_line, hit.end_line if row.kind == "code" else None)
    elif hit and len(excerpt.text) > budget // 4:
        whole = read(item.place, 1 << 24).text
        start = max(whole.find(hit.snippet.strip("…")), 0)
        excerpt = excerpt._replace(text=whole[start : start + budget], truncated=start > 0 or excerpt.truncated)
    return PackEntry(
        **describe(item.place.segment, row),
        **excerpt._replace(text=excerpt.text.strip("\n") or row.properties or "")._asdict(),
        reason=item.reason,
        depth=item.depth,
        confidence=hit.confidence if hit else None,
        stance=hit.stance if hit else None,
    )
