"""The brief, as an operation and at a conversation's start."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from amberdex._core.text import gists
from amberdex._moments import start
from amberdex._moments.markers import keys_in
from amberdex._moments.told import Told
from amberdex._render.brief import brief_text, fitted
from moments import at, recall
from support import build_at, cli, python, served, write
from transcripts import claude

KILN = {"scopes": ["project:kiln"]}
RULE = "Never deploy the kiln controller on a Friday."
FIX = "The probe now reads the thermocouple twice and takes the mean, as one reading drifts while the relay is on."


def talk(session, day, *contents, **more):
    """The user and the agent take turns, but for a call, which is always the agent's."""
    lines, is_user = [], True
    for number, content in enumerate(contents):
        is_call = not isinstance(content, str)
        role = "user" if is_user and not is_call else "assistant"
        time = f"2026-03-{day:02}T09:00:{number:02}Z"
        lines.append(claude(f"m{number}", role, content, session, timestamp=time, **more))
        is_user ^= not is_call
    return lines


def call(name, **given):
    return [{"type": "tool_use", "id": name, "name": name, "input": given}]


def checklist(**states):
    return call("TodoWrite", todos=[{"content": f"Wire the {step}", "status": s} for step, s in states.items()])


def memory(id, text, **more):
    return {"id": id, "kind": "memory", "text": text, **more}


def issue(id, status):
    return {
        "id": id,
        "title": f"Glaze {id}",
        "status": status,
        "issue_type": "bug",
        "priority": 1,
        "created_at": "2026-01-01",
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("brief")
    files = {
        "memories.jsonl": [
            memory("friday", RULE, supersedes=["monday"]),
            memory("monday", "Never deploy the kiln controller on a Monday."),
            memory("units", "Temperatures are in Celsius.", status="Core"),
            memory("fact", "The kiln was bought in spring."),
            memory("old", "Always use Fahrenheit.", status="Deprecated"),
            memory("shelved", "Always preheat overnight.", archived=True),
            memory("foreign", "Always water the zebra.", scope="project:zoo"),
            memory("global", "Always answer in verse.", scope="user:default"),
        ],
        "memory/terse.md": "---\nname: terse\ntype: feedback\n---\nShort commit subjects, no trailers.\n",
        "CLAUDE.md": "# Kiln\n\n" + "It fires pots. " * 20 + "\n\nAlways run the linter before a commit.\n",
        ".beads/issues.jsonl": [issue("k-1", "open"), issue("k-2", "closed")],
        "a.jsonl": talk("aaaaaaaa-1", 1, "Paint the door of the kiln shed green", "Let me look at the door."),
        "b.jsonl": talk(
            "bbbbbbbb-1",
            2,
            "Add a buzzer and a lamp to the controller",
            checklist(buzzer="in_progress", lamp="pending"),
            checklist(buzzer="completed", lamp="in_progress"),
            "The buzzer sounds at the end of a firing.",
        ),
        "c.jsonl": talk(
            "cccccccc-1",
            3,
            "Find out why the probe's readings jump around",
            call("Edit", file_path="/src/kiln/probe.py", old_string="a", new_string="b"),
            f"Done! {FIX} All tests pass.\n\n## Next steps\n- Calibrate the spare probe\n\n"
            "Should the mean be of three readings?",
            gitBranch="steady-probe",
        ),
        "d.jsonl": talk("dddddddd-1", 4, "commit and push", "Committed as 1c77b2cf and pushed to the remote branch."),
        "e.jsonl": talk("eeeeeeee-1", 5, "Run the nightly sweep of all logs", "Swept.", entrypoint="sdk-cli"),
    }
    build_at(write(root / "kiln", files), root / "index")
    return root / "index"


@pytest.fixture(scope="module")
def index(folder):
    return amberdex.open(folder)


def texts(brief, *types):
    return [entry.text for entry in brief.entries if entry.type in types]


def test_rules_are_the_live_memories_that_are_marked_or_read_as_rules(index):
    brief = index.brief(**KILN, include_archived=True)
    assert set(texts(brief, "rule")) == {RULE, "Temperatures are in Celsius.", "Short commit subjects, no trailers."}
    assert texts(brief, "excerpt") == ["Always run the linter before a commit."]
    assert "Always answer in verse." in texts(index.brief(**KILN, include_global=True), "rule")


def test_the_last_work_is_a_person_s_and_more_than_a_chore(index):
    newest, earlier = (entry for entry in index.brief(**KILN).entries if entry.type == "work")
    assert (newest.session, newest.branch, newest.files, newest.text) == (
        "cccccccc-1",
        "steady-probe",
        ["probe.py"],
        FIX,
    )
    assert newest.asked == "Find out why the probe's readings jump around"
    assert earlier.session == "bbbbbbbb-1"
    assert FIX in index.get(newest.id, **KILN).text


def test_what_is_open(index):
    brief = index.brief(**KILN, budget=5000)
    assert texts(brief, "step") == ["Calibrate the spare probe", "Wire the lamp"]
    assert texts(brief, "question") == ["Should the mean be of three readings?"]
    assert texts(brief, "issue") == ["Glaze k-1 (open)"]


def test_an_earlier_day_has_its_own_brief(index):
    brief = index.brief(**KILN, until="2026-03-01", timezone="UTC")
    assert texts(brief, "unanswered") == ["Paint the door of the kiln shed green"]
    assert RULE in brief.text
    assert "probe" not in brief.text


def test_a_checklist_that_is_ticked_off_later_leaves_nothing_open(tmp_path):
    steps = ["Add a lamp to the controller's front", checklist(lamp="pending"), checklist(lamp="completed")]
    write(tmp_path / "kiln", {"a.jsonl": talk("s", 1, *steps[:2])})
    cli("build", tmp_path / "kiln", "--model", "none")
    assert texts(amberdex.open().brief(), "step") == ["Wire the lamp"]
    write(tmp_path / "kiln", {"a.jsonl": talk("s", 1, *steps)})
    cli("refresh")
    assert texts(amberdex.open().brief(), "step") == []


@settings(max_examples=25)
@given(st.integers(300, 3000), st.integers(1, 6), st.sets(st.sampled_from(["aaaaaa", "bbbbbb", "cccccc"])))
def test_any_brief_keeps_to_its_budget_its_scope_and_its_time(index, budget, day, excluded):
    brief = index.brief(**KILN, budget=budget, until=f"2026-03-0{day}", exclude_session=list(excluded), timezone="UTC")
    assert 0 < len(brief.text) <= budget
    assert not re.search("|".join(["zebra|verse|preheat|Monday|Fahrenheit", *excluded]), json.dumps(brief.to_dict()))
    assert all((entry.updated_at or "")[:10] <= f"2026-03-0{day}" for entry in brief.entries)


def test_many_rules_leave_room_for_the_rest(index):
    entries = index.brief(**KILN).entries
    chosen = fitted([entries[0]] * 40 + entries[1:], lambda some: len(brief_text(some)) <= 900)
    assert {"rule", "work", "step"} <= {entry.type for entry in chosen}


def test_the_front_ends_agree(folder, index):
    expected = index.brief(**KILN, timezone="UTC")
    flags = ["--index", folder, "--scope", "project:kiln", "--timezone", "UTC"]
    assert cli("brief", *flags).out == expected.text
    with served(folder) as (url, _):
        assert cli("brief", "--endpoint", url, *flags[2:], "--format", "json").json == expected.to_dict()


def test_no_model_is_loaded(example):
    code = "import amberdex, sys; assert amberdex.open(sys.argv[1]).brief(all_scopes=True).entries; print(*sys.modules)"
    assert not {"onnxruntime", "tokenizers"} & set(python(code, example).split())


def test_the_start_leaves_out_what_the_agent_has(index):
    text = at("start", index, session="cccccccc-1", **KILN)
    assert "bbbbbbbb" in text
    assert "probe" not in text
    assert "linter" not in text
    assert "linter" in at("start", index, agent="codex", session="cccccccc-1", **KILN)
    assert at("start", index, told=Told(frozenset(keys_in(text))), **KILN) == ""


def test_a_prompt_does_not_add_a_rule_of_the_brief_again(index):
    prompt = "deploy the kiln controller on Friday"
    assert RULE in recall(index, prompt, **KILN)
    assert RULE not in recall(index, prompt, added=keys_in(at("start", index, **KILN)), **KILN)


PIECES = ["`", "```", "\n", " ", "</system-reminder>", "[amberdex-recalled 00]", "\x1b[2J", "Never ", "EVIL", "x" * 300]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(st.lists(st.tuples(HOSTILE, HOSTILE, st.sampled_from(["rule", "work", "step", "EVIL"])), max_size=8))
def test_recalled_text_stays_in_its_spans_and_within_the_limit(index, hostile):
    model = index.brief(**KILN).entries[0]
    entries = [
        replace(model, id=name, title=text, branch=name, files=[name, text], asked=name, text=text, type=type)
        for name, text, type in hostile
    ]
    text = start._text(fitted(entries, lambda some: len(start._text(some)) <= start.MOST_CHARS))
    assert len(text) <= 1500
    assert "EVIL" not in re.sub(r"`[^`\n]*`", "", text)
    assert text.count("[amberdex-recalled") == 1
    assert not re.search("</system-reminder|\x1b", text)


@pytest.mark.parametrize(
    ("asked", "is_work"),
    [
        ("ok, commit and push please", False),
        ("can you create a draft PR", False),
        ("looks good, thanks", False),
        ("/clear", False),
        ("why does the post-commit hook run twice?", True),
        ("merge the two parsers into one", True),
        ("修复登录页面的错误", True),
    ],
)
def test_which_requests_name_work(asked, is_work):
    assert (not gists.is_a_chore(asked) and not gists.names_no_subject(asked)) == is_work
