"""A request's filters as a mask over the documents, applied before any top k is cut.

A filter is a row of the table in `_request.py`, and a function here that is marked with its name.
"""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.format.zones import Zone
from amberdex._core.store.cache import Cache
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.segment import Segment
from amberdex._core.text.analyzer import unicode_forms
from amberdex._request import Request
from amberdex._search.retrieve.in_context import documents_in
from amberdex._search.retrieve.languages import in_language

LEAST_PREFIX = 6
_MOST_NAMED = 5

_TOKEN = re.compile(r"(?<![^/])\*\*/|\*\*|\*|\?|\[!?[\w.-]+\]|.", re.DOTALL)
_ACROSS_FOLDERS = {"**/": "(?:.*?/)??", "**": ".*?"}
_END = "(?=/|$)"


class _Subject(NamedTuple):
    """What a filter works on."""

    corpus: Corpus
    zone: Zone
    cache: Cache


# From the value of its parameter to the documents that it leaves, or None for all.
_Filter = Callable[[_Subject, Any], Array | None]
_FILTERS: dict[str, _Filter] = {}


def allowed_documents(corpus: Corpus, request: Request, cache: Cache, only: Iterable[str] = ()) -> Array | None:
    """None when nothing is filtered out. `only` names the parameters to heed, if not all."""
    subject, values = _Subject(corpus, request.zone, cache), vars(request)
    given = (name for name in only or _FILTERS if values[name] not in (None, ()))
    masks = [mask for name in given if (mask := _FILTERS[name](subject, values[name])) is not None]
    if request.in_context and not values.get("session"):  # who names a session wants all of it
        masks.append(~documents_in(request.in_context, corpus))
    return np.logical_and.reduce(masks) if masks else None


def _filter(parameter: str) -> Callable[[_Filter], _Filter]:
    return lambda function: _FILTERS.setdefault(parameter, function)


@_filter("kinds")
def _of_kinds(subject: _Subject, kinds: tuple[str, ...]) -> Array:
    mask: Array = np.array([kind in kinds for kind in KINDS])[subject.corpus.layout.kind]
    return mask


@_filter("since")
def _since(subject: _Subject, moment: int) -> Array:
    return subject.zone.is_since(subject.corpus.layout.updated_at, moment)


@_filter("until")
def _until(subject: _Subject, moment: int) -> Array:
    return subject.zone.is_until(subject.corpus.layout.updated_at, moment)


@_filter("tags")
def _tagged(subject: _Subject, tags: tuple[str, ...]) -> Array:
    """As in Obsidian, a tag covers those nested below it, and may be written with its `#`."""
    corpus = subject.corpus
    names = {form for tag in tags for name in (tag, tag.lstrip("#").rstrip("/")) for form in unicode_forms(name)}

    def nested(wanted: tuple[int, str]) -> Array:
        segment, name = wanted
        return corpus.segments[segment].every("tags", f"{name}/")[1] + corpus.document_starts[segment]

    below = corpus.each(nested, [(segment, name) for segment in range(len(corpus.segments)) for name in names])
    return _mask(np.concatenate([corpus.lookup("tags", names), *below]), corpus.document_count)


@_filter("status")
def _with_status(subject: _Subject, status: str) -> Array:
    return _having(subject.corpus, "status", [status])


@_filter("role")
def _of_role(subject: _Subject, role: str) -> Array:
    return _having(subject.corpus, "role", [role])


@_filter("language")
def _in_language(subject: _Subject, language: str) -> Array:
    return _mask(in_language(subject.corpus, language), subject.corpus.document_count)


@_filter("session")
def _in_session(subject: _Subject, text: str) -> Array:
    return _having(subject.corpus, "session", at_most_one_session(subject.corpus, text))


@_filter("exclude_session")
def _outside_sessions(subject: _Subject, texts: tuple[str, ...]) -> Array | None:
    """A prefix excludes every session that it fits. A memory that was written in one stays."""
    excluded = {id for text in texts for id in sessions_named(subject.corpus, text)}
    return ~(_having(subject.corpus, "session", excluded) & subject.corpus.is_talk) if excluded else None


@_filter("path")
def _with_path(subject: _Subject, glob: str) -> Array:
    corpus = subject.corpus
    return np.concatenate(corpus.each(lambda segment: _matching(segment, glob, subject.cache), corpus.segments))


def _matching(segment: Segment, glob: str, cache: Cache) -> Array:
    key = (*(part.files["documents"].path for part in segment.entry.stored), segment.entry.order, glob)
    mask: Array | None = cache.get(key)
    if mask is None:
        paths, documents = segment.every("path")
        matching = set(filter(compile_glob(glob).fullmatch, set(paths)))
        mask = _mask(documents[np.array([path in matching for path in paths], np.bool_)], segment.entry.documents)
        cache.put(key, mask, mask.nbytes)
    return mask


def _having(corpus: Corpus, field: str, values: Collection[str]) -> Array:
    return _mask(corpus.lookup(field, values), corpus.document_count)


def _mask(numbers: Array, size: int) -> Array:
    mask = np.zeros(size, dtype=np.bool_)
    mask[numbers] = True
    return mask


def sessions_named(corpus: Corpus, text: str) -> list[str]:
    """The visible session with this id, or else all those whose id starts with it, in order."""
    if len(corpus.lookup("session", [text])):
        return [text]
    return corpus.values_starting("session", text) if len(text) >= LEAST_PREFIX else []


def at_most_one_session(corpus: Corpus, text: str) -> list[str]:
    named = sessions_named(corpus, text)
    if len(named) > 1:
        listed = choices(map(quoted, named), _MOST_NAMED)
        raise InvalidRequest(f"session {quoted(text)} is the start of several ids: {listed}. Give more of the id.")
    return named


def compile_glob(glob: str) -> re.Pattern[str]:
    """As in .gitignore: without a slash it matches at any depth, and a folder matches all below it."""
    glob = glob.replace("\\", "/").rstrip("/")
    anywhere = [] if "/" in glob else ["**/"]
    pattern = _earliest_match([*anywhere, *_TOKEN.findall(glob.removeprefix("./").removeprefix("/"))])
    # The literal reading too, for paths such as app/[id]/page.tsx.
    literal = ("(?:.*/)?" if anywhere else "") + re.escape(glob)
    return re.compile(f"(?:{pattern}|{literal})(?:/.*)?", re.DOTALL)


def _earliest_match(tokens: list[str]) -> str:
    """Each wildcard takes as little as lets the text after it match, and is not asked again: more never helps."""
    stretches: list[list[str]] = [[""]]
    for token in tokens:
        if token in _ACROSS_FOLDERS:
            stretches.append([_ACROSS_FOLDERS[token]])
        elif token == "*":
            stretches[-1].append("[^/]*?")
        else:
            stretches[-1][-1] += _one_character(token)
    stretches[-1][-1] += _END
    return "".join(f"(?>{first}{''.join(f'(?>{part})' for part in others)})" for first, *others in stretches)


def _one_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if len(token) == 1:
        return re.escape(token)
    members = re.findall(r".-.|.", token[1:-1].removeprefix("!"))
    ranges = "".join("-".join(map(re.escape, sorted(member[::2]))) for member in members)
    return f"[^/{ranges}]" if token[1] == "!" else f"(?!/)[{ranges}]"
