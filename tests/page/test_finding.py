"""The history, the controls and the messages of the page, and what a rebuild does to them."""

import re

import pytest
from playwright.sync_api import expect

from page.browsing import BEARER, BOX, PHONE, TOKEN, ask, back
from page.sites import site_of
from support import fetch, repository, wait_for, write
from transcripts import claude

LONG_SCOPE = "project:" + "a-name-that-goes-on-" * 4 + "and-on"
ROWS = "".join(f"Row {n} of the ledger.\n" + "\n" * (n % 5 == 4) for n in range(1200))
RECORDS = [
    {"id": "blog", "text": "Posts go out on Fridays.", "scope": "project:blog"},
    {"id": "style", "text": "Keep answers short.", "scope": "user:default"},
    {"id": "far", "text": "Far away.", "scope": LONG_SCOPE},
    {"id": "keys", "title": "Retry budget", "text": "Three at most.", "tags": ["key safety"]},
    {"id": "door", "text": "Lock the door.", "tags": ["key"], "updated_at": "2026-03-02"},
    *({"id": f"parcel-{n}", "text": f"Parcel {n} was shipped."} for n in range(50)),
]
TALK = [
    ("user", "Where should the ferry timetable be cached?"),
    ("assistant", "The **ferry** timetable belongs in `memcached`, since it rarely changes."),
    ("user", "No, that is wrong. We have no memcached here, so use a file."),
    ("assistant", "It is now kept in a file."),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("finding")
    shop = repository(root / "shop", {"records.jsonl": RECORDS, "ledger.md": ROWS})

    def said(session, n, role, text):
        time = f"2026-03-02T{3 + n // 60:02}:{n % 60:02}:00Z"
        return claude(f"{session}-{n}", role, text, session, cwd=str(shop), timestamp=time)

    long = [said("long", n, ("user", "assistant")[n % 2], f"Item {n} of the agenda.") for n in range(160)]
    talks = {"-home-me-shop/f3a9c1.jsonl": [said("f3a9c1", n, *message) for n, message in enumerate(TALK)]}
    with site_of(root, shop, write(root / "talks", talks | {"long.jsonl": long})) as made:
        yield made


def rebuild(site, files):
    def build_id():
        return fetch(f"{site.url}/status", **BEARER)[1]["build_id"]

    before = build_id()
    site.rebuild(files)
    wait_for(lambda: build_id() != before)


def scroll_to(row):
    row.evaluate("row => row.scrollIntoView({block: 'start'})")


def top_of(row):
    return row.bounding_box()["y"] - row.page.locator("#text").bounding_box()["y"]


def test_enter_asks_again_and_shows_what_a_rebuild_added(visit, site):
    page = visit(size=PHONE, q="heron")
    expect(page.locator("#list-notice h3")).to_have_text("Nothing fits")
    rebuild(site, {"birds.jsonl": [{"id": "heron", "text": "A heron.", "scope": "project:birds"}]})
    page.press(BOX, "Enter")
    expect(page.locator(".entry")).to_contain_text("A heron.")
    expect(page.locator("#remarks")).to_contain_text("rebuilt")
    expect(page.locator("[name=scope]")).to_contain_text("project:birds")
    page.context.set_offline(True)
    page.press(BOX, "Enter")
    expect(page.locator("#list-notice h3")).to_have_text("The server cannot be reached")
    page.context.set_offline(False)
    page.press("#list-notice button", "Enter")
    expect(page.locator(".entry")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".entry")).to_be_focused()


def test_a_search_that_rested_is_a_step_and_its_keystrokes_are_not(visit):
    page = visit()
    expect(page.locator(".entry")).to_have_count(20)
    type_slowly = """async (box, word) => {
      for (const end of [2, word.length]) {
        box.value = word.slice(0, end);
        box.dispatchEvent(new Event("input", { bubbles: true }));
        await new Promise((done) => setTimeout(done, end === 2 ? 130 : 1100));
      }
    }"""
    for word in ("door", "posts"):
        page.locator(BOX).evaluate(type_slowly, word)
    for word in ("door", ""):
        back(page)
        expect(page.locator(BOX)).to_have_value(word)


def test_reload_and_back_return_to_the_place_in_the_list_and_in_the_text(visit):
    page = visit(q="parcel shipped")
    page.click("#more")
    hit = page.locator(".entry").nth(33)
    hit.click()
    expect(page.locator("#text")).to_contain_text("Parcel")
    page.reload()
    expect(page.locator(".entry")).to_have_count(40)
    expect(hit).to_be_in_viewport()
    page.evaluate("location.hash = 'q=ledger&id=ledger.md&numbered=1'")
    for line in (450, 900):
        scroll_to(page.locator(f"[data-line='{line}']"))
        page.locator("#text").evaluate("pane => pane.scrollTop += 900")
    row = page.locator("[data-line='950']")
    expect(row).to_be_in_viewport()
    page.click("#to-sessions")
    back(page)
    expect(row).to_be_in_viewport()
    page.reload()
    expect(row).to_be_in_viewport()
    back(page)
    expect(page.locator(".entry")).to_have_count(40)
    expect(hit).to_be_in_viewport()


@pytest.mark.parametrize(("numbered", "rows"), [("1", ".line"), ("", "p")])
def test_a_rebuild_keeps_the_reader_at_the_same_words(visit, site, numbered, rows):
    page = visit(id="ledger.md", numbered=numbered)
    row = page.locator(f"#text {rows}", has_text="Row 300 of")
    scroll_to(row)
    top = top_of(row)
    rebuild(site, {"ledger.md": f"A new row among each {rows}.\n\n" * (100 + 500 * len(numbered)) + ROWS})
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#reader-remarks")).to_contain_text("rebuilt while you read")
    expect(row).to_be_in_viewport()
    assert top_of(row) == pytest.approx(top, abs=2)
    rebuild(site, {"ledger.md": ROWS})


def test_a_rebuild_keeps_the_place_in_a_conversation_and_in_the_list(visit, site):
    page = visit(q="parcel shipped", id="long:long-0")
    expect(page.locator("#text")).to_contain_text("Item 1 of")
    page.select_option(".turn-bar select", index=40)
    message = page.locator("#text .message", has_text="Item 80 of")
    expect(message).to_be_in_viewport()
    rebuild(site, {"more.md": "Nothing much."})
    page.click("#more")
    expect(page.locator("#reader-remarks")).to_contain_text("rebuilt while you read")
    expect(page.locator("#remarks")).to_contain_text("rebuilt")
    expect(page.locator(".entry")).to_have_count(40)
    expect(page.locator(".entry").nth(20)).to_be_in_viewport()
    expect(message).to_be_in_viewport()


def test_a_shared_link_has_the_focus_in_its_text_until_the_search_changes(visit):
    page = visit(q="door", id="f3a9c1")
    expect(page.locator("#text")).to_contain_text("timetable")
    expect(page.locator("#text")).to_be_focused()
    page.press("#skip", "Enter")
    expect(page.locator("#text")).to_be_focused()
    page.select_option("[name=scope]", "project:blog")
    expect(page.locator("#reader")).to_be_hidden()
    back(page)
    expect(page.locator("#text")).to_contain_text("timetable")
    page.fill(BOX, "posts")
    expect(page.locator("#reader")).to_be_hidden()
    expect(page.locator(BOX)).to_be_focused()


def test_the_global_scope_can_be_left_out_and_tags_and_titles_match_as_they_look(visit):
    page = visit(q="short answers")
    expect(page.locator(".entry")).to_contain_text("Keep answers short")
    page.select_option("[name=scope]", label="All but the global one")
    expect(page.locator("#list-notice h3")).to_have_text("Nothing fits")
    page.press("#list-notice button:has-text('weak')", "Enter")
    expect(page.locator("#remarks")).to_contain_text("Weak matches")
    expect(page.locator("#summary")).to_be_focused()
    ask(page, "retries")
    expect(page.locator(".entry .name mark")).to_have_text("Retry")
    expect(page.locator("#title mark")).to_have_text("Retry")
    assert "weak" not in page.url
    page.fill(BOX, "")
    expect(page.locator("#reader")).to_be_hidden()
    page.click("#show-filters")
    page.fill("[name=tags]", "key safety")
    expect(page.locator(".entry .name")).to_have_text(["Retry budget"])


def test_a_date_counts_once_it_is_whole_and_a_link_shows_its_own(visit):
    page = visit(since="70y")
    page.click("#show-filters")
    expect(page.locator("[name=since]")).to_have_value("70y")
    expect(page.locator("#remarks")).to_contain_text("no date is left out")
    page.focus("[name=until]")
    page.keyboard.type("0302202")
    page.wait_for_timeout(300)
    assert "until" not in page.url
    page.keyboard.type("6")
    wait_for(lambda: "until=2026-03-02" in page.evaluate("location.hash"), 20)
    page.fill("[name=since]", "2026-04")
    page.press("[name=since]", "Enter")
    expect(page.locator("#list-notice")).to_contain_text("Since is later than the one in Until")


def test_cards_say_who_said_it_when_and_where_on_the_readers_own_day(browser, site):
    with browser.new_context(timezone_id="America/Los_Angeles", locale="en-US") as context:
        page = context.new_page()
        context.add_init_script(f"sessionStorage.setItem('amberdex-key', '{TOKEN}')")
        page.goto(site.url)
        ask(page, "timetable rarely changes")
        card = page.locator(".entry").first
        expect(card.locator(".name")).to_have_text(re.compile(r"Assistant Mar 1, 2026, 7:01\sPM"))
        expect(card).to_contain_text("The ferry timetable belongs in memcached, since")
        expect(card.locator(".snippet mark")).to_have_text(["timetable", "rarely", "changes"])
        expect(card).to_contain_text("Corrected later No, that is wrong.")
        expect(card).to_contain_text(f"In {TALK[0][1]}")
        expect(card).not_to_contain_text(re.compile("f3a9c1|home-me"))
        expect(page.locator("#facts")).to_contain_text("Mar 1, 2026")
        ask(page, "lock the door")
        for place in (card, page.locator("#facts")):
            expect(place).to_contain_text("Mar 2, 2026")


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"archive": "1"}, "The archive is not open to you. A key may open it."),
        ({"scope": "project:shop"}, "is not open to you. You can read: project:blog. A key may open it."),
        ({"id": "door", "in": "project:shop"}, "A key may open it."),
        ({"id": "door"}, "may not be open to you. A key may open it."),
    ],
)
def test_what_is_closed_is_said_in_plain_words_with_a_way_to_the_key(visit, state, words):
    page = visit(key="", **state)
    notice = page.locator(".notice", has_text=words)
    notice.get_by_text("Enter a key").click()
    expect(page.locator("#key")).to_be_focused()


def test_a_key_that_is_revoked_leaves_the_typing_where_it_is(visit):
    page = visit(q="door")
    expect(page.locator(".entry")).to_have_count(1)
    page.evaluate("sessionStorage.setItem('amberdex-key', 'revoked')")
    page.press(BOX, "End")
    page.keyboard.type(" lo")
    expect(page.locator("#list-notice h3")).to_have_text("A key is needed")
    page.keyboard.type("ck")
    expect(page.locator(BOX)).to_have_value("door lock")


def test_a_long_scope_name_leaves_room_for_the_buttons(visit):
    page = visit(size=PHONE, scope=LONG_SCOPE, kind="memory", tags="none")
    expect(page.locator("#list-notice h3")).to_have_text("Nothing to list")
    fits = "e => e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().right <= innerWidth"
    assert page.evaluate(f"[...document.querySelectorAll('#finder, .bar button')].every({fits})")
    page.press("#list-notice button", "Enter")
    expect(page.locator("#summary")).to_be_focused()
