"""The conversations that the Entire CLI records in a repository."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

import amberdex
from amberdex_pipeline.documents.recorded_paths import make_paths_relative
from amberdex_pipeline.formats import git_objects
from amberdex_pipeline.formats.checkpoints import checkpoints_named
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.project.record import data_folder
from amberdex_pipeline.sources.directories import Workplace
from file_links import records
from more_transcripts import copilot, copilot_start, cursor, gemini, qwen
from projects import all_that_is_stored, claude_folder, finds, run
from support import cli, contents, everything, git, jsonl, stored_text, write
from transcripts import claude, codex, item, pi

BRANCH = "entire/checkpoints/v1"
FIRST, SECOND, THIRD = "a1b2c3d4e5f6", "0123456789ab", "01KVBJCWYA4YW6J5M9GP655HZN"
THEIRS = "/Users/ana/work/store-v2"
RETRY = "def retry_payment(order, attempts):\n    return charge_again(order, attempts)\n"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
FETCH = Path(__file__).parents[3] / "ci/action/fetch-checkpoints.sh"
# Before the scratch home takes all programs but git away.
BASH, PATH = shutil.which("bash"), os.environ["PATH"]

pytestmark = pytest.mark.usefixtures("shop")


def turn(minute, request, files=None, session="s1", cwd=THEIRS):
    more = {"cwd": str(cwd), "timestamp": f"2026-03-01T09:{minute:02}:00Z"}
    lines = [claude(f"u{minute}", "user", request, session, **more)]
    for number, (path, text) in enumerate((files or {}).items()):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Write", "input": {"file_path": path, "content": text}}
        lines.append(claude(f"c{minute}-{number}", "assistant", [call], session, **more))
    return [*lines, claude(f"a{minute}", "assistant", f"Done in {session} at {minute}", session, **more)]


def stored(*parts, session="s1", minute=59, files=(), number=0):
    """A session's folder in a checkpoint."""
    metadata = {"session_id": session, "created_at": f"2026-03-01T09:{minute:02}:30Z", "files_touched": list(files)}
    names = (f"{number}/full.jsonl" + (f".{n:03}" if n else "") for n in range(len(parts)))
    return {f"{number}/metadata.json": metadata, **dict(zip(names, parts, strict=True))}


def record(id, files):
    """On the branch, or under a ref of its own if the id is a ULID."""
    folder, is_own = Path.cwd().parent / f"{Path.cwd().name}-checkpoints" / id[12:], len(id) > 12
    folder = folder if is_own else folder / "branch"
    write(folder if is_own else folder / id[:2] / id[2:], files)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", f"Checkpoint: {id}")
    ref = f"refs/entire/checkpoints/{id[-2:]}/{id}" if is_own else f"refs/heads/{BRANCH}"
    git(Path.cwd(), "fetch", "--quiet", folder, f"+HEAD:{ref}")


def commit(subject, id, files):
    git(write(Path.cwd(), files), "add", *files)
    git(Path.cwd(), "commit", "--message", f"{subject}\n\nEntire-Checkpoint: {id}")
    return git(Path.cwd(), "rev-parse", "HEAD").strip()


def build(*flags):
    return run("build", "--checkpoints", "--strict", "--format", "json", *flags).json


def refresh():
    return run("refresh", "--format", "json").json


def said():
    return [id for id, row in records(".amberdex").items() if row.kind == "message"]


def published():
    run("publish", "../sent")
    return sorted(hit.id for hit in everything(amberdex.open("../sent"), kinds=["message"]))


def related(id, relation):
    entries = amberdex.open().related(id, relations=[relation], all_scopes=True).entries
    return [(entry.id, entry.confidence) for entry in entries]


def age_files():
    for path in Path.cwd().rglob("*.*"):
        if ".git" not in path.parts:
            os.utime(path, (1e9, 1e9))


def test_a_rule_that_was_said_in_one_stands_until_it_is_dismissed():
    record(FIRST, stored(turn(1, "Fix the changeset. We only do patch releases.")))
    build()
    (rule,) = run("rules", "--format", "json").json["rules"]
    assert rule["text"] == "We only do patch releases."
    run("rules", "--dismiss", rule["id"])
    assert not run("rules", "--format", "json").json["rules"]


def test_a_fresh_clone_leads_from_a_line_to_its_turn_and_between_commits_and_conversations(shop, monkeypatch):
    wrote = turn(1, f"Retry payments with {TOKEN}", {f"{THEIRS}/src/pay.py": RETRY}, cwd=f"{THEIRS}/src")
    lines = [*wrote, *turn(2, "Now commit that"), *turn(5, "Sort the list with a shell command")]
    record(FIRST, stored(lines[:-2], minute=2, files=["src/pay.py"]))
    record(SECOND, stored(lines, minute=5))
    first = commit("Retry", FIRST, {"src/pay.py": RETRY})
    second = commit("Sort", SECOND, {"src/list.py": "SORTED_SUPPLIERS = ['acme', 'zenith']\n"})
    git(shop.parent, "clone", "--quiet", shop, "clone")
    monkeypatch.chdir(shop.parent / "clone")
    assert build("--commits")["scopes"].keys() == {"project:clone"}
    assert said() == ["s1:u1", "s1:a1", "s1:u2", "s1:a2", "s1:u5", "s1:a5"]
    assert related("src/pay.py:2", "edited_in") == related(first, "edited_in") == [("s1:u1", "strong")]
    assert related(second, "edited_in") == [("s1:u5", "strong")]
    assert related("src/list.py:1", "edited_in") == [("s1:u5", "moderate")]
    assert related("s1:a1", "committed_in") == [(first, "strong"), (second, "strong")]
    assert related("s1:a5", "committed_in") == [(second, "strong"), (first, "strong")]
    assert not any(text in stored_text(Path(".amberdex")) for text in (TOKEN, "store-v2"))
    assert "Changed since" not in run("search", "retry payments").err


def test_every_agent_is_read_from_either_layout_and_in_parts():
    def export(id, text):
        message = {"info": {"id": id, "role": "user"}, "parts": [{"type": "text", "text": text}]}
        return {"info": {"id": "ses_1", "directory": THEIRS}, "messages": [message]}

    sessions = {
        "s1": (jsonl(turn(1, "alder")).strip(), turn(2, "birch")),
        "x": ([codex("session_meta", id="x", cwd=THEIRS), codex("response_item", **item("user", "cedar"))],),
        "g": ({"messages": [gemini("1", "user", "damson")]}, {"messages": [gemini("2", "user", "elder")]}),
        "c": ([copilot_start(), copilot("1", "user.message", content="fir")],),
        "k": ([cursor("user", "<user_query>ginkgo</user_query>")],),
        "ses_1": (export("m1", "hazel"), export("m2", "ilex")),
        "p": (pi("p", ("user", "juniper")),),
        "q": ([qwen("1", "user", "kauri")],),
    }
    folders = (stored(*parts, session=name, number=n) for n, (name, parts) in enumerate(sessions.items()))
    record(THIRD, {name: content for folder in folders for name, content in folder.items()})
    subagent = [claude("z", "assistant", "maple", "old", isSidechain=True)]
    run_together = jsonl(turn(1, 'larch }{"', session="old") * 2).replace("\n", "")
    early = {"full.log": run_together, "tasks/toolu_1/agent-a1.jsonl": subagent}
    record(FIRST, early | {"metadata.json": {"session_id": "2026-01-05-old"}})
    report = build()
    assert (report["warnings"], report["skipped"], list(report["scopes"])) == ([], [], ["project:shop"])
    words = "alder birch cedar damson elder fir ginkgo hazel ilex juniper kauri larch maple".split()
    assert finds(*words) == words
    assert {id.partition(":")[0] for id in said()} == {*sessions, "old"}
    assert [id for id in said() if id.startswith("old:")] == ["old:u1", "old:a1", "old:z"]


def test_only_copies_that_add_something_are_read_and_a_refresh_gives_a_builds_result(monkeypatch):
    sizes, read = [], git_objects.BlobReader.read
    monkeypatch.setattr(git_objects.BlobReader, "read", lambda own, blob: sizes.append(blob.size) or read(own, blob))
    lines, other = turn(1, "alder") + turn(2, "birch") + turn(3, "cedar"), turn(1, "damson", session="s2")

    def transcripts_read():
        found, sizes[:] = [size for size in sizes if size > 200], []
        return found

    # The same id may have another conversation.
    record(FIRST, stored(lines[:2], minute=1) | stored(other, number=1))
    record(SECOND, stored(lines[:4], minute=2))
    age_files()
    build()
    assert transcripts_read() == [len(jsonl(lines[:4])), len(jsonl(other))]
    assert (refresh()["read"], sizes) == (0, [])
    record(THIRD, stored(lines, minute=3))
    refresh()
    assert transcripts_read() == [len(jsonl(lines))]
    refreshed = records(".amberdex")
    assert [refreshed[f"s1:u{n}"].tags for n in (1, 2, 3)] == [[f"checkpoint:{id}"] for id in (FIRST, SECOND, THIRD)]
    build("--out", "../clean")
    assert refreshed == records("../clean")
    git(Path.cwd(), "branch", "-D", BRANCH)
    refresh()
    assert finds("alder", "damson") == ["alder"]


@pytest.mark.parametrize("is_named", [False, True])
def test_a_conversation_that_is_also_here_comes_once_and_is_published_only_if_named(shop, is_named):
    if is_named:
        write(shop, {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "."\ncheckpoints = true\n'})
    record(FIRST, stored(turn(1, "alder REDACTED")) | stored(turn(1, "cedar", session="s2"), session="s2", number=1))
    write(claude_folder(shop), {"s1.jsonl": turn(1, "alder x9f3", cwd=shop) + turn(2, "birch", cwd=shop)})
    assert "conversations that Entire records" in run("setup").out
    assert said() == ["s1:u1", "s1:a1", "s1:u2", "s1:a2", "s2:u1", "s2:a1"]
    assert finds("x9f3") == ([] if is_named else ["x9f3"])
    assert "birch" in run("get", "s1:u1", "--around", "3").out
    assert "cedar" not in stored_text(data_folder())
    assert published() == (["s1:a1", "s1:u1", "s2:a1", "s2:u1"] if is_named else [])
    assert is_named or FIRST not in stored_text(shop.parent / "sent")
    run("remove", "s1:u1", "s2")
    shutil.rmtree(claude_folder(shop))
    record(SECOND, stored(turn(1, "alder REDACTED again") + turn(2, "birch") + turn(3, "damson")))
    run("build")
    assert said() == ["s1:a1", "s1:u2", "s1:a2", "s1:u3", "s1:a3"]
    assert not any(word in all_that_is_stored(shop) for word in ("alder", "cedar"))


def test_a_published_request_has_no_files_from_its_private_copy(shop):
    write(shop, {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "."\ncheckpoints = true\n'})
    record(FIRST, stored(turn(1, "alder", {"a.py": RETRY}, cwd=shop)))
    write(claude_folder(shop), {"s1.jsonl": turn(1, "alder", {"a.py": RETRY, "later.py": RETRY}, cwd=shop)})
    run("setup")
    assert list(records(".amberdex")["s1:u1"].edits) == ["a.py"]


def test_a_config_in_a_subfolder_cannot_publish_them(shop):
    write(shop, {"vendor/amberdex.toml": '[[sources]]\npath = "."\ncheckpoints = true\n', "vendor/a.md": "A\n"})
    record(FIRST, stored(turn(1, "alder")))
    run("build")
    assert (said(), published()) == (["s1:u1", "s1:a1"], [])


def test_stored_text_chooses_no_scope_and_no_place_and_bad_input_is_reported(shop):
    memory = [{"id": "m", "text": "birch", "scope": "user:default"}]
    files = stored(jsonl(turn(1, "alder", {"/etc/passwd": RETRY})) + "{cut", session="../../README.md")
    files |= stored(memory, session="s2", number=1) | {"2/metadata.json": "[", "2/full.jsonl": b"\0\xff"}
    record(FIRST, files)
    report = build()
    assert (list(report["scopes"]), finds("alder", "birch"), len(report["skipped"])) == (["project:shop"], ["alder"], 3)
    assert f"without a usable session_id ({FIRST})" in report["warnings"][0]
    request = records(".amberdex")["s1:u1"]
    assert (Path(request.path).parent, request.edits) == (Path(".entire/checkpoints"), {})


def test_a_partial_clone_is_not_fetched_into_and_a_refresh_reads_what_arrives(shop, monkeypatch):
    record(FIRST, stored(turn(1, "alder")))
    record(THIRD, stored(turn(1, "birch", session="s2"), session="s2"))
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(shop, "config", "uploadpack.allowAnySHA1InWant", "true")
    git(shop.parent, "clone", "--quiet", "--filter=blob:none", shop.as_uri(), "partial")
    monkeypatch.chdir(shop.parent / "partial")
    age_files()
    before = contents(Path(".git/objects"))
    (warning,) = build()["warnings"]
    assert f"partial clone, so 1 checkpoint(s) cannot be read whole ({FIRST})" in warning
    assert contents(Path(".git/objects")) == before
    git(Path.cwd(), "archive", "--output", "../all.tar", f"origin/{BRANCH}")
    refresh()
    assert finds("alder", "birch") == ["alder"]


def test_the_action_fetches_both_layouts_into_a_shallow_clone(shop, monkeypatch):
    git(shop.parent, "clone", "--quiet", "--depth=1", shop.as_uri(), "runner")
    for id, word in ((THIRD, "alder"), (FIRST, "birch")):
        record(id, stored(turn(1, word, session=word), session=word))
        subprocess.run([BASH, FETCH], cwd=shop.parent / "runner", env=os.environ | {"PATH": PATH}, check=True)
    monkeypatch.chdir(shop.parent / "runner")
    assert build()["warnings"] == []
    assert finds("alder", "birch") == ["alder", "birch"]


def test_a_damaged_transcript_costs_only_itself(shop):
    words = " ".join(f"w{n * 7919 % 10007}" for n in range(500))
    record(FIRST, stored(turn(1, words)) | stored(turn(1, "birch", session="s2"), session="s2", number=1))
    hash = git(shop, "rev-parse", f"{BRANCH}:a1/b2c3d4e5f6/0/full.jsonl").strip()
    (loose := shop / ".git/objects" / hash[:2] / hash[2:]).chmod(0o600)
    loose.write_bytes(loose.read_bytes()[:-200])
    report = build()
    assert "git fsck" in json.dumps(report["skipped"] + report["warnings"])
    assert said() == ["s2:u1", "s2:a1"]


def test_outside_a_repository_it_is_an_error_and_without_any_a_warning(shop, monkeypatch):
    assert "has no checkpoints" in build()["warnings"][0]
    monkeypatch.chdir(write(shop.parent / "plain", {"a.md": "A\n"}))
    result = cli("build", "--checkpoints", "--model", "none")
    assert (result.status, "--no-checkpoints" in result.err) == (2, True)


def relative(directory, committed, *paths):
    talk = Conversation(workplace=Workplace(directory), touches=[("r", path, None) for path in paths])
    make_paths_relative(talk, set(committed))
    return [path for _, path, _ in talk.touches]


def test_paths_become_the_repositorys_wherever_it_lay():
    rng = random.Random(1)
    files = ["README.md", "docs/README.md", "src/app/pay.py", "src/a.py"]
    for _ in range(200):
        root, slash = rng.choice([("/home/ana/shop", "/"), ("/w/src/shop", "/"), ("C:\\Users\\Ana\\Shop", "\\")])
        start = root + rng.choice(["", "/src", "/docs"]).replace("/", slash)
        paths = [root + slash + file.replace("/", slash) for file in files]
        committed = rng.sample(files[1:], rng.randint(1, 3))
        assert relative(start, committed, *paths, "/etc/hosts") == files, (start, committed)


def test_paths_in_another_worktree_or_cut_by_entires_redaction():
    assert relative("/a/shop", ["src/a.py"], "/a/shop-fix/src/a.py", "/a/shop/b.py") == ["src/a.py", "b.py"]
    assert relative("/a/shop", ["README.md"], "/a/shop/docs/README.md") == ["docs/README.md"]
    assert relative("/a/shop", ["src/a.test.ts"], "REDACTED.test.ts", "REDACTED.ts") == ["src/a.test.ts"]


def test_a_squashed_commit_names_all_its_checkpoints_and_prose_names_none():
    message = (
        f"Squash\r\n\r\n    Entire-Checkpoint: {FIRST}\r\nSee Entire-Checkpoint: {SECOND}\nEntire-Checkpoint: {THIRD}"
    )
    assert checkpoints_named(message) == [FIRST, THIRD]
