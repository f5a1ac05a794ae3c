"""Which documents a build marks to rank lower: headless sessions, and files with a newer twin."""

import pytest

import amberdex
from support import cli, ids, jsonl, write
from transcripts import claude, codex, item


def run(session, entrypoint, day):
    said = {"session": session, "entrypoint": entrypoint, "timestamp": f"2026-03-{day:02}T09:00:00Z"}
    return [
        claude(f"{session}-1", "user", "review the diff", **said),
        claude(f"{session}-2", "assistant", "Fine.", **said),
    ]


def test_a_person_s_session_comes_before_headless_ones(index_of):
    files = {f"run{n}.jsonl": run(f"run{n}", ("sdk-cli", "sdk-py", "sdk-ts")[n % 3], n + 2) for n in range(30)}
    child = claude("c", "user", "look closer", "run29", isSidechain=True, timestamp="2026-03-31T10:00:00Z")
    index = index_of(files | {"me.jsonl": run("me", "cli", 1), "a/subagents/agent-1.jsonl": [child]})
    assert ids(index.search("review"))[0] == "me:me-1"
    person, newest = index.sessions(limit=2).sessions
    assert (person.session, person.headless, newest.session, newest.headless) == ("me", False, "run29", True)
    assert (newest.title, newest.first_request, newest.last_reply) == ("review the diff", "review the diff", "Fine.")
    assert index.search("fine", session="run3").hits[0].title == "review the diff"
    assert cli("sessions", "--index", "index", "--limit", 2).out.count("headless") == 1


def test_a_person_can_resume_a_headless_session(index_of):
    index = index_of({"s.jsonl": [*run("s", "sdk-cli", 1), claude("me", "user", "go on", entrypoint="claude-vscode")]})
    assert not index.sessions().sessions[0].headless
    assert [message.id for message in index.get("s:me", around=1).before] == ["s:s-2"]


@pytest.mark.parametrize(
    ("header", "is_headless"),
    [({"source": "exec"}, True), ({"originator": "codex_exec"}, True), ({"source": "cli"}, False)],
)
def test_codex_says_once_that_it_is_headless(tmp_path, header, is_headless):
    lines = [codex("session_meta", id="t", **header), codex("response_item", **item("user", "review it"))]
    cli("build", write(tmp_path / "src", {"t.jsonl": lines}), "--model", "none")
    with (tmp_path / "src/t.jsonl").open("a") as transcript:
        transcript.write(jsonl([codex("response_item", **item("assistant", "My review"))]))
    cli("refresh")
    assert ["sub-agent" in hit.reason for hit in amberdex.open().search("review").hits] == [is_headless] * 2


def test_only_a_file_with_a_newer_twin_is_superseded(index_of):
    older = ["api/v1/users.py", "v2/a.py", "v10/x/v1/b.py"]
    others = ["api/v2/users.py", "api/v1/billing.py", "v10/a.py", "v10/x/v2/b.py", "web/v1/users.py", "dev1/a.py"]
    hits = index_of(dict.fromkeys(older + others, "def charge():\n    pass\n")).search("charge").hits
    assert {hit.id: "superseded" in hit.reason for hit in hits} == {id: id in older for id in older + others}


def test_a_library_that_was_rewritten_is_superseded_as_a_whole(index_of):
    def is_demoted(twins):
        files = {f"{folder}/m{n}.py": f"x{n} = 1" for folder in ("v3", "v4/core") for n in range(twins)}
        return "superseded" in index_of(files | {"v3/types.py": "schema = 1"}).search("schema").hits[0].reason

    assert (is_demoted(3), is_demoted(20)) == (False, True)
