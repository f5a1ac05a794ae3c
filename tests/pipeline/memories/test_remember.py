"""`remember` and `forget`, as commands."""

import random
import shutil
import threading
from pathlib import Path

import pytest
import yaml

from amberdex._core.errors import AmberdexError
from amberdex._moments.event import Event, Opened
from amberdex._moments.file import from_the_cache
from amberdex._moments.told import Told
from amberdex_pipeline.build.updating import update
from amberdex_pipeline.common.lock import exclusive
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.memories.remembering import Wish, remember
from amberdex_pipeline.memories.site import Site
from amberdex_pipeline.opening import open_project
from amberdex_pipeline.project.record import data_folder
from projects import LEXICAL, all_that_is_stored, claude_folder, finds, hits, run, talk
from support import cli, git, repository, stored_text, write

PAY = {"src/pay.py": "import time\n\n\ndef retry(payment):\n    time.sleep(payment.backoff_seconds)\n"}


def saved(text, *flags):
    return run("remember", text, *flags, "--format", "json").json


def front_matter(memory):
    return yaml.safe_load(Path(memory["path"]).read_text().split("\n---\n")[0])


def refusal(*arguments):
    result = cli(*arguments)
    assert result.status == 2 and not result.out, result
    return result.err


def test_a_personal_memory_is_a_hit_at_once_in_every_checkout_and_is_never_published(shop, home, monkeypatch):
    write(shop, PAY)
    git(shop, "config", "user.name", "Ada Quill")
    monkeypatch.setenv("CODEX_THREAD_ID", "thread-7")
    run("build")
    monkeypatch.chdir(shop / "src")
    id = run("remember", "Back off before a quokka retry.", "--path", "pay.py:4-5", "--tag", "billing").out.strip()
    (hit,) = hits("quokka")
    assert (hit["id"], hit["kind"], hit["scope"], hit["tags"]) == (id, "memory", "project:shop", ["billing"])
    assert saved("Back off before a quokka retry.", "--path", "src/pay.py:4-5")["id"] == id
    (file,) = data_folder().rglob("mem-*.md")
    keys = front_matter({"path": file})
    assert (keys["author"], keys["agent"], keys["session"]) == ("Ada Quill", "codex", "thread-7") and keys["created"]
    assert [(cite["path"], cite["lines"]) for cite in keys["cites"]] == [("src/pay.py", "4-5")]
    assert file.stat().st_mode & 0o077 == 0

    run("publish", home / "published")
    assert "marzipan" in stored_text(home / "published") and "quokka" not in stored_text(home / "published")
    monkeypatch.chdir(shop)
    git(shop, "clean", "-xdff")
    git(shop, "worktree", "add", "--quiet", home / "tree")
    git(home, "clone", "--quiet", shop, home / "clone")
    for checkout in (shop, home / "tree", home / "clone"):
        monkeypatch.chdir(checkout)
        run("build")
        assert finds("quokka"), checkout
    run("remove", id)
    assert not file.exists() and "quokka" not in all_that_is_stored(shop, home / "tree", home / "clone")


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {".amberdexignore": ".*\n"},
        {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "src"\nscope = "team:pay"\n'},
        {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "."\ninclude = ["*.py"]\n'},
    ],
)
def test_a_shared_memory_reaches_the_team_whatever_the_sources(shop, home, monkeypatch, rules):
    write(shop, PAY | rules)
    git(shop, "config", "user.email", "ada@example.invalid")
    run("build")
    memory = saved(f"A quokka retry lives in {shop}/src/pay.py, its log in {home}/logs.", "--shared")
    content = Path(memory["path"]).read_text()
    assert "in src/pay.py, its log in ~/logs." in content and str(home) not in content and "@" not in content
    git(shop, "add", "--all")
    git(shop, "commit", "--quiet", "--message", "Remember")
    git(home, "clone", "--quiet", shop, home / "ci/shop")
    monkeypatch.setenv("AMBERDEX_DATA", str(home / "ci/data"))
    monkeypatch.chdir(home / "ci/shop")
    run("build", "--strict")
    run("publish", home / "published")
    (hit,) = hits("quokka", "--index", home / "published")
    assert (hit["id"], hit["kind"], hit["path"]) == (memory["id"], "memory", f".agents/memories/{memory['id']}.md")


def test_a_shared_memory_that_git_ignores_is_found_and_not_published(shop, home):
    write(shop, {".gitignore": ".agents/\n", ".agents/memories/diary.md": "A wombat diary.\n"})
    run("build")
    assert ".gitignore:1: .agents/" in run("remember", "Feed the quokka.", "--shared").err
    assert finds("quokka", "wombat") == ["quokka"]
    run("publish", home / "published")
    assert "quokka" not in stored_text(home / "published")


def test_a_memory_has_the_scope_of_the_part_that_it_was_written_in(shop, monkeypatch):
    sources = '[[sources]]\npath = "docs"\n[[sources]]\npath = "src"\nscope = "team:pay"\n'
    write(shop, PAY | {"docs/a.md": "Words.\n", "amberdex.toml": LEXICAL["amberdex.toml"] + sources})
    run("build")
    monkeypatch.chdir(shop / "src")
    saved("Feed the quokka.")
    saved("Wash a wombat.", "--shared")
    assert [hits(word)[0]["scope"] for word in ("quokka", "wombat")] == ["team:pay"] * 2


def test_a_global_memory_is_in_every_project_s_global_scope(shop, home, monkeypatch):
    monkeypatch.chdir(home)
    assert "or give --global" in refusal("remember", "Answer like a quokka.")
    id = saved("Answer like a quokka.", "--global")["id"]
    run("forget", saved("Walk like a wombat.", "--global")["id"])
    monkeypatch.chdir(shop)
    run("build")
    assert not hits("quokka") and [hit["scope"] for hit in hits("quokka", "--include-global")] == ["user:default"]
    assert "Give --global" in refusal("remember", "Answer plainly.", "--supersedes", id)
    run("publish", home / "published")
    assert "quokka" not in stored_text(home / "published")
    run("forget", id)
    assert not hits("quokka", "--include-global")


def test_a_removed_global_memory_is_erased_from_other_projects(shop, home, monkeypatch):
    id = saved("Answer like a quokka.", "--global")["id"]
    saved("Walk like a wombat.", "--global")
    # A build from a config makes no record, so nothing leads to that index.
    for name, typed in (("recorded", ["."]), ("unrecorded", [])):
        monkeypatch.chdir(write(home / name, {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "."\n'}))
        run("build", *typed)
        assert "quokka" in stored_text(home / name / ".amberdex")
    monkeypatch.chdir(shop)
    run("build")
    run("remove", id)
    run("refresh", "--index", home / "unrecorded/.amberdex")
    for name in ("recorded", "unrecorded"):
        assert "quokka" not in (text := stored_text(home / name / ".amberdex")) and "wombat" in text


def test_a_global_memory_is_told_at_the_file_that_it_names(shop):
    write(shop, {"src/quokka.py": "SMILE = 1\n"})
    write(shop.parent / "diary", {"memory/diary.md": "My diary is about quokka.py."})
    config = '[[sources]]\npath = "."\n[[sources]]\npath = "../diary"\nscope = "user:default"\n'
    write(shop, {"amberdex.toml": f'model = "none"\n{config}'})
    run("build")
    saved("Keep quokka.py free of imports.", "--global")
    event = Event("file", "claude-code", "now", cwd=str(shop), files=(Opened("src/quokka.py"),))
    told = from_the_cache(event, shop / ".amberdex", [], Told())
    assert "free of imports" in told and "diary" not in told
    assert "diary" in from_the_cache(event, shop / ".amberdex", ["user:default"], Told())


def test_a_deleted_file_is_missed_in_a_project_without_code(shop):
    write(shop, {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "."\ninclude = ["*.md"]\n', "zoo.md": "Figs."})
    run("build")
    saved("A quokka eats these.", "--path", "zoo.md:1")
    (shop / "zoo.md").unlink()
    run("refresh")
    assert hits("quokka")[0]["overtaken"] == "cites zoo.md:1, which is gone"


def test_duplicates_and_contradictions(shop):
    write(shop, {"memory/port.md": "The staging server listens on port 8080.\n"})
    run("build")
    first = saved("We only do patch releases.")
    again = saved("we only do  patch releases")
    assert (again["id"], again["created"]) == (first["id"], False) and len(list(data_folder().rglob("mem-*"))) == 1
    assert f"contradict {first['id']!r}" in run("remember", "Never do patch releases.").err
    (other,) = saved("The staging server listens on port 9090.")["similar"]
    assert (other["id"], other["relation"]) == ("memory/port.md", "contradiction")
    corrected = saved("The staging server listens on port 9090.", "--supersedes", other["id"])
    assert len(corrected["supersedes"]) == 2 and not corrected["similar"]
    assert saved("We only do patch releases.", "--shared")["supersedes"] == [first["id"]]
    shared = saved("We only do patch releases.")
    assert not shared["created"]
    assert "holds again" in run("forget", shared["id"], corrected["id"]).err
    assert [hit["snippet"] for hit in hits("patch")] == ["Never do patch releases."] and not finds("9090")


def test_a_memory_supersedes_any_other_and_a_message(shop, home):
    talk(shop, "quokka")
    write(shop, {".agents/memories/food.md": "A quokka eats figs.\n"})
    write(claude_folder(shop), {"memory/food.md": "A quokka eats plums.\n"})
    run("setup", "--agent", "claude-code")
    saved("A quokka eats nuts.")
    old = {hit["id"] for hit in hits("quokka")}
    assert len(old) == 4
    memory = saved("A quokka eats leaves.", "--shared", *(word for id in old for word in ("--supersedes", id)))
    assert hits("quokka")[0]["id"] == memory["id"] and len(memory["supersedes"]) == 3 and not finds("plums")
    assert claude_folder(shop).name not in Path(memory["path"]).read_text()
    assert "Copy it from a hit" in cli("remember", "A quokka sleeps.", "--supersedes", "mem-00000000").err


def test_forget_archives_our_files_and_leaves_other_stores_alone(shop):
    store = [
        {"type": "entity", "name": name, "entityType": "animal", "observations": ["Shy"]} for name in ("emu", "yak")
    ]
    by_hand = {
        "bare.md": "A wombat.\n",
        "keys.md": "---\r\n# kept\r\narchived: false\r\ntags: [a]\r\n---\r\nA dingo.\r\n",
    }
    write(shop, {"memory.jsonl": store} | {f".agents/memories/{name}": text for name, text in by_hand.items()})
    run("build")
    personal, shared = saved("Feed the quokka."), saved("Wash the numbat.", "--shared")
    before = {path: path.read_bytes() for path in (shop / "memory.jsonl", Path(shared["path"]))}
    words = ["quokka", "numbat", "wombat", "dingo", "emu"]
    ids = [hits(word)[0]["id"] for word in words]
    assert "is a note" in refusal("forget", personal["id"], "plans.md") and finds(*words) == words
    assert run("forget", *ids, "--format", "json").json["ids"] == ids
    for _ in range(2):
        assert finds(*words, "yak") == ["yak"] and all(hits(word, "--include-archived") for word in words)
        shutil.rmtree(shop / ".amberdex")
        run("build")
    assert [path.read_bytes().replace(b"archived: true\n", b"") for path in before] == list(before.values())
    assert (shop / ".agents/memories/keys.md").read_bytes().startswith(b"---\r\narchived: true\r\n# kept\r\ntags")
    run("forget", *ids)
    run("add", "memory.jsonl")
    assert finds("emu") and saved("Feed the quokka.")["created"]


def test_what_is_refused_is_written_nowhere(shop, home):
    write(shop, PAY | {".env": "A=1\n"})
    write(home, {"outside.md": "Not ours.\n"})
    (shop / "link.md").symlink_to(home / "outside.md")
    token = "ghp_" + "aB3dE6gH9j" * 3 + "kL2mN5"
    for cause, *arguments in [
        ("secret", f"Deploy with {token}."),
        ("secret", "Deploy.", "--tag", token),
        ("<private>", "Ada earns <private>a lot</private>."),
        ("no words", " \n"),
        ("at most 4,000", "word " * 1000),
        ("control characters", "Red \x1b[31m"),
        ("would hide it", "archived: true\n\nDeploy."),
        ("as supersedes", "* supersedes [[plans]]"),
        ("cannot be a tag", "Deploy.", "--tag", "a\nscope: user:default"),
        ("cannot be a tag", "Deploy.", "--tag", "superseded-by:x"),
        *(("no file of the project", "Deploy.", "--path", p) for p in ("../outside.md", "link.md", "src", ".git/HEAD")),
        ("may hold secrets", "Deploy.", "--path", ".env"),
        ("has the lines 1-5", "Deploy.", "--path", "src/pay.py:6"),
        ("Give one of them", "Deploy.", "--shared", "--global"),
    ]:
        message = refusal("remember", *arguments)
        assert cause in message and token not in message
    (shop / ".agents").symlink_to(write(home / "elsewhere", {}))
    assert "symbolic link" in refusal("remember", "Deploy.", "--shared")
    assert not list(home.rglob("mem-*"))


def test_no_input_chooses_the_place_or_the_front_matter(shop, home):
    chance = random.Random(5)
    pieces = [
        "---",
        "+++",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "id: x",
        "scope: user:default",
        "archived: true",
        "../",
        "/",
        "'",
    ]
    pieces += [
        '"',
        "#",
        "&a",
        "*a",
        "!!set",
        "- ",
        ": ",
        "{",
        "]",
        "\x85",
        "\u2028",
        "null",
        "é",
        "word",
        "cites:",
        "\\",
    ]
    odd = ["a: b.md", "- x.md", "'q\".md", "#c.md", "null"]
    write(shop, dict.fromkeys(odd, "A line that is long enough.\n"))
    written = {}
    for number in range(150):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 8))) + f"\nFact {number}"
        tags = ["".join(chance.choices(pieces, k=chance.randint(1, 2))) for _ in range(chance.random() < 0.4)]
        wish = Wish(text, [chance.choice(odd)], tags, reach=chance.choice(["personal", "shared"]))
        try:
            result = remember(Site(open_project(shop / ".amberdex")), wish)
        except AmberdexError:
            continue
        keys = front_matter(result.to_dict())
        assert keys.keys() <= {"id", "tags", "author", "created", "cites"} and keys["cites"][0]["path"] == wish.paths[0]
        written[result.id] = Path(result.path), text.replace("\r\n", "\n").strip()
        if len(written) == 40:
            break
    assert len(written) == 40 and set(home.rglob("mem-*")) == {path for path, _ in written.values()}
    run("build", "--strict")
    for id, (path, text) in written.items():
        document = run("get", id, "--format", "json").json
        assert (document["text"].strip(), document["scope"], document["kind"]) == (text, "project:shop", "memory")
        assert path.name == f"{id}.md" and path.parent.name == "memories"


def test_it_waits_for_another_writer(shop):
    run("build")
    site, results = Site(open_project(shop / ".amberdex")), []
    writer = threading.Thread(target=lambda: results.append(remember(site, Wish("Feed the quokka.", reach="shared"))))
    with exclusive(shop / ".amberdex"):
        writer.start()
        writer.join(1)
        assert not results
    writer.join()
    assert not results[0].warnings and finds("quokka")


def test_a_writer_that_began_before_the_project_had_a_record_keeps_the_memory(shop):
    run("build")
    earlier = open_project(shop / ".amberdex")
    saved("Feed the quokka.")
    update(earlier, Options())
    assert finds("quokka")


def test_a_memory_is_no_part_of_the_conversation_that_it_was_written_in(shop, monkeypatch):
    talk(shop, "wombat")
    run("setup", "--agent", "claude-code")
    monkeypatch.setenv("AMBERDEX_SESSION", "wombat-session")
    memory = saved("Feed the quokka.")
    assert front_matter(memory)["session"] == "wombat-session" and finds("quokka", "wombat") == ["quokka"]
    monkeypatch.delenv("AMBERDEX_SESSION")
    assert "quokka" not in run("sessions").out
    run("remove", "wombat-session")
    assert finds("quokka", "wombat") == ["quokka"]


def test_another_project_has_none_of_them(shop, home, monkeypatch):
    run("build")
    saved("Feed the quokka.")
    monkeypatch.chdir(repository(home / "blog", {"a.md": "Words.\n"} | LEXICAL))
    run("build")
    assert not hits("quokka", "--all-scopes", "--include-global")
