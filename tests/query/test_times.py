import re
import time
from datetime import datetime
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex import InvalidRequest, _times
from amberdex._core.format.vocabulary import UNDATED, to_iso, to_milliseconds
from amberdex._core.format.zones import UTC_ZONE
from amberdex._request import validate

span_named, period_named = (partial(each, zone=UTC_ZONE) for each in (_times.span_named, _times.period_named))


def ms(text):
    return to_milliseconds(datetime.fromisoformat(text))


NOW = ms("2026-06-17T15:30")  # a Wednesday
TIMES = st.integers(ms("1990-01-01"), ms("2090-01-01"))
WORDS = (
    "in on since before after until the last past this a few 3 0 31 9999 2023 2024-02-30 2023-05 days week months "
    "years ago May may march feb 29 Monday yesterday today morning of , ? ( ` \n İ \u017f"
).split(" ")
TEXTS = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=8).map(" ".join)


def shown(span):
    """Whole days as dates, and other times to the minute."""
    start, end = to_iso(span.start), to_iso(span.end)
    start = start[:10] if start.endswith("T00:00:00Z") else start[:16]
    return f"{start} {'now' if span.end == NOW else end[:10] if end.endswith('23:59:59.999Z') else end[:16]}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90m", "2026-06-17T14:00 2026-06-17T14:00"),
        ("12h", "2026-06-17T03:30 2026-06-17T03:30"),
        ("7d", "2026-06-10T15:30 2026-06-10T15:30"),
        ("2w", "2026-06-03T15:30 2026-06-03T15:30"),
        ("3mo", "2026-03-17T15:30 2026-03-17T15:30"),
        ("1y", "2025-06-17T15:30 2025-06-17T15:30"),
        ("3 days ago", "2026-06-14T15:30 2026-06-14T15:30"),
        ("An hour ago", "2026-06-17T14:30 2026-06-17T14:30"),
        ("today", "2026-06-17 2026-06-17"),
        ("Yesterday", "2026-06-16 2026-06-16"),
        ("this week", "2026-06-15 2026-06-21"),
        ("last  week", "2026-06-08 2026-06-14"),
        ("this month", "2026-06-01 2026-06-30"),
        ("last month", "2026-05-01 2026-05-31"),
        ("last year", "2025-01-01 2025-12-31"),
        ("wednesday", "2026-06-17 2026-06-17"),
        ("last wednesday", "2026-06-10 2026-06-10"),
        ("thursday", "2026-06-11 2026-06-11"),
        ("december", "2025-12-01 2025-12-31"),
        ("2024-02", "2024-02-01 2024-02-29"),
        ("2026", "2026-01-01 2026-12-31"),
    ],
)
def test_a_filter_s_time(text, expected, monkeypatch):
    assert shown(span_named(text, NOW)) == expected
    monkeypatch.setattr(time, "time_ns", lambda: NOW * 1_000_000)
    for operation in ("search", "sessions"):
        request = validate(operation, {"since": text, "until": text}, UTC_ZONE)
        assert (request.since, request.until) == span_named(text, NOW)


def test_a_month_before_a_long_one_s_end_is_a_short_one_s_end():
    assert span_named("1mo", ms("2026-03-31T08:00")).start == ms("2026-02-28T08:00")


@pytest.mark.parametrize(
    "text", ["", "7", "3M", "3ms", "-1d", "week", "days ago", "2026-13", "2026-00", "2026-02-30", "0000", "99999y"]
)
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(InvalidRequest, match=r"until is .*ISO.*7d"):
        validate("search", {"until": text}, UTC_ZONE)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("what did we do [last week] about retries", "2026-06-08 now"),
        ("[yesterday's] deploy", "2026-06-16 2026-06-16"),
        ("why did charge() fail [the day before yesterday]?", "2026-06-15 2026-06-15"),
        ("what broke [this morning]?", "2026-06-17 now"),
        ("the bug [from 3 days ago]", "2026-06-14 2026-06-14"),
        ("the bug of [two weeks ago]", "2026-05-27T15:30 2026-06-10T15:30"),
        ("changes [in the past two weeks]", "2026-06-03T15:30 now"),
        ("changes [over the last month]", "2026-05-17T15:30 now"),
        ("changes [last month]", "2026-05-01 2026-05-31"),
        ("changes [last weekend]", "2026-06-13 2026-06-14"),
        ("what did I ask [on Monday]", "2026-06-15 2026-06-15"),
        ("what did I ask [last Friday]", "2026-06-12 2026-06-12"),
        ("what was decided [in March]?", "2026-03-01 2026-03-31"),
        ("what was decided [in may] about keys", "2026-05-01 2026-05-31"),
        ("what was decided [in august]", "2025-08-01 2025-08-31"),
        ("what was decided [last June]", "2025-06-01 2025-06-30"),
        ("trips [in March 2024]", "2024-03-01 2024-03-31"),
        ("who called [on 8 May 2023]?", "2023-05-08 2023-05-08"),
        ("who called [on the 8th of May, 2023]?", "2023-05-08 2023-05-08"),
        ("the call of [May 8, 2023]", "2023-05-08 2023-05-08"),
        ("the call [on Feb 29]", "2024-02-29 2024-02-29"),
        ("the outage [on 2026-06-10].", "2026-06-10 2026-06-10"),
        ("where did she go [in 2023] with him", "2023-01-01 2023-12-31"),
        ("new [since March]", "2026-03-01 now"),
        ("new [after March]", "2026-04-01 now"),
        ("the port [before last week]", "1970-01-01 2026-06-07"),
        ("logging in may fail, as `x` did [yesterday]", "2026-06-16 2026-06-16"),
    ],
)
def test_a_question_s_time(question, expected):
    before, words, after = question.replace("]", "[").split("[")
    period = period_named(before + words + after, NOW, NOW)
    assert (shown(period), period.words) == (expected, words)
    assert period.rest.replace(" ", "") == (before + after).replace(" ", "")


def test_the_rest_reads_as_a_question():
    questions = ("what broke yesterday?", "Yesterday, what broke?", "what yesterday broke?")
    assert {period_named(question, NOW, NOW).rest for question in questions} == {"what broke?"}


@pytest.mark.parametrize(
    "question",
    [
        "this may fail",
        "this may, however, fail",
        "May I deploy?",
        "logging in may fail",
        "running on 20 may break",
        "threads that march in step",
        "results in march through the list",
        "fixed in 2023.1",
        "fixed in v2023",
        "since 3.11",
        "api version 2023-06-01",
        "listens on 2023",
        "listens on port 2020",
        "done in 2000 ms",
        "split in 2024 chunks",
        "stored in 1024",
        "due in 2031",
        "date.today()",
        "today = now()",
        "diff(start, today)",
        "return yesterday",
        "is_today",
        "notes/yesterday.md",
        "git log --since yesterday",
        'parse "last week"',
        "what does `since last week` do",
        "```\nrun on Monday\n```",
        "keep the last 30 days",
        "at the last minute",
        "in the last week of term",
        "runs on Mondays",
        "print it in dec",
        "on 31 April 2023",
    ],
)
def test_no_false_alarm(question):
    assert period_named(question, NOW, NOW) is None


def test_a_month_without_a_year_is_one_that_the_index_can_have():
    assert shown(period_named("in March", NOW, ms("2023-02-10"))) == "2022-03-01 2022-03-31"
    assert shown(period_named("in March", NOW, ms("2023-03-01"))) == "2023-03-01 2023-03-31"
    for newest in (UNDATED, ms("2040-01-01")):
        assert shown(period_named("in March", NOW, newest)) == "2026-03-01 2026-03-31"


@given(TEXTS, TIMES, TIMES)
def test_any_text_gives_a_past_period_or_none(text, now, newest):
    span, period = span_named(text, now), period_named(text, now, newest)
    assert span is None or span.start <= span.end
    assert period is None or (period.start <= period.end <= now and period.words in text)
    assert period is None or len(period.rest) <= len(text) - len(period.words) + 1


@given(TIMES, st.sampled_from(["week", "month", "year"]))
def test_calendar_periods_join_up(now, unit):
    last, this = span_named(f"last {unit}", now), span_named(f"this {unit}", now)
    assert last.end + 1 == this.start <= now <= this.end


@given(st.dates(datetime(1990, 1, 1).date(), datetime(2025, 12, 31).date()))
def test_every_spelling_of_a_date_is_that_day(day):
    for spelling in (day.isoformat(), f"{day.day} {day:%B %Y}", f"{day:%b} {day.day}, {day.year}"):
        assert shown(period_named(f"what happened on {spelling}?", NOW, NOW)) == f"{day} {day}"


@pytest.mark.parametrize("piece", [" ", "in ", "in may x ", "1", "`", "` ``", "f(today ", "the last ", "week "])
def test_a_long_question_takes_linear_work(piece, monkeypatch):
    """Work is the characters that are handed to patterns, beside the one pass that finds the phrases."""
    handed = []

    def counting(function):
        return lambda pattern, text: handed.append(len(text)) or function(pattern, text)

    counted = {name: counting(getattr(re, name)) for name in ("search", "match", "split")}
    monkeypatch.setattr(_times, "re", SimpleNamespace(**vars(re) | counted))

    def work(length):
        handed.clear()
        assert period_named(piece * (length // len(piece)), NOW, NOW) is None
        return sum(handed)

    assert 0 < work(65_536) < 17 * work(4096)


def test_the_pass_that_finds_phrases_reads_a_bounded_stretch_at_each_place():
    assert re._parser.parse(_times._PHRASE).getwidth()[1] < 100
