"""What a turn holds, and what is left out of it because nobody said it or it was undone."""

import json
import random
import shutil
from contextlib import closing

import pytest

import amberdex
import opencode_store
from amberdex._core.format.vocabulary import Trait
from amberdex_pipeline.documents.narration import is_narration
from amberdex_pipeline.documents.pieces import pieces_of, without_pieces
from amberdex_pipeline.formats.transcripts.failures import error_lines
from amberdex_pipeline.formats.transcripts.wrappers import own_words
from amberdex_pipeline.index.folder import IndexFolder, previous_manifest
from more_transcripts import gemini, gemini_header
from stores import database
from support import cli, jsonl, write
from transcripts import claude, codex, item, pi

RULES = (
    "You are running inside Potter, a desktop app that drives several coding agents at once.\n"
    "Work only in {} and nowhere else.\n"
    "Keep your notes in the scratch folder, which the other agents can read too.\n"
    "If the user asks about Potter itself, send them to its help menu."
)
TOPICS = ("glaze crawl", "kiln door", "clay body", "cone chart", "wax resist", "slip recipe")


def call(id, name, output="", is_error=False, **arguments):
    return [
        claude(id, "assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]),
        claude(f"{id}r", "user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}]),
    ]


class Talks:
    """A project that keeps its history."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, files, source=""):
        config = f'keep_history = true\nmodel = "none"\n[[sources]]\npath = "talks"\n{source}'
        write(self.folder, {"amberdex.toml": config, "talks/readme.md": "Transcripts."})
        write(self.folder / "talks", files)
        assert cli("build").status == 0
        return self.told()

    def append(self, name, *lines):
        (self.folder / "talks" / name).parent.mkdir(exist_ok=True)
        with (self.folder / "talks" / name).open("a") as stream:
            stream.write(jsonl(lines))
        return self.refreshed()

    def refreshed(self):
        assert cli("refresh").status == 0
        rows = self.rows()
        assert cli("build").status == 0
        assert self.rows() == rows
        return self.told()

    def survive(self):
        """Their kept copies give the same."""
        rows = self.rows()
        shutil.rmtree(self.folder / "talks")
        write(self.folder, {"talks/readme.md": "Transcripts."})
        self.refreshed()
        return self.rows() == rows

    def rows(self):
        """Each message in order: its role, text, tags, the files that it read, and its traits."""
        folder, rows = IndexFolder(self.folder / ".amberdex"), []
        for entry in previous_manifest(folder.path).segments:
            segment = folder.open(entry)
            facts, _ = segment.facts()
            for number, row in enumerate(segment.documents(list(range(entry.documents)))):
                stop = int(facts.chunks[: number + 1].sum())
                text = "".join(chunk.text for chunk in segment.chunks(range(stop - int(facts.chunks[number]), stop)))
                traits = int(facts.traits[number]) & ~Trait.PRIVATE  # which kept copies are
                if row.session:
                    rows.append((row.role, text, list(row.tags), list(row.reads), traits))
        return rows

    def told(self):
        return [text for _, text, *_ in self.rows()]


@pytest.fixture
def talks(tmp_path):
    return Talks(tmp_path)


def test_a_turn_has_its_plan_report_commands_and_branch(talks):
    steps = [{"content": "Shut the valve"}, {"content": "Relight"}]
    lines = [
        claude("1", "user", "Why cold?", gitBranch="fix/gas"),
        claude("2", "assistant", "Let me check the valve:"),
        *call("a", "Task", "The valve leaks.\nagentId: a1 (for resuming)\n<usage>tokens: 9</usage>"),
        *call("b", "ExitPlanMode", "The user doesn't want to proceed.", True, plan="Buy a new kiln"),
        *call("c", "ExitPlanMode", plan="Change the seal"),
        *call("d", "TodoWrite", todos=steps),
        *call("e", "TodoWrite", todos=[*steps, {"content": "Wait"}]),
        *call("f", "Bash", "twelve pots", command="cd /src/kiln && make fire"),
        *call("g", "Bash", "twelve pots", command="make fire 2>&1 | tail -5"),
        *call("h", "Bash", command="git -C . status && ls | grep 'a|make' 2>/dev/null"),
        *call("i", "Bash", "error: no rule", command="make cool | tail"),
        *call("j", "Bash", command="psql <<EOF\nselect 1\nEOF"),
        *call("k", "Bash", command="mysql -u root -pHunter2Hunter2 kiln"),
        claude("3", "user", "Thanks", gitBranch="main"),
    ]
    *told, redacted, _ = talks.start({"s.jsonl": lines})
    assert told[2:] == [
        *("The valve leaks.", "Change the seal", "- Shut the valve\n- Relight", "$ make fire"),
        *("$ make cool | tail\nerror: no rule", "$ psql <<EOF …"),
    ]
    assert redacted.startswith("$ mysql") and "Hunter2" not in redacted
    rows = talks.rows()
    assert [role for role, *_ in rows] == ["user", *["assistant"] * 4, *["tool"] * 4, "user"]
    assert [tags for _, _, tags, *_ in rows] == [["branch:fix/gas"], *[[]] * 9]
    assert [traits & (Trait.NARRATION | Trait.SUBAGENT) for *_, traits in rows] == [0, Trait.NARRATION, *[0] * 8]
    assert talks.survive()


def test_a_report_takes_the_place_of_the_subagents_own_message(talks):
    helper = [claude("h", "assistant", "The valve leaks.", isSidechain=True)]
    talks.start({"s.jsonl": [claude("1", "user", "Why cold?")], "s/subagents/agent-1.jsonl": helper})
    assert not any(traits & Trait.NARRATION for *_, traits in talks.rows())
    talks.append("s.jsonl", *call("a", "Task", "The valve leaks."))
    hidden = Trait.NARRATION | Trait.SUBAGENT
    assert [traits & hidden for *_, traits in talks.rows()] == [0, 0, hidden]
    assert talks.survive()


def test_a_source_without_errors_has_no_commands(talks):
    lines = [claude("1", "user", "Fire it"), *call("a", "Bash", command="make fire")]
    assert talks.start({"s.jsonl": lines}, "errors = false\n") == ["Fire it"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Perfect! Now let me create the PR.", True),
        ("Now update `kiln.py`:", True),
        ("I’m checking the callers first. Then I'll run the tests.", True),
        ("Now kiln.py.", True),
        ("Now kiln.py is empty.", False),
        ("The valve leaks. Let me fix it:", False),
        ("Let me use a queue, because the kiln takes one load at a time.", False),
        ("Let me explain: the seal is worn.", False),
        ("I'll use Postgres for the queue.", False),
        ("Let me know if it cracks.", False),
        ("Done.", False),
    ],
)
def test_narration_states_nothing(text, expected):
    assert is_narration(text) is expected


def test_a_failure_keeps_the_line_that_says_why():
    output = "[lint] $ vet\npot/lid.go:12:2: lid is unused (unused)\n\tlid := 1\n[lint] ERROR task failed"
    assert error_lines(output) == "pot/lid.go:12:2: lid is unused (unused)"
    assert error_lines("[lint] ERROR task failed") == "[lint] ERROR task failed"


def test_known_wrappers_go_whichever_agent_got_them(talks):
    wrapped = "<system_instruction>\nHm\n</system_instruction>\n\nWhy cold?\n<system-reminder>Hm</system-reminder>"
    quoting = "Why is <system_instruction>Be brief</system_instruction> in my titles?"
    said = [
        ("user", wrapped),
        ("user", '<teammate-message teammate_id="a">Idle</teammate-message>'),
        ("assistant", "No response requested."),
        ("user", "Another language model started to solve this problem and produced a summary."),
        ("user", quoting),
    ]
    files = {
        "a.jsonl": [claude(str(number), *message, session="a") for number, message in enumerate(said)],
        "b.jsonl": [codex("session_meta", id="b"), *(codex("response_item", **item(*message)) for message in said)],
        "c.jsonl": pi("c", *said),
    }
    assert talks.start(files) == ["Why cold?", quoting] * 3


def conversation(topic, request):
    session = topic.split()[0]
    return [
        claude(f"{session}1", "user", request, session),
        claude(f"{session}2", "assistant", f"On {topic}.", session),
        *({**line, "sessionId": session} for line in call(f"{session}3", "Read", file_path=f"{session}.py")),
    ]


@pytest.mark.parametrize(
    "layout",
    [
        "{rules}\n\n{words}",
        "{words}\n\n{rules}",
        "<potter>\n{rules}\nThe branch is {branch}.\n</potter>\n{words}",
        "<potter>{rules}</potter>{words}",
    ],
)
def test_what_many_conversations_repeat_is_a_template_until_few_do(talks, layout):
    words = {topic: f"Always wear gloves. Explain the {topic}" for topic in TOPICS[:2]}
    words |= {topic: f"Explain the {topic}" for topic in TOPICS[2:5]}
    requests = {
        topic: layout.format(rules=RULES.format(f"/work/{topic[:3]}"), branch=topic, words=words[topic])
        for topic in words
    }
    *first, last = requests
    files = {f"{topic}.jsonl": conversation(topic, requests[topic]) for topic in first}
    assert {requests[topic] for topic in first} < set(talks.start(files))
    told = talks.append("last.jsonl", *conversation(last, requests[last]))
    assert sorted(told[::2]) == sorted(words.values())
    assert {each.title for each in amberdex.open().sessions(all_scopes=True).sessions} == set(words.values())
    assert talks.survive()
    assert cli("remove", last.split()[0]).status == 0
    assert {requests[topic] for topic in first} < set(talks.told())


def test_a_request_that_is_all_template_leaves_its_files_to_the_reply(talks):
    told = talks.start({f"{topic}.jsonl": conversation(topic, RULES) for topic in TOPICS})
    assert sorted(told) == sorted(f"On {topic}." for topic in TOPICS)
    assert all(reads for *_, reads, _ in talks.rows())
    assert talks.survive()


@pytest.mark.parametrize(
    "repeated",
    [
        "Never push to main, and run the linter and the whole test suite before you tell me that you are done.",
        "Traceback (most recent call last):\n" + '  File "kiln/fire.py", line 3, in fire\n' * 6 + "KeyError: 'cone'",
    ],
)
def test_a_short_rule_or_a_pasted_error_is_no_template(talks, repeated):
    told = talks.start({f"{topic}.jsonl": conversation(topic, f"The {topic}.\n{repeated}") for topic in TOPICS})
    assert sum(text.endswith(repeated) for text in told) == len(TOPICS)


def test_pieces_and_wrappers_lose_only_what_they_name():
    rng = random.Random(1)
    parts = ["<skill>", "</skill>", "<potter a='1'>", "</potter>", "\n", " ", ". ", "。", ">", "<", "glaze", "/a/b"]
    for _ in range(500):
        text = "".join(rng.choices(parts, k=60))
        assert without_pieces(text, ()) == text.strip()
        assert not (pieces := pieces_of(text)) or not without_pieces(text, tuple(range(len(pieces))))
        assert own_words("user", text) in text


def test_a_rewound_turn_goes_with_its_work_and_returns_if_it_is_taken_up_again(talks):
    def at(minute):
        return {"timestamp": f"2026-03-01T09:{minute}:00Z"}

    lines = [
        claude("1", "user", "Why cold?", parentUuid=None),
        claude("2", "assistant", "No gas.", parentUuid="1"),
        claude("3", "user", "yes", parentUuid="2", **at(10)),
        *call("a", "Bash", command="make fire"),
        *call("b", "Read", file_path="valve.py"),
        claude("4", "assistant", "Lit.", parentUuid="br", **at(12)),
    ]
    helper = [claude("h", "user", "Find the valve", isSidechain=True, **at(11))]
    whole = talks.start({"s.jsonl": lines, "s/subagents/agent-1.jsonl": helper})
    assert len(whole) == 6
    again = [claude("5", "user", "Use wood", parentUuid="2", **at(20)), *call("c", "Bash", command="make fire")]
    assert talks.append("s.jsonl", *again) == ["Why cold?", "No gas.", "Use wood", "$ make fire"]
    assert not any(reads for *_, reads, _ in talks.rows())
    assert set(whole) < set(talks.append("s.jsonl", claude("6", "user", "Hotter", parentUuid="4", **at(30))))
    assert "Hotter" not in talks.append("s.jsonl", claude("7", "user", "Cooler", parentUuid="4", **at(40)))
    assert talks.survive()


@pytest.mark.parametrize(
    ("lines", "going_back"),
    [
        (
            [codex("session_meta", id="s"), *(codex("response_item", **item("user", text)) for text in ("A", "B"))],
            codex("event_msg", type="thread_rolled_back", num_turns=1),
        ),
        ([gemini_header(), gemini("1", "user", "A"), gemini("2", "user", "B")], {"$rewindTo": "2"}),
        (
            [claude("1", "user", "A", parentUuid="0"), claude("2", "user", "B", parentUuid="1")],
            claude("3", "user", "<command-name>/exit</command-name>", parentUuid="1"),
        ),
    ],
)
def test_an_undone_turn_leaves_the_kept_copy_too(talks, lines, going_back):
    assert talks.start({"s.jsonl": lines}) == ["A", "B"]
    assert talks.append("s.jsonl", going_back) == ["A"]
    assert talks.survive()


def test_a_first_turn_can_be_rewound(talks):
    talks.start({"s.jsonl": [claude("1", "user", "A", parentUuid=None), claude("2", "assistant", "B", parentUuid="1")]})
    assert talks.append("s.jsonl", claude("3", "user", "C", parentUuid=None)) == ["C"]


def test_a_turn_that_a_database_has_replaced_is_not_kept(talks):
    with closing(database(talks.folder / "talks/opencode.db", opencode_store.SCHEMA)) as store:
        opencode_store.session(store, "a", "/src/kiln")
        for number, role in enumerate(("user", "assistant") * 2):
            opencode_store.say(store, "a", number, role, f"Text {number}")
        talks.start({})
        store.execute("DELETE FROM message WHERE id > 'a_m1'")
        assert len(talks.refreshed()) == 4
        opencode_store.say(store, "a", 4, "user", "Text 4")
        assert talks.refreshed() == ["Text 0", "Text 1", "Text 4"]


def test_a_name_in_another_file_is_the_title_and_follows_it(talks):
    def titles():
        listed = amberdex.open().sessions(all_scopes=True).sessions
        return [each.title for each in sorted(listed, key=lambda each: each.session)]

    talks.start(
        {
            "agents/-src-kiln/a.jsonl": [claude("1", "user", "Why cold?", "a")],
            "agents/-src-kiln/sessions-index.json": {"entries": [{"sessionId": "a", "customTitle": "Gas"}]},
            "sessions/2026/b.jsonl": [
                codex("session_meta", id="b"),
                codex("response_item", **item("user", "Hi")),
            ],
        }
    )
    assert titles() == ["Gas", "Hi"]
    write(talks.folder, {"talks/agents/-src-kiln/a/custom-title.json": json.dumps({"customTitle": "Valve"})})
    talks.append("session_index.jsonl", *({"id": "b", "thread_name": name} for name in ("Wood", "Ash")))
    assert titles() == ["Valve", "Ash"]
    assert talks.survive()
    assert titles() == ["Valve", "Ash"]
