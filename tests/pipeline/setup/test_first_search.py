from amberdex_pipeline.setup.first_search import first_search
from support import jsonl
from transcripts import claude

QUESTION = "Why do we fire the kiln twice?"
ANSWER = "We fire the kiln twice because the glaze would crack on raw clay."
CHORE = [("user", "Push it. Why is this one failing?"), ("assistant", "All changes are committed and pushed.")]


def first(index_of, files):
    index = index_of(files, "default")
    return first_search(index, index.status().scopes)


def talk(*messages):
    return {"talk.jsonl": jsonl(claude(f"m{number}", *message) for number, message in enumerate(messages))}


def test_a_question_of_the_user_s_is_asked_again_if_it_stands_alone(index_of):
    response = first(index_of, talk(("user", f"Hello. {QUESTION}"), ("assistant", ANSWER), *CHORE))
    assert (response.query, response.hits[0].snippet) == (QUESTION, ANSWER)


def test_without_such_a_question_it_asks_where_the_work_ended(index_of):
    assert first(index_of, talk(*CHORE)).query == "where did we leave off"


def test_without_conversations_it_asks_for_a_note_s_subject(index_of):
    response = first(index_of, {"a.py": "CONE = 6\n", "firing.md": "# Firing schedule\n\nHold for twenty minutes.\n"})
    assert (response.query, response.hits[0].path) == ("Firing schedule", "firing.md")
