"""Rules that were only said: which sentences they are, and when they are told."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from amberdex._core.text.said_rules import rules_said_in
from amberdex._moments.event import Event, Opened
from amberdex._moments.file import from_the_cache
from amberdex._moments.markers import keys_in
from amberdex._moments.said_of_files import SaidRule
from amberdex._moments.told import Told
from moments import at, recall
from support import build_at, write
from transcripts import claude

PATCH = "we are prerelease, we only do patch"
LOCKFILE = "Never edit uv.lock by hand."
MIGRATIONS = "Always run `alembic upgrade` against the staging database first."


@pytest.mark.parametrize(
    "rule",
    [
        PATCH,
        LOCKFILE,
        MIGRATIONS,
        "From now on, use spaces.",
        "no, we use pnpm, not npm",
        "Whenever you add a flag, update the manual.",
    ],
)
def test_a_rule_is_found_as_it_was_typed(rule):
    assert rules_said_in(f"That broke the build. {rule}\nFix the glaze table.") == [rule]


@pytest.mark.parametrize(
    "request_",
    [
        "don't change anything, just let me know",
        "never mind, commit and push",
        "it always fails on the second run",
        "the field is never used",
        "do we always use the cache?",
        "I think we should never use mocks",
        "never do that again",
        "always use the small model for now",
        "if there is an error, always use exit status 1",
        'change the banner to "Never use force."',
        "> Never use force.",
        "```\nNever use force.\n```",
        "# Plan\nNever use force.",
        "I got this review comment:\nNever use force.",
        "TypeError: bad flag\nNever use force.",
        "Some long paste. " * 80 + "Never use force.",
    ],
)
def test_other_talk_is_no_rule(request_):
    assert rules_said_in(request_) == []


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.sampled_from([PATCH, LOCKFILE, "\n", " ", "```", '"', "- ", "?", "é\ud800"]), max_size=12))
def test_a_rule_has_only_words_that_were_typed(parts):
    text = "".join(parts)
    assert all(rule in " ".join(text.split()) for rule in rules_said_in(text))


def said(session, day, text, **more):
    return [claude("m1", "user", text, session, timestamp=f"2026-03-{day:02}T09:00:00Z", **more)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("said")
    facts = {
        "pots": ("Sizes of pots are never given in inches; we use centimetres.", "2026-03-20"),
        "cache": ("The patch panel is behind the door.", "2026-03-20"),
        "old": ("Always edit uv.lock by hand.", "2026-01-01"),
    }
    files = {
        "a.jsonl": said("aaaaaaaa-1", 1, PATCH),
        "b.jsonl": said("bbbbbbbb-1", 2, f"The kiln sweep is broken. {LOCKFILE} {MIGRATIONS}"),
        "c.jsonl": said("cccccccc-1", 3, "Always use tabs for indentation and spaces for nothing."),
        "d.jsonl": said("dddddddd-1", 4, "Always use tabs, never spaces, for indentation."),
        "e.jsonl": said("eeeeeeee-1", 5, "Always use inches for the sizes of pots."),
        "f.jsonl": said("ffffffff-1", 6, "Never use a brush on wet clay.", isSidechain=True),
        "memories.jsonl": [
            {"id": id, "kind": "memory", "text": text, "updated_at": day} for id, (text, day) in facts.items()
        ],
        "uv.lock": "version = 1\n",
    }
    build_at(write(root / "kiln", files), root / "index")
    return root


@pytest.fixture(scope="module")
def index(folder):
    return amberdex.open(folder / "index")


def test_the_brief_has_those_that_nothing_later_has_replaced(index):
    brief = index.brief()
    assert [(entry.session[0], entry.text) for entry in brief.entries if entry.type == "said"] == [
        ("d", "Always use tabs, never spaces, for indentation."),
        ("b", LOCKFILE),
        ("b", MIGRATIONS),
        ("a", PATCH),
    ]
    assert f"`aaaaaaaa-1:m1` the user said `{PATCH}`" in brief.text
    assert "Always use inches" in str([e.text for e in index.brief(until="2026-03-10").entries if e.type == "said"])


def test_one_that_the_agent_has_loaded_is_not_told(index, tmp_path):
    write(tmp_path, {"CLAUDE.md": "@more.md\nAlways edit uv.lock by hand.", "more.md": "Prerelease: only patch bumps."})
    text = at("start", index, cwd=str(tmp_path))
    assert f"the user said `{PATCH}`" not in text
    assert f"the user said `{LOCKFILE}`" in text
    assert "The user said" not in recall(index, "Add a patch note for the prerelease", cwd=str(tmp_path))


def test_one_that_the_agents_folder_of_rules_states_is_not_told(index, tmp_path):
    write(tmp_path, {".claude/rules/release/bumps.md": "Prerelease: only patch bumps."})
    assert PATCH not in at("start", index, cwd=str(tmp_path))
    write(tmp_path, {".claude/rules/release/bumps.md": "---\npaths: [x]\n---\nPrerelease: only patch bumps."})
    assert PATCH in at("start", index, cwd=str(tmp_path))


def test_a_prompt_gets_the_rule_of_its_subject_once(index):
    task = "Write a changeset for the next prerelease, as a minor or a patch"
    text = recall(index, task)
    assert text.count(PATCH) == 1
    assert "The user said" in text
    assert LOCKFILE not in text
    for told in (text, at("start", index)):
        assert PATCH not in recall(index, task, added=keys_in(told))
    for other in ("commit the prerelease patch", "Paint the door of the shed by hand"):
        assert "The user said" not in recall(index, other)


@pytest.mark.parametrize(
    ("command", "is_told"),
    [("cd db && DEBUG=1 alembic upgrade head", True), ("git status", False), ("cd staging && make", False)],
)
def test_a_failed_command_gets_the_rule_that_names_it(index, command, is_told):
    text = at("failure", index, command=command, output="exit 1")
    assert ("alembic upgrade" in text) is is_told
    assert not at("failure", index, command=command, output="exit 1", told=Told(frozenset(keys_in(text))))


def test_a_file_gets_the_rule_that_names_it(folder, index):
    def opening(path, told=""):
        fields = {"cwd": str(folder / "kiln"), "files": (Opened(path),)}
        known = Told(frozenset(keys_in(told)))
        cached = from_the_cache(Event("file", "claude-code", **fields), folder / "index", [], known)
        assert (LOCKFILE in cached) == (LOCKFILE in at("file", index, told=known, **fields))
        return cached

    assert f"`bbbbbbbb-1:m1` 2026-03-02 the user said `{LOCKFILE}`" in opening("uv.lock")
    assert LOCKFILE not in opening("old-uv.lock") + opening("uv.lock", at("start", index))


@pytest.mark.parametrize(
    ("name", "is_named"),
    [("gen/", True), ("`*.pb.go`", True), ("./api/gen", True), ("gen", False), ("pb.go", False), ("and/or", False)],
)
def test_a_rule_names_a_file_by_its_folder_or_a_pattern(name, is_named):
    assert SaidRule("id", None, "", f"Never edit {name}.").names("api/gen/pot.pb.go") is is_named
