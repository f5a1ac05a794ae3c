import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from amberdex._search.parse.spelling import _near
from stores import refreshed
from support import cli, ids, manifest, notes, write

HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8"
FILES = {
    "records.jsonl": notes(
        install="The installation needs a compiler.",
        cluster="We run on Kubernetes in two regions.",
        login="Authentication goes through the gateway.",
        fix=f"Fixed in {HASH} after the outage.",
        short="Reverted by 4be71c3 the next day.",
        ticket="DEF-998 is about paging past 999 rows.",
        bread="Take a break before the release.",
    ),
    "keys.py": "def getApiKey(name):\n    return name\n",
    "uses.py": "def truncate_head(text):\n    return getApiKey(text)\n",
}


@pytest.mark.parametrize(("model", "mode"), [("none", "lexical"), ("default", "hybrid")])
def test_the_word_meant_is_found_and_named(index_of, model, mode):
    index = index_of(FILES, model)
    for typed, meant, id in [
        ("installat", "installation", "install"),
        ("kuber", "kubernetes", "cluster"),
        ("kuberentes", "kubernetes", "cluster"),
        ("authetication", "authentication", "login"),
        ("getApiK", "getApiKey", "keys.py"),
        ("truncateHe", "truncate_head", "uses.py"),
        (HASH[:7], HASH, "fix"),
        ("4be71c3" + HASH[7:], "4be71c3", "short"),
    ]:
        response = index.search(typed, mode=mode)
        assert (response.hits[0].id, response.spellings) == (id, {typed: [meant]})
        assert response.hits[0].confidence == "moderate"
        assert f"{meant} for {typed}" in response.hits[0].reason
    assert ids(index.search("how does authetication reach the gateway", mode=mode))[0] == "login"
    for absent in ("DEF-999", "DEF-99", "DEV-998", "4be71c4"):
        assert index.search(absent, mode=mode).status == "no_match"
    assert ids(index.search("DEF-998", mode=mode, min_confidence="strong")) == ["ticket"]


def test_a_word_of_the_language_is_not_corrected(index_of):
    assert index_of(FILES, "default").search("bread", min_confidence="weak").spellings == {}


def test_a_rare_word_as_typed_comes_first(index_of):
    usual = {f"usual{n}": "receive receive receive" for n in range(6)}
    index = index_of(notes(typo="a long note in which we recieve things, among many other words", **usual))
    assert ids(index.search("recieve"))[:2] == ["typo", "usual0"]
    assert index.search("receive").spellings == {}


def test_the_more_common_completion_comes_first(index_of):
    files = {"a.py": "class DigestAuthChallenge:\n    pass\n", "b.py": "class DigestAuth:\n    kind = 'DigestAuth'\n"}
    assert ids(index_of(files | {"c.py": "auth = DigestAuth()\n"}).search("DigestA"))[0] == "b.py"


def test_only_visible_words_are_offered(index_of):
    index = index_of(
        [
            {"id": "ours", "text": "the staging cluster", "scope": "project:a"},
            {"id": "old", "text": "kubernetes", "scope": "project:a", "archived": True},
            {"id": "theirs", "text": "kubelet", "scope": "project:b"},
        ]
    )
    hidden = index.search("kube", scopes=["project:a"], min_confidence="weak")
    assert (hidden.hits, hidden.spellings) == ([], {})
    assert index.search("kube", scopes=["project:a"], include_archived=True).spellings == {"kube": ["kubernetes"]}


def test_the_terminal_says_what_was_searched(index_of):
    index_of(FILES)
    assert "kuber also searched as: kubernetes" in cli("search", "kuber", "--index", "index", "--format", "text").out


@settings(derandomize=True, max_examples=100)
@given(st.text("abcxyz", min_size=2, max_size=9), st.data())
def test_one_slip_is_undone(word, data):
    at = data.draw(st.integers(0, len(word) - 2))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    for slip in (head + tail, head + "q" + tail, head + "q" + letter + tail, head + tail[0] + letter + tail[1:]):
        assert word in _near(slip)


def test_a_word_that_a_refresh_archived_is_not_offered(tmp_path):
    filler = {f"{n}.md": f"filler number {n}" for n in range(60)}
    source = write(tmp_path / "src", filler | {"plan.md": "acquiring a kiln", "live.md": "acquired a wheel"})
    refreshed(source)
    refreshed(write(source, {"plan.md": "---\narchived: true\n---\nacquiring a kiln"}))
    assert any(segment.get("parts") for segment in manifest(tmp_path / "index")["segments"])
    index = amberdex.open(tmp_path / "index")
    assert index.search("acquiri", min_confidence="weak").spellings == {}
    assert index.search("acqu", min_confidence="weak").spellings == {"acqu": ["acquired"]}
