"""From a line to the turn that wrote it, and from a turn to whether its lines still stand."""

import json

import pytest

from amberdex._render.markdown import response_markdown
from amberdex._serve.compact import answer
from moments import recall
from shop import Shop
from support import cli, git, write
from transcripts import claude

LINES = [
    "def charge_card(card, amount):",
    "    token = vault.token_of(card)",
    "    receipt = gateway.charge(token, amount, retries=3)",
    "    return receipt.confirmation",
]
CHARGE = "\n".join(LINES) + "\n"
OTHER = "def bill_later(customer):\n    return invoices.queue(customer)\n"
PAY = "src/pay.py"
GONE = "its lines in src/pay.py are gone"


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    summary = "The tests pass.\n\n" + "The linter had nothing to say.\n" * 20
    why = "The flaky gateway drops one call in fifty, so `charge_card` has three retries."
    shop.talk(
        "retry",
        2,
        ("Explain the cart", {}, "It has a limit."),
        ("Survive a flaky gateway", {PAY: CHARGE}, "Now let me check charge_card retries in pay.py:", summary + why),
    )
    shop.commit(2, {PAY: CHARGE})
    return shop


def test_a_line_leads_to_its_turn_and_the_reason(shop):
    [entry] = shop.linked(f"{PAY}:3")
    assert (entry.id, entry.snippet, entry.reply_id) == ("retry:u1", "Survive a flaky gateway", "retry:a1-1")
    assert "one call in fifty" in entry.reply
    asked = {"id": f"{PAY}:3", "scopes": ["project:shop"]}
    assert "one call in fifty" in answer(shop.index()._call, "related", asked)
    for format in ("text", "markdown"):
        flags = ["--index", str(shop.root / "index"), "--scope", "project:shop", "--format", format]
        assert "one call in fifty" in cli("related", f"{PAY}:3", *flags).out


def test_a_bare_consent_has_its_reason_in_the_reply_before(shop):
    proposal = "I would queue invoices in bill_later, since a customer pays monthly."
    shop.talk("bill", 3, ("Any ideas?", {}, proposal), ("yes, implement that", {"src/bill.py": OTHER}, "Done."))
    shop.commit(3, {"src/bill.py": OTHER})
    assert [(entry.id, entry.reply) for entry in shop.linked("src/bill.py:2")] == [("bill:u1", proposal)]


def test_a_corrected_reply_is_no_reason_for_the_correction_and_never_comes_without_it(shop):
    wrong, mended = (
        "bill_later queues invoices for a customer each day.",
        "def bill_monthly(account):\n    return ledger.close(account)\n",
    )
    shop.talk(
        "bill", 3, ("Bill later", {"src/bill.py": OTHER}, wrong), ("No, monthly.", {"src/month.py": mended}, "Changed.")
    )
    shop.commit(3, {"src/bill.py": OTHER, "src/month.py": mended})
    assert [entry.reply for entry in shop.linked("src/month.py:2")] == ["Changed."]
    flags = ["--index", str(shop.root / "index"), "--scope", "project:shop", "--format"]
    texts = [cli("related", "src/bill.py:2", *flags, format).out for format in ("text", "markdown")]
    texts.append(answer(shop.index()._call, "related", {"id": "src/bill.py:2", "scopes": ["project:shop"]}))
    assert all(wrong in text and "Corrected later: No, monthly." in text for text in texts)


def test_an_interrupted_turn_s_narration_is_no_reason(shop):
    shop.talk("bill", 3, ("Bill later", {"src/bill.py": OTHER}, "Now let me check bill_later in bill.py:"))
    shop.commit(3, {"src/bill.py": OTHER})
    assert [(entry.snippet, entry.reply) for entry in shop.linked("src/bill.py:2")] == [("Bill later", None)]


def test_a_sub_agents_survey_is_not_the_reason(shop):
    shop.talk("bill", 3, ("Bill later", {"src/bill.py": OTHER}, "Invoices now wait."))
    survey = "bill_later in bill.py puts a customer in the queue of invoices. " * 8
    call = {"type": "tool_use", "id": "s", "name": "Task", "input": {"prompt": "Survey the billing"}}
    result = {"type": "tool_result", "tool_use_id": "s", "content": survey}
    with (shop.root / "talks/bill.jsonl").open("a") as transcript:
        for line in (claude("s1", "assistant", [call], "bill"), claude("s2", "user", [result], "bill")):
            transcript.write(f"\n{json.dumps(line)}\n")
    shop.commit(3, {"src/bill.py": OTHER})
    assert shop.index().search("queue of invoices", scopes=["project:shop"], kinds=["message"]).hits
    assert [entry.reply for entry in shop.linked("src/bill.py:2")] == ["Invoices now wait."]


def test_each_line_has_its_own_author_though_the_file_was_written_again(shop):
    changed = CHARGE.replace("retries=3", "retries=9")
    shop.talk("more", 3, ("Try harder", {PAY: changed}, "Done."))
    shop.commit(3, {PAY: changed})
    assert [shop.linked(f"{PAY}:{line}")[0].session for line in (2, 3)] == ["retry", "more"]


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_rename_keeps_the_author_and_overtakes_nothing(shop, is_committed):
    shop.index()
    git(shop.repository, "mv", PAY, "src/money.py")
    if is_committed:
        shop.commit(3)
    [entry] = shop.linked("src/money.py:3")
    assert (entry.id, entry.confidence) == ("retry:u1", "strong" if is_committed else "moderate")
    assert shop.overtaken() == {None}


def test_a_name_that_is_used_again_is_another_file(shop):
    for day, (old, new) in enumerate([(PAY, "src/money.py"), ("src/money.py", "src/cash.py")], 3):
        git(shop.repository, "mv", old, new)
        shop.commit(day)
    shop.talk("bill", 5, ("Bill later", {PAY: OTHER}, "Done."))
    shop.commit(5, {PAY: OTHER})
    assert [[entry.session for entry in shop.linked(path)] for path in ("src/cash.py", PAY)] == [["retry"], ["bill"]]
    assert [entry.id for entry in shop.linked("retry:u1", "edited")] == ["src/cash.py"]


def test_moved_lines_keep_their_author_and_copied_ones_have_none(shop):
    shop.commit(3, {"src/cart.py": CHARGE})
    assert shop.linked("src/cart.py:3") == []
    shop.commit(4, {PAY: OTHER})
    assert [entry.reason for entry in shop.linked("src/cart.py:3")] == [f"wrote 4 lines of charge_card, then in {PAY}"]
    assert shop.overtaken() == {None}


def test_no_commit_is_older_than_the_request(shop):
    first = git(shop.repository, "rev-parse", "HEAD").strip()
    shop.talk("bill", 3, ("Bill later", {PAY: CHARGE + OTHER}, "Done."))
    second = shop.commit(3, {PAY: CHARGE + OTHER})
    assert [entry.id for entry in shop.linked("bill:u0", "committed_in")] == [second]
    assert [entry.session for entry in shop.linked(first)] == ["retry"]


@pytest.mark.parametrize(
    ("today", "expected"),
    [(OTHER, GONE), (None, GONE), (CHARGE.replace("    ", "\t"), None), (CHARGE.replace("=3", "=9"), None)],
)
def test_a_turn_is_overtaken_once_its_lines_are_gone(shop, today, expected):
    (shop.repository / PAY).unlink()
    write(shop.repository, {PAY: today} if today else {})
    assert shop.overtaken() == {expected}
    assert shop.overtaken("explain the cart") == {None}


def test_what_no_indexed_file_may_have_had_is_not_called_gone(shop):
    shop.talk(
        "doubt",
        3,
        ("Sketch a zebra", {"scratch/zebra.py": CHARGE.replace("a", "o")}, "Done."),
        ("Mend the walrus", {PAY: "amount, retries=3"}, "Done."),
    )
    assert shop.overtaken("zebra") == shop.overtaken("walrus") == {None}


def test_one_line_counts_if_a_commit_had_it(shop):
    shop.talk("name", 3, ("Keep the name chx", {"src/name.py": 'PROJECT_NAME = "chx"\n'}, "Done."))
    shop.commit(3, {"src/name.py": 'PROJECT_NAME = "chx"\n'})
    shop.commit(4, {"src/name.py": 'PROJECT_NAME = "chkit"\n'})
    assert shop.overtaken("keep the name chx") == {"its lines in src/name.py are gone"}


def test_every_front_end_says_it(shop):
    shop.commit(3, {PAY: OTHER})
    index, query, scopes = shop.index(), "Survive a flaky gateway", ["project:shop"]
    texts = [
        response_markdown(index.search(query, scopes=scopes)),
        index.pack(query, scopes=scopes).to_markdown(),
        answer(index._call, "search", {"query": query, "scopes": scopes}),
        recall(index, query, scopes=scopes),
        cli("search", query, "--index", str(shop.root / "index"), "--scope", "project:shop").out,
    ]
    assert [GONE in text for text in texts] == [True] * len(texts)


def test_a_task_favours_the_file_that_a_like_turn_edited_and_a_question_does_not(shop):
    twin = CHARGE.replace("charge_card", "charge_bank")
    shop.talk("retry", 2, ("Make the gateway retries gentler", {PAY: CHARGE}, "It waits between them now."))
    shop.commit(2, {PAY: CHARGE, "src/bank.py": twin})
    index = shop.index()

    def gains(query):
        hits = index.search(query, explain=True, min_confidence="weak").hits
        return {hit.path: hit.explain.get("linked", 0) for hit in hits if hit.kind == "code"}

    task = gains("Make the gateway retries slower")
    assert list(task) == [PAY, "src/bank.py"] and task[PAY] > task["src/bank.py"]
    assert not any(gains("Why are the gateway retries slow?").values())


def test_a_task_gets_the_files_that_it_names_and_the_test_of_its_likeliest_source(shop):
    check = "def test_it():\n    assert gateway.charge\n"
    tests = ["tests/src/test_pay.py", "legacy/tests/test_pay.py", "tests/test_cart.py"]
    shop.commit(3, {"NOTICE.md": "Sold as seen.\n", "src/a/util.py": OTHER, "src/b/util.py": OTHER}, "Begin")
    shop.commit(4, dict.fromkeys(tests, check), "Continue")
    index = shop.index()

    def led(query, reason, **options):
        return {hit.path for hit in index.search(query, kinds=["code", "note"], **options).hits if reason in hit.reason}

    task = "Make the gateway charge twice, and say so in "
    assert index.search(task + "NOTICE.md.").hits[0].path == "NOTICE.md"
    for mention in ("./src/a/util.py", "a/util.py", "/home/me/shop/src/a/util.py", r"C:\shop\src\a\util.py"):
        assert led(task + mention, "named in the query") == {"src/a/util.py"}
    assert not led(task + "/usr/lib/other/util.py", "named in the query", min_confidence="weak")
    assert not led(task + "NOTICE.md", "named in the query", path="src/**", min_confidence="weak")
    assert led("Make the gateway charge a card twice", f"tests {PAY}", min_confidence="weak") == {tests[0]}


def test_a_commits_subject_finds_the_turn_that_wrote_its_lines(shop):
    subject, late = "Defer billing for wholesale customers", "src/late.py"
    shop.talk("author", 3, ("They want thirty days", {late: OTHER}, "Their invoices now wait in a queue."))
    shop.talk("tweak", 4, ("Add a header", {late: "# All rights are reserved\n"}, "It has one."))
    shop.talk("chat", 4, ("Could we defer billing for some customers?", {}, "Wholesale billing might be deferred."))
    commit = shop.commit(4, {late: OTHER}, subject)
    shop.talk("copy", 5, ("Write it again", {late: OTHER}, "It is the same."))
    index = shop.index()

    def said(query, **options):
        return index.search(query, kinds=["message"], group="session", **options).hits

    for query in (subject, "Why do we defer billing for wholesale?"):
        led = [hit for hit in said(query) if f"led to commit {commit[:7]}" in hit.reason]
        assert [(hit.session, hit.role, hit.confidence) for hit in led] == [("author", "assistant", "moderate")]
    assert {hit.session for hit in said(subject)} == {"author", "chat"}
    assert index.search(subject).hits[0].id == commit
    assert {hit.session for hit in said("billing")} == {"chat"}
    assert {hit.session for hit in said(subject, exclude_session=["author"])} == {"chat"}
    assert {(hit.session, hit.role) for hit in said(subject, role="user")} == {("author", "user"), ("chat", "user")}


@pytest.mark.parametrize(("at", "sessions"), [("09:30", ["trim"]), ("12:00", [])])
def test_a_commit_with_no_telling_line_leads_to_a_turn_that_had_just_edited_its_file(shop, at, sessions):
    shop.talk("trim", 3, ("Nobody pays by card", {PAY: "pass\n"}, "It is gone."))
    shop.commit(3, {PAY: "pass\n"}, "Retire legacy checkout", at)
    assert [hit.session for hit in shop.index().search("Retire legacy checkout", kinds=["message"]).hits] == sessions
