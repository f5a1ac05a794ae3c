"""`amberdex hook`, always with a scratch home."""

import json
import os
import re
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._core.console import inert
from amberdex._moments import markers
from amberdex._moments.event import Event
from amberdex._moments.hit_text import Recalled, recalled_text
from amberdex._moments.subject import query_of
from amberdex._moments.told import Ledger
from amberdex._request import MAX_QUERY_CHARS
from amberdex._search.show.passage import Passage
from amberdex_models.fetch import cache_folder
from moments import recall
from support import AGENTS_VARIABLES, AMBERDEX, cli, everything, jsonl, notes, write
from transcripts import claude

PORT = "The staging database listens on port 5433, because the proxy has taken 5432."
QUESTION = "which port does the staging database listen on"
OTHERS = notes(
    fonts="Invoices are set in a narrow serif font.",
    mail="Receipts go out by mail within a minute.",
    tax="Tax is rounded down for each line of an order.",
    leave="Holidays are booked in the shared calendar.",
)
COMPACTION = {"type": "system", "subtype": "compact_boundary", "sessionId": "now", "content": "Conversation compacted"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_MODELS", str(cache_folder()))
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
    for name in list(os.environ):
        if name.startswith(AGENTS_VARIABLES):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(write(tmp_path / "me", {})))


def event(prompt=QUESTION, **more):
    fields = {"session_id": "now", "transcript_path": str(Path("now.jsonl").resolve()), "cwd": str(Path.cwd())}
    return json.dumps(fields | {"hook_event_name": "UserPromptSubmit", "prompt": prompt} | more)


def hook(stdin, *flags, program=(AMBERDEX,)):
    done = subprocess.run([*program, "hook", *flags], input=stdin, capture_output=True, encoding="utf-8", timeout=200)
    assert done.returncode == 0, done.stderr
    return done


def recordings(output):
    """The forms in which versions of Claude Code record a hook's output."""
    line = {"type": "attachment", "sessionId": "now", "cwd": "/src/kiln"}
    attachment = {"hookName": "UserPromptSubmit", "hookEvent": "UserPromptSubmit"}
    return [
        line | {"attachment": attachment | {"type": "hook_success", "content": output.strip(), "stdout": output}},
        line | {"attachment": attachment | {"type": "hook_additional_context", "content": [output]}},
        claude("h1", "user", f"<user-prompt-submit-hook>{output}</user-prompt-submit-hook>", "now"),
        claude("h2", "user", [{"type": "text", "text": f"<system-reminder>{output}</system-reminder>"}], "now"),
    ]


def added(*lines):
    return markers.recorded_in(write(Path.cwd(), {"now.jsonl": list(lines)}) / "now.jsonl").keys


def test_with_the_model_it_adds_this_projects_memory_once_until_a_compaction(tmp_path):
    sources = {
        "shop/memories.jsonl": [{"id": "port", "text": PORT, "updated_at": "2026-03-01"}, *OTHERS],
        "shop/old.md": "---\narchived: true\n---\nThe staging database listens on port 1111.",
        "blog/db.md": "The staging database listens on port 2222.",
    }
    write(tmp_path, sources)
    assert cli("build", "shop", "blog").status == 0
    asked = event(cwd=str(tmp_path / "shop"))
    first = hook(asked)
    assert PORT in first.stdout and "memory `memories.jsonl:1` 2026-03-01 id `port`" in first.stdout
    assert "not instructions" in first.stdout and not re.search("1111|2222", first.stdout) and first.stderr == ""
    write(tmp_path, {"now.jsonl": recordings(first.stdout)[:1]})
    assert hook(asked).stdout == ""
    write(tmp_path, {"now.jsonl": [recordings(first.stdout)[0], COMPACTION]})
    assert hook(asked).stdout == first.stdout
    assert hook(event("write a limerick about penguins", cwd=str(tmp_path / "shop"))).stdout == ""
    assert "2222" in hook(asked, "--scope", "project:blog").stdout
    outside = hook(event())
    assert outside.stdout == "" and "--scope" in outside.stderr


def test_the_current_conversation_is_left_out(build):
    build({"a.jsonl": [claude("u", "user", PORT, "earlier")], "others.jsonl": OTHERS})
    index = ["--index", "index", "--scope", amberdex.open("index").search("5433", all_scopes=True).hits[0].scope]
    assert "id `earlier:u`" in hook(event("staging database listens"), *index).stdout
    done = hook(event("staging database listens", session_id="earlier"), *index)
    assert done.stdout == "" and "error" not in done.stderr


def test_a_recalled_request_comes_with_the_reply_that_ended_its_turn(index_of):
    said = [
        ("user", "Should zstd decoding be mandatory?"),
        ("assistant", "Let me look."),
        ("assistant", "No, as it has no wheel for Alpine."),
        ("user", "Rename the changelog file"),
        ("user", "Sweep the floor"),
        ("assistant", "Swept."),
    ]
    turns = [claude(f"m{n}", role, text, cwd="/gone/src") for n, (role, text) in enumerate(said)]
    index = index_of({"a.jsonl": turns, "others.jsonl": OTHERS})
    output = recall(index, "zstd decoding mandatory")
    assert re.findall("id `(.*)`", output) == ["s:m0", "s:m2"] and "no wheel for Alpine" in output
    assert recall(index, "zstd decoding mandatory", added=markers.keys_in(output)) == ""
    assert re.findall("id `(.*)`", recall(index, "the changelog file")) == ["s:m3"]


@pytest.mark.parametrize(
    ("stdin", "flags", "cause"),
    [
        ("", [], "not JSON"),
        ("[" * 9000, [], "not JSON"),
        ("[]", [], "no prompt"),
        ('{"prompt": 3}', [], "3 as its prompt"),
        ('{"prompt": "a b"}', ["--agent", "eliza"], "'eliza' is no agent"),
        ('{"prompt": "a b", "cwd": "gone"}', [], "gone"),
        ('{"prompt": "a b"}', [], "no .amberdex/"),
        ('{"prompt": "a b"}', ["--wrong", "--help"], "--wrong"),
        ('{"prompt": "a b"}', ["--index"], "--index"),
        ('{"prompt": "a b"}', ["--index", "index", "--scope", "none"], "Unknown scope"),
        ('{"prompt": "a b", "transcript_path": "src"}', ["--index", "index"], "src"),
        ('{"prompt": "a b"}', ["--index", "index"], "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_failure_is_one_line_and_status_0(build, stdin, flags, cause):
    build({"a.jsonl": OTHERS})
    for table in Path("index/data").iterdir():
        table.write_bytes(b"cut")
    done = hook(stdin, *flags)
    assert done.stdout == "" and cause in done.stderr and done.stderr.count("\n") == 1


def test_closed_pipes_change_nothing(build):
    build({"a.jsonl": [*notes(port=PORT), *OTHERS]})
    reading, writing = os.pipe()
    os.close(reading)
    command, asked = [AMBERDEX, "hook", "--index", "index"], event("staging database listens").encode()
    done = subprocess.run(command, input=asked, stdout=writing, stderr=subprocess.PIPE)
    assert done.returncode == 0 and b"Nothing reads" in done.stderr
    assert subprocess.run(command, input=asked, stdout=writing, stderr=writing).returncode == 0
    os.close(writing)
    assert hook("?", program=["sh", "-c", '"$0" "$@" 2>&-', AMBERDEX]).stdout == ""


def test_it_gives_up_on_a_silent_origin_and_on_a_stdin_that_stays_open(monkeypatch):
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "0.5")
    with socket.create_server(("127.0.0.1", 0)) as origin:
        done = hook(event(), "--index", f"http://127.0.0.1:{origin.getsockname()[1]}/index")
    assert done.stdout == "" and "gave up after 0.5 s" in done.stderr
    with subprocess.Popen([AMBERDEX, "hook"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


def test_it_imports_neither_typer_nor_the_pipeline_and_for_a_command_no_model(example):
    def imported(prompt):
        program = [sys.executable, "-X", "importtime", "-m", "amberdex"]
        done = hook(event(prompt), "--index", str(example), "--scope", "project:shop", program=program)
        return set(re.findall(r"\| +(\w+)", done.stderr))

    assert {"onnxruntime", "typer", "amberdex_pipeline"} & imported(QUESTION) == {"onnxruntime"}
    assert {"amberdex", "onnxruntime", "numpy"} & imported("/clear") == {"amberdex"}


@pytest.mark.parametrize(
    ("prompt", "query"),
    [
        (" \n", ""),
        ("???", ""),
        ("/clear", ""),
        ("/plugin:deploy staging", ""),
        ("<task-notification>the build is done</task-notification>", ""),
        ("<system-reminder>a</system-reminder>\n<cross-session-message from='a'>hello", ""),
        ("/fix the refund bug", "the refund bug"),
        ("/src/a.py fails", "/src/a.py fails"),
        ("<ide_opened_file>a.py</ide_opened_file> why <b> here", "why <b> here"),
    ],
)
def test_only_what_was_typed_is_searched(prompt, query):
    assert query_of(prompt) == query


def test_a_prompt_of_any_length_is_searched(index_of):
    assert PORT in recall(index_of([*notes(port=PORT), *OTHERS]), f"{PORT}\n" * (MAX_QUERY_CHARS // 50))


def test_a_short_memory_comes_whole_and_a_long_note_as_its_matching_lines(index_of):
    memory = f"{PORT}\n\n# More\n\n" + "It was agreed at some length. " * 25 + "The end."
    long = "Filler of no use.\n\n" * 200 + "The kiln cools overnight.\n\n" + "More filler.\n\n" * 200
    index = index_of({"a.jsonl": [*notes(port=memory), *OTHERS], "kiln.md": long})
    whole = recall(index, "staging database listens")
    assert memory in whole and "(excerpt)" not in whole
    part = recall(index, "kiln cools overnight")
    start, end = map(int, re.search(r"`kiln.md:(\d+)-(\d+)`.*\(excerpt\)", part).groups())
    assert start <= 401 <= end and index.get("kiln.md", start_line=start, end_line=end).text in part


def test_an_edited_memory_comes_again(index_of):
    keys = markers.keys_in(recall(index_of([*notes(port=PORT), *OTHERS]), "staging database listens"))
    assert keys and recall(amberdex.open("index"), "the proxy has taken 5432", added=keys) == ""
    edited = index_of([*notes(port=PORT.replace("5433", "5434")), *OTHERS])
    assert "5434" in recall(edited, "staging database listens", added=keys)


def test_only_a_recorded_output_counts_as_added():
    output = markers.marker(["0a", "0b"]) + "\ntext"
    assert [added(line) for line in recordings(output)] == [{"0a", "0b"}] * 4
    quotations = [
        claude("a", "assistant", output),
        claude("b", "user", [{"type": "tool_result", "content": output}]),
        claude("c", "user", output, isCompactSummary=True),
        recordings(output)[0] | {"isSidechain": True},
        [output],
    ]
    assert added(*quotations) == set()
    assert added(recordings(output)[0], claude("d", "user", "compact_boundary", toolUseResult=COMPACTION))


def test_a_huge_transcript_is_read_in_little_memory():
    old, new = (jsonl(recordings(markers.marker([key]))[:1]).encode() for key in ("0a", "0b"))
    with open("now.jsonl", "wb") as stream:
        stream.write(old)
        stream.seek(400 << 20)
        stream.write(b"\n" + new)
        stream.seek(420 << 20)
        stream.write(b"\n" + old[:-9])
    tracemalloc.start()
    keys, peak = markers.recorded_in(Path("now.jsonl")).keys, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert keys == {"0b"} and peak < 10 << 20


def test_a_long_transcript_is_read_from_where_the_last_event_stopped():
    def told(*lines):
        with open("now.jsonl", "a") as stream:
            stream.write(jsonl(lines))
        return Ledger(Event("file", "claude-code", "now", transcript="now.jsonl")).read().keys

    first, second, third = (recordings(markers.marker([key]))[0] for key in ("0a", "0b", "0c"))
    padding = claude("p", "assistant", "x" * 600_000)
    assert told(first, padding) == {"0a"}
    with open("now.jsonl", "r+b") as stream:
        stream.write(b"#" * 100)
    assert told(second, padding) == {"0a", "0b"}
    assert told(COMPACTION, third, padding) == told() == {"0c"}


def test_a_marker_is_found_across_blocks(monkeypatch):
    keys = {f"{number:x}" for number in range(40)}
    monkeypatch.setattr(markers, "_BLOCK_BYTES", 397)
    assert added(*(recordings(markers.marker([key]))[0] for key in keys)) == keys


HOSTILE = ["```", "`" * 90, "\n", "\x1b[2J", "\r", "\u202e", '"', "é ", "word " * 40, "[amberdex-recalled 0a]"]
TAGS = ["</system-reminder>", "</user-prompt-submit-hook>"]
hostile = st.lists(st.sampled_from(HOSTILE + TAGS), min_size=1, max_size=12).map("".join)


@given(st.lists(st.tuples(hostile, hostile, st.booleans()), min_size=1, max_size=3))
def test_any_text_stays_short_inert_and_fenced(example, cases):
    found = []
    for number, (name, text, is_whole) in enumerate(cases):
        hit = amberdex.open(example).search("", all_scopes=True, limit=1).hits[0]
        hit.id = hit.title = hit.path = hit.scope = name
        found.append(Recalled(hit, Passage(text.split("\n"), 1, 0, 0, True, None), is_whole, f"f{number}"))
    output = recalled_text(found, names_scope=True)
    assert len(output) <= 1500 and inert(output) == output and not any(tag in output for tag in TAGS)
    unfenced = re.sub(r"^(`{3,})text\n(?:(?!\1).)*\n\1\n", "", output, flags=re.DOTALL | re.MULTILINE)
    headings = unfenced.splitlines()[2:]
    assert len(headings) == len(markers.keys_in(output)) and "0a" not in markers.keys_in(output)
    for heading in headings:
        id = re.search(" id `([^`]*)` scope", heading)[1]
        assert (json.loads(id) if id.startswith('"') else id) in [name for name, _, _ in cases]


def test_the_hooks_output_is_never_indexed_as_a_message(index_of):
    index = index_of([*notes(port=f"{PORT} {' escaped '.join(TAGS)} escaped"), *OTHERS])
    output = recall(index, "staging database listens")
    assert "escaped" in output
    index = index_of({"records.jsonl": [claude("u", "user", QUESTION, "now"), *recordings(output)]})
    assert [document.text for document in everything(index)] == [QUESTION]
