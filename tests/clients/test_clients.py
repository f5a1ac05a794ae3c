"""One conversation in each real client, after `amberdex setup`: what reached the model, and what is read back."""

import json
import re
from collections import Counter

import pytest

import amberdex
from clients import kiln
from clients.launchers import CLIENTS, Codex, Gemini
from clients.mock_model import UNSCRIPTED
from clients.sandbox import Sandbox
from support import everything, stored_text, write

ANSWER = "The hold now lasts 35 minutes, and the report still lacks its cone."
_ONCE_THE_PROMPT_IS_INDEXED = [
    *("sh", "-c", 'until amberdex refresh && amberdex sessions | grep -F "$0"; do sleep 0.2; done'),
    kiln.QUESTION,
]
_MARKER = re.compile(r"\[amberdex-recalled ([0-9a-f ]+)\]\n")


class Conversation:
    """Three turns: the work, the same again, and one after a compaction."""

    def __init__(self, client):
        self.client, sandbox = client, client.sandbox
        past = kiln.create(sandbox)
        client.approve(sandbox.run("amberdex", "setup", "--agent", "claude-code", "--agent", client.name).stdout)
        work = _steps(
            read=client.read(kiln.FILE),
            search=client.search(kiln.QUESTION) | {"after": _ONCE_THE_PROMPT_IS_INDEXED},
            read_another=client.read(kiln.OTHER_FILE),
            edit=client.edit(kiln.FILE, kiln.OLD_LINE, kiln.NEW_LINE),
            fail=client.shell(kiln.FAILING),
            answer={"text": ANSWER},
        )
        again = _steps(
            read_again=client.read(kiln.FILE),
            fail_again=client.shell(kiln.FAILING),
            answer_again={"text": "It is as it was.", "tokens": client.full},
        )
        last = _steps(
            go_on=client.shell("python3 -V") | ({"tokens": client.full} if client.compacts_only_amid_a_turn else {}),
            read_later=client.read(kiln.FILE),
            end={"text": "Finished."},
        )
        self.requests = [
            *client.turn(kiln.QUESTION, work),
            *client.turn(kiln.QUESTION, again, resume=True),
            *client.compact(),
            *client.turn("Go on.", last, resume=True),
        ]
        refreshed = sandbox.run("amberdex", "refresh")
        self.report = refreshed.stdout + refreshed.stderr
        self.folder = sandbox.project / ".amberdex"
        self.index = amberdex.open(self.folder)
        self.sessions = [session for session in self.index.sessions().sessions if session.session not in past]
        self.messages = [d for d in everything(self.index) if d.session and d.session not in past]

    def request(self, step):
        """The one that this step answered."""
        return next(request.body for request in self.requests if request.step == step)

    def recalled_before(self, step):
        parts = (text[found.start() :] for text in _strings(self.request(step)) if (found := _MARKER.search(text)))
        return "\n".join(parts)


def _steps(**steps):
    return [step | {"name": name} for name, step in steps.items()]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


@pytest.fixture(
    scope="module", params=[pytest.param(c, id=c.name, marks=pytest.mark.xdist_group(c.name)) for c in CLIENTS]
)
def conversation(request, tmp_path_factory):
    return Conversation(request.param(Sandbox(tmp_path_factory.mktemp(request.param.name))))


def test_the_first_request_says_how_to_search(conversation):
    assert (conversation.client.search_tool or "skills/amberdex/SKILL.md") in json.dumps(conversation.request("read"))


def test_a_search_finds_the_note_and_not_the_prompt_that_led_to_it(conversation):
    new = set(_strings(conversation.request("read_another"))) - set(_strings(conversation.request("search")))
    (result,) = [text for text in new if "docs/staging.md" in text and not _MARKER.search(text)]
    assert kiln.QUESTION not in result


def test_the_brief_comes_at_the_start(conversation):
    assert kiln.RULE in conversation.recalled_before("read")
    assert kiln.LAST_WORK in conversation.recalled_before("read")


def test_a_resumed_conversation_has_its_first_prompt_and_what_was_recalled(conversation):
    # Two prompts and the search.
    assert json.dumps(conversation.request("answer_again")).count(kiln.QUESTION) >= 3
    for fact in (kiln.RULE, kiln.PORT, kiln.REASON, kiln.FIX):
        assert fact in conversation.recalled_before("answer_again")


def test_a_prompt_brings_its_answer(conversation):
    assert kiln.PORT in conversation.recalled_before("read")


def test_a_file_brings_its_reason(conversation):
    assert kiln.REASON not in conversation.recalled_before("read")
    assert kiln.REASON in conversation.recalled_before("search")


def test_a_failure_brings_its_fix(conversation):
    assert kiln.FIX not in conversation.recalled_before("fail")
    assert kiln.FIX in conversation.recalled_before("answer")


def test_nothing_is_added_twice(conversation):
    for request in conversation.requests:
        markers = _MARKER.findall("\n".join(_strings(request.body)))
        keys = Counter(key for marker in markers for key in marker.split())
        assert max(keys.values(), default=1) == 1, request.step


def test_a_compaction_brings_back_the_request_and_the_edited_file(conversation):
    assert "summary" in [request.purpose for request in conversation.requests]
    assert kiln.QUESTION in conversation.recalled_before("end")
    assert re.search(f"Edited.*{kiln.FILE}", conversation.recalled_before("end"))


def test_a_file_brings_its_reason_again_after_a_compaction(conversation):
    assert kiln.REASON not in conversation.recalled_before("read_later")
    assert kiln.REASON in conversation.recalled_before("end")


def test_the_transcript_is_read_whole(conversation):
    assert "skipped:" not in conversation.report
    assert "warning" not in conversation.report.lower()
    said = {(message.role, message.text) for message in conversation.messages if message.role != "tool"}
    replies = {("assistant", text) for text in (ANSWER, "It is as it was.", "Finished.")}
    assert said - {("assistant", UNSCRIPTED)} == {("user", kiln.QUESTION), ("user", "Go on."), *replies}


def test_the_edit_and_the_failure_are_recorded(conversation):
    (session,) = conversation.sessions
    assert kiln.NEW_LINE in (conversation.client.project / kiln.FILE).read_text()
    assert session.files == [kiln.FILE]
    (failure,) = [message.text for message in conversation.messages if kiln.FAILING in message.text]
    assert failure.startswith(f"$ {kiln.FAILING}\n{kiln.ERROR}")


def test_the_read_is_recorded(conversation):
    turns = conversation.index.related(kiln.OTHER_FILE, relations=["read_in"]).entries
    assert conversation.sessions[0].session in [turn.session for turn in turns]


def test_recalled_text_and_summaries_are_not_indexed(conversation):
    texts = "\n".join(message.text for message in conversation.messages)
    for fact in (kiln.RULE, kiln.LAST_WORK, kiln.PORT, kiln.REASON, kiln.FIX, "marmalade"):
        assert fact not in texts
    assert "amberdex-recalled" not in stored_text(conversation.folder)


@pytest.mark.parametrize(
    ("launcher", "file", "event"),
    [(Codex, ".codex/hooks.json", "UserPromptSubmit"), (Gemini, ".gemini/settings.json", "BeforeAgent")],
)
def test_a_bare_hook_that_is_added_by_hand_answers_once_in_a_subfolder(tmp_path, launcher, file, event):
    client = launcher(sandbox := Sandbox(tmp_path))
    kiln.create(sandbox)
    sandbox.run("amberdex", "setup", "--agent", client.name, "--no-hook")
    settings = json.loads((sandbox.home / file).read_text()) if (sandbox.home / file).exists() else {}
    hooks = {event: [{"hooks": [{"type": "command", "command": "amberdex hook"}]}]}
    write(sandbox.home, {file: settings | {"hooks": hooks}})
    for resume in (False, True):
        *_, request = client.turn(kiln.QUESTION, _steps(answer={"text": "I see."}), resume=resume, folder="docs")
        assert json.dumps(request.body).count(f"listens on port {kiln.PORT}") == 1
