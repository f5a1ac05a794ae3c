"""Text that the requests of many conversations repeat was written by a program, whichever it was, and is left out."""

import zlib
from statistics import median_low

import numpy as np

from amberdex._core.format.array import Array
from amberdex_pipeline.documents.pieces import ERROR, LEAST_TAGGED_CHARS, PLAIN, Piece
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile

_LEAST_CONVERSATIONS = 5
# Without tags around it, shorter text is a rule that the user repeats.
_LEAST_PLAIN_CHARS = 200


def long_requests(files: list[ReadFile]) -> list[Entry]:
    return [entry for file in files for entry in file.entries if entry.pieces and entry.is_kept]


def piece_keys(requests: list[Entry]) -> Array:
    """Each piece in its scope, once for a conversation with its forks, which open alike, and its sub-agents."""
    openings = {(e.scope, e.session): e.conversation.opening for e in requests if not e.conversation.delegated}
    families: dict[tuple[str, str | None], set[int]] = {}
    for entry in requests:
        session, salt = entry.conversation.parent or entry.session, _salt(entry.scope)
        family = entry.scope, openings.get((entry.scope, session)) or session
        families.setdefault(family, set()).update(hash ^ salt for hash, _, _ in entry.pieces)
    return np.array([key for keys in families.values() for key in keys], np.int64)


class Tally:
    """How many conversations have each piece, of the pieces that many have."""

    def __init__(self, keys: Array) -> None:
        distinct, counts = np.unique(keys, return_counts=True)
        self._keys, self._counts = distinct[counts >= _LEAST_CONVERSATIONS], counts[counts >= _LEAST_CONVERSATIONS]
        self._by_key = dict(zip(self._keys.tolist(), self._counts.tolist(), strict=True))

    def counts(self, keys: Array) -> Array:
        """0 for one that few have."""
        if not self._by_key:
            return np.zeros(len(keys), np.int32)
        places = self._keys[:-1].searchsorted(keys)
        return np.where(self._keys[places] == keys, self._counts[places], 0).astype(np.int32)

    def template_in(self, scope: str, pieces: tuple[Piece, ...]) -> tuple[int, ...]:
        salt = _salt(scope)
        return _template_in(pieces, {hash: count for hash, _, _ in pieces if (count := self._by_key.get(hash ^ salt))})


def drop_templates(
    files: list[ReadFile], requests: list[tuple[Entry, Links]], tally: Tally
) -> list[tuple[Entry, Links]]:
    """Returns `requests`, in which one that was nothing but a template has left its files to the next message."""
    emptied = set()
    for entry in long_requests(files):
        entry.template = tally.template_in(entry.scope, entry.pieces)
        if len(entry.template) == len(entry.pieces):
            emptied.add(entry)
    heirs = _drop(emptied)
    moved = [(heir, Links(None, *entry.kept_links)) for entry, heir in heirs.items() if entry.kept_links]
    return [(heirs.get(entry, entry), links) for entry, links in requests] + moved


def _salt(scope: str) -> int:
    return zlib.crc32(scope.encode(errors="surrogatepass"))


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
