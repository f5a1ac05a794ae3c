import json
import os

from playwright.sync_api import expect, sync_playwright

from support import cli, program, served

HTML = 'The 🦊 banner is <img src=x onerror="window.hacked=1"> <b>bold</b> on the checkout page.'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def test_the_search_page(build, tmp_path):
    browser_path, shots = program("chromium", "google-chrome"), os.environ.get("AMBERDEX_TESTS_SCREENSHOTS", tmp_path)
    records = [
        {"id": "html", "title": "<i>Banner</i>", "text": HTML + " More." * 80 + " The end.", "tags": ["ui"]},
        {"id": "other", "text": "Another project's banner.", "scope": "project:zoo"},
    ]
    build(
        {"r.jsonl": records, "ui.py": "def hide():\n    pass\n\n\ndef show_banner(page):\n    page.top()\n"}, "default"
    )
    key = cli("key", "--scope", "*", "--format", "json").json
    with served(tmp_path / "index", AMBERDEX_KEYS=json.dumps([key["entry"]])) as (url, _), sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=browser_path, args=[*QUIET, LOOPBACK_ONLY])
        page, requests, errors = browser.new_page(viewport={"width": 1100, "height": 640}), [], []
        expect.set_options(timeout=30_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.locator("#empty h2")).to_have_text("A key is needed")
        page.fill("#key", key["token"])
        page.keyboard.press("Enter")
        expect(page.locator("#summary")).to_have_text("Newest first")

        page.keyboard.type("banner")
        expect(page.locator(".hit mark")).to_have_text(["banner", "banner"])
        expect(page.locator(".hit .confidence").first).to_have_text("strong")
        page.screenshot(path=f"{shots}/hits.png")
        page.select_option("[name=kinds]", "memory")
        expect(page.locator(".hit")).to_have_count(1)
        expect(page.locator(".hit")).to_contain_text("<b>bold</b>")

        page.locator("h1").click()
        for pressed in ("/", "ArrowDown", "Enter"):
            page.keyboard.press(pressed)
        expect(page.locator("dialog")).to_contain_text("The end.")
        page.screenshot(path=f"{shots}/document.png")
        assert (page.locator("body img, body b, body i").count(), page.evaluate("window.hacked")) == (0, None)
        page.keyboard.press("Escape")

        page.select_option("[name=scope]", "project:zoo")
        expect(page.locator(".hit")).to_contain_text("Another project")
        page.fill("[name=query]", "sourdough starter")
        expect(page.locator("#empty h2")).to_have_text("Nothing fits")
        page.screenshot(path=f"{shots}/empty.png")
        page.select_option("[name=scope]", "all scopes")
        for length in (20_000, 65_536):
            page.fill("[name=query]", ("Another project's banner. " * 3000)[:length])
            expect(page.locator(".hit").first).to_contain_text("Another project")
            page.fill("[name=query]", "x" * 65_537)
            expect(page.locator("#empty p")).to_contain_text("Shorten it to 65536")
        browser.close()
    assert errors == []
    assert all(request.startswith(url) for request in requests)
