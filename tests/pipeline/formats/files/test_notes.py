"""Front matter, titles, tags and links."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex_pipeline.formats.files import outline
from amberdex_pipeline.formats.files.outline import outline_of


def test_toml_front_matter(index_of):
    note = '+++\ntitle = "Kiln"\ntags = ["a"]\ndate = 2026-03-01\narchived = false\n[extra]\ncone = 10\n+++\nbody'
    index = index_of({"n.md": note}, strict=True)
    found = index.get("n.md")
    assert (found.title, found.tags, found.updated_at[:10], found.text) == ("Kiln", ["a"], "2026-03-01", "body")
    assert len(index.search("cone").hits) == 1


@pytest.mark.parametrize("block", ['title = "open', "a." * 20_000 + "a = 1", "a = " + "[" * 5000], ids=range(3))
def test_broken_toml_is_reported_and_stays_text(build, index_of, block):
    files = {"n.md": f"+++\nb = 1\n{block}\n+++\nbody"}
    assert "not valid TOML" in build(files).faults[0]
    assert block in index_of(files).get("n.md").text


@pytest.mark.parametrize(
    "between", ["The glaze ran.\n\nSo did the next.", "# Glazes", "We saw this last week: it ran."]
)
def test_text_between_two_rules_is_no_front_matter(index_of, between):
    note = f"---\nTodo: fire it\n\n{between}\n\n---\nrest"
    assert index_of({"n.md": note}, strict=True).get("n.md").text == note


@pytest.mark.parametrize("between", ["The glaze ran.", "- The glaze ran."])
def test_paragraphs_after_a_native_key_are_kept(index_of, between):
    found = index_of({"n.md": f"---\ntitle: Kiln\n\n{between}\n---\nrest"}).get("n.md")
    assert (found.title, between in found.text, "rest" in found.text) == ("Kiln", True, True)


def test_what_markdown_takes_for_code_holds_no_tag_or_link():
    body = """Learn C#
===
``a ` #no`` \\#no #yes [[Note]](aside) [a](<my note.md> "title") [b](b(1).md#top) [c](https://c/c.md) @d.md

    #no [[no]]

> ~~~
> # No [[no]]
> ~~~
<details>
#also
</details>

1. supersedes [[old]]
"""
    outline = outline_of(body, "colour: #fff")
    assert (outline.title, outline.tags, outline.supersedes) == ("Learn C#", ["yes", "also"], ["old"])
    assert (outline.references, outline.paths) == (["Note", "old"], ["my note.md", "b(1).md", "d.md"])


@given(st.text("ab #[]()@\n>-", max_size=40))
def test_a_fence_hides_whatever_it_holds(text):
    assert outline_of(f"```\n{text}\n```\n#tag", "") == outline_of("#tag", "")


def test_links_past_the_limit_are_reported(build, monkeypatch):
    monkeypatch.setattr(outline, "SEARCHED_CHARS", 100)
    assert build({"n.md": "plain words\n\n" * 99 + "[[a]]"}).warnings == []
    assert "read as plain text" in build({"n.md": "[[a]]\n\n" * 99}, strict=True).warnings[0]
