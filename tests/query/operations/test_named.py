"""A file by its name in `search`, and a conversation by its id in `get`."""

import pytest

import amberdex
from amberdex._serve.compact import answer
from support import ids
from transcripts import claude

SESSION, TWIN = "7f3a9c21-0001", "7f3a9c21-0002"
SAID = ["Why did the glaze craze?", "It cooled too fast. " * 200, "Slow it down.", "Done."]


@pytest.fixture
def files(index_of):
    talk = {f"docs/{n}.md": f"Run kiln.ts, then kiln.ts again, as the Makefile says. {n}" for n in range(30)}
    code = dict.fromkeys(("src/bin/kiln.ts", "tests/kiln.ts", "src/bigkiln.ts"), "export const heat = 6\n")
    return index_of(talk | code | {"Makefile": "all:\n\ttrue\n"})


@pytest.mark.parametrize("query", ["kiln.ts", "KILN.TS", "`kiln.ts`", "what does kiln.ts do?", "show the file kiln.ts"])
def test_a_files_name_finds_it_before_what_mentions_it(files, query):
    found = ids(files.search(query, limit=100))
    assert found[:2] == ["src/bin/kiln.ts", "tests/kiln.ts"]
    assert len(found) == len(set(found))
    assert ids(files.search(query, limit=2, offset=1)) == found[1:3]


def test_a_path_or_a_filter_narrows_the_files_and_a_subject_is_ranked_as_usual(files):
    assert ids(files.search(r".\bin\kiln.ts"))[0] == "src/bin/kiln.ts"
    assert ids(files.search("Makefile"))[0] == "Makefile"
    assert ids(files.search("kiln.ts", path="tests")) == ["tests/kiln.ts"]
    assert ids(files.search("run kiln.ts again"))[0].startswith("docs/")


def talk(session):
    lines = [claude(f"m{n}", ("user", "assistant")[n % 2], text, session) for n, text in enumerate(SAID)]
    return [*lines, claude("h", "assistant", "Surveyed.", session, isSidechain=True)]


def texts(document):
    return [part.text for part in (document, *document.after)]


def test_get_reads_a_conversation_by_its_id_or_the_start_of_it(index_of):
    index = index_of({"a.jsonl": talk(SESSION)})
    for name in (SESSION, SESSION[:8]):
        assert (texts(index.get(name)), index.get(name).warnings) == ([text.strip() for text in SAID], [])
    assert "Slow it down." in answer(index._call, "get", {"id": SESSION[:8]})
    with pytest.raises(amberdex.NotFound):
        index.get(SESSION[:7])
    for wrong in ({"start_line": 2}, {"offset": 9000}):
        with pytest.raises(amberdex.InvalidRequest, match="conversation has"):
            index.get(SESSION, **wrong)


@pytest.mark.parametrize("room", [24, 500, 4023])
def test_the_pages_of_a_conversation_join_up(index_of, room):
    index, read = index_of({"a.jsonl": talk(SESSION)}), ""
    while (page := index.get(SESSION, max_chars=room, offset=len(read))).warnings:
        read += "".join(texts(page))
        assert f"offset {len(read)}." in page.warnings[0]
    assert read + "".join(texts(page)) == "".join(text.strip() for text in SAID)


def test_a_start_that_two_sessions_share_names_both(index_of):
    index = index_of({"a.jsonl": talk(SESSION), "b.jsonl": [claude("x", "user", "Hello", TWIN)]})
    with pytest.raises(amberdex.InvalidRequest, match=f"{SESSION}.*{TWIN}"):
        index.get(SESSION[:8])
