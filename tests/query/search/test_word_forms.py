"""Tags and words as people write them, and an index without a model."""

import pytest

from support import cli, ids, notes

TAGGED = {
    "acme.md": "Call them. #Client/acme/eu",
    "plain.md": "Call them. #client",
    "plural.md": "Call them. #clients #old/client #café/bar",
}


def test_a_tag_covers_those_below_it(index_of):
    index = index_of(TAGGED)
    for tag, expected in {
        "client": ["acme.md", "plain.md"],
        "#CLIENT": ["acme.md", "plain.md"],
        "#client/acme/": ["acme.md"],
        "cafe\u0301": ["plural.md"],
        "client/ac": [],
        "acme": [],
        "#": [],
    }.items():
        assert sorted(ids(index.search("call", tags=[tag]))) == expected


@pytest.mark.parametrize("hint", ["\u00ad", "\u2060"])
def test_a_hint_for_line_breaks_does_not_split_a_word(index_of, hint):
    index = index_of(notes(hinted=f"The in{hint}stal{hint}lation failed {hint}", plain="An installation", no="A stal"))
    for query in ("installations", f"instal{hint}lation"):
        hits = index.search(query).hits
        shown = {hit.id: [hit.snippet[start:end] for start, end in hit.highlights] for hit in hits}
        assert shown == {"hinted": ["installation"], "plain": ["installation"]}
    assert "exact phrase" in index.search("installation failed").hits[0].reason
    assert hint in index.get("hinted").text
    assert index.search(hint).status == "no_match"


def test_an_index_without_a_model_is_searched_quietly(build):
    build(TAGGED)
    for command in (["search"], ["search", "--format", "markdown"], ["search", "--limit=3"], ["pack"]):
        result = cli(*command, "call", "--index", "index")
        assert (result.status, result.err, "Warning" in result.out) == (0, "", False)
    result = cli("search", "call", "--index", "index", "--format", "json")
    assert (result.err, result.json["mode"], result.json["requested_mode"]) == ("", "lexical", "hybrid")
    assert "--model none" in cli("search", "call", "--index", "index", "--mode", "semantic").err
