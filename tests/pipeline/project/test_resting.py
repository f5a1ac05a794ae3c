"""A refresh settles only the conversations that a change can reach, and still gives what settling them all does."""

import json
import random
import time
from pathlib import Path

import pytest

from amberdex._core.format.notes import read_note
from amberdex_pipeline.build import check, updating
from amberdex_pipeline.build.notes import file_digests
from amberdex_pipeline.documents import intake
from amberdex_pipeline.index.recipe import Recipe
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources import decision
from amberdex_pipeline.sources.survey import survey
from projects import claude_folder, finds, run, talk
from support import git, jsonl, manifest, write
from transcripts import claude, codex, item

PREAMBLE = (
    "You are reviewing a change to the shop for its owners, who have asked for a careful look at every line. "
    "Report each problem with its file and its line, say how sure you are, and never change anything yourself. "
    "Finish with a verdict of one word.\n"
)


@pytest.fixture(autouse=True)
def stamps_are_trusted_at_once(monkeypatch):
    """No file is written twice here without a refresh between, or a change of its size."""
    monkeypatch.setattr(decision, "_FINE_TICK_NS", 0)


class Days:
    """Conversations that change in each way that can reach another's messages."""

    def __init__(self, shop, seed):
        self.shop, self.chance, self.made, self.file = shop, random.Random(seed), 0, "plans.md"
        self.folder = claude_folder(shop)

    def new(self, prefix):
        self.made += 1
        return f"{prefix}{self.made}"

    def line(self, session, role, content, **more):
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_770_000_000 + 60 * self.made))
        return claude(self.new("u"), role, content, session, cwd=str(self.shop), timestamp=when) | more

    def turn(self, session, opening=""):
        given = {"file_path": str(self.shop / self.file), "content": self.new("price = lookup_of_the_basket_")}
        call = {"type": "tool_use", "id": self.new("call"), "name": "Write", "input": given}
        reply = [{"type": "text", "text": self.new("It is done as asked, ")}, call]
        return [
            self.line(session, "user", opening + self.new("Please see to ")),
            self.line(session, "assistant", reply),
        ]

    def some(self):
        if not (transcripts := sorted(self.folder.glob("*.jsonl"))):
            self.begin()
        path = self.chance.choice(transcripts or sorted(self.folder.glob("*.jsonl")))
        return path, [json.loads(line) for line in path.read_text().splitlines()]

    def begin(self, opening=""):
        session = self.new("s")
        write(self.folder, {f"{session}.jsonl": self.turn(session, opening)})

    def begin_with_a_template(self):
        self.begin(PREAMBLE)

    def go_on(self):
        path, lines = self.some()
        path.write_text(jsonl(lines + self.turn(path.stem)))

    def fork(self):
        """A short one ended first, so it takes the messages of the original."""
        (_, lines), session = self.some(), self.new(self.chance.choice("az"))
        copied = [line | {"sessionId": session} for line in lines[: self.chance.choice([1, 2, 99])]]
        write(self.folder, {f"{session}.jsonl": copied + self.turn(session) * self.chance.randint(0, 1)})

    def delegate(self):
        path, _ = self.some()
        line = self.line(path.stem, "assistant", self.new("I found "), isSidechain=True)
        write(self.folder, {f"{path.stem}/subagents/{self.new('agent-')}.jsonl": [line]})

    def resume_codex(self):
        """It replays with new times, so that only the opening tells."""
        said = [
            ("user", "Go on."),
            ("assistant", self.chance.choice(["Gladly.", "At once."])),
            ("user", self.new("Mend ")),
        ]
        lines = [codex("session_meta", id=(session := self.new("c")), cwd=str(self.shop))]
        lines += [codex("response_item", **item(*each)) for each in said]
        write(Path.home() / ".codex/sessions", {f"rollout-{session}.jsonl": lines})

    def delete(self):
        self.some()[0].unlink()

    def shorten(self):
        path, lines = self.some()
        path.write_text(jsonl(lines[:-1]))

    def copy_into_the_repository(self):
        path, lines = self.some()
        write(self.shop, {f"talks/{path.name}": lines})

    def claim_an_id(self):
        path, lines = self.some()
        id = f"{path.stem}:{lines[0]['uuid'] if lines else ''}"
        claim = self.chance.choice([{"id": id}, {"id": self.new("n"), "supersedes": [id]}])
        write(self.shop, {"notes.jsonl": [{"text": self.new("A note, "), **claim}]})

    def rename(self):
        git(self.shop, "mv", self.file, (name := self.new("plans") + ".md"))
        git(self.shop, "commit", "--quiet", "--message", f"Rename to {name}")
        self.file = name

    def use_a_former_name(self):
        if self.file != "plans.md":
            path = self.shop / "plans.md"
            path.unlink() if path.exists() else path.write_text("Stay at home.")

    def lose_a_kept_copy(self):
        if copies := sorted(Project(self.shop / ".amberdex").folder.glob("conversations/*.jsonl")):
            self.chance.choice(copies).unlink()

    def remove(self):
        path, lines = self.some()
        if lines:
            run("remove", path)
            path.unlink()

    def record_a_checkpoint(self):
        path, lines = self.some()
        about = {"session_id": path.stem, "created_at": self.line("", "", "")["timestamp"]}
        id, folder = self.chance.randbytes(6).hex(), self.shop.with_name("checkpoints")
        write(folder / id[:2] / id[2:], {"0/metadata.json": about, "0/full.jsonl": lines})
        for command in (["init"], ["add", "--all"], ["commit", "--message", id]):
            git(folder, *command)
        git(self.shop, "fetch", "--quiet", folder, "+HEAD:refs/heads/entire/checkpoints/v1")

    def work_in_a_namesake(self):
        """The second gives the first another scope."""
        session, directory = self.new("k"), self.shop.parent / self.new("client") / "kiln"
        directory.mkdir(parents=True)
        write(self.shop, {f"talks/{session}.jsonl": [self.line(session, "user", "Fire it.", cwd=str(directory))]})

    def changes(self):

        every = [self.begin, self.go_on, self.go_on, self.fork, self.fork, self.delegate, self.delete, self.shorten]
        every += [self.copy_into_the_repository, self.claim_an_id, self.claim_an_id, self.lose_a_kept_copy]
        every += [
            *[self.begin_with_a_template, self.resume_codex] * 3,
            self.rename,
            self.use_a_former_name,
            self.remove,
        ]
        every += [self.record_a_checkpoint, self.work_in_a_namesake] * 2
        self.chance.shuffle(every)
        return every


def assert_as_if_all_were_settled(index, report):
    project = Project(index)
    config = updating.config_of(project)
    whole, recipe = check.dry_intake(config, project, survey(config, index)), Recipe(config.stemmer, None)
    assert {(s["scope"], s["input"], s["documents"]) for s in manifest(index)["segments"]} == {
        (key.scope, recipe.of_segment(entries), len(entries)) for key, entries in whole.segments.items()
    }
    assert read_note(index, "files")["digests"] == file_digests(whole, index)
    assert report["replayed"] == whole.report.replayed or not report["read"]


@pytest.mark.parametrize("seed", range(2))
def test_any_changes_give_what_settling_everything_gives(shop, seed):
    days = Days(shop, seed)
    (Path.home() / ".codex/sessions").mkdir(parents=True)
    for step in (days.begin, days.begin_with_a_template) * 3:
        step()
    days.record_a_checkpoint()
    assert "Entire" in run("setup").out
    for change in days.changes():
        change()
        assert_as_if_all_were_settled(shop / ".amberdex", run("refresh", "--format", "json").json)
    assert run("verify")


def test_a_checkpoint_s_objects_may_arrive_while_its_conversation_rests(shop):
    days, objects = Days(shop, 0), shop / ".git/objects"
    for step in (days.begin, days.record_a_checkpoint, days.go_on, days.record_a_checkpoint, days.delete):
        step()
    listed = git(shop, "ls-tree", "-r", "--format=%(objectname)", "entire/checkpoints/v1").split()
    missing = {(path := objects / hash[:2] / hash[2:]): path.read_bytes() for hash in listed}
    for path in missing:
        path.unlink()
    run("setup")
    assert len(missing) == 4 and not finds("Please")
    for path, content in missing.items():
        path.write_bytes(content)
        assert_as_if_all_were_settled(shop / ".amberdex", run("refresh", "--format", "json").json)
    assert finds("Please")


def test_only_the_kin_of_a_changed_conversation_are_settled(shop, monkeypatch):
    settled, settle = set(), intake.settle

    def watched(files, *rest):
        settled.update(session for file in files for session in file.sessions)
        return settle(files, *rest)

    ours = talk(shop, "kumquat", subagent="narwhal")
    gone = talk(shop, "pelican")
    talk(shop, "juniper")
    run("setup")
    gone.unlink()
    run("refresh")
    monkeypatch.setattr(intake, "settle", watched)
    with ours.open("a") as stream:
        stream.write(jsonl([claude("2", "user", "A tamarind.", "kumquat-session", cwd=str(shop))]))
    run("refresh")
    assert settled == {"kumquat-session"}
    settled.clear()
    write(shop, {"plans.md": "Move to saffron."})
    run("refresh")
    assert not settled
    words = ["kumquat", "narwhal", "pelican", "juniper", "tamarind", "saffron"]
    assert finds(*words) == words


def test_a_resting_conversation_whose_copy_is_lost_is_kept_again(shop):
    transcript = talk(shop, "kumquat")
    run("setup")
    (copy,) = Project(shop / ".amberdex").folder.glob("conversations/*.jsonl")
    for lost in (copy, transcript):
        lost.unlink()
        run("refresh")
    assert finds("kumquat") == ["kumquat"]


def test_resting_messages_are_read_again_if_the_index_has_lost_them(shop):
    talk(shop, "kumquat")
    run("setup")
    for table in (shop / ".amberdex/data").glob("*.chunks.parquet"):
        table.write_bytes(table.read_bytes()[::-1])
    write(shop, {"plans.md": "Move to saffron."})
    run("refresh")
    assert finds("kumquat", "saffron") == ["kumquat", "saffron"]
