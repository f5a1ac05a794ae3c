"""A request's query, its variants and the guesses at its spelling, each made ready for both arms."""

import numpy as np

from amberdex._core.errors import NoSemantics
from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.threads import meanwhile
from amberdex._core.text.drafts import draft_of_query, unit_sum
from amberdex._links.behind_commits import turns_behind
from amberdex._links.like_work import files_for
from amberdex._operations.context import Context
from amberdex._results import Response
from amberdex._search.parse.long_query import parsed
from amberdex._search.parse.query import Query
from amberdex._search.parse.spelling import guesses, with_words_replaced
from amberdex._search.retrieve.acronyms import spelled_out
from amberdex._search.retrieve.candidates import Wording
from amberdex._search.retrieve.hints import files_named, time_hint
from amberdex._search.retrieve.meaning import Meaning
from amberdex._search.retrieve.words import Matches, with_phrase
from amberdex._search.weights import WEIGHTS


def wordings_of(context: Context, corpus: Corpus, allowed: Array | None, response: Response) -> list[Wording]:
    """Notes in the response which synonyms apply, and whether the model read only the start of a query."""
    request = context.request
    texts = list(dict.fromkeys((request.query, *request.variants)))
    wordings = _prepared(texts, context, corpus, allowed, response.mode, may_lead=request.fusion != "rrf")
    for wording in wordings:
        response.synonyms |= wording.query.synonyms
    # Of a long query, the model is only ever meant to read samples.
    if any(wording.meaning and wording.meaning.was_cut and not wording.query.is_long for wording in wordings):
        window = context.models.encoder.settings.window
        response.warnings.append(f"Only the query's first {window} tokens count for its meaning.")
    if not wordings or response.mode == "semantic":
        return wordings

    def is_common_word(word: str) -> bool:
        """The model's vocabulary serves as the language's dictionary."""
        return response.mode != "lexical" and len(context.models.encoder.tokens(word)) == 1

    first = wordings[0]
    for guess in guesses(first.query, first.matches.frequencies, corpus, context.snapshot.analyzer, is_common_word):
        guessed = _prepared([guess.text], context, corpus, allowed, response.mode, may_lead=False)
        wordings += [wording._replace(is_variant=False, replaced=guess.replaced) for wording in guessed]
    return wordings


def _prepared(
    texts: list[str], context: Context, corpus: Corpus, allowed: Array | None, mode: str, *, may_lead: bool
) -> list[Wording]:
    """With `may_lead`, the first also gets what the project's history says."""
    snapshot = context.snapshot
    queries = [parsed(text, snapshot.analyzer, snapshot.manifest.synonyms) for text in texts]
    queries = [query for query in queries if query.terms]

    def by_words(query: Query) -> Wording:
        if hint := time_hint(query, corpus, context.request.zone):
            query.discount(hint.words, WEIGHTS.time_words)
        matches = Matches(query, corpus, allowed)
        wording = Wording(
            query,
            matches,
            meaning=None,
            by_words=mode != "semantic",
            phrases=np.empty(0, np.intp) if mode == "semantic" else with_phrase(query, matches, corpus),
            is_variant=query.text != context.request.query,
            named=files_named(query, corpus),
            time=hint,
            replaced={},
        )
        if may_lead and wording.by_words and corpus.layout.has_messages and query.text == queries[0].text:
            files = files_for(wording, corpus) if query.is_a_task else {}
            return wording._replace(leads=files | turns_behind(wording, corpus, allowed, snapshot.analyzer))
        return wording

    def with_acronyms(wording: Wording) -> Wording:
        if not (phrases := spelled_out(wording, corpus, allowed, snapshot.analyzer)):
            return wording
        query = parsed(
            wording.query.text, snapshot.analyzer, [*snapshot.manifest.synonyms, *map(list, phrases.items())]
        )
        # A small model knows few acronyms.
        query.passages = [*query.passages, (with_words_replaced(query.text, phrases), 1.0)]
        return by_words(query)._replace(meaning=wording.meaning and _embed(context, corpus, query))

    if mode == "lexical":
        return [with_acronyms(by_words(query)) for query in queries]
    meanings, matched = meanwhile(
        lambda: [_embed(context, corpus, query) for query in queries], lambda: list(map(by_words, queries))
    )
    both = zip(matched, meanings, strict=True)
    return [with_acronyms(wording._replace(meaning=meaning)) for wording, meaning in both]


def _embed(context: Context, corpus: Corpus, query: Query) -> Meaning:
    snapshot = context.models
    if snapshot.manifest.model:
        corpus.open_vectors()
    encoder, whitening = snapshot.encoder, snapshot.whitening if corpus.drafts else None
    final, draft, was_cut = None, None, False
    try:
        if corpus.drafts < corpus.chunk_count:
            embedded = [(weight, *encoder.embed_query(text)) for text, weight in query.passages]
            final = unit_sum(np.array([weight * vector for weight, vector, _ in embedded]))
            was_cut = any(cut for _, _, cut in embedded)
        if whitening is not None:
            draft = unit_sum(np.array([w * draft_of_query(encoder, whitening, text) for text, w in query.passages]))
    except Exception as error:  # onnxruntime raises bare Exception subclasses
        raise NoSemantics(f"The model failed ({type(error).__name__}). Run `amberdex verify`.") from error
    if final is not None and len(final) != encoder.settings.dimension:
        raise NoSemantics("The vectors do not fit the model. Run `amberdex verify`.")
    return Meaning(final, draft, encoder.settings.calibration, was_cut)
