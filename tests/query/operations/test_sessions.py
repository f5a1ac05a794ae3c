import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._cli.search import plain_search
from amberdex._core.store.corpus import Corpus
from amberdex._quoting import cut_at_a_word
from amberdex._search.retrieve.filters import sessions_named
from amberdex._serve.compact import answer
from amberdex.aws_lambda import handler
from support import build_at, cli, ids, mcp_event, url_event, write
from transcripts import claude

KILN, GLAZE, SHELF = "abcdef12-kiln", "abcdef34-glaze", "99887766-shelf"
LONG = "Why does the glaze crack " + "again and " * 200


def said(session, uuid, role, text, day, **more):
    return claude(uuid, role, text, session, timestamp=f"2026-03-{day:02}T09:00:00Z", **more)


def record(id, **fields):
    return {"id": id, "text": f"pottery {id}", "kind": "message", "scope": "project:kiln"} | fields


FILES = {
    "a-helper.jsonl": [
        said(KILN, "h1", "user", "Survey the pottery", 1, isSidechain=True),
        said(KILN, "h2", "assistant", "Surveyed", 9, isSidechain=True),
    ],
    "b-resumed.jsonl": [said(KILN, "k3", "assistant", "It is\nfired.", 7), said(KILN, "k4", "user", "Thanks", 8)],
    "kiln.jsonl": [said(KILN, "k1", "user", "Fire the pottery", 2), said(KILN, "k2", "assistant", "Heating", 3)],
    "glaze.jsonl": [said(GLAZE, "g1", "user", LONG, 4), said(GLAZE, "g2", "assistant", "The pottery cools", 5)],
    "shelf.jsonl": [
        said(SHELF, "s1", "user", "Count the pottery", 20),
        {"type": "custom-title", "customTitle": "Stocktaking", "sessionId": SHELF},
    ],
    "records.jsonl": [
        record("undated", session="abcdef", role="assistant"),
        record("loose"),
        record("fact", kind="memory", session="elsewhere"),
        record("old", session="99887766-old", archived=True, updated_at="2026-03-25"),
        record("foreign", session="99887766-foreign", scope="other"),
    ],
}
HERE = {"scopes": ["project:kiln"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("sessions")
    build_at(write(root / "src", FILES), root / "index")
    return root / "index"


@pytest.fixture(scope="module", params=[2, 1])
def index(request, folder):
    if request.param == 1:
        old = folder.with_name("old")
        request.getfixturevalue("first_release")("build", folder.with_name("src"), "--out", old, "--model", "none")
        cli("migrate", "--index", old)
        return amberdex.open(old)
    return amberdex.open(folder)


def listed(index, **parameters):
    return [session.session for session in index.sessions(**HERE | parameters).sessions]


def test_sessions_say_how_each_began_and_ended(index):
    shelf, kiln, glaze, undated = index.sessions(**HERE).sessions
    assert kiln.to_dict() == {
        "started_local": "2026-03-01T09:00:00Z",
        "ended_local": "2026-03-09T09:00:00Z",
        "session": KILN,
        "scope": "project:kiln",
        "archived": False,
        "title": "Fire the pottery",
        "started_at": "2026-03-01T09:00:00Z",
        "ended_at": "2026-03-09T09:00:00Z",
        "messages": 6,
        "first_request": "Fire the pottery",
        "last_reply": "It is fired.",
        "first_id": f"{KILN}:k1",
        "last_id": f"{KILN}:k4",
        "headless": False,
        "files": [],
        "file_ids": {},
    }
    assert index.get(kiln.last_id, **HERE).text == "Thanks"
    assert (shelf.title, shelf.last_reply) == ("Stocktaking", None)
    assert (undated.title, undated.started_at, undated.first_request) == (None, None, None)
    for text, most in ((glaze.title, 70), (glaze.first_request, 300)):
        assert most - 10 < len(text) <= most
        assert LONG.startswith(text.removesuffix("…") + " ")


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"since": "2026-03-06"}, [SHELF, KILN]),
        ({"until": "2026-03-03"}, [KILN]),
        ({"since": "2026-03-06", "until": "2026-03-06"}, [KILN]),
        ({"since": "2026-04"}, []),
        ({"session": "abcdef3"}, [GLAZE]),
        ({"session": "abcdef"}, ["abcdef"]),
        ({"session": "99887"}, []),
        ({"session": "998877"}, [SHELF]),
        ({"exclude_session": ["abcdef1", SHELF, "unknown"]}, [GLAZE, "abcdef"]),
        ({"session": KILN, "exclude_session": KILN}, []),
        ({"include_archived": True, "limit": 2}, ["99887766-old", SHELF]),
        ({"include_archived": True, "exclude_session": "998877"}, [KILN, GLAZE, "abcdef"]),
        ({"scopes": ["other"]}, ["99887766-foreign"]),
    ],
)
def test_filters_hold_for_sessions_and_hits(index, parameters, expected):
    assert listed(index, **parameters) == expected
    if not parameters.keys() & {"since", "until", "limit"}:
        for query in ("", "pottery"):
            hits = index.search(query, **HERE | parameters, limit=100).hits
            assert {hit.session for hit in hits} - {None, "elsewhere"} == set(expected)


def test_an_ambiguous_prefix_names_only_what_is_visible(index):
    with pytest.raises(amberdex.InvalidRequest, match=f"ids: '99887766-old', '{SHELF}'. Give more"):
        index.search("pottery", session="998877", include_archived=True, **HERE)


def test_excluding_keeps_what_is_in_no_session(index):
    excluded = {"exclude_session": [KILN, GLAZE, SHELF, "abcdef", "elsewhere"], **HERE}
    assert sorted(ids(index.search("pottery", **excluded))) == ["fact", "loose"]
    assert {entry.id for entry in index.pack("pottery", **excluded).entries} == {"fact", "loose"}


def test_pages_join_up(index):
    first, second = (index.sessions(limit=2, offset=offset, **HERE) for offset in (0, 2))
    assert (first.next_offset, second.next_offset) == (2, None)
    assert first.sessions + second.sessions == index.sessions(**HERE).sessions
    assert listed(index, offset=9) == []


def test_a_message_s_hit_has_its_conversation_s_title(index):
    titles = {(session.session, session.title) for session in index.sessions(**HERE).sessions}
    for _ in range(2):
        hits = index.search("", limit=100, kinds=["message"], **HERE).hits
        assert {(hit.session, hit.title) for hit in hits if hit.session} == titles


def test_only_the_rows_shown_are_read(folder, monkeypatch):
    read, rows = [], Corpus._rows
    monkeypatch.setattr(
        Corpus, "_rows", lambda self, numbers, *rest: read.extend(numbers) or rows(self, numbers, *rest)
    )
    assert listed(amberdex.open(folder), limit=1, offset=1) == [KILN]
    assert len(read) == 5


def test_an_index_without_conversations_lists_none(index_of):
    assert index_of({"a.md": "pottery"}).sessions(exclude_session="abcdefg").sessions == []
    result = cli("sessions", "--index", "index")
    assert (result.status, result.out, result.err) == (1, "", "No conversation fits.\n")


def test_overlays_give_the_sessions_of_a_clean_build(tmp_path):
    source = write(tmp_path / "src", FILES)
    assert cli("build", source, "--out", "index", "--model", "none").status == 0
    (source / "glaze.jsonl").unlink()
    write(source, {"new.jsonl": [said("abcdef56-new", "n1", "user", "Wedge the clay", 28)]})
    assert cli("refresh", "--index", "index").status == 0
    build_at(source, tmp_path / "clean")
    overlaid, clean = amberdex.open("index"), amberdex.open("clean")
    assert overlaid.sessions(**HERE).sessions == clean.sessions(**HERE).sessions
    assert listed(overlaid)[0] == "abcdef56-new"
    snapshot = overlaid._builds.current()
    assert any(len(segment.stored) > 1 for segment in snapshot.manifest.segments)
    corpus = snapshot.corpus(list(snapshot.manifest.segments))
    assert [sessions_named(corpus, text) for text in (GLAZE, "abcdef3", "abcdef5", "")] == [
        [],
        [],
        ["abcdef56-new"],
        [],
    ]


def test_every_front_end_lists_the_same_within_its_grant(folder, monkeypatch):
    monkeypatch.setenv("AMBERDEX_INDEX", str(folder))
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "project:kiln")
    monkeypatch.setattr(time, "time_ns", lambda: 1_774_000_000 * 10**9)  # 20 March 2026
    request = {"since": "3w", "until": "yesterday", "exclude_session": [GLAZE, "absent"], **HERE}
    flags = ["--since", "3w", "--until", "yesterday", "--exclude-session", GLAZE, "--exclude-session", "absent"]
    flags += ["--scope", "project:kiln"]

    def body(event):
        return json.loads(handler(event)["body"])

    expected = amberdex.open(folder).sessions(**request).to_dict()
    assert (expected["schema"], [s["session"] for s in expected["sessions"]]) == ("amberdex.sessions.v1", [KILN])
    assert cli("sessions", *flags, "--format", "json").json == expected
    assert body(url_event("/sessions", request)) == expected
    assert body(url_event("/sessions", query=f"since=3w&until=yesterday&exclude_session={GLAZE}")) == expected
    assert body(mcp_event("sessions", request, structured=True))["result"]["structuredContent"] == expected
    compact = body(mcp_event("sessions", request))["result"]["content"][0]["text"]
    for text in (compact, cli("sessions", *flags).out, cli("sessions", *flags, "--format", "markdown").out):
        assert "Last reply: It is fired." in text
        assert f"{KILN}:k4" in text
    assert body(url_event("/sessions", {"include_archived": True}))["error"]["code"] == "forbidden"
    assert "Unknown scope" in body(url_event("/sessions", {"scopes": ["other"]}))["error"]["message"]
    assert set(body(url_event("/openapi.json"))["paths"]["/sessions"]) == {"get", "post"}
    assert plain_search(["search", *flags]) == request
    assert {hit["session"] for hit in cli("search", "pottery", *flags, "--format", "json").json["hits"]} == {KILN}


def test_a_compact_list_keeps_to_its_room_and_says_where_to_go_on(index_of):
    roles = ("user", "assistant")
    index = index_of(
        [record(f"{n}{role}", session=f"{n}" * 400, role=role, text=LONG) for n in range(5) for role in roles]
    )
    text = answer(index._call, "sessions", {"limit": 5})
    assert len(text) <= 4000
    assert text.endswith(f"More at offset {text.count('Last reply')}.")


@given(st.text("ab \n字", max_size=60), st.integers(4, 40))
def test_a_cut_text_is_a_start_of_the_whole_and_fits(text, most):
    cut, whole = cut_at_a_word(text, most), " ".join(text.split())
    assert len(cut) <= most
    assert cut == whole if len(whole) <= most else cut.endswith("…") and whole.startswith(cut[:-1])
