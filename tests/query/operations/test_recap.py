import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._core.format.zones import UTC_ZONE
from amberdex._search.parse.recap_questions import recap_question
from amberdex._serve.compact import answer
from moments import recall
from support import build_at, ids, write
from transcripts import claude

NOW = 1_780_000_000_000
EXPLICIT = """Where did we leave off?|where'd we leave things off|what were we working on|What was I doing?
where were we|fill me in|what changed on Tuesday|what did we change yesterday
what did we do yesterday|What did we do last week?|catch me up|Hi, please catch me up on yesterday.
recap the last session
let's pick up where we left off|continue where you left off|bring me up to speed|what did we talk about last time
summarize the last 3 days|what happened on Friday?|what have we been working on lately|what did you do yesterday
remind me what we did in March|Give me a quick summary of yesterday's session|what are we working on
show my recent conversations|continue from yesterday|what did I get done today|what was our last chat about"""
IMPLICIT = "recap|last session|recent work|yesterday's conversations|yesterday"
ORDINARY = """continue|ok|ok continue|resume|yes|go on|continue working|do it|what did we do last week about retries
resume upload|session timeout|session|sessions|what is a session|how do sessions work|how does the last session work
today|2026-03-01|last week|last_session|session.last|`last session`|"left off"|catch up|speed up
what did you do|what did I just do|what happened|summarize|summarize this conversation|why did we do that|did it work
what should we do today|what do we do today|what did we decide yesterday|where did we leave the keys
what changed|what did I change|what do we change today|where|what|fill in|can you speed things up
where did we leave off with the migration|can you fill in|list sessions|what time was it|end the last session
where do I pick up|show me|can you catch up|stop the previous session"""


def each(questions):
    return questions.replace("\n", "|").split("|")


@pytest.mark.parametrize(
    ("questions", "is_explicit"), [(EXPLICIT, True), (IMPLICIT, False), (ORDINARY, None)], ids=range(3)
)
def test_which_questions_ask_for_a_recap(questions, is_explicit):
    found = {text: recap_question(text, NOW, NOW, UTC_ZONE) for text in each(questions)}
    assert [text for text, question in found.items() if (question and question.is_explicit) != is_explicit] == []


@given(st.sampled_from(each(EXPLICIT)), st.integers(0, 9), st.sampled_from(["retries", "SHOP-142", "it", "a.py", "窯"]))
def test_any_subject_makes_it_an_ordinary_question(question, position, subject):
    words = question.split()
    words.insert(position, subject)
    assert recap_question(" ".join(words), NOW, NOW, UTC_ZONE) is None


NEWEST, OLDER, TWIN, HELPER = "7f3a9c21-0001", "0b1d2e3f-0002", "0b1d2e3f-0003", "5e5e5e5e-0004"
LEFT_OFF = "where did we leave off"
MARCH_3 = "what did we do on 3 March 2020"


def said(session, uuid, role, text, day, **more):
    return claude(uuid, role, text, session, timestamp=f"2020-03-{day:02}T09:00:00Z", **more)


def record(id, text, **fields):
    return {"id": id, "text": text, "scope": "project:kiln"} | fields


FILES = {
    "newest.jsonl": [
        said(NEWEST, "n1", "user", "Add retries to the upload", 10),
        said(NEWEST, "n2", "assistant", "Retries are in; the backoff is still to do.", 11),
        said(NEWEST, "n3", "user", "Thanks", 12),
    ],
    "side.jsonl": [said(NEWEST, "h1", "assistant", "Surveyed", 13, isSidechain=True)],
    "older.jsonl": [
        said(OLDER, "o1", "user", "Fire the kiln", 2),
        said(OLDER, "o2", "assistant", "Heating", 3),
        said(OLDER, "o3", "assistant", f"Fired, in session {OLDER}.", 5),
    ],
    "twin.jsonl": [said(TWIN, "t1", "user", "Count the shelves", 1)],
    "helper.jsonl": [said(HELPER, "r1", "assistant", "Reviewed", 20, isSidechain=True)],
    "records.jsonl": [
        record("diary", "Mixed a glaze.", updated_at="2020-02-10"),
        record("howto", "Note where you leave off."),
        *(record(f"mention{n}", f"See {OLDER}, part {n}.") for n in range(3)),
        record("named", "Swept.", kind="message", session="housekeeping"),
        record("archived", "Gone.", kind="message", session="aaaa1111-x", archived=True, updated_at="2020-04-01"),
        record("foreign", "Theirs.", kind="message", session="bbbb2222-x", scope="other", updated_at="2020-04-01"),
    ],
}
HERE = {"scopes": ["project:kiln"]}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("recap")
    build_at(write(root / "src", FILES), root / "index")
    return amberdex.open(root / "index")


def found(index, query, **parameters):
    return [id.rpartition(":")[2] for id in ids(index.search(query, **HERE | parameters))]


def paged(index, query):
    pages, offset = [], 0
    while offset is not None:
        response = index.search(query, **HERE, limit=1, offset=offset)
        pages, offset = pages + ids(response), response.next_offset
    return pages


def test_a_recap_is_how_each_conversation_ended(index):
    hits = index.search(LEFT_OFF, **HERE).hits
    assert found(index, LEFT_OFF) == ["n2", "o3", "t1", "named", "r1"]
    assert [hit.confidence for hit in hits] == ["strong"] + ["moderate"] * 4
    assert (hits[0].reason, hits[0].title) == (
        "recap: the last reply of the newest conversation",
        "Add retries to the upload",
    )
    assert paged(index, LEFT_OFF) == [hit.id for hit in hits]


def test_only_an_explicit_question_about_a_persons_dated_conversation_is_strong(index):
    assert found(index, LEFT_OFF, min_confidence="strong") == ["n2"]
    assert (found(index, "last session")[0], found(index, "last session", min_confidence="strong")) == ("n2", [])
    for session in (HELPER, "housekeeping"):
        assert found(index, LEFT_OFF, session=session, min_confidence="strong") == []


def test_a_recap_obeys_the_filters(index):
    assert found(index, LEFT_OFF, exclude_session=[NEWEST], min_confidence="strong") == ["o3"]
    assert found(index, LEFT_OFF, role="user") == ["n3", "o1", "t1"]
    assert found(index, LEFT_OFF, until="2020-03-04") == ["o2", "t1"]
    assert found(index, LEFT_OFF, include_archived=True)[0] == "archived"
    assert found(index, LEFT_OFF, stance="excludes") == []
    assert found(index, LEFT_OFF, kinds=["memory"]) == ["howto"]


def test_a_period_gives_its_conversations_or_else_its_documents(index):
    (hit,) = index.search(MARCH_3, **HERE).hits
    assert (hit.snippet, hit.reason) == ("Heating", "recap: the last reply of the newest conversation on 2020-03-03")
    (hit,) = index.search("what did we do in February 2020", **HERE).hits
    assert (hit.id, hit.confidence) == ("diary", "moderate")
    assert index.search("what did we do in 2019", **HERE).status == "no_match"
    assert found(index, MARCH_3, since="2020-03-04") == []


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Auckland", "America/Los_Angeles"])
def test_a_period_in_which_nothing_happened_gives_the_last_active_day(index, zone):
    response = index.search("what did we do on 8 March 2020", **HERE, timezone=zone)
    (hit,) = response.hits
    assert (hit.id, hit.confidence) == (f"{OLDER}:o3", "moderate")
    assert "the last active day" in hit.reason
    assert response.warnings[0] == "Nothing is dated on 2020-03-08; the last active day before that is 2020-03-05."
    assert found(index, "what did we do on 20 February 2020", timezone=zone) == ["diary"]
    for query in ("what did we do yesterday", "yesterday"):
        assert "last active day before that is 2020-03-20" in answer(index._call, "search", {"query": query, **HERE})


@pytest.mark.parametrize(
    ("query", "file"),
    [("recap", "a.py"), ("last session", "b.ts"), ("recent work", "c.md"), ("catch me up", "d.py")],
)
def test_code_and_notes_of_the_same_words_come_with_the_conversations(index_of, query, file):
    index = index_of(
        {
            "talk.jsonl": [said(NEWEST, "n1", "assistant", "Fired.", 2), said(NEWEST, "n2", "assistant", "Cooled.", 3)],
            "a.py": "def recap(rows):\n    return rows[-1]\n",
            "b.ts": "export function lastSession(user) {\n  return user.visits[0]\n}\n",
            "c.md": "# Recent work\n\nThe shelves were washed.\n",
            "d.py": "def catch_me_up(user):\n    return user.unread\n",
            "e.py": "# The work of a session is in its last row, or a recent one.\n",
        }
    )
    every = ids(index.search(query, all_scopes=True))
    assert sorted(every) == sorted([file, f"{NEWEST}:n2"])
    assert [ids(index.search(query, all_scopes=True, limit=1, offset=n))[0] for n in (0, 1)] == every
    assert ids(index.search(query, all_scopes=True, kinds=["message"])) == [f"{NEWEST}:n2"]


def test_the_past_days_count_from_now(index_of):
    days = {f"d{n}": (datetime.now(UTC) - timedelta(days=n)).isoformat() for n in (1, 2, 9)}
    index = index_of([record(id, f"On {id}", kind="message", session=id, updated_at=at) for id, at in days.items()])
    assert ids(index.search("recap the last 3 days")) == ["d1", "d2"]


def test_a_subject_is_ranked_as_usual(index):
    hits = index.search("where did we leave off with the kiln", **HERE, min_confidence="weak").hits
    assert f"{OLDER}:o1" in [hit.id for hit in hits]
    assert not any(hit.reason.startswith("recap") for hit in hits)


def test_pack_compact_mcp_and_the_hook_give_the_recap(index):
    for text in (
        index.pack(LEFT_OFF, **HERE).to_markdown(),
        answer(index._call, "search", {"query": LEFT_OFF, **HERE}),
        recall(index, LEFT_OFF, **HERE),
        json.dumps(index.search(NEWEST[:8], **HERE).to_dict()),
        answer(index._call, "search", {"query": NEWEST, **HERE}),
    ):
        assert "the backoff is still to do" in text
    assert "Fired" in recall(index, LEFT_OFF, session=NEWEST, **HERE)
    assert recall(index, "continue", **HERE) == ""


def test_a_sessions_id_finds_it_before_what_mentions_it(index):
    hits = index.search(OLDER, **HERE).hits
    assert (hits[0].id, hits[0].confidence) == (f"{OLDER}:o3", "strong")
    assert sorted(hit.id for hit in hits[1:]) == ["mention0", "mention1", "mention2"]
    assert hits[0].score >= hits[1].score
    assert paged(index, OLDER) == [hit.id for hit in hits]
    assert found(index, f" {NEWEST[:8]}\n", min_confidence="strong") == ["n2"]
    with pytest.raises(amberdex.InvalidRequest, match="offset"):
        index.search(OLDER, **HERE, offset=10_001)


def test_a_shared_start_or_a_mere_word_is_not_sure_to_name_a_session(index):
    assert [(h.session, h.confidence) for h in index.search(OLDER[:8], **HERE).hits[:2]] == [
        (OLDER, "moderate"),
        (TWIN, "moderate"),
    ]
    assert (found(index, "housekeeping"), found(index, "housekeeping", min_confidence="strong")) == (["named"], [])
    assert found(index, "housekee") == found(index, NEWEST[:7]) == []


def test_an_id_finds_nothing_hidden_or_filtered_out(index):
    assert found(index, "aaaa1111") == found(index, "bbbb2222") == found(index, NEWEST, exclude_session=[NEWEST]) == []
    assert found(index, NEWEST, role="user") == ["n3"]
