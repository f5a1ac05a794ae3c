from pathlib import Path

import pytest

import amberdex
from amberdex_models.cards import DEFAULT, E5, MULTILINGUAL
from support import cli, contents, ids, notes, write

NOTES = notes(
    car="The automobile needs new tyres and brakes before winter.",
    cake="Bake the sponge with butter, sugar and flour.",
    db="Postgres replicas lag behind the primary during vacuum.",
    dog="The puppy barks at the postman every morning.",
)


@pytest.mark.parametrize("card", [DEFAULT, E5, MULTILINGUAL], ids=lambda card: card.name)
def test_drafts_find_by_meaning_and_a_build_finishes_them_to_a_clean_build_s_bytes(tmp_path, card):
    source = write(tmp_path / "src", {"notes.jsonl": NOTES})
    report = cli("build", source, "--draft", "--model", card.name, "--out", "index", "--format", "json").json
    assert (report["embedded"], report["draft_vectors"]) == (0, 4)
    index = amberdex.open("index")
    response = index.search("car repair", min_confidence="weak")
    assert (ids(response)[0], response.draft_vectors, index.status().draft_vectors) == ("car", 4, 4)
    assert "drafts" in " ".join(response.warnings)
    assert cli("build", "--out", "index", "--check", "--draft").status == 0
    assert "still drafts" in cli("build", "--out", "index", "--check").out
    assert cli("build", "--out", "index", "--format", "json").json["embedded"] == 4
    cli("build", source, "--model", card.name, "--out", "clean")
    assert contents(Path("index")) == contents(Path("clean"))
    assert index.search("car repair").draft_vectors == 0


def test_drafts_and_final_vectors_answer_together(tmp_path):
    cli("build", write(tmp_path / "src", {"old.jsonl": NOTES[:2]}), "--out", "index")
    write(tmp_path / "src", {"new.jsonl": NOTES[2:]})
    assert cli("refresh", "--index", "index", "--draft", "--format", "json").json["draft_vectors"] == 2
    index = amberdex.open("index")
    for query, wanted in (("dog", "dog"), ("dessert recipe", "cake")):
        assert ids(index.search(query, mode="semantic", min_confidence="weak"))[0] == wanted
    assert index.search("quarterly tax filing deadline").hits == []


def test_a_draft_build_keeps_the_final_vectors_that_there_are(tmp_path):
    cli("build", write(tmp_path / "src", {"notes.jsonl": NOTES}), "--out", "index")
    before = contents(Path("index"))
    assert cli("build", "--out", "index", "--draft").status == 0
    assert contents(Path("index")) == before
