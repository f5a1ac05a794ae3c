"""A message is found with its turn: the passage that answers, how the turn ended, and who objected."""

import re

import pytest

from amberdex._render.markdown import response_markdown
from amberdex._search.confidence import _chance
from amberdex._serve.compact import answer
from moments import recall
from support import cli, ids
from transcripts import claude

BOTH = pytest.mark.parametrize("model", ["none", "default"])
SESSION = "7c20cde9-3db9-4162-a059-828ca474c846"
PADDING = "The handlers live in one folder, and each has a small test beside it. " * 12 + "\n\n"
CAUSE = "The webhook signature check fails because the proxy encodes the body again before we hash it."
ERROR = "TypeError: cannot read properties of undefined (reading 'tenant') at loadLedger"


def talk(*texts, session="talk", **more):
    """The user and the assistant take turns."""
    keys = [f"{n:08x}-0000-4000-8000-000000000000" for n in range(len(texts))]
    roles = ("user", "assistant") * len(texts)
    lines = [claude(*each, session, cwd="/home/src", **more) for each in zip(keys, roles, texts, strict=False)]
    return {f"{session}.jsonl": lines}


def compact(index, query):
    return answer(index._call, "search", {"query": query})


@BOTH
def test_the_passage_that_explains_comes_before_a_prompt_with_the_same_words(index_of, model):
    files = talk("Payments stopped arriving.", PADDING * 2 + CAUSE + "\n\n" + PADDING * 2)
    files |= talk("the signature of this function is ugly, check it", "I renamed its arguments.", session="other")
    best = index_of(files, model).search("why does the webhook signature check fail").hits[0]
    assert "the proxy encodes the body" in best.snippet and best.asked == "Payments stopped arriving."


@BOTH
def test_a_cause_comes_before_an_order_with_all_of_the_question_s_words(index_of, model):
    cause = "The export job drops rows because the cursor is paged by a timestamp that is not unique."
    files = talk("Nightly numbers look off.", PADDING + cause + "\n\n" + PADDING)
    files |= talk("make the export job drop the rows of test accounts", "Added a filter.", session="other")
    first, *others = index_of(files, model).search("why does the export job drop rows").hits
    assert "paged by a timestamp" in first.snippet
    assert [hit.confidence for hit in others if "test accounts" in hit.snippet] == ["moderate"]


@BOTH
def test_an_acronym_finds_the_note_that_spells_it_out(index_of, model):
    files = {
        "process.md": "# Merge Request Checklist\n\nRun the audit, and update the changelog.\n",
        "speed.md": "# Service Level Objective\n\nThe latency stays under 200 ms.\n",
        "help.md": "# Common Issues\n\nThe latency of a cold start is high.\n",
    }
    for n in range(6):
        files |= talk(f"Open an MR for theme {n}", f"Opened MR {n}.", session=f"s{n}")
    index = index_of(files, model)
    assert "process.md" in ids(index.search("what must I do before opening an MR?"))[:3]
    response = index.search("latency SLO")
    assert (ids(response)[0], response.synonyms) == ("speed.md", {"SLO": ["service level objective"]})
    assert "SLO (as service level objective)" in response.hits[0].reason
    assert index.search("latency in CI").synonyms == {}
    assert index.search("latency SLO of an MR", path="help.md").synonyms == {}


def test_a_compact_answer_quotes_a_repeated_paste_once(index_of):
    index = index_of(talk(ERROR, "I renamed a field.", ERROR, "I added a guard.", ERROR, "The session had expired."))
    text = compact(index, ERROR)
    assert (text.count(f"text\n{ERROR}"), text.count("same text as")) == (1, 2)


@BOTH
def test_a_pasted_error_comes_with_its_cause(index_of, model):
    cause = "The session had expired, so the middleware never set the account."
    files = talk(ERROR, "Let me look at the code.", ERROR, "Let me check the logs.", ERROR, cause)
    index = index_of(files, model)
    assert cause in compact(index, ERROR)
    assert cause in index.pack(ERROR).to_markdown()


@pytest.mark.parametrize(
    ("objection", "reply"),
    [
        ("It still fails, because the runner is shared.", "Each job now has its own port."),
        ("No, the runner is shared.", "Each job now has its own port."),
        ("The runner is shared.", "You're right. Each job now has its own port."),
    ],
)
def test_a_correction_comes_with_what_it_corrects_in_every_front_end(index_of, tmp_path, objection, reply):
    claim, query = "Raising the kumquat timeout fixes the flaky test.", "raising the kumquat timeout"
    index = index_of(talk("The suite is unreliable.", claim, objection, reply))
    hit = index.search(query).hits[0]
    assert (hit.snippet, hit.correction, hit.outcome) == (claim, objection, reply)
    assert (index.get(hit.correction_id).text, index.get(hit.outcome_id).text) == (objection, reply)
    for text in (
        compact(index, query),
        response_markdown(index.search(query)),
        index.pack(query).to_markdown(),
        recall(index, query),
        cli("search", query, "--index", tmp_path / "index").out,
    ):
        assert re.search(f"Corrected later.*{re.escape(objection)}", text, re.DOTALL)


@pytest.mark.parametrize("later", ["No tests are needed. Commit it.", "Thanks. Is the cart still slow?"])
def test_a_next_request_is_no_correction(index_of, later):
    index = index_of(talk("The suite is unreliable.", "I raised the kumquat timeout.", later, "Very well."))
    hit = index.search("kumquat timeout").hits[0]
    assert (hit.correction, hit.outcome) == (None, None)


@BOTH
def test_narration_is_no_hit_and_can_still_be_read(index_of, model):
    files = {"CONTRIBUTING.md": "# Contributing\n\nBefore creating a PR, add a changeset and run the linter.\n"}
    for n in range(6):
        files |= talk(f"Ship feature {n}.", "Now let me create the PR.", session=f"s{n}")
    index = index_of(files, model)
    hits = index.search("what must I do before creating a PR?", min_confidence="weak").hits
    assert hits[0].id == "CONTRIBUTING.md" and not any("let me" in hit.snippet for hit in hits)
    assert index.get("s0").after[0].text == "Now let me create the PR."


def test_a_reply_says_on_which_branch_it_was_given(index_of):
    index = index_of(talk("Speed up the cart.", "The quince cache is warm now.", gitBranch="faster-cart"))
    assert index.search("quince").hits[0].branch == "faster-cart"
    assert "on `faster-cart`" in compact(index, "quince")


def test_the_short_id_of_a_compact_answer_names_its_message(index_of):
    index = index_of(talk("Speed up the cart.", "The quince cache is warm now.", session=SESSION))
    (whole,), short = ids(index.search("quince")), re.search("id `(.+?)`", compact(index, "quince"))[1]
    assert short == "7c20cde9:00000001"
    assert index.get(short).id == index.pack(ids=[short]).entries[0].id == index.related(short).id == whole
    for tool, arguments in (("get", {"id": short}), ("sessions", {})):
        assert short in (text := answer(index._call, tool, arguments)) and whole not in text


def test_much_talk_raises_the_bar_for_all_but_a_memory_and_the_very_words(index_of, monkeypatch):
    memory = {"id": "rule", "kind": "memory", "text": "Refunds go back to the card that paid."}
    files = talk("Where do refunds go?", "Refunds go back to the card that paid, within a week.")
    files |= talk(*(f"Step {n} of the ledger." for n in range(200)), session="long") | {"memories.jsonl": [memory]}
    index, paraphrase = index_of(files, "default"), "which card gets the money of refunds"
    assert {hit.kind for hit in index.search(paraphrase).hits} == {"memory", "message"}
    monkeypatch.setattr("amberdex._search.weights.WEIGHTS.bar_in_talk", 100)
    assert ids(index.search(paraphrase)) == ["rule"]
    assert index.search("refunds within a week").hits[0].role == "assistant"


def test_a_go_ahead_is_no_title(index_of):
    index = index_of(talk("continue", "With what?", "Speed up the cart.", "The cache is warm now."))
    assert index.sessions().sessions[0].title == "Speed up the cart."


def test_code_is_not_crowded_out_by_much_talk(index_of):
    files = {"ledger.py": "def settle(ledger):\n    '''Closes the day and rounds the totals.'''\n"}
    for n in range(150):
        files |= talk(f"Question {n}", f"The ledger rounds totals in step {n}.", session=f"s{n}")
    assert "ledger.py" in ids(index_of(files).search("ledger rounds totals", limit=20))


@BOTH
@pytest.mark.parametrize("asked", [ERROR, "Which port does the metrics exporter use?"])
def test_the_answer_takes_the_place_of_a_question_or_a_paste(index_of, model, asked):
    index = index_of(talk(asked, "Let me look at the code.", asked, "It is 9464 since the upgrade."), model)
    best = index.search(asked).hits[0]
    assert (best.snippet, best.confidence) == ("It is 9464 since the upgrade.", "strong")
    assert {hit.role for hit in index.search(asked, role="user").hits} == {"user"}


@pytest.mark.parametrize(
    "later",
    [
        ("No, thanks. Next add a dark mode.", "Added."),
        ("No, leave it.", "Left."),
        ("Should we also add an index?", "You're right, that would help."),
        ("Add a dark mode to the settings page, please.", "Added.", "The login page still fails on Safari.", "Fixed."),
        ("Add a dark mode to the settings page, please.", "Added.", "It still fails.", "Fixed."),
    ],
)
def test_a_declined_offer_or_another_subject_is_no_correction(index_of, later):
    index = index_of(talk("The keys are old.", "Rotate the kumquat keys with make. Shall I?", *later))
    assert index.search("kumquat").hits[0].correction is None


@pytest.mark.parametrize("objection", ["Hmm, it's still timing out on large images", "Actually it's the clock."])
def test_the_outcome_is_that_of_the_last_correction(index_of, objection):
    later = (objection, "I froze the clock.", "still fails, same error", "The true cause is a shared port.")
    hit = index_of(talk("The upload is flaky.", "I raised the kumquat timeout.", *later)).search("kumquat").hits[0]
    assert (hit.correction, hit.outcome) == (objection, later[-1])


def test_the_best_note_is_among_the_first_three_for_a_question(index_of):
    files = {"CONTRIBUTING.md": "# Contributing\n\nAdd a changeset to each release that you create, and lint it.\n"}
    for n in range(6):
        files |= talk("Create a release", f"I did create a release, number {n}.", session=f"s{n}")
    index = index_of(files)
    assert "CONTRIBUTING.md" in ids(index.search("what must I do to create a release?"))[:3]
    assert "CONTRIBUTING.md" not in ids(index.search("create a release"))[:3]


@pytest.mark.parametrize(
    ("question", "wanted"),
    [("why is the kumquat cache cleared", "because"), ("how do I get the kumquat cache cleared", "```")],
)
def test_a_cause_answers_why_and_a_command_how(index_of, question, wanted):
    replies = [
        "The kumquat cache is cleared.",
        "The kumquat cache is cleared, because stale prices reached customers.",
        "The kumquat cache is cleared:\n```\nmake flush\n```",
    ]
    files = {k: v for n, reply in enumerate(replies) for k, v in talk(f"Task {n}.", reply, session=f"s{n}").items()}
    assert wanted in index_of(files).search(question).hits[0].snippet


def test_only_the_first_messages_of_a_compact_answer_repeat_what_was_asked(index_of):
    files = {}
    for n in range(5):
        files |= talk(f"Please look into the ticket with the number {n}.", f"Kumquat {n} is ripe.", session=f"s{n}")
    text = compact(index_of(files), "kumquat")
    assert (text.count("is ripe"), text.count("asked")) == (5, 3)


def test_a_word_that_no_text_has_raises_the_bar_in_talk(index_of, monkeypatch):
    files = talk("Where do refunds go?", "Refunds go back to the card that paid, within a week.")
    files |= talk(*(f"Step {n} of the ledger." for n in range(60)), session="long")
    question = "do refunds go back to the card that paid in Norway?"
    index = index_of(files, "default")
    support = index.search(question, explain=True).hits[0].explain["support"]
    monkeypatch.setattr("amberdex._search.weights.WEIGHTS.bar_in_talk", 0.6 * support / (_chance(62) - _chance(0)))
    assert not index.search(question).hits
    assert index_of(files | talk("Norway is cold.", session="far"), "default").search(question).hits
