import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._operations.pack import start_of
from support import build_at, write

FILLER = "porcelain stoneware earthenware "
MEMORY = "The kiln vents through the roof. " + FILLER * 40 + "Last words."
MANUAL = "".join(f"# Part {n}\n\n{'pyrometer ' * (n == 30)}{FILLER * 20}\n\n" for n in range(60))
WORDS = [f"name{n}_with_many_long_parts" for n in range(60)]
FILES = {
    "memory/vent.md": MEMORY,
    "memory/MEMORY.md": "- [kiln](vent.md)\n" + "".join(f"- [Topic](t{n}.md)\n" for n in range(12)),
    **{f"memory/t{n}.md": FILLER * 60 for n in range(12)},
    "manual.md": MANUAL,
    "short.md": f"A pyrometer, once. {FILLER * 10}",
    "records.jsonl": [{"id": "long", "text": f"{FILLER * 400}thermo\u00adcouple {FILLER * 400}"}],
    "names.py": "".join(f"def {word}(): pass\n" for word in WORDS),
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("budget")
    build_at(write(root / "src", FILES), root / "index")
    return amberdex.open(root / "index")


def test_hits_are_whole_and_links_share_the_rest(index):
    pack = index.pack("kiln")
    hits, links = ([entry for entry in pack.entries if entry.depth == depth] for depth in (0, 1))
    assert {hit.id: hit.text for hit in hits} == {
        id: FILES[id].strip() for id in ("memory/vent.md", "memory/MEMORY.md")
    }
    assert len(links) == 12
    assert all(link.truncated for link in links)
    assert 7800 < len(pack.to_markdown()) <= 8000


def test_links_are_dropped_before_a_hit_is_cut(index):
    pack = index.pack("kiln", budget=2100)
    assert [(entry.depth, entry.truncated) for entry in pack.entries] == [(0, False)] * 2
    assert "12 entries did not fit" in pack.warnings[0]


def test_a_hit_that_cannot_fit_starts_at_its_match_and_leaves_room(index):
    entries = {entry.id: entry for entry in index.pack("pyrometer").entries}
    manual = entries["manual.md"]
    assert (manual.truncated, entries["short.md"].truncated) == (True, False)
    assert manual.text.startswith("# Part 30")
    assert len(manual.text) > 7000
    assert manual.text.split("\n")[-1] in MANUAL.split("\n")[manual.end_line - 1]
    assert manual.end_line - manual.start_line == manual.text.count("\n")
    assert "thermocouple" in index.pack("thermocouple", budget=600).entries[0].text


@given(st.integers(300, 9000), st.sampled_from(["kiln", "pyrometer", "thermocouple"]))
def test_any_budget_is_kept_and_no_word_is_cut(index, budget, query):
    pack = index.pack(query, budget=budget)
    assert pack.entries
    assert len(pack.to_markdown()) <= budget
    words = {*" ".join(text for text in FILES.values() if isinstance(text, str)).split(), "thermocouple"}
    assert all(entry.text.split()[-1] in words for entry in pack.entries)


def test_a_long_query_takes_none_of_the_budget(index):
    (entry, *_) = index.pack(" ".join(WORDS), budget=600, min_confidence="weak").entries
    assert len(entry.reason) < 230
    assert entry.text.startswith("def name")


@pytest.mark.parametrize(
    ("text", "most", "expected"),
    [("one two", 3, "one"), ("one two", 6, "one"), ("a,bcd,e", 4, "a,"), ("word", 2, ""), ("密钥轮换", 3, "密钥轮")],
)
def test_where_a_text_is_cut(text, most, expected):
    assert start_of(text, most) == expected
    assert start_of("x" * 900, 300) == "x" * 300
