"""`search`: segments chosen → candidates from two arms → fused → judged → spread → rendered."""

import numpy as np

from amberdex._errors import InvalidRequest, NoSemantics
from amberdex._format.manifest import Calibration
from amberdex._results import Hit, Response
from amberdex._search.bm25 import Statistics
from amberdex._search.candidates import Probe
from amberdex._search.context import Context
from amberdex._search.filters import allowed_documents
from amberdex._search.hits import listed_hit, ranked_hits
from amberdex._search.query import Query
from amberdex._search.ranking import rank
from amberdex._search.rerank import rerank
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import Segment
from amberdex._store.terms_check import is_indexed_otherwise
from amberdex._text.drift import describe_missing
from amberdex._text.encoder import Vector

MAX_RANKED_OFFSET = 10_000


def search(context: Context) -> Response:
    request, manifest = context.request, context.snapshot.manifest
    scopes, segments = context.visible()
    response = Response(
        status="no_match",
        query=request.query,
        mode=request.mode if context.can_embed else "lexical",
        requested_mode=request.mode,
        scopes=scopes,
        build_id=manifest.build_id,
        model=manifest.model.settings.name if manifest.model else None,
        warnings=[],
        synonyms={},
        next_offset=None,
        hits=[],
    )
    if segments:
        is_listing = not request.query.strip() and not request.variants
        response.hits, has_more = _list(context, segments) if is_listing else _match(context, segments, response)
        response.status = "ok" if response.hits else "no_match"
        response.next_offset = request.offset + request.limit if has_more else None
    return response


def _match(context: Context, segments: list[Segment], response: Response) -> tuple[list[Hit], bool]:
    request, snapshot = context.request, context.snapshot
    if request.offset > MAX_RANKED_OFFSET:
        raise InvalidRequest(f"offset is at most {MAX_RANKED_OFFSET} with a query. Narrow the search instead.")
    probes = []
    for position, text in enumerate(dict.fromkeys((request.query, *request.variants))):
        query = Query(text, snapshot.analyzer, snapshot.manifest.synonyms)
        if query.terms:
            vector = None if response.mode == "lexical" else _embed(context, segments, query, response)
            statistics = Statistics(query, segments)
            probes.append(Probe(query, statistics, vector, response.mode != "semantic", position > 0))
            response.synonyms |= query.synonyms
    if snapshot.manifest.fingerprint is None and (missing := _words_indexed_otherwise(context, probes, segments)):
        response.warnings.append(describe_missing(missing))
    masks = [allowed_documents(segment, request) for segment in segments]
    masks = [m if m is None else m[s.layout.chunk_document] for s, m in zip(segments, masks, strict=True)]
    model = snapshot.manifest.model
    calibration = model.settings.calibration if model else Calibration(0, 1)
    end = request.offset + request.limit
    reranker = snapshot.reranker if request.rerank and context.can_rerank else None
    ranked = rank(probes, segments, masks, request, calibration, max(end + 1, WEIGHTS.rerank_depth if reranker else 0))
    if reranker:
        ranked = rerank(ranked, segments, reranker)
    return ranked_hits(ranked[request.offset : end], segments, explain=request.explain), len(ranked) > end


def _words_indexed_otherwise(context: Context, probes: list[Probe], segments: list[Segment]) -> list[str]:
    unmatched = dict.fromkeys(
        concept.word
        for probe in probes
        for concept in probe.query.concepts
        if not probe.statistics.frequencies[concept.whole]
    )
    return [word for word in unmatched if is_indexed_otherwise(word, segments, context.snapshot.analyzer)]


def _embed(context: Context, segments: list[Segment], query: Query, response: Response) -> Vector:
    # The vectors first: without them, loading the model would be time lost.
    dimensions = {segment.vectors.dimension for segment in segments} if response.model else set()
    encoder = context.snapshot.encoder
    try:
        vector, was_cut = encoder.embed_query(query.text)
    except Exception as error:  # onnxruntime raises bare Exception subclasses
        raise NoSemantics(f"The model failed ({type(error).__name__}). Run `amberdex verify`.") from error
    if dimensions != {len(vector)}:
        raise NoSemantics("The vectors do not fit the model. Run `amberdex verify`.")
    if was_cut:
        response.warnings.append(f"Only the query's first {encoder.settings.window} tokens count for its meaning.")
    return vector


def _list(context: Context, segments: list[Segment]) -> tuple[list[Hit], bool]:
    """An empty query: the newest first, and within a session the later message first."""
    request = context.request
    end = request.offset + request.limit
    has_no_answer = request.stance == "excludes" or request.min_confidence == "strong"
    entries: list[tuple[int, int, int, int]] = []
    for number, segment in enumerate(segments):
        layout, allowed = segment.layout, allowed_documents(segment, request)
        documents = np.arange(segment.entry.documents) if allowed is None else allowed.nonzero()[0]
        within = layout.conversation[documents] - documents
        documents = documents[np.lexsort((within, layout.conversation[documents], -layout.updated_at[documents]))]
        if request.group == "session":
            documents = documents[np.sort(np.unique(layout.conversation[documents], return_index=True)[1])]
        kept = documents[: 0 if has_no_answer else end + 1]
        times = (-layout.updated_at[kept]).tolist()
        entries += [(times[place], number, place, document) for place, document in enumerate(kept.tolist())]
    entries.sort()
    page = entries[request.offset : end]
    return [listed_hit(segments[number], document) for _, number, _, document in page], len(entries) > end
