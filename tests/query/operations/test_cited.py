"""Memories that cite lines: where they are shown, what they follow, when they are marked, and how they rank."""

import json
import random

import pytest

import amberdex
from amberdex._core.format.citations import cite, compare
from amberdex._moments import file as file_moment
from amberdex._moments.event import Event, Opened
from amberdex._moments.markers import key_of
from amberdex._moments.told import Told
from amberdex._render.markdown import document_markdown, related_markdown, response_markdown
from amberdex._render.terminal import Terminal
from amberdex._serve import compact
from amberdex_pipeline.build.refresh import refresh
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.doctor.memories import check_memories
from amberdex_pipeline.index.options import Options
from moments import at, recall
from shop import Shop
from support import git, write

PAY = "src/pay.py"
CHARGE = (
    "def charge_card(card, amount):\n    token = vault.token_of(card)\n"
    "    return gateway.charge(token, amount, retries=3)\n"
)
REFUND = "def refund_order(order):\n    ledger.reverse(order.entries)\n    return notify(order.customer)\n"
BOTH = f"{CHARGE}\n{REFUND}"
RULE = "Never retry a charge more than three times, as the bank blocks us."
SCOPES = ["project:shop"]


def citing(path, text, span=None):
    return {key: value for key, value in cite(path, text.split("\n"), span)._asdict().items() if value}


def remember(shop, id, text, **keys):
    lines = [f"{key}: {json.dumps(value)}" for key, value in {"kind": "memory", "id": id, **keys}.items()]
    folder = shop.root / "talks" if "scope" in keys else shop.repository  # a repository's file cannot choose its scope
    write(folder, {f"kept/{id}.md": "\n".join(["---", *lines, "---", text, ""])})


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    shop.commit(2, {PAY: BOTH})
    shop.talk("other", 2, ("Hello.", {}, "Hello."))
    remember(shop, "retries", RULE, cites=[citing(PAY, BOTH, (1, 3))], created="2026-03-03T10:00:00Z")
    return shop


def opening(shop, index, path=PAY, **more):
    """What the cache's rows give, and what `related` gives."""
    fields = {"session": "now", "cwd": str(shop.repository), "files": (Opened(path, **more),)}
    cached = file_moment.from_the_cache(Event("file", "claude-code", **fields), shop.root / "index", SCOPES, Told())
    return cached, at("file", index, scopes=SCOPES, **fields)


def cited(index, id="retries"):
    document = index.get(id, scopes=SCOPES)
    return document.properties, document.overtaken


def test_lines_are_found_wherever_they_are_shifted_and_any_change_to_them_shows():
    for seed in range(200):
        chance = random.Random(seed)
        lines = [f"v{n} = {'long_name' * chance.randrange(3)}({n})" for n in range(chance.randint(1, 30))]
        first = chance.randint(1, len(lines))
        last, shift = chance.randint(first, len(lines)), chance.randrange(5)
        own = cite(PAY, lines, (first, last))
        shifted = ["# new"] * shift + [f"\t{line}\r" for line in lines] + ["end"]
        assert compare(own, shifted) == (False, (first + shift, last + shift))
        shifted[chance.randint(first, last) + shift - 1] += "0"
        assert compare(own, shifted).has_changed


def test_a_memory_and_its_file_lead_to_each_other_and_its_hashes_are_nowhere(shop):
    remember(shop, "ledger", "Entries are reversed and not deleted.", cites=[f"{PAY}:5-7"], created="2026-03-01")
    remember(shop, "old", "Five attempts are fine.", cites=[PAY], superseded_by="retries")
    remember(shop, "whole", "I like small functions.", cites=[PAY])
    remember(shop, "theirs", "Another shop's rule.", cites=[PAY], scope="project:other")
    write(shop.repository, {"paper.md": "---\ncites: [smith2020]\n---\nA survey.\n"})
    index = shop.index()
    for text in opening(shop, index, first_line=5, last_line=7):
        assert text.index("Entries are") < text.index("small functions") < text.index(RULE)
        assert "Five" not in text and "Another" not in text and "changed" not in text
    assert all(text.index(RULE) < text.index("Entries are") for text in opening(shop, index, last_line=3))
    links = index.related(f"{PAY}:6", scopes=SCOPES, relations=["mentioned_by"]).entries
    assert [entry.id for entry in links] == ["ledger", "retries", "whole", "old"]
    [file] = index.related("retries", scopes=SCOPES, relations=["mentions"]).entries
    assert (file.id, file.reason) == (PAY, f"is cited as {PAY}:1-3")
    assert cited(index) == (f"cites: {PAY}:1-3", None) and cited(index, "paper.md") == ("cites: smith2020", None)
    hashes = citing(PAY, BOTH, (1, 3))
    assert not index.search(f"{hashes['marks']} {hashes['digest'][:8]}", scopes=SCOPES).hits
    assert [finding.state for finding in check_memories(shop.root / "index")] == ["ok"]


def test_every_answer_marks_a_memory_whose_lines_have_changed(shop):
    config = Config((Source(shop.repository, commits=True),), "none")
    refresh(config, shop.root / "index", Options())
    write(shop.repository, {PAY: "import os\n" + BOTH.replace("=3", "=5")})
    refresh(config, shop.root / "index", Options())
    index, terminal = amberdex.open(shop.root / "index"), Terminal(colour=False)
    found, document, links = index.search("bank blocks"), index.get("retries"), index.related(PAY)
    [finding] = check_memories(shop.root / "index")
    texts = [
        *(response_markdown(found), document_markdown(document), related_markdown(links)),
        *(terminal.response(found), terminal.document(document), terminal.related(links)),
        *(compact.answer(index._call, name, {"query": "bank blocks"}) for name in ("search", "pack")),
        *(compact.answer(index._call, name, {"id": id}) for name, id in (("get", "retries"), ("related", PAY))),
        *(index.brief().text, recall(index, "Why does the bank block a charge retry?"), finding.message),
        *opening(shop, index),
    ]
    assert [text for text in texts if f"cites {PAY}:2-3, which has changed" not in text] == []
    assert "--supersedes retries" in finding.remedy and "forget retries" in finding.remedy


@pytest.mark.parametrize(
    ("files", "is_committed", "place", "fault"),
    [
        ({PAY: "class Pay:\n    " + BOTH.replace("\n", "\n    ")}, False, f"{PAY}:2-4", None),
        ({PAY: None, "lib/money/bank.py": "import os\n" + BOTH}, False, "lib/money/bank.py:2-4", None),
        ({PAY: None, "lib/bank.py": BOTH.replace("=3", "=5")}, False, "lib/bank.py:1-2", "has changed"),
        ({PAY: None, "lib/bank.py": BOTH.replace("notify", "tell")}, True, "lib/bank.py:1-3", None),
        ({PAY: REFUND, "src/charge.py": CHARGE}, False, "src/charge.py:1-3", None),
        ({PAY: None, "src/cart.py": None, "main.go": "package main\n"}, True, f"{PAY}:1-3", "is gone"),
        ({".amberdexignore": "pay.py\n"}, False, f"{PAY}:1-3", None),
    ],
)
def test_a_memory_follows_its_lines(shop, files, is_committed, place, fault):
    for path in (path for path, text in files.items() if text is None):
        (shop.repository / path).unlink()
    write(shop.repository, {path: text for path, text in files.items() if text})
    if is_committed:
        shop.commit(4)
    index = shop.index()
    assert cited(index) == (f"cites: {place}", fault and f"cites {place}, which {fault}")
    if fault != "is gone" and ".amberdexignore" not in files:
        for text in opening(shop, index, place.partition(":")[0]):
            assert RULE in text and ("has changed" in text) == bool(fault)


def test_a_citation_without_hashes_follows_what_git_calls_a_rename(shop):
    remember(shop, "ledger", "Entries are reversed.", cites=f"./{PAY}:6")
    remember(shop, "beyond", "The end matters.", cites=[f"{PAY}#L90-L95"])
    git(shop.repository, "mv", PAY, "src/billing.py")
    shop.commit(4)
    index = shop.index()
    assert cited(index, "ledger") == ("cites: src/billing.py:6", None)
    assert cited(index, "beyond")[1] == "cites src/billing.py:90-95, which has changed"


def test_what_the_index_leaves_out_of_a_file_is_no_change(shop):
    files = {
        "src/keys.py": 'client = connect(region)\npassword = "x7Kp2mQ9vL4nR8sT"\n',
        "guide.md": "---\ntitle: How we ship things\n---\nWe ship on every Tuesday.\n",
    }
    write(shop.repository, files)
    remember(shop, "both", "Mind these.", cites=[citing(path, text) for path, text in files.items()])
    index = shop.index()
    assert "REDACTED" in index.get("src/keys.py", scopes=SCOPES).text and cited(index, "both")[1] is None


def test_an_edit_of_the_cited_lines_brings_the_memory_though_the_file_is_known(shop):
    shop.index()
    write(shop.repository, {PAY: BOTH.replace("=3", "=5")})
    files = (Opened(PAY, replaced="retries=3"),)
    event = Event("file", "claude-code", "now", cwd=str(shop.repository), files=files)
    text = file_moment.from_the_cache(event, shop.root / "index", SCOPES, Told(frozenset([key_of(PAY)])))
    assert RULE in text and "has changed" in text


def test_a_memory_comes_before_its_talk_and_is_no_part_of_it(shop):
    asked = "Which version bump should the changeset have?"
    wrong = "The changeset should have a minor version bump, since a version bump for a feature is minor."
    for day, session in enumerate(("first", "second"), 2):
        shop.talk(session, day, (asked, {}, wrong), ("Write the changeset.", {}, "The changeset has its version bump."))
    remember(shop, "patch", "We only do patch: no other version bump goes in a changeset.", session="first")
    index = shop.index()
    for more in ({}, {"exclude_session": ["first"]}, {"group": "session"}, {"fusion": "rrf"}):
        hits = index.search(asked, scopes=SCOPES, **more).hits
        assert (hits[0].id, hits[0].session) == ("patch", "first") and hits[1].kind == "message"
    assert "first" in {hit.session for hit in index.search(asked, scopes=SCOPES, group="session").hits[1:]}
    around = index.get("first:u0", scopes=SCOPES, around=9)
    assert not around.before and {part.kind for part in around.after} == {"message"}


def test_a_successor_comes_first_however_it_matches(shop):
    remember(shop, "a", "Deploy the zebra cluster with Ansible.")
    remember(shop, "b", "Use Terraform.", supersedes=["a"], superseded_by="c")
    remember(shop, "c", "Pulumi from now on.", tags=["new"])
    remember(shop, "x", "Feed the okapi daily.", supersedes=["y"], tags=["zoo"])
    remember(shop, "y", "Feed it weekly.", supersedes=["x"])
    index = shop.index()

    def found(query, **more):
        return [hit.id for hit in index.search(query, scopes=SCOPES, **more).hits]

    assert found("zebra cluster") == ["c", "b", "a"]
    assert [id for offset in range(4) for id in found("zebra cluster", limit=1, offset=offset)] == ["c", "b", "a"]
    assert index.search("zebra cluster", scopes=SCOPES).hits[0].reason == "supersedes b"
    assert sorted(found("okapi")) == ["x", "y"] and found("okapi", tags=["zoo"]) == ["x"]


def test_the_reranker_changes_neither_order(index_of):
    question = "Which bump should the changeset have?"
    answer = {"id": "talk", "kind": "message", "role": "assistant", "session": "s", "text": f"{question} A minor bump."}
    records = [
        answer,
        {"id": "patch", "kind": "memory", "session": "s", "text": "A changeset never has any bump but patch."},
        {"id": "old", "kind": "memory", "text": "The zebra cluster is deployed with Ansible."},
        {"id": "new", "kind": "memory", "text": "Ansible is gone.", "supersedes": ["old"]},
    ]
    index = index_of({"r.jsonl": records}, "default", rerank=True)
    for mode in ("hybrid", "lexical", "semantic"):
        for query, order in ((question, ["patch", "talk"]), ("how is the zebra cluster deployed", ["new", "old"])):
            assert [hit.id for hit in index.search(query, mode=mode, rerank=True).hits][:2] == order
