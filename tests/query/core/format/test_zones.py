"""A day is the caller's day."""

import json
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._core.format.vocabulary import to_milliseconds
from amberdex._core.format.zones import machine_zone_name
from amberdex._request import validate
from amberdex.aws_lambda import handler
from support import build_at, cli, contents, ids, mcp_event, served, url_event, write

AUCKLAND, LOS_ANGELES = "Pacific/Auckland", "America/Los_Angeles"
# The clocks of the last two change at midnight.
ZONES = (AUCKLAND, LOS_ANGELES, "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago", "America/Havana")
# It is 17 June in Auckland, and 16 June in Los Angeles.
NOW = datetime(2026, 6, 16, 21, tzinfo=UTC)
DATES = {
    "note15": "2026-06-15",
    "note16": "2026-06-16",
    "note17": "2026-06-17",
    "early": "2026-06-16T03:00:00Z",
    "late": "2026-06-16T20:00:00Z",
}
RECORDS = [
    {"id": id, "text": f"kiln {id}", "updated_at": date, "scope": "project:a"}
    | ({"kind": "message", "role": "assistant", "session": id} if "T" in date else {})
    for id, date in DATES.items()
]


@pytest.fixture
def live_in(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: to_milliseconds(NOW) * 1_000_000)
    monkeypatch.setattr(time, "time", NOW.timestamp)
    with pytest.MonkeyPatch.context() as patch:

        def move(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move
    time.tzset()


@pytest.mark.parametrize(
    ("zone", "today", "yesterday"),
    [
        (AUCKLAND, ["late", "note17"], ["early", "note16"]),
        ("NZST-12NZDT,M9.5.0,M4.1.0/3", ["late", "note17"], ["early", "note16"]),
        (LOS_ANGELES, ["late", "note16"], ["early", "note15"]),
        ("UTC", ["early", "late", "note16"], ["note15"]),
    ],
)
def test_a_day_is_the_machine_s(index_of, live_in, zone, today, yesterday):
    index = index_of(RECORDS)
    live_in(zone)
    for day, expected in (("today", today), ("yesterday", yesterday)):
        hits = index.search(since=day, until=day).hits
        assert sorted(hit.id for hit in hits) == expected
        (date,) = {hit.updated_local[:10] for hit in hits}
        assert index.search(since=date, until=date).hits == hits
        talks = sorted(hit.id for hit in hits if hit.session)
        assert sorted(each.session for each in index.sessions(since=day, until=day).sessions) == talks
        recap = index.search(f"what did we do {day}")
        assert sorted(ids(recap)) == (talks or expected) and date in recap.hits[0].reason
        hinted = index.search(f"kiln {day}", min_confidence="weak").hits
        assert set(expected) <= {hit.id for hit in hinted if "dated" in hit.reason}


def test_the_text_shows_the_caller_s_day_and_the_json_keeps_utc(index_of, live_in):
    index = index_of(RECORDS)
    live_in(AUCKLAND)
    for command in (["search", "late"], ["sessions"], ["pack", "late"]):
        assert "2026-06-17T08:00:00+12:00" in cli(*command, "--index", "index").out
    live_in(LOS_ANGELES)
    note = index.get("note16")
    assert (note.updated_at, note.updated_local) == ("2026-06-16T00:00:00Z", "2026-06-16")


def test_a_date_without_a_year_can_be_the_newest_note_s(index_of, live_in):
    index = index_of(RECORDS[:1])
    live_in(LOS_ANGELES)
    assert ids(index.search("what did we do on June 15")) == ["note15"]


@given(st.sampled_from(ZONES), st.integers(2015, 2030))
def test_a_day_has_just_its_own_times_when_the_clocks_change(name, year):
    rules = ZoneInfo(name)
    noons = [datetime(year, 1, 1, 12, tzinfo=rules) + timedelta(n) for n in range(365)]
    day = timedelta(1)
    for noon in (n for n in noons if (n - day).utcoffset() != (n + day).utcoffset() or n is noons[0]):
        date = noon.date()
        request = validate("search", {"since": date, "until": f"{date:%d %B %Y}", "timezone": name})
        moments = [noon.astimezone(UTC) + timedelta(minutes=15 * n, seconds=1) for n in range(-60, 60)]
        bare = [datetime(date.year, date.month, date.day) + n * day for n in (-1, 0, 1)]
        times = np.array([to_milliseconds(each) for each in (*moments, *bare)])
        found = request.zone.is_since(times, request.since) & request.zone.is_until(times, request.until)
        assert found.tolist() == [*(each.astimezone(rules).date() == date for each in moments), False, True, False]


def test_a_server_takes_the_caller_s_zone_and_not_its_own(build, live_in, monkeypatch, tmp_path):
    build({"records.jsonl": RECORDS})
    live_in(LOS_ANGELES)
    monkeypatch.setenv("AMBERDEX_INDEX", str(tmp_path / "index"))
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "project:a")
    today = {"since": "today", "until": "today"}
    for zone, count in (({}, 3), ({"timezone": AUCKLAND}, 2), ({"timezone": "+12:00"}, 2)):
        assert len(json.loads(handler(url_event("/search", today | zone))["body"])["hits"]) == count
    event = mcp_event("search", today) | {"rawQueryString": f"timezone={AUCKLAND}"}
    text = json.loads(handler(event)["body"])["result"]["content"][0]["text"]
    assert "2026-06-17" in text and "2026-06-16" not in text


@pytest.mark.parametrize("zone_files", [{}, {"PYTHONTZPATH": ""}])
def test_the_command_sends_its_zone_to_an_endpoint(build, tmp_path, live_in, zone_files):
    build({"records.jsonl": RECORDS})
    with served(tmp_path / "index", **zone_files) as (url, _):
        live_in("Asia/Tokyo")
        assert machine_zone_name() == "Asia/Tokyo"
        hits = cli("search", "--since", "2026-06-17", "--endpoint", url, "--format", "json").json["hits"]
    assert sorted(hit["id"] for hit in hits) == ["late", "note17"]


@pytest.mark.parametrize("name", ["Mars/Olympus", "America", "+25:00", "../UTC", "zone.tab", "a\0", " "])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(amberdex.InvalidRequest, match="Unknown timezone"):
        validate("search", {"timezone": name})


def test_an_index_s_bytes_do_not_depend_on_the_zone(tmp_path, live_in):
    naive = {"id": "naive", "text": "kiln", "updated_at": "2026-06-16 09:00"}
    source = write(tmp_path / "src", {"records.jsonl": [*RECORDS, naive], "2026-06-16.md": "kiln"})
    for number, zone in enumerate((AUCKLAND, LOS_ANGELES)):
        live_in(zone)
        build_at(source, tmp_path / str(number))
    assert contents(tmp_path / "0") == contents(tmp_path / "1")
