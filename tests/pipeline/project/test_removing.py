"""`remove` erases, by any name, from every place."""

import shutil

import pytest

from amberdex_pipeline.common.cache import Cache
from projects import all_that_is_stored, claude_folder, finds, hits, run, talk
from support import cli, git, write
from transcripts import claude


def assert_erased(shop, *words, staying=("marzipan",)):
    for command in (None, "setup", "build"):
        if command:
            shutil.rmtree(shop / ".amberdex")
            run(command)
        assert finds(*words, *staying) == list(staying)
        stored = all_that_is_stored(shop)
        assert [word for word in words if f" {word}" in stored] == []


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("name", ["path", "session", "prefix", "shown path"])
def test_a_conversation_goes_with_its_sub_agents(shop, name, is_deleted):
    transcript = talk(shop, "kumquat", subagent="narwhal")
    talk(shop, "pelican")
    run("setup")
    (hit,) = hits("kumquat")
    if is_deleted:
        transcript.unlink()
        run("refresh")
    run(
        "remove",
        "--",
        {"path": transcript, "session": hit["session"], "prefix": "kumquat-", "shown path": hit["path"]}[name],
    )
    assert "the kumquat" not in all_that_is_stored(shop)
    assert_erased(shop, "narwhal", staying=["pelican"])
    assert finds("kumquat") == []


@pytest.mark.parametrize("name", ["id", "path"])
def test_a_sub_agent_s_message_goes_alone(shop, name):
    transcript = talk(shop, "kumquat", subagent="narwhal")
    run("setup")
    run("remove", hits("narwhal")[0]["id"] if name == "id" else transcript.with_suffix("") / "subagents")
    transcript.unlink()
    assert_erased(shop, "narwhal", staying=["kumquat"])


def test_a_message_goes_by_its_short_id_unless_that_names_two(shop):
    rest = "-0000-4000-8000-00000000000"
    said = {f"0000000a{rest}0": "the kumquat", f"0000000b{rest}0": "the pelican", f"0000000b{rest}1": "the narwhal"}
    lines = [claude(key, "user", text, f"7c20cde9{rest}0", cwd=str(shop)) for key, text in said.items()]
    write(claude_folder(shop), {"talk.jsonl": lines})
    run("setup")
    assert "Give the whole id" in cli("remove", "7c20cde9:0000000b").err
    run("remove", "7c20cde9:0000000a")
    assert finds("kumquat", "pelican", "narwhal") == ["pelican", "narwhal"]


def test_a_fork_does_not_bring_back_what_it_replays(shop):
    talk(shop, "kumquat")
    place = {"session": "fork", "cwd": str(shop)}
    later = claude("f", "assistant", "A pelican.", timestamp="2026-03-02T09:00:00Z", **place)
    write(
        claude_folder(shop), {"fork.jsonl": [claude("kumquat-1", "user", "Tell me about the kumquat", **place), later]}
    )
    run("setup")
    run("remove", "kumquat-session")
    assert finds("kumquat", "pelican") == ["pelican"]
    assert "the kumquat" not in all_that_is_stored(shop)


@pytest.mark.parametrize("state", ["there", "deleted", "deleted and refreshed"])
def test_a_file_goes_by_its_id_from_any_folder(shop, monkeypatch, state):
    write(shop, {"notes/offer.md": "We offer zanzibar a gondola."})
    run("setup")
    if state != "there":
        (shop / "notes/offer.md").unlink()
    if state == "deleted and refreshed":
        run("refresh")
    monkeypatch.chdir(shop / "notes" if state == "there" else shop)
    run("remove", "notes/offer.md")
    assert "gondola" not in all_that_is_stored(shop)
    write(shop, {"notes/offer.md": "We offer zanzibar a gondola."})
    assert_erased(shop, "gondola")


def test_a_record_and_a_commit_go_by_their_ids(shop):
    records = [{"text": "the gondola"}, {"text": "the pelican"}, {"id": "x", "text": "the narwhal"}]
    write(shop, {"r.jsonl": records})
    git(shop, "commit", "--allow-empty", "--quiet", "--message", "Buy a juniper")
    run("setup")
    run("remove", hits("gondola")[0]["id"], "x", hits("juniper")[0]["id"][:8])
    write(shop, {"r.jsonl": [records[1], records[2], records[0]]})
    assert_erased(shop, "gondola", "narwhal", "juniper", staying=["pelican"])


def test_the_vectors_go_too(shop):
    write(shop, {"amberdex.toml": ""})
    run("build")
    write(shop, {"plans.md": "Stay in zanzibar."})
    run("refresh")
    run("build")
    cache = Cache.of(shop / ".amberdex")
    (vector,) = cache.get("retired").values()
    assert run("remove", "plans.md", "--format", "json").json["embedded"] == 0
    assert not any(vector in path.read_bytes() for path in (shop / ".amberdex").rglob("*") if path.is_file())
    assert cache.keys("retired") == cache.keys("vectors") == set()


def test_every_checkout_s_index_loses_it(shop, home, monkeypatch):
    talk(shop, "kumquat", subagent="narwhal")
    run("setup")
    git(shop, "worktree", "add", "--quiet", home / "fix")
    monkeypatch.chdir(home / "fix")
    run("remove", "plans.md", "kumquat-session")
    stored = all_that_is_stored(shop, home / "fix")
    assert ("zanzibar" in stored, "narwhal" in stored, "marzipan" in stored) == (False, False, True)


@pytest.mark.parametrize(
    ("name", "message"), [("no-such-id", "No file, hit or session"), ("kumquat", "Give more"), ("", "is no path")]
)
def test_a_name_that_fits_nothing_or_too_much_is_refused(shop, name, message):
    talk(shop, "kumquat")
    talk(shop, "kumquat-jam")
    run("setup")
    result = cli("remove", "plans.md", name)
    assert (result.status, message in result.err, finds("zanzibar")) == (2, True, ["zanzibar"])
