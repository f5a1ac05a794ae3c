"""What an agent is told when it opens or edits a file."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex._core.console import inert
from amberdex._moments import file as moment
from amberdex._moments.event import Event, Opened
from amberdex._moments.lesson import Lesson
from amberdex._moments.markers import keys_in
from amberdex._moments.told import Told
from amberdex_pipeline.build.refresh import refresh
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.index.options import Options
from moments import at
from projects import home  # noqa: F401
from shop import Shop
from support import AMBERDEX, git, repository, stored_text, write

PAY = "src/pay.py"
CHARGE = (
    "def charge_card(card, amount):\n    token = vault.token_of(card)\n"
    "    return gateway.charge(token, amount, retries=3)\n"
)
REFUND = "def refund_order(order):\n    ledger.reverse(order.entries)\n    return notify(order.customer)\n"
WHY_CHARGE = "It tries three times, because the gateway drops a charge now and then."
WHY_REFUND = "A refund reverses the ledger entries instead of deleting them from the order."


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    shop.talk("charging", 2, ("Go on.", {PAY: CHARGE}, "Let me write it.", f"All tests pass now. {WHY_CHARGE}"))
    shop.talk("refunding", 3, ("Next.", {PAY: REFUND}, WHY_REFUND))
    shop.commit(4, {PAY: CHARGE + "\n" + REFUND})
    return shop


def opening(shop, path=PAY, *, told="", session="now", scopes=(), **more):
    event = Event("file", "claude-code", session, cwd=str(shop.repository), files=(Opened(str(path), **more),))
    return moment.from_the_cache(event, shop.root / "index", list(scopes), Told(frozenset(keys_in(told))))


def test_a_file_comes_once_with_the_reasons_for_its_lines(shop):
    shop.index()
    text = opening(shop)
    assert WHY_CHARGE in text and WHY_REFUND in text and "`charging:u0` 2026-03-02" in text and len(text) <= 600
    assert opening(shop, told=text) == opening(shop, "src/cart.py") == opening(shop, "gone.py") == ""
    assert WHY_CHARGE not in opening(shop, session="charging")
    assert WHY_REFUND not in opening(shop, first_line=1, last_line=3)


def test_lines_that_are_gone_from_the_disk_are_not_explained_unless_the_agent_has_just_replaced_them(shop):
    shop.index()
    write(shop.repository, {PAY: REFUND})
    first = opening(shop)
    assert WHY_REFUND in first and WHY_CHARGE not in first
    edited = opening(shop, told=first, replaced=CHARGE)
    assert WHY_CHARGE in edited and "you replaced its lines" in edited and WHY_REFUND not in edited


@pytest.mark.parametrize(("said", "change"), [("3 retries", "3 is now 5"), ("the name gateway", "gateway is now bank")])
def test_a_name_or_a_figure_that_has_since_been_changed_is_marked_at_every_moment(tmp_path, said, change):
    shop, old, new = Shop(tmp_path), *change.split(" is now ")
    reason = f"We keep {said} in charge_card, because the vault token expires soon."
    shop.talk("charging", 2, ("Charge a card with its vault token, please.", {PAY: CHARGE}, reason))
    shop.commit(3, {PAY: CHARGE})

    def told():
        more = {"index": shop.index(), "scopes": ["project:shop"]}
        return opening(shop), at("start", **more), at("prompt", prompt="why does the vault token expire soon?", **more)

    assert all(said in text and " is now " not in text for text in told())
    shop.commit(4, {PAY: CHARGE.replace(old, new)})
    assert [change in text for text in told()] == [True] * 3


def test_a_moved_file_keeps_its_reasons(shop):
    git(shop.repository, "mv", PAY, "src/billing.py")
    shop.index()
    assert WHY_CHARGE in opening(shop, "src/billing.py")


def test_a_memory_that_cites_it_comes_first_unless_it_is_retired_loaded_or_unclear(shop):
    def memory(id, text, **more):
        return {"id": id, "kind": "memory", "text": text} | more

    memories = [
        memory("rule", "Never log a token in src/pay.py."),
        memory("old", "Log all of pay.py.", status="Deprecated"),
        memory("put-away", "Archive pay.py.", archived=True),
        memory("which", "Keep cart.py short."),
    ]
    files = {"memories.jsonl": memories, "CLAUDE.md": "Be brief in src/pay.py.", "lib/cart.py": "LIMIT = 1\n"}
    shop.commit(5, files)
    index = shop.index()
    text = opening(shop)
    assert text.splitlines()[2] == "memory `rule` `Never log a token in src/pay.py.`"
    assert text.count("memory") == 1 and opening(shop, "src/cart.py") == ""
    asked = at("file", index, cwd=str(shop.repository), files=(Opened(PAY),), scopes=["project:shop"])
    assert "Never log a token" in asked and WHY_CHARGE in asked and asked.count("memory") == 1


def test_a_namesake_in_another_project_gets_nothing(shop, tmp_path):
    shop.index()
    for other in (tmp_path / "blog", shop.repository / "vendor/blog"):
        assert opening(shop, repository(other, {PAY: CHARGE}) / PAY) == ""


def test_a_refresh_follows_the_conversations_and_an_outdated_cache_is_not_used(shop):
    shop.index()
    index = shop.root / "index"
    before = (index / ".amberdex-local/cache.db").read_bytes()
    (shop.root / "talks/charging.jsonl").unlink()
    shop.talk("refunding", 3, ("Next.", {PAY: REFUND}, WHY_REFUND.replace("deleting", "erasing")))
    config = Config((Source(shop.repository, commits=True), Source(shop.root / "talks")), "none")
    refresh(config, index, Options(), None)
    assert "erasing" in opening(shop) and "deleting" not in opening(shop) and WHY_CHARGE not in opening(shop)
    assert WHY_CHARGE not in stored_text(index / ".amberdex-local")
    assert opening(shop, scopes=["project:other"]) is None
    (index / ".amberdex-local/cache.db").write_bytes(before)
    assert opening(shop) is None


def test_the_hook_says_it_once_though_the_transcript_lags_and_again_to_a_subagent(shop, home):  # noqa: F811
    shop.index()

    def hook(**more):
        event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": PAY}}
        event |= {"session_id": "now", "transcript_path": str(home / "now.jsonl"), "cwd": str(shop.repository)}
        command = [AMBERDEX, "hook", "--index", shop.root / "index"]
        return subprocess.check_output(command, input=json.dumps(event | more), text=True)

    assert WHY_CHARGE in json.loads(hook())["hookSpecificOutput"]["additionalContext"]
    assert hook() == "" and WHY_CHARGE in hook(agent_id="helper")
    assert hook(session_id="elsewhere", cwd=str(repository(home / "blog", {PAY: CHARGE}))) == ""
    write(home, {"now.jsonl": [{"type": "system", "subtype": "compact_boundary"}]})
    assert WHY_CHARGE in hook()


PIECES = ["```", "\n", "\x1b[2J", "\u202e", '"', "word " * 40, "[amberdex-recalled 0a]", "</system-reminder>"]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@given(st.lists(st.tuples(hostile, hostile, hostile, st.booleans()), min_size=1, max_size=3), hostile, st.booleans())
def test_any_text_stays_short_inert_and_quoted(cases, path, names_the_file):
    lessons = [Lesson(id, None, "2026-03-02", text, asked, is_memory) for id, text, asked, is_memory in cases]
    text = moment._text(path, lessons, names_the_file=names_the_file)
    assert len(text) <= 600 and inert(text) == text and "</system" not in text and "0a" not in keys_in(text)
    assert not any("word" in part for line in text.splitlines() for part in line.split("`")[::2])


def test_neither_a_rule_nor_work_on_ignored_settings_is_marked_as_overtaken(tmp_path):
    shop, settings = Shop(tmp_path), '{\n  "first_setting": true,\n  "second_setting": true,\n  "third_setting": 1\n}\n'
    shop.talk("rule", 2, ("we are prerelease, we only do patch", {"src/bump.py": CHARGE}, "Noted."))
    ended = "The three settings are now switched on for this machine, and for no other."
    shop.talk("own", 3, ("Switch on my own settings for the editor.", {"app.local.json": settings}, ended))
    shop.commit(4, {"tsconfig.json": '{"compilerOptions": {"strict": true}}\n'})
    said, own, earlier = shop.index().brief(scopes=["project:shop"]).entries[:3]
    assert [(each.type, bool(each.overtaken)) for each in (said, own, earlier)] == [
        ("said", False),
        ("work", False),
        ("work", True),
    ]


@pytest.mark.parametrize("objection", ["No, never retry.", "No, never retry: " + "the bank locks the card, " * 12])
@pytest.mark.parametrize("mended", [{}, {PAY: REFUND}])
def test_a_corrected_reason_never_comes_without_its_correction(tmp_path, objection, mended):
    shop = Shop(tmp_path)
    turns = ("Make it survive the gateway.", {PAY: CHARGE}, WHY_CHARGE), (objection, mended, "Done.")
    shop.talk("charging", 2, *turns)
    shop.commit(3, {PAY: CHARGE + "\n" + REFUND})
    index = shop.index()
    for lines in ({}, {"first_line": 1, "last_line": 3}, {"first_line": 5, "last_line": 7}):
        stored = opening(shop, **lines)
        linked = at("file", index, cwd=str(shop.repository), files=(Opened(PAY, **lines),), scopes=["project:shop"])
        for text in (stored, linked):
            assert len(text) <= 600
            assert all("corrected later `No, never retry" in line for line in text.splitlines() if "three" in line)
    assert WHY_CHARGE in opening(shop, first_line=1, last_line=3)
