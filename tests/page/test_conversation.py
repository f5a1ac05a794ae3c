"""A conversation as turns: what `get` gives of it, and how the page shows it."""

import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from page.browsing import BEARER, PHONE, back
from page.sites import site_of
from support import git, repository, write
from transcripts import claude

PAY = "def charge_card(card, amount):\n    attempts = range(3)\n    return gateway.charge(card, amount, attempts)\n"
QUEUE = "def enqueue(charge):\n    waiting.append(charge)\n    return position_of(charge)\n"
PASTED = (
    "Make payments retry. The log:\n  at gateway.py\n---\n- old *line*\n+ new *line*\n```python\nimport gateway\n```"
)
ANSWER = """## Retries

| Error | Tries |
|---|--:|
| timeout | 3 |

- [x] retry a **timeout**
- [ ] tell the `customer`

```python
def charge(): return "otter"
```
"""
HOSTILE = """<script>window.hacked = 1</script> <img src=x onerror="window.hacked = 1">

![logo](http://127.0.0.1:1/logo.png) [a](javascript:alert(1)) [b](JaVaScRiPt&#58;x) [c](data:text/html,x) [d](#id=x)
[e](//127.0.0.1/x) <javascript:alert(1)> [manual](https://example.com/manual)

```constructor
</code></pre><b>bold</b>
```
"""
PATHOLOGICAL = [
    "> " * 5000 + "deep end",
    "[a](" * 20_000 + " bracket end",
    "*a **b " * 10_000 + "star end",
    "|a" * 2000 + "|\n" + "|-" * 2000 + "|\n" + "|b|\n" * 2000 + "\ntable end",
    "```c\n" + "a " * 45_000 + "\n```\ncode end",
    "| a |\n|---|\n| b | cell end |",
]


class Talk:
    def __init__(self, session, shop, minute=0, **more):
        self.session, self.lines, self.more = session, [], {"cwd": str(shop), **more}
        self.start = datetime(2020, 3, 1, 9, minute, tzinfo=UTC)

    def say(self, role, content, key=None):
        time = (self.start + timedelta(minutes=len(self.lines))).isoformat()
        self.lines.append(
            claude(key or f"n{len(self.lines)}", role, content, self.session, timestamp=time, **self.more)
        )

    def use(self, name, given, result="ok", failed=False):
        id = f"t{len(self.lines)}"
        self.say("assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}])
        self.say("user", [{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}])


def transcripts(shop):
    work = Talk("work", shop)
    work.say("user", PASTED, "ask")
    work.say("assistant", "Let me look at the gateway first.", "narration")
    work.use("Task", {"prompt": "Survey the gateway"}, "".join(f"- Finding {n} of the survey\n" for n in range(40)))
    work.use("ExitPlanMode", {"plan": "# Plan\n\n1. Wrap the call\n2. Test it"})
    work.say("user", "go ahead")
    for path, content in {"src/old_pay.py": PAY, "src/gone.py": "lost = True\n", "build/out.bin": "x"}.items():
        work.use("Write", {"file_path": str(shop / path), "content": content})
    work.use("Bash", {"command": "pytest tests"}, "Exit code 1\nKeyError: 'currency'", failed=True)
    work.use("Bash", {"command": "make migrate"})
    work.say("assistant", ANSWER, "answer")
    work.say("user", "Queue the charges that time out")
    work.use("Write", {"file_path": str(shop / "src/queue.py"), "content": QUEUE})
    work.say("assistant", "Charges that time out wait in a queue.")
    work.say("user", "That's wrong, a queue charges twice.", "objection")
    work.say("assistant", HOSTILE, "hostile")
    helper = Talk("work", shop, 2, isSidechain=True)
    helper.say("user", "Survey the gateway for its limits", "task")
    helper.say("assistant", "The gateway allows ten calls a second, says the heron.", "finding")
    long = Talk("long", shop)
    for n in range(1, 301):
        long.say("user", f"Request {n} about parcels", f"q{n}")
        if n == 250:
            long.use("Edit", {"file_path": str(shop / "src/queue.py"), "old_string": "a", "new_string": "b"})
        long.say("assistant", f"Answer {n} is that parcels are heavy.", f"a{n}")
    tall = Talk("tall", shop)
    tall.say("user", "List the animals")
    tall.say("assistant", "An otter.\n\n" + "A **dull** line.\n\n" * 80 + "| a |\n|---|\n| the *last* otter |", "list")
    odd = Talk("odd", shop)
    odd.say("user", "Show me odd texts", "ask")
    for text in PATHOLOGICAL:
        odd.say("assistant", text)
    files = {f"{talk.session}.jsonl": talk.lines for talk in (work, long, tall, odd)}
    return files | {"work/subagents/agent-a.jsonl": helper.lines}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("turns")
    shop = repository(root / "shop", {"src/queue.py": "QUEUE = None\n"})
    git(write(shop, {"src/old_pay.py": PAY}), "add", "--all")
    git(shop, "commit", "--message", "Retry a charge")
    git(shop, "mv", "src/old_pay.py", "src/pay.py")
    git(shop, "commit", "--message", "Rename the payments")
    with site_of(root, shop, write(root / "talks", transcripts(shop))) as served:
        yield served


def turns_of(site, id, **more):
    body = json.dumps({"id": id, "all_scopes": True, "turns": True, **more}).encode()
    with urlopen(Request(f"{site.url}/get", body, BEARER)) as response:
        return json.load(response)["turns"]


def test_get_gives_each_message_its_part_and_each_turn_its_results(site):
    first, second, third, delegated = turns_of(site, "work:answer")
    parts = ["request", "narration", "report", "plan", "request", "error", "command", "reply"]
    assert [message["part"] for message in first["messages"]] == parts
    states = {file["path"]: (file["state"], file["line"]) for file in first["files"]}
    assert states == {
        "src/pay.py": ("indexed", 3),
        "src/gone.py": ("gone", None),
        "build/out.bin": ("not_indexed", None),
    }
    assert "Retry a charge" in [commit["title"] for commit in first["commits"]]
    assert (second["correction_id"], second["overtaken"]) == ("work:objection", "its lines in src/queue.py are gone")
    assert (first["correction"], third["files"], third["delegated_after"]) == (None, [], None)
    assert (delegated["thread"], delegated["delegated_after"]) == (1, "work:narration")


def test_get_gives_the_whole_outline_and_only_the_nearest_texts(site):
    turns = turns_of(site, "long:q200", max_chars=200)
    assert [turn["asked"] for turn in turns] == [f"Request {n} about parcels" for n in range(1, 301)]
    texts = [message["text"] for turn in turns for message in turn["messages"] if message["text"]]
    assert "Request 200 about parcels" in texts and sum(map(len, texts)) <= 200
    assert (turns[199]["files"], turns[249]["files"]) == ([], None)


def test_a_turn_shows_what_was_said_and_done(visit):
    page = visit(id="work:ask")
    request = page.locator(".request").first
    assert "The log:\n  at gateway.py\n---\n- old *line*\n+ new *line*" in request.inner_text()
    expect(request.locator("pre .hljs-keyword")).to_have_text("import")
    expect(page.locator(".plan li")).to_have_text(["Wrap the call", "Test it"])
    expect(page.locator(".reply td")).to_have_text(["timeout", "3"])
    assert [box.is_checked() for box in page.locator(".task input").all()] == [True, False]
    expect(page.locator(".error")).to_contain_text("Failed$ pytest tests KeyError: 'currency'")
    expect(page.locator(".command")).to_contain_text("$ make migrate")
    expect(page.locator(".results .missing")).to_have_text(
        ["build/out.bin (not in the index)", "src/gone.py (deleted since)"]
    )
    expect(page.locator(".results .missing a")).to_have_count(0)
    expect(page.locator(".request", has_text="Queue the charges").locator(".flag")).to_have_count(2)
    page.locator(".results").get_by_role("link", name="src/pay.py").click()
    expect(page.locator("#title")).to_contain_text("pay.py")
    expect(page.locator(".turn-bar")).to_have_count(0)


def test_narration_reports_and_sub_agents_are_folded_until_asked_for(visit):
    page = visit(id="work:ask")
    expect(page.locator(".narration")).to_have_count(1)
    expect(page.locator(".narration")).to_be_hidden()
    page.get_by_role("button", name="Show narration").press("Enter")
    expect(page.locator(".narration")).to_be_visible()
    folded = page.locator(".report").bounding_box()["height"]
    page.get_by_role("button", name="Show all").press("Enter")
    assert page.locator(".report").bounding_box()["height"] > 2 * folded
    expect(page.locator("#text")).not_to_contain_text("heron")
    page.locator(".thread summary").press("Enter")
    expect(page.locator(".thread .reply")).to_contain_text("heron")


@pytest.mark.parametrize(("id", "words"), [("work:narration", "Let me look"), ("work:finding", "heron")])
def test_a_link_opens_the_folds_around_its_message(visit, id, words):
    found = visit(id=id).locator(".message.found")
    expect(found).to_contain_text(words)
    expect(found).to_be_in_viewport()


def test_a_messages_link_opens_at_it_by_itself(visit):
    page = visit(id="work:ask")
    page = visit(**dict(parse_qsl(page.locator(".error .permalink").get_attribute("href").removeprefix("#"))))
    expect(page.locator(".error.found")).to_be_in_viewport()


def test_a_match_is_marked_and_reached_in_rendered_text(visit):
    page = visit(id="tall:list", mark="last otter")
    expect(page.locator("td mark.spot")).to_have_text("last")
    expect(page.locator("td mark.spot")).to_be_in_viewport()
    page = visit(id="work:answer", mark="otter")
    expect(page.locator("pre mark.spot .hljs-string")).to_have_text("otter")


def test_hostile_markdown_stays_text(visit):
    page = visit(id="work:hostile")
    body = page.locator(".found .body")
    expect(body).to_contain_text('<script>window.hacked = 1</script> <img src=x onerror="window.hacked = 1">')
    expect(body.locator("pre")).to_have_text("</code></pre><b>bold</b>")
    expect(body.locator("script, img, b")).to_have_count(0)
    links = body.locator("a").evaluate_all("links => links.map(a => [a.href, a.rel, a.className])")
    assert links == [["https://example.com/manual", "noopener noreferrer", "leaves"]]
    assert page.evaluate("window.hacked") is None


def test_pathological_markdown_is_shown_to_its_end(visit):
    page = visit(id="odd:ask")
    expect(page.locator(".reply")).to_have_count(len(PATHOLOGICAL))
    for text, name in zip(
        page.locator(".reply").all_text_contents(), "deep bracket star table code cell".split(), strict=True
    ):
        assert f"{name} end" in text


def test_keys_and_the_menu_lead_between_turns_in_few_requests(visit):
    page = visit(id="long:q1")
    expect(page.locator(".request").first).to_be_visible()
    page.focus("#text")
    for key, turn in (("j", 2), ("j", 3), ("k", 2)):
        page.keyboard.press(key)
        expect(page.locator(".request", has_text=f"Request {turn} about")).to_be_focused()
    page.get_by_label("Requests").select_option(index=279)
    expect(page.locator(".request", has_text="Request 280 about")).to_be_in_viewport()
    page.press("#text", "Home")
    expect(page.get_by_label("Requests")).to_have_value("1 of 300 · Request 1 about parcels")
    assert (
        page.evaluate("performance.getEntriesByType('resource').filter(each => each.name.endsWith('/get')).length") <= 3
    )


def test_the_menu_names_the_turn_of_the_match(visit):
    page = visit(id="long:a40", mark="heavy")
    expect(page.locator(".spot")).to_be_in_viewport()
    expect(page.get_by_label("Requests")).to_have_value("40 of 300 · Request 40 about parcels")


def test_back_returns_to_the_place_from_which_a_link_was_followed(visit):
    page = visit(id="long:q1")
    page.get_by_label("Requests").select_option(index=248)
    link = page.locator(".results").get_by_role("link", name="src/queue.py")
    expect(link).to_be_in_viewport()
    top = link.bounding_box()["y"]
    link.press("Enter")
    expect(page.locator("#title")).to_contain_text("queue.py")
    back(page)
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == pytest.approx(top, abs=3)


def test_nothing_is_wider_than_a_phone(visit):
    page = visit(id="work:finding", size=PHONE)
    expect(page.locator(".found")).to_be_in_viewport()
    expect(page.get_by_label("Next turn")).to_be_in_viewport()
    assert page.evaluate("[document.body, document.querySelector('#text')].every(e => e.scrollWidth <= e.clientWidth)")
