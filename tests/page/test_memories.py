"""The tab with what the agents are told and know."""

import json
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from known import FILLERS, SAID, build_known
from page.browsing import BEARER, KEY, PHONE
from support import fetch, served

SHOP = {"view": "memories", "scope": "project:shop"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    index = build_known(tmp_path_factory.mktemp("memories"))
    with served(index, "--public-scope", "project:blog", AMBERDEX_KEYS=json.dumps([KEY])) as (url, _):
        yield SimpleNamespace(url=url)


def card(page, words):
    return page.locator(".card", has_text=words)


def test_the_brief_is_shown_as_told_and_leads_to_its_sources(visit, site):
    page = visit()
    page.click("#to-memories")
    expect(page.locator("#brief")).to_contain_text("Choose its scope")
    page.select_option("[name=scope]", "project:shop")
    expect(page.locator("#brief h3").first).to_have_text("Standing rules")
    page.click("text=Exactly as an agent gets it")
    told = fetch(f"{site.url}/brief?scopes=project:shop&include_global=true", **BEARER)[1]["text"]
    assert "British" in told
    assert page.locator("#brief pre").text_content() == told
    page.locator("#brief a", has_text="British").click()
    expect(page.locator("#text")).to_contain_text("Answer in British English.")
    page.locator("#brief a", has_text="said in a conversation").click()
    expect(page.locator("#text .found", has_text=SAID).last).to_be_in_viewport()


def test_each_says_whose_it_is_and_all_can_be_reached(visit):
    page = visit(view="memories")
    whose = ["Personal", "Global", *["Shared"] * 5, "Another tool's", *["Said in a conversation"] * 2, *["Shared"] * 10]
    expect(page.locator(".badge:first-child")).to_have_text(whose)
    page.locator(".entry").last.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".entry")).to_have_count(11 + FILLERS)
    expect(page.locator(".entry").nth(20)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#text .markdown")).to_contain_text("closes at noon")


def test_the_outdated_are_marked_and_found_by_keyboard(visit):
    page = visit(**SHOP)
    expect(page.locator("#summary")).to_contain_text("5 of them outdated")
    page.press("#only-outdated", "Enter")
    marks = ["Overtaken", "Overtaken", "Deprecated", "Superseded", "Superseded"]
    expect(page.locator(".badge.fault")).to_have_text(marks)
    expect(page.locator(".entry")).to_have_count(5)
    expect(page.locator("#only-outdated")).to_be_focused()
    expect(card(page, "Carts")).to_contain_text("<b>Memcached</b>")
    expect(card(page, "fax").locator(".missing")).to_have_text("fax.py is gone")
    page.reload()
    expect(card(page, "with npm").locator("a.file")).to_have_text("mem-00000002")
    card(page, "with npm").locator(".entry").press("Enter")
    expect(page.locator(".standing")).to_have_text("Superseded by mem-00000002")
    page.press(".standing a", "Enter")
    expect(page.locator("#text code")).to_have_text("bun publish")
    card(page, "five times").locator("a.file", has_text=re.compile("pay.py:1.* has changed")).press("Enter")
    expect(page.locator(".line[aria-current]")).to_contain_text("def charge_card")
    page.click(".line[data-line='2']")
    card(page, "five times").locator("a.file").press("Enter")
    expect(page.locator(".line[aria-current]")).to_contain_text("def charge_card")


def test_without_a_key_nothing_shows_but_how_to_save_one(visit):
    page = visit(key="", view="memories")
    expect(page.locator("#list-notice")).to_contain_text("amberdex remember")
    expect(page.locator("#brief")).to_contain_text("Nothing yet")
    expect(page.locator(".entry")).to_have_count(0)


def test_a_phone_has_room_for_it(visit):
    page = visit(size=PHONE, scope="project:shop")
    expect(page.locator("#to-memories")).to_be_in_viewport(ratio=1)
    page.click("#to-memories")
    page.click("text=Exactly as an agent gets it")
    expect(page.locator(".entry")).to_have_count(20)
    assert page.evaluate("[...document.querySelectorAll('html, #finder')].every(e => e.scrollWidth <= 375)")
    card(page, "weekdays").locator(".entry").click()
    expect(page.locator("#text .markdown")).to_be_in_viewport()
    page.click("#close")
    expect(card(page, "weekdays").locator(".entry")).to_be_focused()
