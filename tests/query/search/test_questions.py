"""Questions as agents ask them: long, about a time, or about what was said."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amberdex._core.text.analyzer import Analyzer
from amberdex._request import MAX_QUERY_CHARS
from amberdex._search.parse.long_query import parsed
from amberdex._search.weights import WEIGHTS
from support import ids, notes

BOTH = pytest.mark.parametrize(("model", "mode"), [("none", "lexical"), ("default", "hybrid")])
CODE = {
    "shop/billing/charge.py": "def charge_card(card):\n    raise CardDeclined('the card was declined twice')\n",
    "shop/billing/util.py": "def rounded(amount):\n    return round(amount, 2)\n",
    "shop/web/util.py": "def rounded(amount):\n    return round(amount, 2)\n",
    "shop/web/log.py": "def log_request(request, status):\n    print('INFO request served', request, status)\n",
}


def messages(*said, session="talk", **shared):
    return [
        {"id": id, "kind": "message", "session": session, "role": role, "text": text, **shared}
        for id, role, text in said
    ]


@BOTH
def test_the_error_at_the_end_of_a_long_log_finds_its_source(index_of, model, mode):
    log = "".join(f"12:00:{n % 60} INFO request {n:08x} served\n" for n in range(1700))
    query = f"Checkout fails when the card is declined\n{log}CardDeclined Error: the card was declined twice"
    assert MAX_QUERY_CHARS * 0.9 < len(query) <= MAX_QUERY_CHARS
    assert ids(index_of(CODE, model).search(query, mode=mode))[0] == "shop/billing/charge.py"


@pytest.mark.parametrize("place", ["/srv/app/shop/{}/util.py", "C:\\app\\shop\\{}\\util.py", "shop.{}.util"])
def test_a_file_that_the_query_names_comes_first(index_of, place):
    index = index_of(CODE)
    for folder in ("web", "billing"):
        hit = index.search(f"Wrong amount\n{place.format(folder)}\nin rounded", explain=True).hits[0]
        assert hit.id == f"shop/{folder}/util.py" and hit.explain["named"] > 0


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.text(min_size=1, max_size=40), st.integers(0, 9))
def test_a_long_query_is_a_bounded_amount_of_work(piece, spread):
    query = parsed("\n".join(f"{piece}w{n * spread} Error: {n}" for n in range(600)), Analyzer(), [])
    assert len(query.terms) <= WEIGHTS.most_terms + 1
    assert sum(len(text) for text, _ in query.passages) <= 4_000


def test_a_short_query_that_overflows_the_model_says_so(index_of):
    index, dense = index_of(CODE, "default"), "信用卡被拒绝了" * 50
    assert index.search(dense).warnings == ["Only the query's first 256 tokens count for its meaning."]
    assert index.search(dense[:100]).warnings == []
    assert index.search(dense, mode="lexical").warnings == []
    assert index.search(dense * 10).warnings == []  # a long query is read in passages


@BOTH
def test_a_time_in_the_question_favours_that_time_and_hides_nothing(index_of, model, mode):
    def said(id, days, text):
        when = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        return messages((id, "user", text), session=id, updated_at=when)

    old, recent = "Retries: we gave the retries a limit", "We changed how the worker retries and how it logs"
    index = index_of([*said("old", 90, old), *said("recent", 7, recent), *notes(other="lunch")], model)
    assert ids(index.search("what did we do about the limit on retries", mode=mode))[0] == "old"
    hits = index.search("what did we do last week about retries", mode=mode).hits
    assert [hit.id for hit in hits] == ["recent", "old"] and 'dated "last week"' in hits[0].reason


def test_a_short_reply_is_read_with_the_message_before_it(index_of):
    talk = messages(("asked", "assistant", "Which queue should billing use?"), ("chosen", "user", "RabbitMQ, please."))
    elsewhere = messages(("other", "user", "RabbitMQ, please."), session="another")
    found = ids(index_of([*elsewhere, *talk]).search("billing queue RabbitMQ", min_confidence="weak"))
    assert found.index("chosen") < found.index("other")


@pytest.mark.parametrize("is_one_time", [False, True])
def test_of_equal_messages_the_newest_is_first(index_of, is_one_time):
    said = messages(*((f"m{n}", "user", "deploy the gateway") for n in range(6)))
    dated = [each | {"updated_at": f"2026-03-0{1 if is_one_time else n + 1}"} for n, each in enumerate(said)]
    assert ids(index_of(dated).search("deploy the gateway"))[0] == "m5"


@BOTH
def test_words_that_are_found_anywhere_are_not_strong(index_of, model, mode):
    files = CODE | {"loop.py": "def ok(rows):\n    for row in rows:\n        continue\n"}
    index = index_of(files, model)
    for query in ("ok", "continue"):
        assert "loop.py" in ids(index.search(query, mode=mode))
        assert index.search(query, mode=mode, min_confidence="strong").hits == []
    assert index.search("charge_card", mode=mode, min_confidence="strong").hits


def test_a_method_s_definition_comes_before_its_last_lines(index_of):
    body = "".join(f"        value{n} = self.step(request, {n})\n" for n in range(40))
    code = f"class Routes:\n    def handle(self, request):\n{body}        return self.routes.handle(request)\n"
    assert "def handle" in index_of({"serve.py": code}, "default").search("Routes handle").hits[0].snippet


def test_only_a_query_for_old_or_vendored_code_lifts_its_demotion(index_of):
    text = "def deploy_gateway(container):\n    'dependency injection, v2'\n"
    index = index_of({"vendor/di.py": text, "app/di.py": text})
    assert "lower as vendored" in index.search("dependency injection container").hits[1].reason
    assert all("lower as" not in hit.reason for hit in index.search("vendored dependency injection").hits)
