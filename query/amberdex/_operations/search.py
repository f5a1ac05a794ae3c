"""`search`: the ranked hits for a query, or without one the newest documents."""

import numpy as np

from amberdex._errors import InvalidRequest, NoSemantics
from amberdex._format.array import Array
from amberdex._operations.context import Context
from amberdex._results import Hit, Response
from amberdex._search.filters import allowed_documents
from amberdex._search.long_query import parsed
from amberdex._search.named_files import files_named
from amberdex._search.meaning import Meaning
from amberdex._search.parse import Query
from amberdex._search.rank import rank
from amberdex._search.rerank import rerank
from amberdex._search.retrieve import Wording
from amberdex._search.show import listed_hits, ranked_hits
from amberdex._search.weights import WEIGHTS
from amberdex._search.words import Matches
from amberdex._store.corpus import Corpus
from amberdex._store.task import Task
from amberdex._store.terms_check import is_indexed_otherwise
from amberdex._text.drafts import draft_of_query, unit_sum
from amberdex._text.drift import describe_missing

MAX_RANKED_OFFSET = 10_000
_DRAFTS = "{:,} of {:,} vectors are still drafts, which rank less well. `amberdex build` finishes them."


def search(context: Context) -> Response:
    request, manifest, corpus = context.request, context.snapshot.manifest, context.corpus()
    response = Response(
        status="no_match",
        query=request.query,
        mode=request.mode if context.can_embed else "lexical",
        requested_mode=request.mode,
        scopes=context.visible.scopes,
        build_id=manifest.build_id,
        model=manifest.model.settings.name if manifest.model else None,
        warnings=[],
        synonyms={},
        next_offset=None,
        hits=[],
    )
    if corpus.segments:
        is_listing = not request.query.strip() and not request.variants
        response.hits, has_more = _list(context, corpus) if is_listing else _match(context, corpus, response)
        response.status = "ok" if response.hits else "no_match"
        response.next_offset = request.offset + request.limit if has_more else None
    return response


def _match(context: Context, corpus: Corpus, response: Response) -> tuple[list[Hit], bool]:
    request, snapshot = context.request, context.snapshot
    if request.offset > MAX_RANKED_OFFSET:
        raise InvalidRequest(f"offset is at most {MAX_RANKED_OFFSET} with a query. Narrow the search instead.")
    allowed = allowed_documents(corpus, request, snapshot.cache)
    if allowed is not None:
        allowed = allowed.take(corpus.layout.chunk_document)
    wordings = _wordings(context, corpus, allowed, response)
    end = request.offset + request.limit
    reranker = snapshot.reranker if request.rerank and context.can_rerank else None
    ranked = rank(wordings, corpus, allowed, request, max(end + 1, WEIGHTS.rerank_depth if reranker else 0))
    if reranker:
        ranked = rerank(ranked, corpus, reranker)
    if snapshot.manifest.fingerprint is None:
        response.warnings += _words_indexed_otherwise(context, corpus, wordings)
    return ranked_hits(ranked[request.offset : end], corpus, explain=request.explain), len(ranked) > end


def _wordings(context: Context, corpus: Corpus, allowed: Array | None, response: Response) -> list[Wording]:
    request, snapshot = context.request, context.snapshot
    texts = dict.fromkeys((request.query, *request.variants))
    queries = [parsed(text, snapshot.analyzer, snapshot.manifest.synonyms) for text in texts]
    queries = [query for query in queries if query.terms]
    for query in queries:
        response.synonyms |= query.synonyms

    def match_words() -> list[Matches]:
        return [Matches(query, corpus, allowed) for query in queries]

    meanings: list[Meaning | None] = [None] * len(queries)
    if response.mode == "lexical":
        matches = match_words()
    else:
        matching = Task(match_words)  # while the model runs
        meanings = [_embed(context, corpus, query, response) for query in queries]
        matches = matching.result()
        if corpus.drafts:
            response.draft_vectors = corpus.drafts
            response.warnings.append(_DRAFTS.format(corpus.drafts, corpus.chunk_count))
    return [
        Wording(query, own, meaning, by_words=response.mode != "semantic", is_variant=query.text != request.query, named=files_named(query, corpus))
        for query, own, meaning in zip(queries, matches, meanings, strict=True)
    ]


def _embed(context: Context, corpus: Corpus, query: Query, response: Response) -> Meaning:
    snapshot = context.snapshot
    if response.model:
        corpus.open_vectors()
    encoder, whitening = snapshot.encoder, snapshot.whitening if corpus.drafts else None
    final, draft = None, None
    try:
        if corpus.drafts < corpus.chunk_count:
            final = unit_sum(np.array([weight * encoder.embed_query(text)[0] for text, weight in query.passages]))
        if whitening is not None:
            draft = unit_sum(np.array([w * draft_of_query(encoder, whitening, text) for text, w in query.passages]))
    except Exception as error:  # onnxruntime raises bare Exception subclasses
        raise NoSemantics(f"The model failed ({type(error).__name__}). Run `amberdex verify`.") from error
    if final is not None and len(final) != encoder.settings.dimension:
        raise NoSemantics("The vectors do not fit the model. Run `amberdex verify`.")
    return Meaning(final, draft, encoder.settings.calibration)


def _words_indexed_otherwise(context: Context, corpus: Corpus, wordings: list[Wording]) -> list[str]:
    """A warning, for an index of the first release whose terms another stemmer made."""
    unmatched = dict.fromkeys(
        concept.word
        for wording in wordings
        for concept in wording.query.concepts
        if not wording.matches.frequencies[concept.whole]
    )
    missing = [word for word in unmatched if is_indexed_otherwise(word, corpus, context.snapshot.analyzer)]
    return [describe_missing(missing)] if missing else []


def _list(context: Context, corpus: Corpus) -> tuple[list[Hit], bool]:
    """An empty query: the newest first, and within a session the later message first."""
    request, layout = context.request, corpus.layout
    if request.stance == "excludes" or request.min_confidence == "strong":
        return [], False
    allowed = allowed_documents(corpus, request, context.snapshot.cache)
    documents = np.arange(corpus.document_count) if allowed is None else allowed.nonzero()[0]
    documents = documents[np.lexsort((-documents, layout.conversation[documents], -layout.updated_at[documents]))]
    if request.group == "session":
        documents = documents[np.sort(np.unique(layout.conversation[documents], return_index=True)[1])]
    end = request.offset + request.limit
    return listed_hits(documents[request.offset : end].tolist(), corpus), len(documents) > end
