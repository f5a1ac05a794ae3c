import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from amberdex._visibility import Grant
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from support import cli, git, write
from transcripts import claude

CHARGE = "def charge_card(card, amount):\n    return gateway.charge(card, amount, retries=3)\n"
REFUND = "def refund_order(order):\n    return gateway.refund(order.payment_id, order.total)\n"
PAY = "src/pay.py"


def commit(repository, files, message, day):
    git(write(repository, files), "add", "--all")
    git(repository, "commit", "--message", message, "--date", f"2026-03-0{day}T12:00:00Z")
    return git(repository, "rev-parse", "HEAD").strip()


def conversation(session, cwd, day, *steps):
    """Each step is a request and the tool call that it led to."""
    lines = []
    for number, (request, tool, arguments) in enumerate(steps):
        more = {"cwd": str(cwd), "timestamp": f"2026-03-0{day}T09:0{number}:00Z"}
        call = {"type": "tool_use", "id": f"t{number}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "ok"}
        lines += [
            claude(f"u{number}", "user", request, session, **more),
            claude(f"c{number}", "assistant", [call], session, **more),
            claude(f"r{number}", "user", [result], session, **more),
            claude(f"a{number}", "assistant", f"Finished: {request}", session, **more),
        ]
    return lines


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("related")
    repository = root / "shop"
    repository.mkdir()
    git(repository, "init", "-q")
    first = commit(repository, {PAY: CHARGE}, "Retry a charge, since the gateway drops one call in fifty", 1)
    second = commit(repository, {PAY: f"{CHARGE}\n\n{REFUND}"}, "Add refunds", 2)
    others = {
        "src/cart.py": "from pay import charge_card\n\n\ndef checkout(cart):\n    charge_card(cart.card, cart.sum)\n",
        "src/bill.py": "def bill_card(card, amount):\n    return gateway.charge(card, amount, retries=5)\n",
        "tests/test_pay.py": "from pay import charge_card\n\n\ndef test_it():\n    charge_card(1, 2)\n",
        "other/pay.py": "UNRELATED = 1\n",
        "notes/money.md": "All money moves through src/pay.py. See [[limits]].",
        "notes/limits.md": "`refund_order` must never run twice.",
        "notes/vague.md": "There is a pay.py somewhere.",
    }
    commit(repository, others, "Add the cart", 3)
    file = {"file_path": str(repository / PAY)}
    talks = {
        "retry.jsonl": conversation(
            "retry",
            repository,
            1,
            ("Look at the cart", "Read", {"file_path": str(repository / "src/cart.py")}),
            ("Make charges survive a flaky gateway", "Write", file | {"content": CHARGE}),
        ),
        "refund.jsonl": conversation("refund", repository, 2, ("Add refunds", "Edit", file | {"new_string": REFUND})),
        "look.jsonl": conversation("look", repository, 3, ("Explain payments", "Read", file)),
        "blog.jsonl": conversation(
            "blog", "/src/blog", 3, ("Add tips", "Write", {"file_path": PAY, "content": CHARGE})
        ),
    }
    write(root / "talks", talks)
    build(Config((Source(repository, commits=True), Source(root / "talks"))), root / "index")
    return amberdex.open(root / "index"), first, second, str(root / "index")


def related(shop, id, **parameters):
    return [(entry.relation, entry.id) for entry in shop[0].related(id, all_scopes=True, **parameters).entries]


def test_a_file_has_its_conversations_commits_notes_and_users(shop):
    _, first, second, _ = shop
    assert related(shop, PAY)[:10] == [
        ("edited_in", "refund:u0"),
        ("edited_in", "retry:u1"),
        ("committed_in", second),
        ("committed_in", first),
        ("mentioned_by", "notes/money.md"),
        ("mentioned_by", "notes/limits.md"),
        ("used_by", "src/cart.py"),
        ("used_by", "tests/test_pay.py"),
        ("read_in", "look:u0"),
        ("similar", "src/bill.py"),
    ]


def test_with_a_line_what_touched_that_definition_comes_first(shop):
    index, first, second, _ = shop
    assert related(shop, f"{PAY}:2")[:3] == [
        ("edited_in", "retry:u1"),
        ("committed_in", first),
        ("used_by", "src/cart.py"),
    ]
    refund = [("edited_in", "refund:u0"), ("committed_in", second), ("mentioned_by", "notes/limits.md")]
    assert related(shop, f"{PAY}:6")[:3] == refund
    assert related(shop, f"{PAY}:6", relations=["used_by"]) == []
    assert related(shop, "src/cart.py:5", relations=["uses"]) == [("uses", PAY)]
    result = index.related(f"{PAY}:6", all_scopes=True, limit=1)
    assert (result.symbol, result.start_line, result.end_line, result.more["edited_in"]) == ("refund_order", 5, 6, 1)
    with pytest.raises(amberdex.InvalidRequest, match="ends at line 6"):
        related(shop, f"{PAY}:7")


def test_links_are_read_from_their_other_end(shop):
    index, first, _, _ = shop
    assert related(shop, first[:7])[:2] == [("committed", PAY), ("edited_in", "retry:u1")]
    assert related(shop, "retry:a1")[:3] == [("edited", PAY), ("committed_in", first), ("read", "src/cart.py")]
    links = ["mentions", "references", "referenced_by"]
    assert related(shop, "notes/money.md", relations=links) == [("mentions", PAY), ("references", "notes/limits.md")]
    assert related(shop, "notes/limits.md", relations=links) == [("mentions", PAY), ("referenced_by", "notes/money.md")]
    assert related(shop, "notes/vague.md", relations=links) == []
    files = {session.session: session.files for session in index.sessions(scopes=["project:shop"]).sessions}
    assert files == {"retry": [PAY], "refund": [PAY], "look": []}


def test_a_place_may_be_named_loosely_where_only_one_fits(shop):
    assert related(shop, "refund_order") == related(shop, f"{PAY}:5")
    assert related(shop, "cart.py:5") == related(shop, "src/cart.py:5")
    assert related(shop, "refund")[0] == ("edited", PAY)
    with pytest.raises(amberdex.InvalidRequest, match=r"one of: other/pay\.py, src/pay\.py"):
        related(shop, "pay.py")


def test_where_nothing_is_visible_no_place_is_found(index_of):
    index = index_of([{"id": "old", "text": "charge_card", "archived": True}])
    for id in ("pay.py:5", "charge_card", "0123abcd"):
        with pytest.raises(amberdex.NotFound):
            index.related(id)


def test_pack_follows_them_when_asked(shop):
    index, first, _, _ = shop
    asked = {"ids": [f"{PAY}:2"], "scopes": ["project:shop"]}
    assert [entry.id for entry in index.pack(**asked).entries] == [PAY]
    assert {first, "retry:u1", "src/cart.py"} <= {entry.id for entry in index.pack(**asked, related=True).entries}


def test_the_command(shop):
    flags = ["--index", shop[3], "--scope", "project:shop"]
    assert "[edited_in]" in cli("related", PAY, *flags).out
    assert (
        "committed_in: `wrote 2 lines of charge_card`" in cli("related", f"{PAY}:1", *flags, "--format", "markdown").out
    )
    assert cli("related", PAY, *flags, "--format", "json").json["schema"] == "amberdex.related.v1"
    assert cli("related", "notes/vague.md", *flags, "--relation", "used_by").status == 1
    assert "No document has the id" in cli("related", "nowhere.py", *flags).err


LINKED = st.fixed_dictionaries(
    {
        "project": st.sampled_from(["a", "b"]),
        "is_archived": st.booleans(),
        "kind": st.sampled_from(["note", "user", "edit"]),
    }
)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.lists(LINKED, min_size=3, max_size=8))
def test_what_a_request_may_not_see_changes_no_answer(tmp_path_factory, linked):
    def answers(documents, grant):
        root = tmp_path_factory.mktemp("links")
        for project in "ab":
            write(root / project, {"pay.py": CHARGE})
        for number, each in documents:
            folder, name = root / each["project"], f"{'old' if each['is_archived'] else 'now'}/{number}"
            edit = (f"Edit {number}", "Write", {"file_path": "pay.py", "content": CHARGE})
            contents = {
                "note": {f"{name}.md": "`charge_card` is in pay.py. See [[pay.py]]."},
                "user": {f"{name}.py": "from pay import charge_card\ncharge_card(1, 2)\n"},
                "edit": {f"{name}.jsonl": conversation(f"s{number}", folder, 1, edit)},
            }
            write(folder, contents[each["kind"]])
        build(Config(tuple(Source(root / project, archive=("old/",)) for project in "ab"), "none"), root / "index")
        index = amberdex.open(root / "index")
        view = index._restricted(Grant(frozenset({"project:a"}))) if grant else index
        scopes = {"all_scopes": True} if grant else {"scopes": ["project:a"]}
        ids = sorted(hit.id for hit in view.search(limit=100, **scopes).hits)
        return json.dumps([view.related(id, **scopes).to_dict()["entries"] for id in ids])

    visible = [(n, each) for n, each in enumerate(linked) if each["project"] == "a" and not each["is_archived"]]
    expected = answers(visible, grant=False)
    assert ("relation" in expected) == bool(visible)
    assert answers(list(enumerate(linked)), grant=False) == answers(list(enumerate(linked)), grant=True) == expected


def test_a_blank_line_at_the_end_is_a_line_of_the_file(index_of):
    index = index_of({"pay.py": f"{CHARGE}\n\n"})
    assert index.related("pay.py:4").symbol == "charge_card"
    assert index.pack(ids=["pay.py:4"], related=True).entries[0].id == "pay.py"
    with pytest.raises(amberdex.InvalidRequest, match="ends at line 4"):
        index.related("pay.py:5")


def test_links_can_name_the_lines_that_they_concern(shop):
    index, first, second, _ = shop
    result = index.related(PAY, all_scopes=True, with_lines=True)
    lines = {entry.id: entry.lines for entry in result.entries if entry.lines}
    assert lines == {"retry:u1": [[1, 2]], first: [[1, 2]], "refund:u0": [[5, 6]], second: [[5, 6]]}
    assert result.lines == {"edited_in": [[1, 6]], "committed_in": [[1, 6]]}
    for source in ("refund:a0", second):
        assert index.related(source, scopes=["project:shop"], with_lines=True).entries[0].lines == [[5, 6]]
    assert index.related(PAY, all_scopes=True).lines == {}


def test_a_line_below_a_local_variable_belongs_to_its_function(index_of):
    source = "package pay\n\nvar limit = 3\n\nfunc Charge() int {\n\tvar attempts int\n\treturn attempts\n}\n"
    index = index_of({"pay.go": source})
    assert [index.related(f"pay.go:{line}").symbol for line in (3, 7)] == ["limit", "Charge"]
