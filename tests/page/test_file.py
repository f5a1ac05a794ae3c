"""A file with its history: from a line to the turn, the commit and the memory behind it, and back."""

import re

import pytest
from playwright.sync_api import expect

from page.browsing import BEARER, PHONE, back
from page.sites import site_of
from support import fetch, git, wait_for, write
from transcripts import claude

PAY = "src/pay.py"
BY_HAND = "".join(f"LIMIT_OF_REGION_{n} = {n}000\n" for n in range(60)) + "\n\n"
CHARGE = "def charge_card(card, amount):\n    return gateway.charge(card, amount, retries=3)\n"
REFUND = "\n\ndef refund_order(order):\n    return gateway.refund(order.payment_id, order.total)\n"
RETRY_LINE = 64
REPLY = "The gateway drops one call in fifty, so `charge_card` now has three retries."
CORRECTION = "No, that's wrong. Never retry a declined card."
MEMORY = f"---\nid: mem-0000aaaa\ncites: ['{PAY}:63-64']\n---\nThe bank locks a card after **three** declines.\n"
NOTE = "---\ntags: [money]\n---\n# Money\n\nAmounts are **whole** cents.\n\n- Never floats\n"


def talk(shop):
    lines = []

    def say(id, role, content):
        time = f"2026-03-02T{9 + len(lines) // 60:02}:{len(lines) % 60:02}:00Z"
        lines.append(claude(id, role, content, "pay", cwd=str(shop), timestamp=time))

    def wrote(path, content):
        edit = {"file_path": str(shop / path), "content": content}
        say(f"call-{len(lines)}", "assistant", [{"type": "tool_use", "id": path, "name": "Write", "input": edit}])
        say(f"result-{len(lines)}", "user", [{"type": "tool_result", "tool_use_id": path, "content": "ok"}])

    for n in range(20):
        say(f"q{n}", "user", f"What does region {n} pay with?")
        say(f"a{n}", "assistant", f"Region {n} pays by card, as the others do.")
    say("asked", "user", "Make payments survive a flaky network")
    wrote(PAY, CHARGE)
    wrote("src/draft.py", "DRAFT_OF_A_SETTING = True\n")
    wrote("src/old_name.py", "CURRENCY_OF_THE_SHOP = 'EUR'\n")
    say("replied", "assistant", REPLY)
    say("corrected", "user", CORRECTION)
    say("agreed", "assistant", "Declined cards are left alone.")
    return lines


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("file")
    shop = write(root / "shop", {".agents/memories/a.md": MEMORY, "money.md": NOTE})
    git(shop, "init", "-q")

    def commit(files, subject, day):
        git(write(shop, files), "add", "--all")
        git(shop, "commit", "--message", subject, "--date", f"2026-03-0{day}T12:00:00Z")

    commit({PAY: BY_HAND}, "Set the limits", 1)
    others = {"src/draft.py": "DRAFT_OF_A_SETTING = True\n", "src/old_name.py": "CURRENCY_OF_THE_SHOP = 'EUR'\n"}
    commit({PAY: BY_HAND + CHARGE} | others, "Retry a charge", 2)
    git(shop, "mv", "src/old_name.py", "src/currency.py")
    git(shop, "rm", "src/draft.py")
    commit({PAY: BY_HAND + CHARGE + REFUND}, "Add refunds", 3)
    with site_of(root, shop, write(root / "talks", {"pay.jsonl": talk(shop)})) as served:
        yield served


def line(page, number):
    return page.locator(f".line[data-line='{number}']")


def expect_chosen(page, number):
    expect(page.locator(".line[aria-current]")).to_have_attribute("data-line", str(number))
    expect(line(page, number)).to_be_in_viewport()
    expect(page.locator("#related h3")).to_contain_text(f"Line {number}")
    expect(page).to_have_url(re.compile(rf"[#&]line={number}(&|$)"))


def test_a_line_leads_to_each_message_behind_it_and_back(visit):
    page = visit(id=PAY)
    expect(page.locator(".line.talked")).to_have_text(CHARGE.splitlines())
    expect(page.locator(".line.cited")).to_have_count(2)
    expect(line(page, 63).locator(".hljs-keyword")).to_have_text("def")
    line(page, RETRY_LINE).click()
    expect(page.locator("#related h4").first).to_have_text("The conversation that wrote it")
    for label, words in (
        ("Asked", "survive a flaky network"),
        ("The agent replied", "drops one call in fifty"),
        ("Corrected later", "Never retry a declined card"),
    ):
        expect_chosen(page, RETRY_LINE)
        page.locator(".story a", has_text=label).filter(has_text=words).click()
        expect(page.locator("#text .found", has_text=words).last).to_be_in_viewport()
        back(page)
    page.reload()
    expect_chosen(page, RETRY_LINE)


def test_a_turn_a_commit_and_a_memory_lead_to_their_lines(visit):
    page = visit(id=PAY, line=RETRY_LINE)
    for words in ("flaky network", "Retry a charge", "The bank locks"):
        page.locator("#related a", has_text=words).click()
        page.locator("#related a", has_text=PAY).filter(has_text="lines 63–64").click()
        expect_chosen(page, 63)
        expect(page.locator(".line.found")).to_have_text(CHARGE.splitlines())


def test_a_line_that_no_conversation_wrote_is_given_to_none(visit):
    page = visit(id=PAY, line=68)
    expect(page.locator("#related")).to_contain_text("No recorded conversation is known")
    expect(page.locator("#related section:has-text('Committed in') a")).to_contain_text(["Add refunds"])
    expect(page.locator(".story")).to_have_count(0)
    page.click("text=Whole file")
    commits = page.locator("#related section:has(h4:text-is('Commits')) .name")
    expect(commits).to_have_text(["Add refunds", "Retry a charge", "Set the limits"])
    assert "line=" not in page.url


def test_the_keyboard_chooses_a_line_and_reaches_its_story(visit):
    page = visit(id=PAY, line=62)
    expect_chosen(page, 62)
    page.focus("#text")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect_chosen(page, RETRY_LINE)
    page.keyboard.press("Enter")
    expect(page.locator("#related")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#text")).to_be_focused()
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#text .found", has_text="flaky network").last).to_be_in_viewport()


def test_a_phone_shows_the_line_above_its_story(visit):
    page = visit(size=PHONE, id=PAY)
    line(page, RETRY_LINE).click()
    expect(page.locator(".story a").first).to_be_in_viewport(ratio=1)
    expect_chosen(page, RETRY_LINE)
    assert line(page, RETRY_LINE).bounding_box()["y"] < page.locator("#related").bounding_box()["y"]
    assert page.evaluate("[...document.querySelectorAll('html, #related, #text')].every(e => e.scrollWidth <= 375)")
    page.locator(".story a").first.click()
    expect(page.locator("#text")).to_contain_text("flaky network")
    back(page)
    expect_chosen(page, RETRY_LINE)


def test_a_deleted_file_is_no_link_and_a_renamed_one_is_followed(visit):
    page = visit(view="sessions", id="pay:asked")
    for box in ("#list", "#related"):
        expect(page.locator(f"{box} .missing")).to_have_text("src/draft.py not in the index")
        expect(page.locator(f"{box} a", has_text=re.compile("draft|old_name"))).to_have_count(0)
    page.click("#list a:text-is('src/currency.py')")
    expect(line(page, 1)).to_contain_text("CURRENCY_OF_THE_SHOP")


def test_a_note_is_rendered_and_has_numbered_lines(visit):
    page = visit(id="money.md")
    expect(page.locator("#text strong")).to_have_text("whole")
    page.click("#as-lines")
    expect(line(page, 6)).to_have_text("Amounts are **whole** cents.")
    line(page, 6).click()
    expect_chosen(page, 6)
    page.click("#as-rendered")
    expect(page.locator("#text li")).to_have_text("Never floats")


def test_a_file_that_changed_while_it_is_read_gets_no_other_lines_story(visit, site):
    def rebuild(text):
        site.rebuild({PAY: text})
        wait_for(lambda: fetch(f"{site.url}/get?id={PAY}&scopes=project:shop", **BEARER)[1]["text"] == text)

    page = visit(id=PAY, line=1)
    expect(page.locator("#related")).to_contain_text("Set the limits")
    rebuild("\n" * 4 + BY_HAND + CHARGE + REFUND)
    line(page, 68).click()
    expect(page.locator("#reader-remarks")).to_contain_text("rebuilt while you read")
    expect_chosen(page, 72)
    rebuild(BY_HAND + CHARGE + REFUND)
