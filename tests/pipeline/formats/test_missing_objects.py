"""Partial and damaged clones: the rest is indexed, the report says what is not, and a refresh catches up."""

import os
import random
import shutil

import pytest

from file_links import records
from support import cli, git, repository, write

STEPS = ["Start", "Step 1", "Step 2", "Step 3", "Step 4"]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    folder = repository(tmp_path / "shop", {"src/pay.py": "def pay(order):\n    pass\n", "README.md": "# Shop\n"})
    for step in range(1, 5):
        files = {"src/pay.py": f"def pay_in_step_{step}(order, attempts):\n    pass\n"}
        git(write(folder, {"README.md": "# The shop\n"} if step == 3 else files), "add", "--all")
        git(folder, "commit", "--quiet", "--message", STEPS[step])
    monkeypatch.chdir(tmp_path)
    return folder


def run(*arguments):
    result = cli(*arguments, "--format", "json")
    assert result.status == 0, result.err
    return " ".join(result.json["warnings"])


def build(source, out="index"):
    for file in source.rglob("*"):  # so that a refresh trusts their times, and looks no further
        if ".git" not in file.parts:
            os.utime(file, (1e9, 1e9))
    return run("build", source, "--commits", "--model", "none", "--out", out)


def edits(index="index"):
    return {row.title: row.edits for row in records(index).values() if row.kind == "commit"}


def loose(folder, name):
    hash = git(folder, "rev-parse", name).strip()
    return folder / ".git/objects" / hash[:2] / hash[2:]


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize(
    ("name", "within", "kept", "whole", "told"),
    [
        ("HEAD~3:src/pay.py", "", STEPS, ["Start", "Step 3", "Step 4"], "not to lines"),
        ("HEAD~3:src", "", STEPS, ["Start", "Step 3", "Step 4"], "no files"),
        ("HEAD~3^{tree}", "src", ["Start", "Step 4"], ["Start", "Step 4"], "left out"),
        ("HEAD~3", "", STEPS[2:], STEPS[3:], "left out"),
        ("HEAD", "", [], [], "left out"),
    ],
)
def test_one_object_costs_only_what_needs_it(shop, name, within, kept, whole, told, is_damaged):
    build(shop / within, "complete")
    file, complete = loose(shop, name), edits("complete")
    content = file.read_bytes()
    file.unlink()
    if is_damaged:
        file.write_bytes(b"damaged")
    assert told in build(shop / within)
    assert sorted(edits()) == kept
    assert sorted(title for title, own in edits().items() if own == complete[title]) == whole
    assert any(row.kind == "code" for row in records("index").values())
    file.unlink(missing_ok=True)
    file.write_bytes(content)
    run("refresh", "--index", "index")
    assert edits() == complete


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
@pytest.mark.parametrize("within", ["", "src"])
def test_a_partial_clone_catches_up(shop, tmp_path, left_out, within):
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", f"--filter={left_out}", shop.as_uri(), "clone")
    clone = tmp_path / "clone"
    packs = set(clone.glob(".git/objects/pack/*"))
    assert "partial clone" in build(clone / within)
    assert set(clone.glob(".git/objects/pack/*")) == packs
    assert within or sorted(edits()) == STEPS
    git(clone, "log", "--patch")
    run("refresh", "--index", "index")
    assert not build(shop / within, "complete")
    assert edits() == edits("complete")
    assert not build(clone / within)


def test_any_objects_may_be_missing(shop, tmp_path):
    git(shop, "checkout", "--quiet", "-b", "side", "HEAD~2")
    git(write(shop, {"side.py": "side = 1\n"}), "add", "--all")
    git(shop, "commit", "--quiet", "--message", "Aside")
    git(shop, "merge", "--quiet", "--message", "Join both", "@{-1}")
    build(shop, "complete")
    objects = shop / ".git/objects"
    shutil.copytree(objects, tmp_path / "saved")
    for seed in range(6):
        for file in random.Random(seed).sample(sorted(objects.glob("??/*")), 3):
            file.unlink()
        warnings = build(shop, f"index{seed}")
        assert "missing" in warnings or edits(f"index{seed}") == edits("complete")
        for file in (tmp_path / "saved").glob("??/*"):
            if not (place := objects / file.parent.name / file.name).exists():
                shutil.copy(file, place)
        run("refresh", "--index", f"index{seed}")
        assert edits(f"index{seed}") == edits("complete")
