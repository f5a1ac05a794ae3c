"""The browser, and the site that it visits. A test file may define a `site` of its own."""

import os
from urllib.parse import urlencode, urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from page.browsing import DESKTOP, TOKEN
from page.sites import shop_site
from support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with shop_site(tmp_path_factory.mktemp("page")) as shop:
        yield shop


@pytest.fixture(scope="session")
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
