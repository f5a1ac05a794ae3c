"""What the page's tests share: sizes, the key, and small steps."""

from amberdex._serve.access import mint

DESKTOP, PHONE = {"width": 1400, "height": 800}, {"width": 375, "height": 667}
BOX = "[name=q]"
TOKEN, KEY = mint(["*", "user:default"], archived=True, name=None)
BEARER = {"authorization": f"Bearer {TOKEN}"}


def ask(page, query):
    page.fill(BOX, query)
    page.press(BOX, "Enter")


def line_of_the_match(page):
    return page.locator(".line", has=page.locator(".spot"))


def back(page):
    """In Firefox, Playwright's go_back waits for a load, which a step within the page does not bring."""
    page.evaluate("new Promise((done) => (addEventListener('popstate', () => done(), {once: true}), history.back()))")
