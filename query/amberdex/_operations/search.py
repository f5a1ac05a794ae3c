"""`search`: the ranked hits for a query, or without one the newest documents."""

from functools import partial

import numpy as np

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.store.corpus import Corpus
from amberdex._links.outcomes import add_turns
from amberdex._operations.context import Context
from amberdex._operations.named_hits import named_first
from amberdex._operations.session_hits import recap
from amberdex._operations.wordings import wordings_of
from amberdex._request import MAX_RANKED_OFFSET
from amberdex._results import Hit, Response
from amberdex._search.memories import in_their_places
from amberdex._search.policy import Ranked
from amberdex._search.rank import rank, rerank
from amberdex._search.retrieve.filters import allowed_documents
from amberdex._search.retrieve.languages import in_language
from amberdex._search.show.hits import listed_hits, ranked_hits
from amberdex._search.weights import WEIGHTS

_DRAFTS = "{:,} of {:,} vectors are still drafts, which rank less well. `amberdex build` finishes them."


def search(context: Context) -> Response:
    request, manifest, corpus = context.request, context.snapshot.manifest, context.corpus()
    model = context.models.manifest.model
    response = Response(
        status="no_match",
        query=request.query,
        mode=request.mode if context.can_embed else "lexical",
        requested_mode=request.mode,
        scopes=context.visible.scopes,
        build_id=manifest.build_id,
        model=model.settings.name if model else None,
        warnings=[],
        synonyms={},
        next_offset=None,
        hits=[],
    )
    if corpus.segments:
        is_listing = not request.query.strip() and not request.variants
        match = partial(_match, corpus=corpus, response=response)
        listed = _list(context, corpus) if is_listing else recap(context, corpus, match, response.warnings)
        response.hits, has_more = listed or named_first(context, corpus, match)
        add_turns(request.needs.turns_of(response.hits), corpus)
        response.status = "ok" if response.hits else "no_match"
        response.next_offset = request.offset + request.limit if has_more else None
        if request.language and not len(in_language(corpus, request.language)):
            languages = choices(corpus.values_starting("language", "")) or "none"
            response.warnings.append(f"No file has the language {quoted(request.language)}. There are: {languages}.")
    return response


def _match(context: Context, corpus: Corpus, response: Response) -> tuple[list[Hit], bool]:
    request, snapshot = context.request, context.snapshot
    if request.offset > MAX_RANKED_OFFSET:
        raise InvalidRequest(f"offset is at most {MAX_RANKED_OFFSET} with a query. Narrow the search instead.")
    allowed = allowed_documents(corpus, request, snapshot.cache)
    if corpus.layout.has_narration:
        allowed = ~corpus.layout.is_narration if allowed is None else allowed & ~corpus.layout.is_narration
    if allowed is not None:
        allowed = allowed.take(corpus.layout.chunk_document)
    wordings = wordings_of(context, corpus, allowed, response)
    if corpus.drafts and response.mode != "lexical":
        response.draft_vectors = corpus.drafts
        response.warnings.append(_DRAFTS.format(corpus.drafts, corpus.chunk_count))
    end = request.offset + request.limit
    reranker = snapshot.reranker if request.rerank and context.can_rerank else None
    ranked = rank(wordings, corpus, allowed, request, max(end + 1, WEIGHTS.rerank_depth if reranker else 0))
    if reranker:
        ranked = rerank(ranked, corpus, reranker)
    if request.stance != "excludes":
        ranked = in_their_places(ranked, corpus, allowed)
    shown = ranked[request.offset : end]
    response.spellings = _spellings(shown)
    return ranked_hits(shown, corpus, request), len(ranked) > end


def _spellings(shown: list[Ranked]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for typed, meant in dict.fromkeys(pair for entry in shown for pair in entry.judged.wording.replaced.items()):
        spellings.setdefault(typed, []).append(meant)
    return spellings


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
    return listed_hits(documents[request.offset : end].tolist(), corpus, request), len(documents) > end
