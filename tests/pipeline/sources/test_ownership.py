"""Whose a file is: its most specific source's, under the rules of whichever config speaks of it."""

import pytest

import amberdex
from support import cli, everything, placed, repository, stored_text, write

OVERLAPPING = """
model = "none"
sources = [
    {path = ".", scope = "shop"},
    {path = "private", scope = "mine", include = ["*.md"]},
    {path = "notes", scope = "shop", archive = ["old/"]},
]
"""
FILES = {
    "a.md": "code",
    "private/b.md": "diary",
    "private/c.txt": "keys",
    "notes/d.md": "now",
    "notes/old/e.md": "then",
}
RULES = '[[sources]]\npath = "."\nexclude = ["drafts/"]\narchive = ["old/"]\n'
SHOP = {"shop/a.md": "live", "shop/drafts/b.md": "draft", "shop/old/c.md": "then"}


def built(*arguments):
    result = cli("build", *arguments, "--model", "none", "--format", "json")
    assert result.status == 0, result.err
    return result.json


def explained(path):
    return cli("status", "--file", path, "--format", "json").json


def test_a_file_belongs_to_its_most_specific_source_alone(tmp_path):
    write(tmp_path, FILES | {"amberdex.toml": OVERLAPPING})
    built()
    assert placed() == [
        ("code", "shop", False),
        ("diary", "mine", False),
        ("now", "shop", False),
        ("then", "shop", True),
    ]
    write(tmp_path, {"amberdex.toml": OVERLAPPING + 'archived = "drop"'})
    built()
    assert "then" not in stored_text(tmp_path / ".amberdex")


def test_sources_of_one_folder_share_it_by_their_patterns(tmp_path):
    config = 'sources = [{path = ".", scope = "rest"}, {path = ".", scope = "notes", include = ["*.md"]}]'
    write(tmp_path, {"amberdex.toml": config, "a.md": "note", "b.py": "code"})
    built()
    assert placed() == [("code", "rest", False), ("note", "notes", False)]


def test_equally_specific_sources_that_take_one_file_are_a_warning(tmp_path):
    sources = '{path = ".", scope = "open", include = ["*.md"]}, {path = ".", scope = "mine", include = ["own/"]}'
    write(tmp_path, {"amberdex.toml": f"sources = [{sources}]", "own/a.md": "a", "own/b.md": "b", "own/c.txt": "c"})
    (warning,) = built()["warnings"]
    assert "take own/a.md" in warning


def test_a_named_path_keeps_the_rules_of_the_sources_in_it(tmp_path):
    config = 'sources = [{path = "all/private", scope = "mine", archive = ["old.md"]}]'
    write(tmp_path, {"amberdex.toml": config, "all/a.md": "open", "all/private/old.md": "then"})
    built("all")
    assert placed() == [("open", "project:all", False), ("then", "mine", True)]


def test_a_config_inside_a_source_holds_for_its_folder(tmp_path):
    write(tmp_path / "src", SHOP | {"shop/amberdex.toml": 'stemmer = "german"\n' + RULES, "b.md": "outer"})
    (warning,) = built("src")["warnings"]
    assert placed() == [
        ("live", "project:shop", False),
        ("outer", "project:src", False),
        ("then", "project:shop", True),
    ]
    assert "shop/amberdex.toml sets stemmer" in warning


def test_the_precautions_of_both_configs_hold(tmp_path):
    outer = 'redact = false\nsources = [{path = "src", exclude = ["*.txt"]}]'
    files = {
        "shop/amberdex.toml": 'archived = "drop"\n' + RULES,
        "shop/x.txt": "log",
        "shop/a.md": "DB_PASSWORD=hunter22",
    }
    write(tmp_path / "src", SHOP | files | {"b.md": "---\narchived: true\n---\nkept"})
    write(tmp_path, {"amberdex.toml": outer})
    built()
    assert [text for text, _, _ in placed()] == ["DB_PASSWORD=[REDACTED:password]", "kept"]


def test_a_config_inside_a_source_pulls_in_nothing_and_a_broken_one_hides_its_folder(tmp_path):
    files = {"a/amberdex.toml": 'sources = [{path = "../../home"}, {path = "docs"}]', "b/amberdex.toml": "exclude ="}
    write(tmp_path / "src", files | {"a/docs/a.md": "docs", "a/x.md": "unnamed", "b/x.md": "hidden"})
    write(tmp_path, {"home/diary.md": "diary"})
    report = built("src")
    assert placed() == [("docs", "project:docs", False)]
    assert [entry["path"] for entry in report["skipped"]] == ["a", "b"]
    assert ("lies outside" in report["warnings"][0], "not valid TOML" in report["faults"][0]) == (True, True)


def test_a_named_path_s_scope_mapping_holds_beside_other_paths(tmp_path):
    session = [{"type": "user", "sessionId": "s", "cwd": "/srv/v2", "message": {"content": "hello"}}]
    write(tmp_path, {"t/amberdex.toml": '[scopes]\n"/srv/v2" = "project:shop"', "t/s.jsonl": session, "n/a.md": "x"})
    assert built("t", "n")["scopes"] == {"project:n": 1, "project:shop": 1}


def test_pages_with_one_id_are_all_kept(build, tmp_path):
    pages = {f"{name}/intro.md": f"---\nid: intro\n---\n{name}" for name in "abc"}
    report = build(pages | {"z.jsonl": [{"id": "c/intro.md", "text": "record"}]}, strict=True)
    found = {document.text: document.id for document in everything(amberdex.open(tmp_path / "index"))}
    assert found == {"a": "intro", "b": "b/intro.md", "c": "c/intro.md", "record": "src/c/intro.md"}
    assert (report.skipped, len(report.warnings)) == ([], 3)


def test_a_name_of_the_greatest_length(build):
    assert build({"n" * 252 + suffix: "x" for suffix in (".md", ".py")}, strict=True).documents == 2


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("out/deep/x.md", "ignored by git: .gitignore:2: out/"),
        ("skip.md", ".amberdexignore:1: skip.md"),
        ("private/c.txt", "matches no include pattern"),
        ("node_modules/a/b.js", "its folder node_modules: installed packages"),
        (".env", "secrets"),
        ("empty.py", "empty"),
        ("../outside.md", "none of the index's sources"),
    ],
)
def test_status_explains_why_a_file_is_left_out(tmp_path, monkeypatch, path, reason):
    rules = {"amberdex.toml": OVERLAPPING, ".gitignore": "*.log\nout/", ".amberdexignore": "skip.md"}
    monkeypatch.chdir(repository(tmp_path / "src", FILES | rules | {path: "x" * (reason != "empty")}))
    built()
    assert (explained(path)["indexed"], reason in explained(path)["reason"]) == (False, True)
    assert reason in cli("status", "--file", path).out


def test_status_explains_where_a_file_went(tmp_path, monkeypatch):
    write(tmp_path, FILES | {"amberdex.toml": OVERLAPPING})
    built()
    monkeypatch.chdir("notes")
    found = explained("old/e.md")
    assert (found["source"], found["reader"]) == (str(tmp_path / "notes"), "markdown")
    assert (found["scopes"], found["archived"], found["reason"][-6:]) == (["shop"], 1, ": old/")
    assert [cli("status", "--file", path).status for path in ("absent.md", "old")] == [2, 2]


@pytest.mark.parametrize("ignore_file", [".gitignore", ".amberdexignore"])
@pytest.mark.parametrize("config", ["src/shop/amberdex.toml", "amberdex.toml"])
def test_an_outer_source_s_ignore_files_hold_in_an_inner_one(tmp_path, ignore_file, config):
    paths = '[{path = "src"}, {path = "src/shop"}]' if config == "amberdex.toml" else '[{path = "."}]'
    write(tmp_path, {config: f"sources = {paths}"})
    write(tmp_path / "src", {ignore_file: "private/\n*.log", "shop/a.md": "live"})
    write(tmp_path / "src/shop", {"private/b.md": "diary", "c.log": "log"})
    built("src")
    assert placed() == [("live", "project:shop", False)]


def test_an_outer_amberdexignore_holds_in_a_repository_with_a_config(tmp_path):
    repository(tmp_path / "src/shop", {"amberdex.toml": RULES, "a.md": "live", "b.csv": "salaries"})
    write(tmp_path / "src", {".amberdexignore": "*.csv"})
    built("src")
    assert placed() == [("live", "project:shop", False)]


@pytest.mark.parametrize("path", ["excluded", "excluded/deep", "ignored/deep/x.md", "node_modules", ".ssh", ".git"])
def test_a_config_inside_a_source_cannot_name_what_is_left_out_from_above(tmp_path, path):
    hidden = path if path.endswith(".md") else f"{path}/x.md"
    write(tmp_path, {"amberdex.toml": 'sources = [{path = "src", exclude = ["excluded/"]}]'})
    write(tmp_path / "src", {".amberdexignore": "ignored/", "a.md": "live", f"shop/{hidden}": "hidden"})
    write(tmp_path / "src", {"shop/amberdex.toml": f'sources = [{{path = "{path}"}}]'})
    (warning,) = built()["warnings"]
    assert placed() == [("live", "project:src", False)]
    assert "is left out" in warning
