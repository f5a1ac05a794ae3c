"""Whatever a user, an agent and a crash do, in any order: nothing is lost, nothing comes back, and nothing leaks."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

import amberdex
from projects import FILES, LEXICAL, all_that_is_stored, run, talk
from support import git, linux_only, repository, scratch_home, stored_text, write

# Dies at its nth change to the file system.
KILLED = """
import os, sys
from amberdex_pipeline.cli import main
left = [int(sys.argv.pop(1))]
def die_on_time(event, details):
    creates = event == "open" and details[2] & os.O_CREAT
    if creates or event in ("os.rename", "os.remove", "os.link", "sqlite3.connect"):
        left[0] -= 1
        if left[0] < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(die_on_time)
main()
"""
choices = st.integers(0, 60)


class Life(RuleBasedStateMachine):
    """Each conversation and note has a word of its own, which is in its text alone."""

    def __init__(self, parent):
        super().__init__()
        self.patch, self.numbers = pytest.MonkeyPatch(), itertools.count()
        self.home = scratch_home(Path(tempfile.mkdtemp(dir=parent)), self.patch)
        self.patch.setenv("AMBERDEX_DATA", str(self.home / "data"))
        self.checkouts = [repository(self.home / "shop", FILES | LEXICAL)]
        self.patch.chdir(self.checkouts[0])
        # By their words: the conversations that no command has read yet, those that one has, and added notes.
        self.unread, self.read, self.notes, self.removed = {}, {}, {}, set()

    def word(self):
        return f"word{next(self.numbers)}x"

    def write_command(self, *arguments):
        run(*arguments)
        self.read, self.unread = self.read | self.unread, {}
        index = amberdex.open()
        texts = " ".join(hit.snippet for hit in index.search("", limit=100).hits)
        assert [word for word in (*self.read, *self.notes, "marzipan") if word not in texts] == []
        assert [word for word in self.read if f"helper{word}" not in texts] == []
        assert [word for word in self.removed if word in texts] == []

    def assert_erased(self):
        stored = all_that_is_stored(*self.checkouts)
        assert [word for word in self.removed if f"the {word}" in stored or f"helper{word}" in stored] == []

    @initialize()
    def start(self):
        self.agent_talks()
        self.write_command("setup")

    @rule()
    def agent_talks(self):
        word = self.word()
        self.unread[word] = talk(Path.cwd(), word, subagent=f"helper{word}")

    @precondition(lambda self: self.read)
    @rule(choice=choices, empties=st.booleans())
    def agent_deletes_or_empties(self, choice, empties):
        transcript = list(self.read.values())[choice % len(self.read)]
        for file in (transcript, *transcript.with_suffix("").rglob("*.jsonl")):
            file.write_text("") if empties else file.unlink(missing_ok=True)

    @rule(command=st.sampled_from(["setup", "refresh", "build", "build .", "build --config amberdex.toml"]))
    def update(self, command):
        self.write_command(*command.split())
        self.assert_erased()

    @rule()
    def add(self):
        word = self.word()
        self.notes[word] = write(
            self.home / f"notes{len(self.notes)}-{len(self.removed)}", {f"{word}.md": f"the {word}"}
        )
        self.write_command("add", self.notes[word])

    @precondition(lambda self: self.read or self.notes)
    @rule(choice=choices, by_id=st.booleans(), killed_at=st.none() | choices)
    def remove(self, choice, by_id, killed_at):
        word = [*self.read, *self.notes][choice % (len(self.read) + len(self.notes))]
        name = f"{word}-session" if by_id and word in self.read else (self.read | self.notes)[word]
        self.read.pop(word, None)
        if self.notes.pop(word, None):
            name /= f"{word}.md"
        self.removed.add(word)
        if killed_at is not None:
            self.kill(["remove", name], killed_at)
        self.write_command("remove", name)
        self.assert_erased()

    @rule(command=st.sampled_from([["refresh"], ["build"], ["setup"], ["build", "."]]), step=choices)
    def kill(self, command, step):
        result = subprocess.run([sys.executable, "-c", KILLED, str(step), *map(str, command)], capture_output=True)
        assert result.returncode in (0, -9), result.stderr

    @rule(choice=choices)
    def move(self, choice):
        self.patch.chdir(self.home)
        self.checkouts[0] = self.checkouts[0].rename(self.home / f"moved{next(self.numbers)}")
        git(self.checkouts[0], "worktree", "repair")
        self.enter(choice)
        self.write_command("refresh")

    @rule()
    def clean(self):
        git(Path.cwd(), "clean", "-xdf")

    @precondition(lambda self: len(self.checkouts) < 3)
    @rule()
    def add_worktree(self):
        self.checkouts.append(self.home / f"tree{next(self.numbers)}")
        git(self.checkouts[0], "worktree", "add", "--quiet", self.checkouts[-1])
        self.enter(-1)

    @rule(choice=choices)
    def enter(self, choice):
        os.chdir(self.checkouts[choice % len(self.checkouts)])

    @rule()
    def publish(self):
        self.write_command("refresh")
        run("publish", self.home / "sent")
        sent = stored_text(self.home / "sent")
        assert ("marzipan" in sent, [w for w in (*self.read, *self.notes, *self.removed) if w in sent]) == (True, [])

    def teardown(self):
        try:
            if not sys.exception():
                self.publish()
                self.assert_erased()
        finally:
            self.patch.undo()


@linux_only
def test_any_sequence(tmp_path):
    rules = settings(
        max_examples=int(os.environ.get("AMBERDEX_TESTS_LIVES", 8)), stateful_step_count=20, phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: Life(tmp_path), settings=rules)
