from support import cli
from transcripts import pi


def test_a_search_from_an_agents_shell_leaves_out_its_conversation_unless_that_is_named(build, tmp_path, monkeypatch):
    build({f"{name}.jsonl": pi(name, ("user", f"Why is the kiln cold, {name}?")) for name in ("mine", "old", "older")})

    def found(*flags):
        result = cli("search", "kiln cold", "--index", tmp_path / "index", "--format", "json", *flags)
        return {hit["session"] for hit in result.json["hits"]}

    assert found() == {"mine", "old", "older"}
    monkeypatch.setenv("AMBERDEX_SESSION", "mine")
    assert found() == {"old", "older"}
    assert found("--exclude-session", "older") == {"old"}
    assert found("--session", "mine") == {"mine"}
    monkeypatch.setenv("AMBERDEX_SESSION", "not yet indexed")
    assert found() == {"mine", "old", "older"}
