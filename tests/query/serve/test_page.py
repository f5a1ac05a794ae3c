"""The search page in Chromium. The tests share one browser and one server."""

import json
import os
import re
import signal
from typing import NamedTuple
from urllib.parse import urlencode, urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from amberdex._serve.access import mint
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from support import fetch, git, linux_only, program, repository, served, wait_for, write
from transcripts import claude

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
DESKTOP, PHONE = {"width": 1400, "height": 800}, {"width": 375, "height": 667}
BOX = "[name=q]"
TOKEN, KEY = mint(["*", "user:default"], archived=True, name=None)
BEARER = {"authorization": f"Bearer {TOKEN}"}

HTML = 'The 🦊 banner is <img src=x onerror="window.hacked=1"> <b>bold</b> on the checkout page.'
CHARGE = "def charge_card(card, amount):\n    return gateway.charge(card, amount, retries=3)\n"
STEPS = "".join(f"    total += {n}\n" for n in range(68))
RECORDS = [
    {"id": "<u>html</u>", "title": "<i>Banner</i>", "text": HTML, "tags": ["<b>ui</b>"]},
    {"id": "blog", "text": "Posts go out on Fridays.", "scope": "project:blog"},
    {"id": "style", "text": "Keep answers short.", "scope": "user:default"},
    {"id": "old", "text": "The fax gateway is gone.", "archived": True},
    {"id": "orders", "text": "Orders live in PostgreSQL.", "tags": ["storage"], "updated_at": "2026-01-12"},
    {"id": "carts", "text": "Carts live in Redis.", "tags": ["storage"], "updated_at": "2026-02-20"},
    {"id": "keys", "text": "Signing keys rotate.", "tags": ["key safety"], "updated_at": "2026-03-02"},
    {"id": "long", "text": "A plain line.\n" * 300 + "The walrus is here.\n" + "A plain line.\n" * 300},
    {"id": "one-line", "text": "🦊 " + "Words that go on and on. " * 8500 + "The narwhal is here." + " And on." * 500},
    *({"id": f"parcel-{n}", "text": f"Parcel {n} was shipped."} for n in range(30)),
]
FILES = {
    "records.jsonl": RECORDS,
    "notes/releasing.md": "# Releasing\n\nTag it.\n\n## Rolling back\n\nTo roll back, run the script.\n",
    "notes/big.md": "".join(f"Row {n} is as dull as the rest of them.\n" for n in range(6000)) + "The ocelot.\n",
    "src/pay.py": f"def hide():\n    pass\n\n\n{CHARGE}",
    "src/sums.py": f"def add_up(total):\n{STEPS}    return total * pelican\n",
    "src/cart.py": "from pay import charge_card\n\n\ndef checkout(cart):\n    charge_card(cart.card, cart.sum)\n",
}


def transcripts(shop):
    def said(session, n, role, content, day=1):
        time = f"2026-03-0{day}T{9 + n // 60:02}:{n % 60:02}:00Z"
        return claude(f"{session}{day}-{n}", role, content, session, cwd=str(shop), timestamp=time)

    turns = [f"Turn {n} of the plan." + " The gecko." * (n == 70) for n in range(140)]
    edit = {"file_path": str(shop / "src/pay.py"), "content": CHARGE}
    return {
        "plan.jsonl": [said("7f3a9c", n, ("user", "assistant")[n % 2], text) for n, text in enumerate(turns)],
        "a-resumed.jsonl": [said("7f3a9c", 0, "user", "Turn 140 of the plan.", day=2)],
        "retry.jsonl": [
            said("retry", 0, "user", "Make payments survive a flaky network", day=3),
            said("retry", 1, "assistant", [{"type": "tool_use", "id": "t", "name": "Write", "input": edit}], day=3),
            said("retry", 2, "user", [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}], day=3),
            said("retry", 3, "assistant", "It now tries three times.", day=3),
        ],
    }


class Site(NamedTuple):
    url: str
    process: object
    rebuild: object


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server with a key, where project:blog is public."""
    root = tmp_path_factory.mktemp("page")
    shop = repository(root / "shop", {name: text for name, text in FILES.items() if name != "src/pay.py"})
    git(write(shop, FILES), "add", "--all")
    git(shop, "commit", "--message", "Retry when the network drops a call")
    sources = (Source(shop, commits=True), Source(write(root / "talks", transcripts(shop))))

    def rebuild(files):
        write(shop, files)
        build(Config(sources, "none"), root / "index")

    rebuild({})
    settings = {"AMBERDEX_KEYS": json.dumps([KEY]), "AMBERDEX_REFRESH_SECONDS": "0"}
    with served(root / "index", "--public-scope", "project:blog", **settings) as (url, process):
        yield Site(url, process, rebuild)


@pytest.fixture(scope="module")
def tab():
    """One for all tests, since a new one starts a process. With it come the faults that it has seen."""
    path, faults = program("chromium", "google-chrome"), []
    expect.set_options(timeout=20_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=[*QUIET, LOOPBACK_ONLY])
        page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page, faults
        browser.close()


@pytest.fixture
def visit(tab, site, request):
    """Loads the page anew. No script may fail, break the policy, or ask another host."""
    page, faults = tab
    faults.clear()

    def load(url=site.url, key=TOKEN, size=DESKTOP, **state):
        page.set_viewport_size(size)
        page.goto(urljoin(url, "/page.css"))
        page.evaluate("key => sessionStorage.setItem('amberdex-key', key)", key)
        page.goto(f"{url}/#{urlencode(state)}" if state else url)
        return page

    yield load
    if folder := os.environ.get("AMBERDEX_TESTS_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png")
    page.context.set_offline(False)
    assert faults == []


def ask(page, query):
    page.fill(BOX, query)
    page.press(BOX, "Enter")


def line_of_the_match(page):
    return page.locator(".line", has=page.locator(".spot"))


def test_the_state_survives_reload_sharing_and_back(visit):
    def expect_the_note(page):
        expect(page.locator(BOX)).to_have_value("roll back")
        expect(page.locator("[name=scope]")).to_have_value("project:shop")
        expect(page.locator(".entry[aria-current]")).to_contain_text("Rolling back")
        expect(page.locator(".line.found").first).to_have_text("## Rolling back")

    page = visit()
    expect(page.locator("#summary")).to_contain_text("Newest first")
    for typed, title in (("roll", "roll"), (" back", "roll back")):  # one step of the history
        page.keyboard.type(typed)
        expect(page).to_have_title(f"{title} · amberdex")
    page.select_option("[name=scope]", "project:shop")
    page.click(".entry:has-text('Rolling back')")
    expect(line_of_the_match(page)).to_be_in_viewport()
    link = page.url
    page.reload()
    expect_the_note(page)
    page.go_back()
    expect(page.locator("#reader")).to_be_hidden()
    page.go_back()
    expect(page.locator("[name=scope]")).to_have_value("")
    page.go_back()
    expect(page.locator(BOX)).to_have_value("")
    expect(page.locator("#summary")).to_contain_text("Newest first")
    expect_the_note(visit(link))


def test_it_looks_in_every_permitted_scope_and_says_so(visit):
    page = visit(q="how to roll back")
    expect(page.locator(".entry").first).to_contain_text("Rolling back")
    expect(page.locator("#summary")).to_contain_text("in project:blog, project:shop, user:default")
    page.select_option("[name=scope]", "project:blog")
    expect(page.locator(".notice h3")).to_have_text("Nothing fits")
    expect(page.locator("#summary")).to_have_text("Looked in project:blog")


def test_enter_opens_a_hit_of_the_query_in_the_box(visit):
    page = visit(q="redis")
    expect(page.locator(".entry")).to_contain_text("Carts")
    ask(page, "postgresql")
    expect(page.locator("#text")).to_contain_text("Orders live")
    page.go_back()
    expect(page.locator("#reader")).to_be_hidden()


def test_a_key_opens_more_than_the_public_scope(visit):
    page = visit(key="")
    expect(page.locator("#summary")).to_have_text("Newest first in project:blog")
    for wrong in ("wrong", "ключ"):
        page.fill("#key", wrong)
        page.press("#key", "Enter")
        expect(page.locator("#key-state")).to_have_text("The server does not know that key.")
    page.fill("#key", TOKEN)
    page.press("#key", "Enter")
    expect(page.locator("#summary")).to_contain_text("project:shop")
    page.reload()
    expect(page.locator("[name=scope] option")).to_have_count(4)
    assert TOKEN not in page.url
    page.click("#forget-key")
    expect(page.locator("#summary")).to_have_text("Newest first in project:blog")


def test_a_key_that_is_no_longer_taken_is_asked_for_again(visit):
    page = visit(key="revoked", q="redis", id="carts")
    expect(page.locator("#list-notice h3")).to_have_text("A key is needed")
    expect(page.locator("#key-state")).to_have_text("The server no longer takes your key.")
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.insert_text(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_contain_text("Carts live")


def test_a_document_opens_at_its_match_however_long_it_is(visit):
    page = visit()
    for word, line in (("walrus", 301), ("pelican", 70), ("ocelot", 6001), ("narwhal", 9)):
        ask(page, word)
        expect(page.locator("#text mark.spot")).to_have_text(word)
        expect(page.locator("#text mark.spot")).to_be_in_viewport()
        expect(line_of_the_match(page)).to_have_attribute("data-line", str(line))
    assert page.locator("#text .line").text_content() == RECORDS[8]["text"]
    expect(page.locator("#reader-remarks")).to_be_empty()
    ask(page, "ocelot")
    expect(page.locator("#text mark.spot")).to_have_text("ocelot")
    page.click("#to-start")
    expect(page.locator("[data-line='1']")).to_be_in_viewport()
    page.locator("[data-line='500']").scroll_into_view_if_needed()
    expect(page.locator("[data-line='501']")).to_have_text("Row 500 is as dull as the rest of them.")


@linux_only
def test_a_paused_server_shows_as_waiting_and_not_as_old_hits(visit, site):
    page = visit(q="redis")
    expect(page.locator(".entry")).to_contain_text("Carts")
    site.process.send_signal(signal.SIGSTOP)
    try:
        page.fill(BOX, "postgresql")
        expect(page.locator("#list-notice")).to_contain_text(re.compile("Searching|Still waiting"))
        expect(page.locator(".entry")).to_have_count(0)
    finally:
        site.process.send_signal(signal.SIGCONT)
    expect(page.locator(".entry")).to_contain_text("Orders")


def test_a_lost_server_is_named_and_can_be_tried_again(visit):
    page = visit(q="redis")
    expect(page.locator(".entry")).to_contain_text("Carts")
    page.context.set_offline(True)
    page.click(".entry")
    page.fill(BOX, "postgresql")
    expect(page.locator(".notice h3")).to_have_text(["The server cannot be reached"] * 2)
    expect(page.locator(".entry")).to_have_count(0)
    page.context.set_offline(False)
    page.click("#list-notice button")
    page.click("#text button")
    expect(page.locator(".entry")).to_contain_text("Orders")
    expect(page.locator("#text")).to_contain_text("Carts")


def test_a_hit_of_an_earlier_build_marks_no_wrong_lines(visit, site):
    page = visit(q="roll back script")
    expect(page.locator(".entry")).to_contain_text("releasing.md:5")
    site.rebuild({"notes/releasing.md": "# Intro\n\n" + "New text.\n" * 98 + FILES["notes/releasing.md"]})
    wait_for(lambda: "Intro" in fetch(f"{site.url}/get?id=notes/releasing.md&scopes=project:shop", **BEARER)[1]["text"])
    page.click(".entry")
    expect(line_of_the_match(page)).to_have_attribute("data-line", "105")
    expect(line_of_the_match(page)).to_be_in_viewport()
    expect(page.locator(".line.found")).to_have_count(0)
    expect(page.locator("#reader-remarks")).to_contain_text("rebuilt")
    expect(page.locator(".entry")).to_contain_text("releasing.md:105")


def test_a_conversation_reads_from_start_to_end(visit):
    page = visit()
    ask(page, "gecko")
    expect(page.locator("#title")).to_have_text("Turn 0 of the plan.")
    expect(page.locator(".message.found mark")).to_be_in_viewport()
    for position, edge in (("0", "first"), ("pane.scrollHeight", "last")):
        scroll = f"pane => {{ pane.scrollTop = {position}; return pane.{edge}Child.hidden }}"
        wait_for(lambda scroll=scroll: page.locator("#text").evaluate(scroll), 20)
    turns = re.findall(r"Turn (\d+)", page.locator("#text").text_content())
    assert turns == [str(n) for n in range(141)]
    page.press("#text", "Home")
    expect(page.locator(".message").first).to_be_in_viewport()
    page.press("#text", "End")
    expect(page.locator(".message", has_text="Turn 140")).to_be_in_viewport()


def test_conversations_are_listed_with_the_files_that_they_edited(visit):
    page = visit()
    page.click("#to-sessions")
    expect(page.locator(".entry .name")).to_have_text(["Make payments survive a flaky network", "Turn 0 of the plan."])
    page.click(".entry >> nth=0")
    expect(page.locator(".message").last).to_contain_text("It now tries three times.")
    page.click(".file:has-text('src/pay.py')")
    expect(page.locator("[data-line='5']")).to_contain_text("def charge_card")


def test_what_is_related_to_the_definition_stands_beside_it(visit):
    page = visit(kind="code", path="pay.py")
    ask(page, "charge_card")
    expect(page.locator("#related h3")).to_have_text("Related to charge_card")
    expect(page.locator("#related h4")).to_have_text(["Edited in", "Commits", "Used by"])
    page.click("#related a:has-text('Retry when the network')")
    expect(page.locator("#facts")).to_contain_text("commit ")
    page.click("#related a:has-text('Make payments survive')")
    expect(page.locator(".message").first).to_contain_text("flaky network")
    page.go_back()
    expect(page.locator("#title")).to_have_text("Retry when the network drops a call")


def test_the_keyboard_reaches_every_hit(visit):
    page = visit(q="parcel shipped")
    expect(page.locator(".entry")).to_have_count(20)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".entry").first).to_be_focused()
    page.locator(".entry").nth(18).focus()
    for n in (19, 20, 21):
        page.keyboard.press("ArrowDown")
        expect(page.locator(".entry").nth(n)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".entry").nth(21)).to_be_focused()
    expect(page.locator(BOX)).not_to_be_in_viewport()
    page.keyboard.press("/")
    expect(page.locator(BOX)).to_be_focused()
    expect(page.locator(BOX)).to_be_in_viewport(ratio=1)


def test_a_phone_shows_the_first_hit_and_then_the_document_alone(visit):
    page = visit(size=PHONE, q="charge_card", kind="code")
    expect(page.locator(".entry").first).to_be_in_viewport(ratio=1)
    assert page.locator(".entry").first.bounding_box()["y"] < PHONE["height"] / 2
    page.click(".entry >> nth=0")
    expect(page.locator(".spot")).to_be_in_viewport()
    expect(page.locator(BOX)).to_be_hidden()
    page.click("#show-related")
    expect(page.locator("#related a").first).to_be_in_viewport()
    assert page.evaluate("[...document.querySelectorAll('html, #finder, #text')].every(e => e.scrollWidth <= 375)")
    page.click("#close")
    expect(page.locator(".entry").first).to_be_focused()


def test_filters_take_tags_as_people_type_them_and_can_be_cleared(visit):
    page = visit()
    page.click("#show-filters")
    for tags, count in (("#storage", 2), (" ", 20), ("key safety", 1), ("#", 20), ("#storage #other, ", 2)):
        page.fill("[name=tags]", tags)
        expect(page.locator(".entry")).to_have_count(count)
    page.fill("[name=until]", "2026-01-31")
    expect(page.locator(".entry")).to_have_text([re.compile("Orders")])
    expect(page.locator("#show-filters")).to_have_text("Filters (2)")
    page.click("#clear")
    expect(page.locator(".entry")).to_have_count(20)
    expect(page.locator("[name=tags]")).to_have_value("")
    page.check("[name=archive]")
    ask(page, "fax")
    expect(page.locator("#facts")).to_contain_text("archived")


def test_spellings_and_warnings_are_shown(visit):
    page = visit(q="postgersql", mode="semantic")
    expect(page.locator("#remarks li")).to_have_text(["postgersql also searched as: PostgreSQL", re.compile("model")])


def test_a_long_paste_is_answered_and_kept_and_a_longer_one_refused(visit):
    page, pasted = visit(), ("Orders live in PostgreSQL.\n" * 3000)[:65_536]
    page.evaluate("text => navigator.clipboard.writeText(text)", pasted)
    page.press(BOX, "ControlOrMeta+V")
    page.press(BOX, "Enter")
    expect(page.locator("#text")).to_contain_text("Orders live")
    page.reload()
    expect(page.locator(".entry").first).to_be_in_viewport()
    assert page.input_value(BOX) == pasted
    page.press(BOX, "x")
    expect(page.locator("#list-notice")).to_contain_text("Shorten it to 65536")


def test_stored_text_and_the_url_stay_text(visit):
    page = visit()
    ask(page, "banner")
    expect(page.locator(".entry mark")).to_have_text("banner")
    expect(page.locator("#text .line")).to_have_text(HTML)
    expect(page.locator("#title")).to_have_text("<i>Banner</i>")
    assert page.locator("img, b, i, u").count() == 0
    visit(id="<b>gone</b>", scope="<i>x</i>", mark="( [", lines="x", at="-1")
    expect(page.locator("#text h3")).to_have_text("This is not in the index")
    expect(page.locator("#list-notice")).to_contain_text("<i>x</i>")
    assert page.locator("img, b, i, u").count() == 0
    assert "default-src 'self';" in page.reload().headers["content-security-policy"]


def test_a_server_without_keys_has_no_key_field(visit, example):
    with served(example) as (url, _):
        page = visit(url, key="", q="how do I roll back")
        expect(page.locator(".entry").first).to_contain_text("Rolling back")
        expect(page.locator("[name=scope] option")).to_have_count(4)
        expect(page.locator("#unlock")).to_be_hidden()
    page.fill(BOX, "keys")
    expect(page.locator("#list-notice h3")).to_have_text("The server cannot be reached")
