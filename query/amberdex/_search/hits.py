"""Ranked chunks as hits: the only step that reads texts."""

from amberdex._format.tables import ChunkRow, DocumentRow, Mark, Trait
from amberdex._request import CONFIDENCES
from amberdex._results import Hit
from amberdex._search.describe import describe
from amberdex._search.ranking import Ranked
from amberdex._store.segment import Segment
from amberdex._text.snippets import snippet

_MOST_WORDS_NAMED = 8
_DEMOTED_AS = {
    Trait.TEST: "test code",
    Trait.EXAMPLE: "example code",
    Trait.VENDORED: "vendored code",
    Trait.SUPERSEDED: "deprecated or superseded",
    Trait.SUBAGENT: "sub-agent",
}


def ranked_hits(ranked: list[Ranked], segments: list[Segment], *, explain: bool) -> list[Hit]:
    hits = {}
    for number in {entry.segment for entry in ranked}:
        segment = segments[number]
        own = {position: entry for position, entry in enumerate(ranked) if entry.segment == number}
        documents = segment.documents([entry.document for entry in own.values()])
        chunks = segment.chunks([entry.chunk for entry in own.values()])
        for (position, entry), document, chunk in zip(own.items(), documents, chunks, strict=True):
            hits[position] = _ranked_hit(entry, segment, document, chunk, explain)
    return [hits[position] for position in range(len(ranked))]


def listed_hit(segment: Segment, number: int) -> Hit:
    (document,), (chunk,) = segment.documents([number]), segment.chunks([segment.layout.first_chunk[number]])
    return _hit(segment, document, chunk, [], 0.0, "moderate", "listed, newest first")


def _ranked_hit(entry: Ranked, segment: Segment, document: DocumentRow, chunk: ChunkRow, explain: bool) -> Hit:
    signals, row, probe = entry.scored.signals, entry.row, entry.scored.probe
    marks = entry.scored.found.marks[:, row].tolist()
    needles = [probe.query.needles[term] for term in probe.statistics.rarest_first if marks[term]]
    confidence = CONFIDENCES[signals["confidence"][row]]
    hit = _hit(segment, document, chunk, needles, entry.score, confidence, _reason(entry, marks))
    if entry.excludes:
        hit.stance = "excludes"
    if explain:
        hit.explain = {name: round(float(values[row]), 6) for name, values in signals.items() if name != "confidence"}
        hit.explain["fused"] = hit.explain.pop("score")
        if entry.rerank is not None:
            hit.explain["rerank"] = round(entry.rerank, 4)
    return hit


def _hit(
    segment: Segment,
    document: DocumentRow,
    chunk: ChunkRow,
    needles: list[str],
    score: float,
    confidence: str,
    reason: str,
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
        score=round(score, 6),
        confidence=confidence,
        reason=reason,
        stance=None,
        explain=None,
    )
    if document.kind == "code" and chunk.heading and document.verbatim:
        hit.title = chunk.heading
    return hit


def _reason(entry: Ranked, marks: list[int]) -> str:
    probe, found, row = entry.scored.probe, entry.scored.found, entry.row
    query, reasons = probe.query, []
    if probe.is_variant:
        reasons.append(f'variant "{query.text[:80]}"')
    if found.phrase[row]:
        reasons.append("exact phrase")
    words = []
    for concept in query.concepts:
        mark = marks[concept.whole]
        if mark & (Mark.DECLARES | Mark.APPLIES) and concept.whole in query.symbols:
            reasons.append(f"{'declares' if mark & Mark.DECLARES else 'applies'} {concept.word}")
        elif mark:
            words.append(concept.word)
        elif not (concept.parts or concept.synonyms):
            continue
        elif any(marks[part] for part in concept.parts):
            words.append(f"{concept.word} (in parts)")
        elif synonym := next((terms for terms in concept.synonyms if all(marks[t] for t in terms)), None):
            words.append(f"{concept.word} (as {' '.join(query.needles[t] for t in synonym)})")
    if words:
        reasons.append("words: " + ", ".join(words[:_MOST_WORDS_NAMED]))
    if probe.vector is not None:
        reasons.append(f"meaning {found.cosine[row]:.2f}")
    if entry.excludes:
        reasons.append("rules the subject out")
    if (traits := int(found.traits[row]) & ~query.asks_for & ~Trait.SOURCE_FILE) and "prior" in entry.scored.signals:
        reasons.append("lower as " + ", ".join(name for trait, name in _DEMOTED_AS.items() if traits & trait))
    return "; ".join(reasons)
