import json

import pytest

import amberdex
from amberdex_pipeline.formats.source_file import zstd
from support import cli, everything, jsonl, linux_only, python, write
from transcripts import TIME, claude, codex, item, pi


def said(index, **parameters):
    found = sorted(everything(index, **parameters), key=lambda d: (d.path, d.start_line, d.id))
    return [(document.role, document.text) for document in found]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_pi(index_of, version):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "No gas."}]
    blocks += [{"type": "toolCall", "name": "bash", "arguments": {"command": "ls"}}]
    lines = pi("s", ("user", "Why cold?"), ("assistant", blocks), ("toolResult", "a.txt"), version=version)
    files = {"s.jsonl": [*lines, {"type": "session_info", "name": "Cold kiln"}, {"type": "compaction", "summary": "x"}]}
    index = index_of(files)
    assert said(index) == [("user", "Why cold?"), ("assistant", "No gas.")]
    hit = index.search("gas").hits[0]
    assert (hit.scope, hit.session, hit.start_line, hit.title) == ("project:kiln", "s", 3, "Cold kiln")
    assert hit.updated_at == "2026-03-01T09:00:01Z"
    assert said(index_of(files, rules={"tools": True}), role="tool") == [
        ("tool", "bash\ncommand: ls"),
        ("tool", "a.txt"),
    ]


def test_pi_forks_children_and_artifacts(index_of):
    index = index_of(
        {
            "a_fork.jsonl": pi("fork", ("user", "shared"), ("user", "forked"), parentSession="/x/b_main.jsonl"),
            "b_main.jsonl": pi("main", ("user", "shared"), ("user", "yes"), ("user", "yes")),
            "b_main/r1/run-0/session.jsonl": pi("child", ("user", "delegated")),
            "subagent-artifacts/copy.jsonl": pi("copy", ("user", "debug")),
        }
    )
    found = sorted((document.text, document.session) for document in everything(index))
    assert found == [("delegated", "child"), ("forked", "fork"), ("shared", "main"), ("yes", "main"), ("yes", "main")]
    assert "sub-agent" in index.search("delegated").hits[0].reason


def test_claude_code(index_of):
    wrapped = "<system-reminder>be\ngood</system-reminder>Check it.<ide_selection>x</ide_selection>"
    lines = [
        {"type": "summary", "summary": "recap", "leafUuid": "x"},
        claude("1", "user", wrapped),
        claude("2", "user", "<command-name>/fix</command-name><command-args>the vent</command-args>"),
        claude("3", "assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Done."}], cwd="/b"),
        claude("4", "user", [{"type": "tool_result", "content": "output"}]),
        claude("5", "user", "injected", isMeta=True),
        claude("6", "user", "recap", isCompactSummary=True),
        claude("7", "user", "[Request interrupted by user]"),
        claude("8", "attachment", None, attachment={"type": "queued_command", "prompt": "Also the door."}),
        claude("9", "user", "what is a <system-reminder> tag?"),
    ]
    later = claude("10", "user", "New idea.", "fork", timestamp="2026-03-02T00:00:00Z")
    files = {"s.jsonl": lines, "t.jsonl": [lines[1] | {"sessionId": "fork"}, later], "s/tool-results/a.txt": "output"}
    index = index_of(files | {"memory/cool.md": "---\nname: slow\nmetadata:\n  type: feedback\n---\nWait."})
    assert [text for _, text in said(index, kinds=["message"])] == [
        *("Check it.", "the vent", "Done.", "Also the door.", "what is a <system-reminder> tag?", "New idea.")
    ]
    assert index.status().scopes == ["project:kiln"]
    assert [(hit.title, hit.kind) for hit in index.search("wait").hits] == [("slow", "memory")]


CONTEXT = "<environment_context><cwd>/src/kiln</cwd></environment_context>"
ITEMS = [
    item("developer", "rules"),
    item("user", CONTEXT, "x\n## My request for Codex:\nLog it."),
    item("assistant", "Ok."),
]
META = codex("session_meta", id="s", cwd="/src/kiln")
EVENTS = [
    codex("event_msg", type="user_message", message="Log it."),
    codex("event_msg", type="agent_message", message="Ok."),
]
CURRENT = [META, *(codex("response_item", **each) for each in ITEMS), *EVENTS]
COMPLETED = [
    codex("event_msg", type="item_completed", item={"type": kind, "content": [{"type": "Text", "text": text}]})
    for kind, text in (("UserMessage", "Log it."), ("AgentMessage", "Ok."))
]


@pytest.mark.parametrize(
    "files",
    [
        {"r.jsonl": CURRENT},
        {"r.jsonl": [META, *EVENTS]},
        {"r.jsonl": [META, *COMPLETED]},
        {"r.jsonl": [{"id": "s", "timestamp": TIME}, {"record_type": "state"}, *ITEMS]},
        {"r.json": {"session": {"id": "s", "timestamp": TIME}, "items": ITEMS}},
        {"r.jsonl.zst": zstd.compress(jsonl(CURRENT).encode())},
    ],
    ids=["current", "events", "paginated", "old", "early", "compressed"],
)
def test_codex(index_of, files):
    index = index_of(files | {"history.jsonl": [{"session_id": "s", "ts": 1, "text": "Log it."}]})
    assert said(index) == [("user", "Log it."), ("assistant", "Ok.")]
    assert {(d.scope, d.session, d.updated_at) for d in everything(index)} == {("project:kiln", "s", TIME)}


def test_codex_forks_and_archive(index_of):
    fork = [codex("session_meta", id="f", cwd="/src/kiln", forked_from_id="s"), *CURRENT]
    fork = [
        line | {"timestamp": "2026-04-01T00:00:00Z"}
        for line in (*fork, codex("response_item", **item("user", "More.")))
    ]
    stranger, old = ([codex("session_meta", id=id, cwd="/src/kiln"), EVENTS[0]] for id in ("t", "u"))
    index = index_of({"a.jsonl": fork, "b.jsonl": CURRENT, "c.jsonl": stranger, "archived_sessions/d.jsonl": old})
    found = sorted((document.session, document.text) for document in everything(index))
    assert found == [("f", "More."), ("s", "Log it."), ("s", "Ok."), ("t", "Log it.")]


def test_windows_spellings_of_a_directory_are_one_scope(build):
    report = build(
        {f"{n}.jsonl": pi(str(n), ("user", str(n)), cwd=cwd) for n, cwd in enumerate([r"C:\src\App", "c:/src/app/"])}
    )
    assert (report.scopes, report.warnings) == ({"project:App": 2}, [])


def test_two_directories_of_one_name_get_two_scopes(build):
    files = {f"{name}.jsonl": pi(name, ("user", name), cwd=f"/{name}/app") for name in ("home", "work")}
    assert build(files).scopes == {"project:home-app": 1, "project:work-app": 1}
    report = build(files, scopes={"/work": "project:job"})
    assert report.scopes == {"project:app": 1, "project:job": 1}


@pytest.mark.parametrize("header", [[], pi("s"), [META], [{"type": "new", "sessionId": "s"}]])
def test_lines_of_an_unknown_type_are_a_warning_and_fail_strict(build, header):
    report = build({"a.md": "x", "t.jsonl": [*header, *[{"type": "hologram", "data": "x"}] * 3]})
    assert (report.documents, [warning[:7] for warning in report.warnings]) == (1, ["t.jsonl"])
    assert cli("build", "src", "--model", "none", "--strict").status == 2


@linux_only
def test_image_lines_and_a_torn_end_take_bounded_memory(tmp_path):
    header, image, text = pi("s", ("user", [{"type": "image", "data": "QUJD" * 2_500_000}]), ("user", "the needle"))
    with (write(tmp_path / "src", {}) / "s.jsonl").open("w") as stream:
        stream.writelines([jsonl([header]), *[jsonl([image])] * 40, jsonl([text]), '{"type": "mess'])
    code = """
import json, re
from pathlib import Path
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
report = build(Config((Source(Path("src")),), "none"), Path("index"))
print(json.dumps([report.skipped, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10]))
"""
    skipped, mebibytes = json.loads(python(code))
    assert amberdex.open(tmp_path / "index").search("needle").hits[0].start_line == 42
    assert skipped[0]["reason"].startswith("line 43: not valid JSON")
    assert mebibytes < 380  # less than the file


def test_a_compressed_file_that_is_cut_short_is_reported(build):
    assert "cannot be read" in build({"r.jsonl.zst": zstd.compress(jsonl(CURRENT).encode())[:-8]}).faults[0]


def test_different_messages_with_one_id_are_both_kept(build):
    files = {f"{text}.jsonl": [META, codex("response_item", **item("user", text))] for text in ("alpha", "beta")}
    assert build(files).documents == 2


def test_what_codex_and_pi_put_in_the_user_s_mouth_is_left_out(index_of):
    injected = [
        '<codex_internal_context source="goal">keep going</codex_internal_context>',
        '<hook_prompt hook_run_id="1">lint first</hook_prompt>',
        "<goal_context>\nthe goal",
        "<tomorrow_s_context>new</tomorrow_s_context>\nAfter it.",
        "# Files mentioned by the user:\na.py\n## My request:\nFix it.",
        "Why is <goal_context> here?",
    ]
    guardian = codex("session_meta", id="g", cwd="/src/kiln", source={"subagent": {"other": "guardian"}})
    files = {
        "a.jsonl": [META, *(codex("response_item", **item("user", text)) for text in injected)],
        "g.jsonl": [guardian, codex("response_item", **item("user", "tool output"))],
        "p.jsonl": pi("p", ("user", '<skill name="tidy" location="/s.md">\nrules\n</skill>\n\nTidy up.')),
    }
    texts = [text for _, text in said(index_of(files, strict=True))]
    assert texts == ["After it.", "Fix it.", "Why is <goal_context> here?", "Tidy up."]


def test_a_healthy_transcript_gives_no_noise_whatever_its_bookkeeping(build):
    new = {"type": "hologram", "sessionId": "s", "payload": {"tokens": 1}}
    files = {
        "s.jsonl": [claude("1", "user", "Hello."), {"type": "atis-latch", "sessionId": "s"}, new],
        "s/subagents/workflows/w/journal.jsonl": [{"type": "started", "key": "k"}],
        "s/subagents/agent-a.meta.json": {"agentType": "x"},
        "s/tool-results/a.txt": "output",
        "c.jsonl": [*CURRENT, new],
        "p.jsonl": [*pi("p", ("user", "Hi.")), new],
    }
    report = build(files, strict=True)
    assert (report.documents, report.skipped, report.warnings, report.ignored) == (4, [], [], 3)


def test_words_in_a_line_of_an_unknown_type_are_reported(build):
    report = build({"s.jsonl": [claude("1", "user", "Hello."), claude("2", "user", "Lost.") | {"type": "user2"}]})
    assert "'user2'" in report.skipped[0]["reason"]


@pytest.mark.parametrize("is_structured", [True, False])
def test_claude_code_s_questions_their_answers_and_its_title_are_found(index_of, is_structured):
    asked = {"questions": [{"question": "Which glaze?", "options": [{"label": "Celadon", "description": "green"}]}]}
    answer = 'User has answered your questions: "Which glaze?"="tenmoku, thin". You can now continue with them in mind.'
    structured = {"toolUseResult": asked | {"answers": {"Which glaze?": "tenmoku, thin"}}} if is_structured else {}
    refusal = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse gas."
    )
    lines = [
        claude("1", "user", "Start."),
        claude("2", "assistant", [{"type": "tool_use", "id": "q", "name": "AskUserQuestion", "input": asked}]),
        claude("3", "user", [{"type": "tool_result", "tool_use_id": "q", "content": answer}], **structured),
        claude("4", "user", [{"type": "tool_result", "tool_use_id": "r", "content": refusal, "is_error": True}]),
        {"type": "custom-title", "customTitle": "Autumn firing", "sessionId": "s"},
    ]
    index = index_of({"s.jsonl": lines})
    found = {
        word: [(h.id, h.role) for h in index.search(word).hits] for word in ("celadon", "tenmoku", "gas", "autumn")
    }
    assert list(found.values()) == [[("s:2", "assistant")], [("s:3", "user")], [("s:4", "user")], [("s:1", "user")]]
    assert "continue" not in index.get("s:3").text


def test_resumed_codex_sessions_that_name_no_parent_give_each_message_once(index_of):
    def session(number):
        texts = [("user", "Log it."), ("assistant", "Ok."), *(("user", f"step {n}") for n in range(number))]
        lines = [codex("session_meta", id=f"s{number}", cwd="/src/kiln")]
        lines += [codex("response_item", **item(*message)) for message in texts]
        return [line | {"timestamp": f"2026-03-0{number + 1}T00:00:00Z"} for line in lines]

    found = everything(index_of({f"{name}.jsonl": session(n) for n, name in enumerate("cba")}))
    assert [(d.session, d.text) for d in found] == [
        ("s0", "Log it."),
        ("s0", "Ok."),
        ("s1", "step 0"),
        ("s2", "step 1"),
    ]


def test_claude_code_s_leftovers_stay_out_when_the_transcript_is_gone(build):
    files = {
        "projects/-src-kiln/s.jsonl": [claude("1", "user", "Hello.")],
        "projects/-src-kiln/gone/tool-results/a.txt": "output",
        "projects/-src-kiln/sessions-index.json": {"version": 1, "entries": [{"firstPrompt": "Hello."}]},
    }
    report = build(files, strict=True)
    assert (report.scopes, report.ignored) == ({"project:kiln": 1}, 2)


def test_a_session_in_which_nothing_was_said_is_no_bad_input(build):
    idle = [{"type": "mode", "sessionId": "s"}, {"type": "hologram", "sessionId": "s"}]
    report = build({"a.md": "x", "s.jsonl": idle}, strict=True)
    assert [entry["reason"] for entry in report.skipped] == ["no visible messages"]


def test_a_repository_in_tmp_takes_in_no_project_below_it(build):
    in_tmp = claude("1", "user", "Hello.", cwd="/tmp", gitBranch="main")
    report = build({"s.jsonl": [in_tmp], "p.jsonl": pi("p", ("user", "Hi."), cwd="/tmp/long-gone-kiln")})
    assert report.scopes == {"project:long-gone-kiln": 1, "project:tmp": 1}
