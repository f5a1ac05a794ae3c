"""A request's filters as a mask over the documents, applied before any top k is cut.

A filter is a row of the table in `_request.py`, and a function here that is marked with its name.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.format.zones import Zone
from amberdex._core.store.cache import Cache
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.segment import Segment
from amberdex._core.text.analyzer import unicode_forms
from amberdex._request import Request
from amberdex._search.globs import compile_glob
from amberdex._search.session_ids import at_most_one_session, sessions_named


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
    return _having(subject.corpus, "language", [language.lower()])


@_filter("session")
def _in_session(subject: _Subject, text: str) -> Array:
    return _having(subject.corpus, "session", at_most_one_session(subject.corpus, text))


@_filter("exclude_session")
def _outside_sessions(subject: _Subject, texts: tuple[str, ...]) -> Array | None:
    """A prefix excludes every session that it fits."""
    excluded = {id for text in texts for id in sessions_named(subject.corpus, text)}
    return ~_having(subject.corpus, "session", excluded) if excluded else None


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
