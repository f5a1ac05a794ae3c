"""Agents keep all projects' conversations in one place."""

from contextlib import closing

from amberdex_pipeline.documents import intake
from opencode_store import SCHEMA, say, session
from projects import finds, run, talk
from stores import database
from support import jsonl, wait_for
from transcripts import claude


def test_what_is_said_in_another_project_settles_nothing_here(shop, home, monkeypatch):
    settled, settle = [], intake.settle
    monkeypatch.setattr(intake, "settle", lambda *arguments: settled.append(1) or settle(*arguments))

    def settles():
        settled.clear()
        run("refresh")
        return bool(settled)

    ours, theirs = talk(shop, "kumquat"), talk(home / "blog", "pelican")
    with closing(database(home / ".local/share/opencode/opencode.db", SCHEMA)) as store:
        for id, directory in (("ses_a", shop), ("ses_b", home / "blog")):
            session(store, id, directory)
            say(store, id, 1, "user", "Hello.")
        run("setup")
        wait_for(lambda: not settles())
        with theirs.open("a") as stream:
            stream.write(jsonl([claude("2", "user", "A gondola.", "pelican-session", cwd=str(home / "blog"))]))
        talk(home / "blog", "narwhal")
        say(store, "ses_b", 2, "user", "A juniper.")
        assert not settles()
        theirs.unlink()
        assert not settles()

        say(store, "ses_a", 2, "user", "Some saffron.")
        assert settles()
    talk(shop, "obsidian")
    assert settles()
    with ours.open("a") as stream:
        stream.write(jsonl([claude("2", "user", "A tamarind.", "kumquat-session", cwd=str(shop))]))
    assert settles()
    said = ["saffron", "obsidian", "tamarind"]
    assert finds(*said, "gondola", "narwhal", "juniper") == said
