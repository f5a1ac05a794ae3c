"""Searching, and reading what was found."""

import re
import signal

from playwright.sync_api import expect

from page.browsing import BEARER, BOX, PHONE, TOKEN, ask, back, line_of_the_match
from page.sites import FILES, HTML, RECORDS
from support import fetch, linux_only, served, wait_for


def test_the_state_survives_reload_sharing_and_back(visit):
    def expect_the_note(page):
        expect(page.locator(BOX)).to_have_value("roll back")
        expect(page.locator("[name=scope]")).to_have_value("project:shop")
        expect(page.locator(".entry[aria-current]")).to_contain_text("Rolling back")
        expect(page.locator("#text .found").first).to_have_text("Rolling back")

    page = visit()
    expect(page.locator("#summary")).to_contain_text("Newest first")
    page.keyboard.insert_text("roll back")
    expect(page).to_have_title("roll back · amberdex")
    page.select_option("[name=scope]", "project:shop")
    page.click(".entry:has-text('Rolling back')")
    expect(page.locator("#text .spot")).to_be_in_viewport()
    link = page.url
    page.reload()
    expect_the_note(page)
    back(page)
    expect(page.locator("#reader")).to_be_hidden()
    back(page)
    expect(page.locator("[name=scope]")).to_have_value("")
    back(page)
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
    back(page)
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
    expect(page.locator("[name=scope] option")).to_have_count(5)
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
    for word, line in (("walrus", None), ("pelican", 70), ("ocelot", 6001), ("narwhal", 9)):
        ask(page, word)
        expect(page.locator("#text mark.spot")).to_have_text(word)
        expect(page.locator("#text mark.spot")).to_be_in_viewport()
        if line:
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
    expect(page.locator("#text h3")).to_have_text("The server cannot be reached")
    page.context.set_offline(False)
    page.click("#text button")
    expect(page.locator("#text")).to_contain_text("Carts")
    page.context.set_offline(True)
    page.fill(BOX, "postgresql")
    expect(page.locator("#list-notice h3")).to_have_text("The server cannot be reached")
    expect(page.locator(".entry")).to_have_count(0)
    page.context.set_offline(False)
    page.click("#list-notice button")
    expect(page.locator(".entry")).to_contain_text("Orders")


def test_a_hit_of_an_earlier_build_marks_no_wrong_lines(visit, site):
    page = visit(q="roll back script")
    expect(page.locator(".entry")).to_contain_text("releasing.md:5")
    site.rebuild({"notes/releasing.md": "# Intro\n\n" + "New text.\n" * 98 + FILES["notes/releasing.md"]})
    wait_for(lambda: "Intro" in fetch(f"{site.url}/get?id=notes/releasing.md&scopes=project:shop", **BEARER)[1]["text"])
    page.click(".entry")
    page.click("#as-lines")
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
    turns = re.findall(r"Turn (\d+) of", page.locator("#text").text_content())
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
    expect(page.locator("#related h3")).to_have_text("Line 5 in charge_card")
    expect(page.locator("#related h4")).to_have_text(["The conversation that wrote it", "Committed in", "Used by"])
    page.click("#related a:has-text('Retry when the network')")
    expect(page.locator("#facts")).to_contain_text("commit ")
    page.click("#related a:has-text('Make payments survive') >> nth=0")
    expect(page.locator(".message").first).to_contain_text("flaky network")
    back(page)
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
    expect(page.locator("#remarks li")).to_have_text(
        ["postgersql also searched as: PostgreSQL", re.compile("by words alone")]
    )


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
    expect(page.locator(".entry .snippet mark")).to_have_text("banner")
    expect(page.locator("#text")).to_contain_text(HTML)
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
        expect(page.locator("[name=scope] option")).to_have_count(5)
        expect(page.locator("#unlock")).to_be_hidden()
    page.fill(BOX, "keys")
    expect(page.locator("#list-notice h3")).to_have_text("The server cannot be reached")
