import unicodedata

import bm25s
import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex._core.text.analyzer import Analyzer
from amberdex._core.text.snippets import SNIPPET_CHARS, snippet
from amberdex._search.parse.query import Query
from amberdex._search.weights import WEIGHTS
from support import ROOT, ids, notes

ANALYZER = Analyzer()
TEXTS = {
    "a": "rotate the signing keys and publish the new keys",
    "b": "keys open doors",
    "c": "the release job will rotate logs every night and archive old logs for a year",
    "d": "signing ceremonies need two people",
    "e": "nothing to see",
}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("明天进行数据库迁移", "数据库"),
        ("我的猫很可爱", "猫"),
        ("使用Redis缓存", "redis"),
        ("데이터베이스를 이전합니다", "데이터베이스"),
        ("def load_user_prefs()", "load_user_prefs"),
        ("def load_user_prefs()", "user prefs"),
        ("def load_user_prefs()", "loadUserPrefs"),
        ("new HTTPServerError()", "server error"),
        ("we run postgresql", "PostgreSQL"),
        ("implantação", "implantacao"),
        (unicodedata.normalize("NFD", "implantação"), "IMPLANTAÇÃO"),
        ("Straße", "strasse"),
        ("upgraded to v2.10.3", "2.10.3"),
        ("the keys were rotated", "rotating key"),
        ("written in C++", "c++"),
        ("to be or not to be", "to be or not to be"),
    ],
)
def test_finds(index_of, text, query):
    index = index_of(notes(wanted=text, other="plain C, version 2.10.4"))
    assert ids(index.search(query, mode="lexical")) == ["wanted"]


def test_a_ticket_id_matches_whole(index_of):
    index = index_of(notes(second="ADR-0043", first="see ADR-0042 for the long story of the queue"))
    assert ids(index.search("ADR-0042", mode="lexical"))[0] == "first"


def test_digits_are_terms(index_of):
    assert ids(index_of(notes(error="error 429", plan="Sam's plan")).search("429", mode="lexical")) == ["error"]


@pytest.mark.parametrize("query", ["<script>alert(1)</script> SELECT * FROM t; --", "title:x AND y*", '"', "\0\ud800"])
def test_a_query_has_no_operators(index_of, query):
    index = index_of(notes(kept="nothing of the sort"))
    assert index.search(query, mode="lexical", tags=[query], session=query, path=query).status == "no_match"
    assert index.search(query, mode="lexical").status == "no_match"


def test_a_phrase_beats_any_number_of_its_scattered_words(index_of):
    scattered = {f"s{n}": f"green and blue, blue {n}, deploy, green" for n in range(300)}
    index = index_of(notes(**scattered, phrase="After a long talk we agreed on a blue green deploy for the shop."))
    top = index.search("blue green deploy", mode="lexical").hits[0]
    assert top.id == "phrase"
    assert "exact phrase" in top.reason


def test_the_stemmer_is_the_index_s(index_of):
    records = notes(wanted="las canciones nuevas", other="otra cosa")
    assert ids(index_of(records, stemmer="spanish").search("canción", mode="lexical")) == ["wanted"]
    assert index_of(records, stemmer="none").search("canción", mode="lexical").spellings == {"canción": ["canciones"]}


def bm25_of(index, query):
    hits = index.search(query, mode="lexical", explain=True, min_confidence="weak").hits
    return {hit.id: hit.explain["bm25"] for hit in hits}


def test_bm25_agrees_with_bm25s(index_of):
    peer = bm25s.BM25(k1=WEIGHTS.k1, b=WEIGHTS.b, method="lucene")
    peer.index([ANALYZER.terms(text) for text in TEXTS.values()], show_progress=False)
    # Lucene's variant leaves out the constant factor.
    scores = peer.get_scores(ANALYZER.terms("rotate signing keys")) * (WEIGHTS.k1 + 1)
    expected = {id: float(score) for id, score in zip(TEXTS, scores, strict=True) if score}
    assert len(expected) == 4
    assert bm25_of(index_of(notes(**TEXTS)), "rotate signing keys") == pytest.approx(expected, rel=1e-4)


def test_bm25_agrees_with_the_documented_sql(index_of, tmp_path, monkeypatch):
    index = index_of([*notes(**TEXTS), {"id": "f", "title": "Keys", "tags": ["rotation"], "text": "see above"}])
    sql = (ROOT / "artifacts/format.md").read_text(encoding="utf-8").split("```sql")[1].split("```")[0]
    monkeypatch.chdir(tmp_path / "index")
    expected = {id: score for id, _, score in duckdb.sql(sql).fetchall()}
    assert len(expected) == 5
    assert bm25_of(index, "rotate signing keys") == pytest.approx(expected, rel=1e-4)


def test_a_snippet_shows_the_match(index_of):
    index = index_of(notes(long="filler words here. " * 30 + "The Café rotates keys. " + "more filler. " * 20))
    hit = index.search("cafe rotating", mode="lexical").hits[0]
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Café", "rotates"]


@given(st.text())
def test_normal_forms_give_the_same_terms(text):
    text = "".join(c for c in text if c.isalpha() and ord(c) < 0x250) + " é"
    assert ANALYZER.terms(unicodedata.normalize("NFD", text)) == ANALYZER.terms(unicodedata.normalize("NFC", text))


@given(st.text())
def test_a_text_has_every_term_of_itself_as_a_query(text):
    terms = ANALYZER.terms(text)
    assert all(terms)
    assert set(Query(text, ANALYZER, []).terms) <= set(terms)


@given(st.text("ab É\n_猫İ", max_size=900), st.text("ab É猫", max_size=12))
def test_snippets_are_bounded_and_highlights_lie_inside(text, query):
    shown, highlights = snippet(text, Query(query, ANALYZER, []).needles)
    assert len(shown) <= SNIPPET_CHARS + 2
    edges = [edge for pair in highlights for edge in pair]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(shown) for edge in edges)
