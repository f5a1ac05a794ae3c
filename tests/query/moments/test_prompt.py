"""Which prompts get text, and of what."""

from datetime import datetime

import pytest

import amberdex
from amberdex._cli.endpoint import Endpoint
from amberdex._core.format.vocabulary import to_milliseconds
from amberdex._moments.subject import kind_of, query_of
from amberdex._moments.told import Told
from moments import recall
from support import build_at, notes, served, write
from transcripts import claude

OTHERS = notes(fonts="Invoices are set in a narrow serif font.", mail="Receipts go out by mail within a minute.")
PORT = "The staging database listens on port 5433."


def talk(session, *texts, minute=0):
    roles = ("user", "assistant") * len(texts)
    lines = [
        claude(f"m{n}", role, text, session, cwd="/gone/src", timestamp=f"2026-03-02T09:{minute + n:02}:00Z")
        for n, (role, text) in enumerate(zip(roles, texts, strict=False))
    ]
    return {f"{session}.jsonl": lines}


@pytest.mark.parametrize(
    "prompt",
    [
        "ok go ahead",
        "ok let's keep going",
        "yes implement",
        "Commit and push all changes",
        "looks good, thanks",
        "got merge conflicts from parent ana/fix-12",
        "https://example.com/pull/4 address the PR feedback",
        "Sí, adelante por favor",
        "Sieht gut aus, danke!",
        "да, продолжай",
        "好的，提交并推送",
        "はい、続けてください",
    ],
)
def test_a_go_ahead_or_a_chore_has_no_subject(prompt):
    assert query_of(prompt) == ""


def test_a_go_ahead_in_another_language_is_known_by_having_been_a_whole_prompt(index_of):
    files = talk("old", "Siivoa koodi.", "Saanko?", "Kiitos, jatka vain eteenpäin", "Nimesin ostoskorin uudelleen.") | {
        "a.jsonl": OTHERS
    }
    index = index_of(files)
    assert index.search("Kiitos, jatka vain eteenpäin").hits[0].confidence == "strong"
    assert recall(index, "Kiitos, jatka vain eteenpäin") == ""


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("why do we keep two ledgers?", "question"),
        ("the export has no rows after a restart", "question"),
        ("does the ledger round", "question"),
        ('it says "please use your key" at login', "question"),
        ("can you add a column for the ledger?", "task"),
        ("but why is this ledger so slow?", "task"),
        ("ledger rounding", "remark"),
        ("fix it\nKeyError: 'ledger'", "remark"),
    ],
)
def test_the_kind_of_a_prompt(prompt, kind):
    assert kind_of(prompt) == kind


def test_a_task_gets_a_memory_and_no_talk_of_like_work(index_of):
    memory = {"id": "rule", "kind": "memory", "text": "Rename a kumquat column only in a new migration."}
    files = talk("old", "Rename the quince column of the orders.", "I renamed the quince column.")
    index = index_of(files | {"a.jsonl": [memory, *OTHERS]}, "default")
    assert "new migration" in recall(index, "rename the kumquat column")
    assert "I renamed" in recall(index, "rename the quince column")
    like = "rename the quince column of the orders by mail"
    assert index.search(like).hits[0].confidence == "strong" and recall(index, like) == ""


def test_what_the_agent_loads_itself_is_not_added(index_of, tmp_path):
    index = index_of({"AGENTS.md": PORT, "a.jsonl": OTHERS})
    assert recall(index, "staging database listens", agent="codex") == ""
    assert PORT in recall(index, "staging database listens")
    write(tmp_path, {"CLAUDE.md": "@AGENTS.md\n"})
    assert recall(index, "staging database listens") == ""


def test_a_rule_is_loaded_by_the_agent_of_its_folder_unless_it_is_for_some_files(index_of, tmp_path):
    files = {".claude/rules/db/ports.md": PORT}
    index = index_of(files | {"a.jsonl": OTHERS})
    write(tmp_path, files)
    assert recall(index, "staging database listens") == ""
    assert PORT in recall(index, "staging database listens", agent="codex")
    write(tmp_path, dict.fromkeys(files, f"---\npaths:\n  - db/**\n---\n{PORT}"))
    assert PORT in recall(index, "staging database listens")


def test_reading_only_the_turns_that_are_shown_gives_what_an_endpoint_does(tmp_path):
    files = talk("c", "Why is the quince cache slow?", "The quince cache locks.", "No, that is wrong.", "It swaps.")
    files |= talk("b", "rename the quince column", "I renamed it.", "weiter so bitte", "Next.", minute=10)
    files |= talk("now", "Size the quince cache.", "The quince cache has 4,200 slots.", minute=20)
    write(tmp_path / "src", files | {"a.jsonl": OTHERS})
    build_at(tmp_path / "src", location := tmp_path / "index")
    index, told = (
        amberdex.open(location),
        Told(compacted_at=to_milliseconds(datetime.fromisoformat("2026-03-03T00:00Z"))),
    )
    prompts = ("why is the quince cache slow?", "rename the quince column", "how many slots has the quince cache?")
    with served(location) as (url, _):
        for more in ({}, {"session": "now", "told": told}):
            texts = [recall(index, prompt, **more) for prompt in prompts]
            assert texts == [recall(Endpoint(url), prompt, **more) for prompt in prompts]
            assert "Corrected later" in texts[0] and "I renamed" in texts[1] and "4,200" in texts[2]


def test_of_the_current_conversation_only_what_was_compacted_away_is_added(index_of):
    asked = "what kumquat budget did we agree on?"
    index = index_of(talk("now", "Propose one.", "We agree on a kumquat budget of 4,200.", asked) | {"a.jsonl": OTHERS})
    assert recall(index, asked, session="now") == ""
    compacted = Told(compacted_at=to_milliseconds(datetime.fromisoformat("2026-03-02T09:01:30Z")))
    text = recall(index, asked, session="now", told=compacted)
    assert "4,200" in text and asked not in text


def test_a_moderate_memory_is_added_if_it_has_nearly_all_the_words(index_of):
    memory = {"id": "rule", "kind": "memory", "text": "While in beta, every release is a patch, never a minor."}
    index, prompt = index_of([memory, *OTHERS]), "is the upcoming beta release minor?"
    assert index.search(prompt).hits[0].confidence == "moderate" and "never a minor" in recall(index, prompt)
    assert recall(index, "who announces the upcoming beta release?") == ""
