"""Ranked or listed chunks as hits, each with its snippet, the reason why it is there and, if wanted, its lines."""

from typing import Any

from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.postings import Mark
from amberdex._core.format.vocabulary import Trait, to_iso
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.snippets import best_place, has_words, most_telling, snippet
from amberdex._quoting import with_long_words_cut
from amberdex._request import CONFIDENCES, Request
from amberdex._results import Hit, fields_of
from amberdex._search.policy import Ranked
from amberdex._search.show.passage import MOST_CHARS, HitInLines, Passage

_MOST_WORDS_NAMED = 8
_CHUNKS_TRIED = 32
_DEMOTED_AS = {
    Trait.TEST: "test code",
    Trait.EXAMPLE: "example code",
    Trait.VENDORED: "vendored code",
    Trait.SUPERSEDED: "deprecated or superseded",
    Trait.SUBAGENT: "sub-agent or headless run",
}
_EXPLAINED_SIGNALS = (
    "coverage",
    "words",
    "meaning",
    "words_share",
    "path",
    "phrase",
    "symbol",
    "pairs",
    "named",
    "linked",
    "timely",
    "prior",
)


def describe(segment: SegmentEntry, row: DocumentRow) -> dict[str, Any]:
    """The fields that a hit, a document and a pack entry have in common."""
    return {
        "id": row.id,
        "scope": segment.scope,
        "kind": row.kind,
        "title": row.title,
        "path": row.path,
        "tags": list(row.tags),
        "status": row.status,
        "archived": segment.archived,
        "updated_at": to_iso(row.updated_at),
        "session": row.session,
        "role": row.role,
        "language": row.language,
    }


def ranked_hits(ranked: list[Ranked], corpus: Corpus, request: Request) -> list[Hit]:
    documents, chunks = corpus.both([entry.document for entry in ranked], [entry.chunk for entry in ranked])
    hits = []
    for entry, document, chunk in zip(ranked, documents, chunks, strict=True):
        wording = entry.judged.wording
        marks = entry.judged.found.marks[:, entry.row].tolist()
        needles = [wording.query.needles[term] for term in wording.matches.rarest_first if marks[term]]
        if not has_words(chunk.text):  # such as a rule of dashes, which matched by its document's title
            own = corpus.chunks_of(entry.document)[:_CHUNKS_TRIED]
            entry.chunk = own[most_telling(corpus.texts(own), needles)]
            chunk = corpus.chunks([entry.chunk])[0]
        confidence = CONFIDENCES[entry.judged.confidence.level.item(entry.row)]
        hit = hit_of(corpus.entry_of(entry.document), document, chunk, needles, confidence, _reason(entry, marks))
        if entry.succeeds is not None:
            hit.reason = f"supersedes {corpus.documents([entry.succeeds])[0].id}"
        hit.score = round(entry.score, 6)
        hit.stance = "excludes" if entry.rules_out else None
        hit.explain = _explanation(entry) if request.explain and entry.succeeds is None else None
        hits.append(_in_lines(hit, corpus, entry.document, entry.chunk, needles) if request.passages else hit)
    return hits


def listed_hits(numbers: list[int], corpus: Corpus, request: Request) -> list[Hit]:
    firsts = corpus.layout.first_chunk[numbers].tolist()
    hits = []
    for number, first, document, chunk in zip(numbers, firsts, *corpus.both(numbers, firsts), strict=True):
        hit = hit_of(corpus.entry_of(number), document, chunk, [], "moderate", "listed, newest first")
        hits.append(_in_lines(hit, corpus, number, first, []) if request.passages else hit)
    return hits


def hit_of(
    segment: SegmentEntry, document: DocumentRow, chunk: ChunkRow, needles: list[str], confidence: str, reason: str
) -> Hit:
    text, highlights = snippet(chunk.text, needles)
    if not highlights and document.properties:
        shown = snippet(document.properties, needles)
        text, highlights = shown if shown[1] or not text else (text, highlights)
    hit = Hit(
        **describe(segment, document),
        start_line=chunk.start_line,
        end_line=chunk.end_line,
        heading=chunk.heading,
        snippet=text,
        highlights=highlights,
        score=0.0,
        confidence=confidence,
        reason=reason,
        stance=None,
        explain=None,
    )
    if document.kind == "code" and chunk.heading and document.verbatim:
        hit.title = chunk.heading
    return hit


def _in_lines(hit: Hit, corpus: Corpus, document: int, chunk: int, needles: list[str]) -> HitInLines:
    """A chunk can start or end within a line, whose rest is then in the chunks beside it."""
    row, own = corpus.documents([document])[0], corpus.chunks([chunk])[0]
    first, stop = corpus.layout.first_chunk[document : document + 2].tolist()
    head, tail = "", ""
    for number in range(chunk - 1, first - 1, -1):
        _, newline, rest = corpus.texts([number])[0].rpartition("\n")
        head = rest + head
        if newline or len(head) > MOST_CHARS:
            break
    for number in range(chunk + 1, 0 if own.text.endswith("\n") else stop):
        rest, newline, _ = corpus.texts([number])[0].partition("\n")
        tail += rest
        if newline or len(tail) > MOST_CHARS + 1:
            break
    is_in_file = row.verbatim and own.start_line is not None
    if is_in_file and own.start_line:  # which is the first line with text
        line = own.start_line - own.text.count("\n", 0, own.text.find(own.text.strip()))
    else:
        line = 1 + sum(earlier.count("\n") for earlier in corpus.texts(range(first, chunk)))
    above = (head + own.text[: best_place(own.text, needles)]).split("\n")
    lines = [text.removesuffix("\r") for text in (head + own.text + tail).split("\n")]
    while len(lines) > len(above) and not lines[-1].strip():
        lines.pop()
    is_in_properties = hit.highlights and not snippet(own.text, needles)[1]
    whole = HitInLines(**fields_of(hit))
    whole.passage = Passage(
        lines, line, len(above) - 1, len(above[-1]), is_in_file, hit.snippet if is_in_properties else None
    )
    return whole


def _explanation(entry: Ranked) -> dict[str, float]:
    wording, found, signals, score, confidence, *_ = entry.judged
    values = {name: getattr(signals, name) for name in _EXPLAINED_SIGNALS} | {
        "bm25": found.bm25,
        "document_bm25": found.document_bm25,
        "cosine": found.cosine if wording.meaning else None,
        "agreement": score.agreement,
        "context": score.context,
        "support": confidence.support,
        "margin": confidence.margin,
        "fused": score.total,
    }
    explained = {name: round(float(each[entry.row]), 6) for name, each in values.items() if each is not None}
    return explained if entry.rerank is None else explained | {"rerank": round(entry.rerank, 4)}


def _reason(entry: Ranked, marks: list[int]) -> str:
    wording, found, row = entry.judged.wording, entry.judged.found, entry.row
    query, reasons = wording.query, []
    if wording.is_variant:
        reasons.append(f'variant "{query.text[:80]}"')
    reasons += [f"{meant} for {typed}" for typed, meant in wording.replaced.items()]
    if wording.time and wording.time.fit.item(entry.document) == 1:
        reasons.append(f'dated "{wording.time.words}"')
    if row in entry.judged.answering:
        reasons.append("answers a matching request")
    if entry.document in wording.leads:
        reasons.append(wording.leads[entry.document].reason)
    if found.phrase.item(row):
        reasons.append("exact phrase")
    words = []
    for concept in query.concepts:
        if mark := marks[concept.whole]:
            if concept.whole in query.symbols and mark & (Mark.DECLARES | Mark.APPLIES):
                reasons.append(f"{'declares' if mark & Mark.DECLARES else 'applies'} {concept.word}")
            else:
                words.append(concept.word)
        elif not (concept.parts or concept.synonyms):
            continue
        elif any(marks[part] for part in concept.parts):
            words.append(f"{concept.word} (in parts)")
        elif synonym := next((terms for terms in concept.synonyms if all(marks[t] for t in terms)), None):
            words.append(f"{concept.word} (as {query.synonym_texts[synonym]})")
    if words:
        reasons.append("words: " + ", ".join(words[:_MOST_WORDS_NAMED]))
    if wording.meaning:
        reasons.append(f"meaning {found.cosine.item(row):.2f}")
    if entry.rules_out:
        reasons.append("rules the subject out")
    if entry.judged.signals.prior.item(row) < 1:
        traits = found.traits.item(row) & ~query.asks_for
        reasons.append("lower as " + ", ".join(name for trait, name in _DEMOTED_AS.items() if traits & trait))
    return with_long_words_cut("; ".join(reasons))
