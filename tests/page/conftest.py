"""The browser, and the site that it visits. A test file may define a `site` of its own."""

import os
import re
from urllib.parse import urlencode, urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from page.browsers import LAUNCHERS
from page.browsing import DESKTOP, TOKEN
from page.sites import shop_site


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with shop_site(tmp_path_factory.mktemp("page")) as shop:
        yield shop


# Each browser has a process of the test run to itself.
@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in LAUNCHERS])
def browser(request, tmp_path_factory):
    expect.set_options(timeout=20_000)
    with sync_playwright() as driver:
        launched = LAUNCHERS[request.param](driver, tmp_path_factory.mktemp("browser"))
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests, since a new one starts a process. With it come the faults that it has seen."""
    page, faults = browser.new_context(locale="en-US").new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: re.search("Content.Security", message.text) and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))
    return page, faults


@pytest.fixture
def visit(tab, site, request):
    """Loads the page anew. No script may fail, break the policy, or ask another host."""
    page, faults = tab
    faults.clear()

    def load(url=site.url, key=TOKEN, size=DESKTOP, **state):
        page.set_viewport_size(size)
        page.goto(urljoin(url, "/healthz"))
        page.evaluate("key => sessionStorage.setItem('amberdex-key', key)", key)
        page.goto(f"{url}/#{urlencode(state)}" if state else url)
        return page

    yield load
    if folder := os.environ.get("AMBERDEX_TESTS_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png")
    page.context.set_offline(False)
    assert not faults, faults
