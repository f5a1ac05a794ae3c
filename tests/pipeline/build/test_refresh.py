import os
import random
import shutil
from pathlib import Path

import pytest

import amberdex
from amberdex_pipeline.index import plan
from amberdex_pipeline.project.record import data_folder
from support import MODES, cli, contents, git, ids, jsonl, manifest, notes, placed, repository, stored_text, write
from transcripts import claude

WORDS = """
    kiln glaze clay wheel cone oxide slip trim bisque vent shelf crack handle spout lid ash copper cobalt celadon
    wedge throw fire cool soak ramp retry cache queue token parser
""".split()


def sentence(chance):
    return " ".join(chance.choices(WORDS, k=chance.randint(3, 12)))


class Project:
    """A repository that changes at random, in every way that a day of work changes one."""

    def __init__(self, folder, seed):
        self.folder, self.chance, self.made = folder, random.Random(seed), 0
        repository(folder, {"keep.md": "kiln"})
        git(folder, "branch", "other")
        for _ in range(25):
            self.create()

    def change(self):
        steps = [self.create, self.edit, self.edit, self.rename, self.delete, self.append, self.append, self.switch]
        self.chance.choice([*steps, self.archive, self.ignore])()

    def create(self):
        self.made += 1
        suffix = self.chance.choice([".md", ".py", ".jsonl", ".talk.jsonl"])
        name = f"{self.chance.choice(['a', 'm', 'tests'])}/{self.chance.choice(WORDS)}{self.made}{suffix}"
        write(self.folder, {name: "".join(self.piece(name) for _ in range(self.chance.randint(1, 4)))})

    def piece(self, name):
        self.made += 1
        text, time = sentence(self.chance), f"2026-03-{self.chance.randint(10, 28)}T09:00:00Z"
        if name.endswith(".talk.jsonl"):
            line = claude(f"u{self.made}", self.chance.choice(["user", "assistant"]), text, Path(name).stem)
            return jsonl([line | {"cwd": str(self.folder), "timestamp": time}])
        if name.endswith(".jsonl"):
            supersedes = {"supersedes": [f"n{self.chance.randrange(self.made)}"]} if self.chance.random() < 0.5 else {}
            return jsonl([{"id": f"n{self.made}", "text": text, "updated_at": time, **supersedes}])
        if name.endswith(".py"):
            return f'def {self.chance.choice(WORDS)}_{self.made}():\n    return "{text}"\n\n\n'
        return f"# {self.chance.choice(WORDS)}\n\n{text}\n\n"

    def some_file(self):
        files = [p for p in sorted(self.folder.glob("*/*")) if p.is_file() and not p.parent.name.startswith(".")]
        if not files:
            self.create()
        return self.chance.choice(files) if files else self.some_file()

    def edit(self):
        """Of the same size and with the same time, so that only a careful look notices."""
        path = self.some_file()
        before = path.stat()
        path.write_text(path.read_text().replace(self.chance.choice(["kiln", "clay", "cone", "slip"]), "raku"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def append(self):
        path = self.some_file()
        with path.open("a") as stream:
            stream.write(self.piece(path.name))

    def rename(self):
        path = self.some_file()
        path.rename(path.with_name(f"z{path.name}"))

    def archive(self):
        path = self.some_file()
        (self.folder / "archive").mkdir(exist_ok=True)
        path.rename(self.folder / "archive" / path.name)

    def delete(self):
        self.some_file().unlink()

    def ignore(self):
        (self.folder / ".gitignore").write_text(self.chance.choice(["", "m/\n", "*.py\n"]))

    def switch(self):
        git(self.folder, "add", "--all", "--force")
        git(self.folder, "commit", "--quiet", "--allow-empty", "--message", "Work")
        git(self.folder, "checkout", "--quiet", "-" if self.is_on_other() else "other")

    def is_on_other(self):
        return git(self.folder, "branch", "--show-current").strip() == "other"


def answers(folder, modes):
    index, chance = amberdex.open(folder), random.Random(0)
    everywhere = {"all_scopes": True, "include_archived": True, "min_confidence": "weak", "limit": 30}
    queries = ["", "raku", *(sentence(chance) for _ in range(4))]
    responses = [index.search(query, mode=mode, **everywhere) for query in queries for mode in modes]
    responses.append(index.search("kiln glaze", all_scopes=True, kinds=["message"]))
    return [[hit.to_dict() for hit in response.hits] for response in responses], placed(folder)


@pytest.mark.parametrize(
    ("seed", "flags"),
    [(1, ["--model", "none"]), (2, ["--model", "none"]), (3, ["--model", "none"]), (4, ["--draft"]), (5, [])],
)
def test_any_changes_and_refreshes_give_the_answers_of_a_clean_build(tmp_path, monkeypatch, seed, flags):
    monkeypatch.setattr(plan, "SMALL_CHUNKS", 3)
    monkeypatch.setattr(plan, "OVERLAY_SHARE", 0.5)
    project, modes = Project(tmp_path / "kiln", seed), ["lexical"] if "none" in flags else MODES
    assert cli("build", project.folder, "--out", "index", *flags).status == 0
    most_parts = 0
    for _ in range(10 if "none" in flags else 5):
        for _ in range(project.chance.randint(1, 3)):
            project.change()
        assert cli("refresh", "--index", "index").status == 0
        shutil.rmtree("clean", ignore_errors=True)
        cli("build", project.folder, "--out", "clean", *flags)
        assert answers("index", modes) == answers("clean", modes)
        most_parts = max(most_parts, *(len(own.get("parts", ())) for own in manifest(Path("index"))["segments"]))
    assert most_parts > 1
    assert cli("verify", "--index", "index").status == 0
    cli("build", "--out", "index", *(["--draft"] if "--draft" in flags else []))
    assert contents(Path("index")) == contents(Path("clean"))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    files = {f"notes/{word}.md": f"About the {word}." for word in WORDS} | {"secret.md": "The payroll plan."}
    monkeypatch.chdir(repository(tmp_path / "shop", files | {".gitignore": "drafts/\n"}))
    assert cli("build", "--model", "none").status == 0
    return tmp_path / "shop"


def found(query):
    return ids(amberdex.open().search(query, all_scopes=True))


def test_a_refresh_reads_only_what_changed_and_keeps_the_base(shop):
    cli("refresh")  # the build may have come too soon after the files to trust their times
    before = contents(shop / ".amberdex")
    assert cli("refresh", "--format", "json").json["read"] == 0
    assert contents(shop / ".amberdex") == before
    write(shop, {"notes/kiln.md": "The kiln has a new thermocouple."})
    assert cli("refresh", "--format", "json").json["read"] == 1
    assert found("thermocouple") == ["notes/kiln.md"]
    assert before.keys() < contents(shop / ".amberdex").keys()


def test_a_half_written_line_is_taken_once_it_is_whole(shop):
    first, second = (jsonl([claude(f"u{n}", "user", text)]) for n, text in enumerate(["Fire it.", "Use porcelain."]))
    for content in (first, first + second[:40], first + second):
        write(shop, {"talk.jsonl": content})
        assert cli("refresh").status == 0
    assert len(found("porcelain")) == len(found("fire it porcelain use")[:1]) == 1


def test_deleted_text_leaves_the_answers_at_once_and_is_never_published(shop, tmp_path):
    (shop / "secret.md").unlink()
    assert cli("refresh", "--format", "json").json["removed"]["documents"] == 1
    assert found("payroll") == []
    assert cli("get", "secret.md").status != 0
    assert "payroll" in stored_text(shop / ".amberdex/data")
    assert cli("publish", tmp_path / "published").status == 0
    assert "payroll" not in stored_text(tmp_path / "published")
    cli("build", shop, "--model", "none", "--out", tmp_path / "clean")
    assert manifest(tmp_path / "published") == manifest(tmp_path / "clean")


def test_remove_holds_through_later_builds_until_add(shop):
    assert cli("remove", "secret.md").status == 0
    for command in ("refresh", "build"):
        assert cli(command).status == 0
        assert found("payroll") == []
    assert (shop / "secret.md").exists()
    assert cli("add", "secret.md").status == 0
    assert found("payroll") == ["secret.md"]


def test_add_takes_a_folder_elsewhere_and_an_ignored_one(shop, tmp_path):
    write(tmp_path / "wiki", {"notes.jsonl": notes(a="Order more feldspar.")})
    write(shop, {"drafts/idea.md": "Try a salt firing."})
    assert cli("add", tmp_path / "wiki", "drafts").status == 0
    assert cli("build").status == 0
    assert {(text, scope) for text, scope, _ in placed() if "feldspar" in text or "salt" in text} == {
        ("Order more feldspar.", "project:shop"),
        ("Try a salt firing.", "project:shop"),
    }
    assert cli("remove", tmp_path / "wiki").status == 0
    assert found("feldspar") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "missing.md"], "missing.md does not exist"),
        (["remove", "/usr"], "in none of the index's sources"),
        (["remove", "."], "holds all of the index's sources"),
        (["refresh", "--index", "elsewhere"], "There is no index at elsewhere"),
        (["refresh", "--index", "https://example.invalid/index"], "is a URL"),
    ],
)
def test_a_wrong_request_changes_nothing(shop, arguments, message):
    before, result = contents(shop / ".amberdex"), cli(*arguments)
    assert (result.status, message in result.err) == (2, True)
    assert contents(shop / ".amberdex") == before


def test_a_refresh_never_guesses_the_sources_of_a_copied_index(shop):
    shutil.rmtree(shop / ".amberdex/.amberdex-local")
    assert cli("refresh").status == 0
    shutil.rmtree(shop / ".amberdex/.amberdex-local")
    shutil.rmtree(data_folder())
    assert "no record of its sources" in cli("refresh").err


def test_a_search_at_the_terminal_says_when_a_hit_s_file_has_changed(shop):
    assert "secret.md" not in cli("search", "payroll").err
    (shop / "secret.md").unlink()
    result = cli("search", "payroll")
    assert "secret.md" in result.err
    assert "amberdex refresh" in result.err
    assert "secret.md (gone)" in cli("search", "payroll", "--format", "json").json["warnings"][-1]
