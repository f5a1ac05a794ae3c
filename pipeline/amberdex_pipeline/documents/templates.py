"""Text that the requests of many conversations repeat was written by a program, whichever it was, and is left out."""

from collections import Counter
from statistics import median_low

from amberdex_pipeline.documents.pieces import ERROR, LEAST_TAGGED_CHARS, PLAIN, Piece
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile

_LEAST_CONVERSATIONS = 5
# Without tags around it, shorter text is a rule that the user repeats.
_LEAST_PLAIN_CHARS = 200


def drop_templates(files: list[ReadFile], requests: list[tuple[Entry, Links]]) -> list[tuple[Entry, Links]]:
    """Returns `requests`, in which one that was nothing but a template has left its files to the next message."""
    scopes: dict[str, list[Entry]] = {}
    for entry in (entry for file in files for entry in file.entries if entry.pieces and entry.is_kept):
        scopes.setdefault(entry.scope, []).append(entry)
    emptied = set()
    for entries in scopes.values():
        counts = _conversations_by_piece(entries)
        for entry in entries:
            entry.template = _template_in(entry.pieces, counts) if counts else ()
            if len(entry.template) == len(entry.pieces):
                emptied.add(entry)
    heirs = _drop(emptied)
    moved = [(heir, Links(None, *entry.kept_links)) for entry, heir in heirs.items() if entry.kept_links]
    return [(heirs.get(entry, entry), links) for entry, links in requests] + moved


def _conversations_by_piece(entries: list[Entry]) -> dict[int, int]:
    """Of those that many have. A conversation counts once with its forks, which open alike, and its sub-agents."""
    openings = {e.session: e.conversation.opening for e in entries if not e.conversation.delegated}
    families: dict[str | None, set[int]] = {}
    for entry in entries:
        session = entry.conversation.parent or entry.session
        families.setdefault(openings.get(session) or session, set()).update(hash for hash, _, _ in entry.pieces)
    counts = Counter(hash for hashes in families.values() for hash in hashes)
    return {hash: count for hash, count in counts.items() if count >= _LEAST_CONVERSATIONS}


def _template_in(pieces: tuple[Piece, ...], counts: dict[int, int]) -> tuple[int, ...]:
    repeated = {number for number, (hash, _, _) in enumerate(pieces) if hash in counts}
    if not repeated:
        return ()
    # What the user often types into a template is still rarer than the template.
    usual = median_low(counts[pieces[number][0]] for number in repeated)
    repeated = {number for number in repeated if 2 * counts[pieces[number][0]] > usual}
    tagged = {number for number in repeated if pieces[number][2] > PLAIN}
    plain = repeated - tagged
    template = tagged if _size(pieces, tagged) >= LEAST_TAGGED_CHARS else set()
    # People paste an error again and again, and quote amid their own words.
    is_pasted = any(pieces[number][2] == ERROR for number in plain) or repeated.isdisjoint((0, len(pieces) - 1))
    if _size(pieces, plain) >= _LEAST_PLAIN_CHARS and not is_pasted:
        template |= plain
    return tuple(sorted(_with_filled_in_lines(pieces, template)))


def _with_filled_in_lines(pieces: tuple[Piece, ...], template: set[int]) -> set[int]:
    """An element that is mostly a template goes whole, if the user's words lie outside it."""
    whole = set(template)
    for element in {pieces[number][2] for number in template} - {PLAIN}:
        inside = {number for number, (_, _, place) in enumerate(pieces) if place == element}
        # A short request between long tags of its own is no template.
        content = inside - {min(inside), max(inside)}
        if 2 * _size(pieces, content & template) > _size(pieces, content):
            whole |= inside
    return whole if len(whole) < len(pieces) else template


def _size(pieces: tuple[Piece, ...], numbers: set[int]) -> int:
    return sum(pieces[number][1] for number in numbers)


def _drop(emptied: set[Entry]) -> dict[Entry, Entry]:
    """Returns the message that follows each."""
    heirs = {}
    for file in {entry.file for entry in emptied}:
        following: Entry | None = None
        for entry in reversed(file.entries):
            if entry not in emptied:
                following = entry if entry.is_kept else following
            elif following and following.conversation is entry.conversation:
                heirs[entry] = following
        file.entries = [entry for entry in file.entries if entry not in emptied]
    return heirs
