"""A request's filters as a mask over the documents, applied before any top k is cut."""

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.store.cache import Cache
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.segment import Segment
from amberdex._request import Request
from amberdex._search.globs import compile_glob
from amberdex._search.session_ids import at_most_one_session, sessions_named
from amberdex._search.tags import tagged


def allowed_documents(corpus: Corpus, request: Request, cache: Cache) -> Array | None:
    """None when there is no filter."""
    masks = []
    if request.kinds:
        masks.append(np.array([kind in request.kinds for kind in KINDS])[corpus.layout.kind])
    if request.since is not None:
        masks.append(request.zone.is_since(corpus.layout.updated_at, request.since))
    if request.until is not None:
        masks.append(request.zone.is_until(corpus.layout.updated_at, request.until))
    if request.tags:
        masks.append(_mask(tagged(corpus, request.tags), corpus.document_count))
    language = request.language and request.language.lower()
    exact = {"status": request.status, "role": request.role, "language": language}
    for field, value in exact.items():
        if value is not None:
            masks.append(_mask(corpus.lookup(field, [value]), corpus.document_count))
    if (sessions := in_sessions(corpus, request)) is not None:
        masks.append(sessions)
    if (glob := request.path) is not None:
        masks.append(np.concatenate(corpus.each(lambda segment: _with_path(segment, glob, cache), corpus.segments)))
    return np.logical_and.reduce(masks) if masks else None


def in_sessions(corpus: Corpus, request: Request) -> Array | None:
    """None when `session` and `exclude_session` leave everything. A prefix excludes every session that it fits."""
    mask = None
    if request.session is not None:
        mask = _mask(corpus.lookup("session", at_most_one_session(corpus, request.session)), corpus.document_count)
    if excluded := {id for text in request.exclude_session for id in sessions_named(corpus, text)}:
        others = ~_mask(corpus.lookup("session", excluded), corpus.document_count)
        mask = others if mask is None else mask & others
    return mask


def _with_path(segment: Segment, glob: str, cache: Cache) -> Array:
    key = (*(part.files["documents"].path for part in segment.entry.stored), segment.entry.order, glob)
    mask: Array | None = cache.get(key)
    if mask is None:
        paths, documents = segment.every("path")
        matching = set(filter(compile_glob(glob).fullmatch, set(paths)))
        mask = _mask(documents[np.array([path in matching for path in paths], np.bool_)], segment.entry.documents)
        cache.put(key, mask, mask.nbytes)
    return mask


def _mask(numbers: Array, size: int) -> Array:
    mask = np.zeros(size, dtype=np.bool_)
    mask[numbers] = True
    return mask
