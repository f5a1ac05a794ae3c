"""Several indexes answer as one."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from amberdex._core.store.locations import locations_in
from amberdex._visibility import Grant
from amberdex.aws_lambda import handler
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.index.options import Options
from support import ROOT, build_at, cli, ids, manifest, notes, url_event, write

WORDS = st.lists(st.sampled_from(["deploy", "port", "keys", "rotate", "cart", "redis"]), min_size=1, max_size=6)
RECORD = st.tuples(WORDS, st.sampled_from("ab"), st.sampled_from([None, None, "s1", "s2"]), st.integers(1, 7))


def built(folder, records, model="none", **settings):
    build_at(write(folder / "src", {"records.jsonl": records}), folder / "index", model, **settings)
    return folder / "index"


def in_scope(scope, **texts):
    return [record | {"scope": f"project:{scope}"} for record in notes(**texts)]


def answer(result):
    """A record's line is that of its own index's file."""
    content = result.to_dict() | {"build_id": None}
    return content | {"hits": [hit | {"start_line": 0, "end_line": 0} for hit in content.get("hits", [])]}


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.lists(RECORD, min_size=2, max_size=12), WORDS)
def test_however_documents_are_shared_out_the_answers_are_those_of_one_index(tmp_path_factory, drawn, query):
    """The bits of a record's number say which of three indexes have it. A conversation goes as a whole."""
    root, holders, records = tmp_path_factory.mktemp("several"), {}, []
    for number, (words, scope, session, bits) in enumerate(drawn):
        record = {"id": f"r{number}", "text": " ".join(words), "scope": f"project:{scope}"}
        record |= {"session": session, "kind": "message", "role": "user"} if session else {}
        records.append((record, holders.setdefault(session or number, bits)))
    shares = [[record for record, bits in records if bits >> part & 1] for part in range(3)]
    several = amberdex.open([built(root / str(part), own) for part, own in enumerate(shares) if own])
    one = amberdex.open(built(root / "all", [record for record, _ in records]))
    for text in (" ".join(query), "", query[0][:-1] + "x"):
        asked = {"all_scopes": True, "explain": True, "min_confidence": "weak", "limit": 20}
        assert answer(several.search(text, **asked)) == answer(one.search(text, **asked))
    assert answer(several.status(all_scopes=True)) == answer(one.status(all_scopes=True))
    assert answer(several.sessions(all_scopes=True)) == answer(one.sessions(all_scopes=True))


def test_with_vectors_too_and_the_first_copy_counts(tmp_path):
    mine = in_scope("shop", port="The staging database listens on 5433.", dog="The dog is called Biscuit.")
    team = in_scope("shop", port="The staging database listens on 1111.", undo="Run make rollback to undo a release.")
    locations = [built(tmp_path / "mine", mine, "default"), built(tmp_path / "team", team, "default")]
    several, one = amberdex.open(locations), amberdex.open(built(tmp_path / "all", [*mine, team[1]], "default"))
    for query in ("which port has the test database", "revert a bad deployment", "pet's name"):
        assert answer(several.search(query, explain=True)) == answer(one.search(query, explain=True))
    assert "1111" in amberdex.open(locations[::-1]).get("port").text
    assert several.verify().ok
    built(tmp_path / "team", [*team, *in_scope("shop", new="Invoices go out on Fridays.")], "default")
    assert ids(several.search("when are invoices sent")) == ["new"]


def test_a_migrated_index_joins_a_draft(tmp_path):
    old = shutil.copytree(ROOT / "artifacts/frozen/1/index", tmp_path / "old")
    cli("migrate", "--index", old)
    source = write(tmp_path / "src", {"records.jsonl": in_scope("shop", dog="The dog is called Biscuit.")})
    build(Config((Source(source),)), tmp_path / "new", Options(draft=True))
    index = amberdex.open([old, tmp_path / "new"])  # the frozen one has no model files of its own
    for query, first in (("name of the dog", "dog"), ("rotate keys", "key-rotation")):
        response = index.search(query, scopes=["project:shop"])
        assert (response.mode, response.hits[0].id) == ("hybrid", first)


def test_other_models_fall_back_and_other_stemmers_are_refused(tmp_path):
    plain = built(tmp_path / "plain", in_scope("a", x="rotate the keys"))
    response = amberdex.open([built(tmp_path / "model", in_scope("b", y="keys"), "default"), plain]).search(
        "keys", all_scopes=True
    )
    assert (response.mode, sorted(ids(response))) == ("lexical", ["x", "y"])
    assert "index 1 has all-MiniLM-L6-v2, index 2 has none" in response.warnings[0]
    with pytest.raises(amberdex.UnusableIndex, match="index 1 has english, index 2 has spanish"):
        amberdex.open([plain, built(tmp_path / "spanish", in_scope("b", y="llaves"), stemmer="spanish")])


def test_one_that_cannot_be_read_costs_a_warning_until_it_is_back(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_REFRESH_SECONDS", "0")
    locations = [built(tmp_path / "a", in_scope("a", x="keys")), tmp_path / "secret/index"]
    index, both = amberdex.open(locations), {"scopes": ["project:a", "project:b"], "mode": "lexical"}
    response = index.search("keys", **both)
    assert ids(response) == ["x"] and "Index 2 is left out" in response.warnings[0] and "secret" in response.warnings[0]
    keyed = index._restricted(Grant(frozenset({"project:a"}))).search("keys", mode="lexical")
    assert keyed.warnings == ["Index 2 is left out, as it cannot be read."]
    with pytest.raises(amberdex.UnusableIndex, match="Index 2 is left out"):
        index.search("keys", scopes=["project:b"])
    assert not index.verify().ok
    built(tmp_path / "secret", in_scope("b", y="keys"))
    response = index.search("keys", **both)
    assert (sorted(ids(response)), response.warnings) == (["x", "y"], [])
    with pytest.raises(amberdex.UnusableIndex, match="None of the 2 indexes"):
        amberdex.open([tmp_path / "gone", tmp_path / "lost"])


def test_one_whose_files_fail_is_left_out_of_that_answer(tmp_path):
    locations = [built(tmp_path / name, in_scope(name, **{name: f"keys of {name}"})) for name in "ab"]
    (locations[1] / manifest(locations[1])["segments"][0]["files"]["postings"]["path"]).unlink()
    index = amberdex.open(locations)
    response = index.search("keys", all_scopes=True, mode="lexical")
    assert ids(response) == ["a"] and "Index 2 is left out" in response.warnings[0]
    assert index.search("keys", scopes=["project:a"], mode="lexical").warnings == []
    with pytest.raises(amberdex.UnusableIndex, match="is missing"):
        index.search("keys", scopes=["project:b"], mode="lexical")


def test_the_command_and_the_function_take_a_list_and_a_grant_holds_across_it(tmp_path, monkeypatch):
    a = str(built(tmp_path / "a", [*in_scope("a", x="keys"), *in_scope("c", hidden="keys")]))
    b = str(built(tmp_path / "b", [*in_scope("b", y="keys"), *in_scope("c", unseen="keys")]))
    for flags in (["--index", a, "--index", b], [f"--index={a}", f"--index={b}"]):
        assert len(cli("search", "keys", "--all-scopes", "--format", "json", *flags).json["hits"]) == 4
    assert "works on one index" in cli("refresh", "--index", a, "--index", b).err
    monkeypatch.setenv("AMBERDEX_INDEX", f"{a},{b}")
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "project:a,project:b")
    assert cli("get", "y", "--scope", "project:b").out.strip() == "keys"
    body = handler(url_event("/search", {"query": "keys", "all_scopes": True}))["body"]
    assert '"x"' in body and '"y"' in body and "project:c" not in body


def test_a_comma_of_a_folder_or_a_signature_separates_nothing(tmp_path):
    (tmp_path / "a,b").mkdir()
    assert locations_in("a,b") == ["a,b"] and locations_in("new,folder") == ["new,folder"]
    assert locations_in("https://h/i?s=1,2, s3://b/p\na,b\n") == ["https://h/i?s=1,2", "s3://b/p", "a,b"]


def test_a_memory_that_names_a_session_is_no_copy_of_the_conversation(tmp_path):
    talk = [{"id": f"m{n}", "text": "keys", "session": "s1", "kind": "message", "role": "user"} for n in range(3)]
    memory, twice = {"id": "memory", "text": "keys", "session": "s1"}, {"id": "twice", "text": "first"}
    mine = built(tmp_path / "mine", [*talk, twice])
    team = built(tmp_path / "team", [talk[0], memory, twice | {"text": "second", "session": "s9"}])
    index = amberdex.open([mine, team])
    assert sorted(ids(index.search(""))) == ["m0", "m1", "m2", "memory", "twice"]
    assert index.get("twice").text == "first"
    assert len(index.search("", group="session").hits) == 3


def test_a_file_that_only_joining_reads_costs_a_warning_too(tmp_path):
    locations = [built(tmp_path / name, notes(**{name: "keys"})) for name in "ab"]
    (locations[1] / manifest(locations[1])["segments"][0]["files"]["lookups"]["path"]).unlink()
    status = amberdex.open(locations).status()
    assert status.documents == 1 and "Index 2 is left out" in status.warnings[0]


def test_a_key_is_not_told_where_another_index_was(tmp_path):
    index = amberdex.open([built(tmp_path / name, in_scope(name, x="keys")) for name in ("a", "secret")])
    (tmp_path / "secret/index/manifest.json").unlink()
    assert "secret" in index.status(scopes=["project:a"]).warnings[0]
    keyed = index._restricted(Grant(frozenset({"project:a"})))
    assert keyed.status().warnings == ["Index 2: No newer build can be read."]


def test_an_id_that_is_not_found_says_that_an_index_is_left_out(tmp_path):
    index = amberdex.open([built(tmp_path / "a", notes(x="keys")), tmp_path / "gone"])
    with pytest.raises(amberdex.NotFound, match="Index 2 is left out"):
        index.get("y")


HOLDERS = st.sampled_from(["first", "second", "both"])
STATE = st.tuples(st.booleans(), st.sampled_from([None, None, "r0", "title 1", "R2"]))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(STATE, HOLDERS, st.integers(1, 3)), min_size=3, max_size=5))
def test_archiving_and_superseding_reach_across_indexes(tmp_path_factory, drawn):
    """Where both have a record, one of the copies is archived, and is older, newer or as old."""
    root, first, second = tmp_path_factory.mktemp("retired"), notes(a="keys"), notes(b="keys")
    for number, ((archived, target), where, day) in enumerate(drawn):
        record = {"id": f"r{number}", "title": f"Title {number}", "text": "keys", "updated_at": "2026-01-02"}
        record |= {"archived": archived, "supersedes": [target] if target else []}
        (second if where == "second" else first).append(record)
        if where == "both":
            second.append(record | {"archived": not archived, "text": "keys too", "updated_at": f"2026-01-0{day}"})
    several = amberdex.open([built(root / "first", first), built(root / "second", second)])
    one = amberdex.open(built(root / "all", first + second))
    for archive in (False, True):
        asked = {"include_archived": archive, "explain": True, "min_confidence": "weak"}
        assert answer(several.search("keys", **asked)) == answer(one.search("keys", **asked))
        assert answer(several.status(include_archived=archive)) == answer(one.status(include_archived=archive))


def test_a_key_without_the_archive_sees_nothing_of_either_copy(tmp_path):
    live = {"id": "port", "text": "zeppelin", "updated_at": "2026-01-01", "scope": "project:a"}
    gone = live | {"text": "dirigible", "updated_at": "2026-02-01", "archived": True}
    index = amberdex.open([built(tmp_path / "a", [live], "default"), built(tmp_path / "b", [gone], "default")])
    keyed = index._restricted(Grant(frozenset({"project:a"})))
    for query in ("", "zeppelin", "dirigible", "dirigibl"):
        response = keyed.search(query, min_confidence="weak")
        assert (response.hits, response.spellings, response.warnings) == ([], {}, [])
    assert (keyed.status().documents, keyed.sessions().sessions, keyed.pack(ids=["port"]).entries) == (0, [], [])
    with pytest.raises(amberdex.NotFound):
        keyed.get("port")
    assert index.get("port", include_archived=True).text == "dirigible"


def test_a_copy_in_another_file_s_archive_or_another_scope_changes_nothing(tmp_path):
    write(tmp_path / "b/src", {"old.jsonl": [in_scope("a", x="keys")[0] | {"archived": True}]})
    elsewhere = [in_scope("b", y="keys")[0] | {"supersedes": ["x"]}]
    index = amberdex.open([built(tmp_path / "b", elsewhere), built(tmp_path / "a", in_scope("a", x="keys"))])
    (hit,) = index.search("keys", scopes=["project:a"]).hits
    assert "superseded" not in hit.reason


@pytest.mark.parametrize(("date", "is_lower"), [("2026-01-01", False), ("2026-01-02", True), ("2026-01-03", True)])
def test_a_deprecated_copy_counts_unless_it_is_older(tmp_path, date, is_lower):
    live = {"id": "x", "text": "keys", "updated_at": "2026-01-02"}
    retired = live | {"status": "Deprecated", "updated_at": date}
    locations = [built(tmp_path / "a", [live]), built(tmp_path / "b", [retired])]
    for order in (locations, locations[::-1]):
        assert ("superseded" in amberdex.open(order).search("keys").hits[0].reason) == is_lower


def test_a_conversation_that_one_has_archived_stays_archived(tmp_path):
    talk = [{"id": f"m{n}", "text": "keys", "session": "s1", "kind": "message", "role": "user"} for n in range(2)]
    archived = [message | {"archived": True} for message in talk]
    index = amberdex.open([built(tmp_path / "a", talk + notes(x="keys")), built(tmp_path / "b", archived)])
    assert ids(index.search("keys")) == ["x"]
    assert [each.archived for each in index.sessions(include_archived=True).sessions] == [True]


def test_a_scope_keeps_its_model_beside_an_index_without_one(tmp_path):
    model = built(tmp_path / "model", in_scope("b", dog="The dog is called Biscuit."), "default")
    several, alone = amberdex.open([built(tmp_path / "plain", in_scope("a", x="keys")), model]), amberdex.open(model)
    asked = {"scopes": ["project:b"]}
    assert answer(several.search("pet's name", **asked)) == answer(alone.search("pet's name", **asked))
    assert answer(several.status(**asked)) == answer(alone.status(**asked))
    assert "MiniLM" not in str(several._restricted(Grant(frozenset({"project:a"}))).search("keys"))


def test_what_a_memory_supersedes_outlasts_a_rebuild_that_keeps_it(tmp_path):
    new = {"id": "new", "text": "keys", "supersedes": ["old"]}
    built(tmp_path / "a", [new])
    index = amberdex.open([built(tmp_path / "a", [new, *notes(z="lunch")]), built(tmp_path / "b", notes(old="keys"))])
    assert ["superseded" in hit.reason for hit in index.search("keys").hits] == [False, True]
