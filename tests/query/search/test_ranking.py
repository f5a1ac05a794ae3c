import pytest

import amberdex
from amberdex_pipeline.evaluate.cases import load_cases
from amberdex_pipeline.evaluate.run import evaluate
from support import MODES, ROOT, SHOP, build_at, ids, notes

SUITE = ROOT / "tests/data/memory_suite"
BOTH = pytest.mark.parametrize("mode", ["hybrid", "lexical"])


def message(id, text, session="s", **more):
    return {"id": id, "text": text, "kind": "message", "session": session, **more}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("functions", [20, 120])
def test_one_file_cannot_fill_the_page(index_of, mode, functions):
    large = "".join(f"def retry_{n}(job):\n    return retry(job, retry={n})\n\n" for n in range(functions))
    small = "def send(mail):\n    # we retry once, much later, after the queue has drained\n    return post(mail)\n"
    index = index_of({"retry.py": large, "mail.py": small}, "default")
    assert ids(index.search("retry", mode=mode, limit=2)) == ["retry.py", "mail.py"]
    assert ids(index.search("retry", mode=mode, limit=4)).count("retry.py") == 3


def test_a_long_note_gives_one_hit(index_of):
    index = index_of({"note.md": "".join(f"# Part {n}\nretry\n" for n in range(9))})
    assert ids(index.search("retry")) == ["note.md"]


@BOTH
def test_among_equals_the_newer_wins(index_of, mode):
    dated = "---\nupdated_at: {}\n---\neditor: {}\n".format
    index = index_of({"january.md": dated("2026-01-05", "vim"), "june.md": dated("2026-06-05", "helix")}, "default")
    assert ids(index.search("editor", mode=mode)) == ["june.md", "january.md"]
    assert ids(index.search("editor", mode=mode, since="2026-03-01")) == ["june.md"]


@BOTH
@pytest.mark.parametrize("agents", [30, 120])
def test_a_person_ranks_above_sub_agents(index_of, mode, agents):
    def transcript(id, text, sidechain):
        line = {"type": "user", "sessionId": id, "uuid": id, "cwd": "/shop", "isSidechain": sidechain}
        return [line | {"message": {"content": text}, "timestamp": f"2026-0{1 + sidechain}-01T00:00:00Z"}]

    files = {f"agent-{n}.jsonl": transcript(f"a{n}", "review the diff", True) for n in range(agents)}
    index = index_of(files | {"own.jsonl": transcript("own", "please review my change to the cart", False)}, "default")
    assert index.search("review", mode=mode).hits[0].session == "own"


@BOTH
@pytest.mark.parametrize(
    ("path", "code", "query"),
    [
        ("core.py", "class TokenBucket:\n    rate = 1\n", "TokenBucket"),
        ("Tools.cs", 'class T {\n  [McpTool("page_search")]\n  void Find() {\n  }\n}\n', "page_search"),
        ("views.py", "@login_required\ndef home():\n    pass\n", "login_required"),
    ],
)
def test_a_declaration_beats_talk_about_it(index_of, mode, path, code, query):
    talk = "".join(f"def use_{n}():\n    # {query} is what {query} does: {query}\n    pass\n\n" for n in range(60))
    assert ids(index_of({path: code, "guide.py": talk}, "default").search(query, mode=mode))[0] == path


@pytest.mark.parametrize(("folder", "word"), [("tests", "test"), ("examples", "example"), ("vendor", "vendored")])
def test_side_code_ranks_lower_unless_asked_for(index_of, folder, word):
    code = f"def go():\n    # {word}\n    parse(header)\n"
    index = index_of({f"{folder}/a.py": code + "    return parse(header)\n", "src/a.py": code})
    assert ids(index.search("header parse"))[0] == "src/a.py"
    assert ids(index.search(f"header parse {word}"))[0] == f"{folder}/a.py"


def test_an_older_version_folder_ranks_lower_unless_asked_for(index_of):
    index = index_of({f"{version}/a.py": "def parse():\n    pass\n" for version in ("v3", "v4")})
    assert [ids(index.search(query))[0] for query in ("parse", "v3 parse")] == ["v4/a.py", "v3/a.py"]


@pytest.mark.parametrize("label", [{"title": "backups"}, {"tags": ["backups"]}])
def test_a_label_outweighs_a_body(index_of, label):
    index = index_of([*notes(a="backups nightly"), {"id": "b", "text": "nightly", **label}])
    assert ids(index.search("backups")) == ["b", "a"]


@pytest.mark.parametrize(
    ("old", "new"), [({"status": "Deprecated"}, {}), ({"tags": ["superseded-by:b"]}, {}), ({}, {"supersedes": ["A"]})]
)
def test_a_superseded_memory_ranks_lower(index_of, old, new):
    index = index_of([{"id": "a", "text": "queue queue", **old}, {"id": "b", "text": "the queue is new", **new}])
    assert ids(index.search("queue")) == ["b", "a"]


def test_neighbours_lend_context(index_of):
    lone, answer = message("a", "we chose port 9090", "one"), message("z", "we chose port 7070", "two")
    index = index_of([lone, message("q", "what about the gateway?", "two"), answer])
    found = ids(index.search("gateway port", min_confidence="weak"))
    assert found.index("z") < found.index("a")


def test_a_memory_holds_its_own_among_messages_and_code(index_of):
    files = {
        "m.jsonl": notes(rule="Deploys are forbidden on Fridays."),
        "chat.jsonl": [message(f"m{n}", f"I will deploy build {n} now") for n in range(12)],
        "deploy.py": "".join(f"def deploy_{n}():\n    return deploy({n})\n\n" for n in range(12)),
    }
    assert ids(index_of(files, "default").search("can I deploy on a friday"))[0] == "rule"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("rule", [{"excludes": ["postgresql"]}, {"tags": ["stance:excluded:PostgreSQL"]}])
def test_an_exclusion_is_marked_and_comes_after_the_users(index_of, mode, rule):
    uses = notes(uses="After much debate, orders and invoices are kept in PostgreSQL.")
    index = index_of([{"id": "not", "text": "Carts use Redis.", **rule}, *uses], "default")
    hits = index.search("postgresql", mode=mode).hits
    assert [(hit.id, hit.stance) for hit in hits] == [("uses", None), ("not", "excludes")]
    assert ids(index.search("postgresql", mode=mode, stance="uses")) == ["uses"]
    assert ids(index.search("postgresql", mode=mode, stance="excludes")) == ["not"]
    assert index.search("redis", mode=mode).hits[0].stance is None


def test_synonyms_travel_in_the_index_and_are_shown(example, index_of):
    response = amberdex.open(example).search("k8s", mode="lexical", **SHOP)
    assert (ids(response), response.synonyms) == (["api-port"], {"k8s": ["kubernetes"]})
    index = index_of(notes(long="open a pull request", short="a PR"), synonyms=[["pr", "pull request"]])
    assert sorted(ids(index.search("PR"))) == sorted(ids(index.search("pull requests"))) == ["long", "short"]


def test_variants_merge_without_duplicates(index_of):
    index = index_of(notes(en="rotate keys", pt="rodar chaves", both="keys chaves rotate rodar", no="lunch"))
    response = index.search("rotate keys", variants=["rodar chaves"])
    assert sorted(ids(response)) == ["both", "en", "pt"]
    assert any("variant" in hit.reason for hit in response.hits)


def test_rrf_is_the_plain_formula(example):
    top = amberdex.open(example).search("signing keys", fusion="rrf", **SHOP).hits[0]
    assert top.score == pytest.approx(2 / 61, abs=1e-6)


def test_explain_shows_the_signals(example):
    top = amberdex.open(example).search("charge_with_retry", explain=True, **SHOP).hits[0]
    assert {"bm25", "cosine", "coverage", "symbol", "prior", "support", "margin"} <= top.explain.keys()
    assert top.explain["fused"] == pytest.approx(top.score, abs=1e-5)


def test_the_reranker_ships_in_the_index(index_of):
    records = notes(echo="How do we rotate the signing keys? Nobody asked.", kiln="The kiln cools overnight.")
    assert "--rerank" in index_of(records, "default").search("signing keys", rerank=True).warnings[0]
    response = index_of(records, "default", rerank=True).search(
        "signing keys", rerank=True, explain=True, min_confidence="weak"
    )
    assert (ids(response), response.warnings) == (["echo", "kiln"], [])
    assert response.hits[0].explain["rerank"] > 0 > response.hits[1].explain["rerank"]


def test_the_memory_suite(tmp_path):
    """Floors under the figures in docs/ranking.md, with room for one case that another processor flips."""
    build_at(SUITE / "memories.jsonl", tmp_path / "index", "default")
    index, cases = amberdex.open(tmp_path / "index"), load_cases(SUITE / "cases.jsonl")
    modes = evaluate(index, cases, ["hybrid", "lexical"])["modes"]
    hybrid, lexical = modes["hybrid"]["groups"], modes["lexical"]["groups"]
    strong = evaluate(index, cases, ["hybrid"], min_confidence="strong")["modes"]["hybrid"]["groups"]
    assert hybrid["english"]["top1"] >= 0.77
    assert hybrid["english"]["top1"] - lexical["english"]["top1"] >= 0.2
    assert hybrid["english"]["mrr"] - lexical["english"]["mrr"] >= 0.15
    assert strong["english"]["top1"] >= 0.66
    assert strong["english"]["noise"] <= 0.16
    assert hybrid["quiet"]["quiet"] >= 0.9
    assert all(hybrid[language]["top1"] == 1 for language in ("portuguese", "spanish", "german"))
