"""Two clones are one project, whatever their folders are called, and two projects never are."""

import json
import random
import shutil

import pytest

import amberdex
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.manifest import TABLES, File, Guide, Repository, SegmentEntry, compose_manifest
from amberdex._core.store.clones import joint_names
from amberdex._visibility import Grant
from projects import hits, run
from support import build_at, git, manifest, repository, write

FILES = {"README.md": "Payments are retried twice.\n", "docs/plans.md": "Move to zanzibar.\n"}
REMOTE = "https://example.com/team/shop"
TABLE_FILES = dict.fromkeys(TABLES, File(f"data/{0:032}.a.b", 0, "", Guide(0, 0, "")))


@pytest.fixture
def origin(tmp_path):
    return repository(tmp_path / "origin/shop", FILES)


def clone(origin, folder, remote=REMOTE, *flags, files=None, **rules):
    """Returns its index."""
    git(origin, "clone", "--quiet", *flags, f"file://{origin}", folder)
    if remote is None:
        git(folder, "remote", "remove", "origin")
    elif remote:
        git(folder, "remote", "set-url", "origin", remote)
    build_at(write(folder, files or {}), folder / ".amberdex", rules=rules)
    return folder / ".amberdex"


def scopes(*indexes):
    return amberdex.open(indexes).status(all_scopes=True).scopes


def test_a_teammate_gets_both_with_no_flags(origin, tmp_path, monkeypatch):
    git(origin, "commit", "--quiet", "--allow-empty", "--message", "More")
    secret = "https://x-access-token:hunter2@example.com/Team/shop.git"
    team = clone(origin, tmp_path / "ci/shop", secret, "--depth=1", files={"new.md": "A quokka was merged."})
    own = clone(origin, tmp_path / "my-shop", "git@example.com:team/shop.git", files={"README.md": "Retried thrice."})
    monkeypatch.chdir(own.parent)
    monkeypatch.setenv("AMBERDEX_INDEX", f"{own},{team}")
    assert [(hit["id"], hit["scope"]) for hit in hits("quokka")] == [("new.md", "project:my-shop")]
    assert [hit["snippet"] for hit in hits("retried")] == ["Retried thrice."]
    assert len(hits("zanzibar")) == len(hits("thrice", "--scope", "project:shop")) == 1
    assert run("status", "--format", "json").json["documents"] == 3
    assert amberdex.open().get("new.md").scope == "project:my-shop"
    monkeypatch.setenv("AMBERDEX_INDEX", f"{team},{own}")
    assert [hit["scope"] for hit in hits("quokka")] == ["project:shop"]
    said = json.dumps(manifest(team))
    assert not [word for word in ("hunter2", "example.com", str(tmp_path)) if word in said]
    assert manifest(team)["repositories"]["project:shop"].keys() == {"remote"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ssh://git@ssh.github.com:443/team/shop.git", "https://github.com/team/shop/"),
        ("git@ssh.dev.azure.com:v3/org/web/shop", "https://org@dev.azure.com/org/web/_git/shop"),
        ("ssh://git@example.com:7999/web/shop.git", "https://example.com/scm/web/shop.git?token=1"),
        ("", ""),
    ],
)
def test_a_remote_has_several_spellings(origin, tmp_path, one, other):
    assert scopes(clone(origin, tmp_path / "a", one), clone(origin, tmp_path / "b", other)) == ["project:a"]


@pytest.mark.parametrize("has_remote", [False, True])
def test_a_clone_of_a_folder_is_that_folder_s_project(origin, tmp_path, has_remote):
    if has_remote:
        git(origin, "remote", "add", "origin", REMOTE)
    build_at(origin, tmp_path / "team")
    assert scopes(clone(origin, tmp_path / "mine", ""), tmp_path / "team") == ["project:mine"]


@pytest.mark.parametrize("remotes", [(REMOTE, f"{REMOTE}2"), (None, None), (REMOTE, None), ("", None)])
def test_projects_from_one_template_stay_apart(origin, tmp_path, remotes):
    indexes = (clone(origin, tmp_path / name, remote) for name, remote in zip("ab", remotes, strict=True))
    assert scopes(*indexes) == ["project:a", "project:b"]


def test_projects_with_one_folder_name_stay_apart_unless_the_scope_was_chosen(origin, tmp_path, monkeypatch):
    own = clone(origin, tmp_path / "a/shop")
    other = clone(origin, tmp_path / "b/shop", f"{REMOTE}2", files={"new.md": "A quokka."})
    monkeypatch.chdir(own.parent)
    monkeypatch.setenv("AMBERDEX_INDEX", f"{own},{other}")
    assert not hits("quokka")
    assert [hit["scope"] for hit in hits("quokka", "--all-scopes")] == ["project:shop~2"]
    build_at(other.parent, other, rules={"scope": "project:shop"})
    assert hits("quokka")


def test_a_folder_of_a_repository_is_not_all_of_it(origin, tmp_path):
    own = clone(origin, tmp_path / "a")
    build_at(tmp_path / "a/docs", tmp_path / "docs")
    assert scopes(own, tmp_path / "docs") == ["project:a", "project:docs"]


def test_a_key_gains_nothing_from_a_clone_that_it_does_not_name(origin, tmp_path):
    own = clone(origin, tmp_path / "my-shop", files={"mine.md": "A quokka."})
    both = amberdex.open([own, clone(origin, tmp_path / "shop")])
    team_s = both._restricted(Grant(frozenset({"project:shop"})))
    assert [hit.scope for hit in team_s.search("zanzibar").hits] == ["project:shop"]
    assert not team_s.search("quokka", all_scopes=True).hits
    with pytest.raises(InvalidRequest, match="Unknown scope"):
        team_s.search("quokka", scopes=["project:my-shop"])
    assert both._restricted(Grant(frozenset({"project:shop", "project:my-shop"}))).search("quokka").hits


def test_a_copy_elsewhere_gives_the_same_build(origin, tmp_path):
    assert manifest(clone(origin, tmp_path / "a/shop")) == manifest(clone(origin, tmp_path / "b/shop", f"{REMOTE}.git"))


def test_a_damaged_clone_is_left_out(origin, tmp_path):
    own, team = clone(origin, tmp_path / "my-shop"), clone(origin, tmp_path / "shop", files={"new.md": "A quokka."})
    shutil.rmtree(team / "data")
    response = amberdex.open([own, team]).search("zanzibar")
    assert response.hits and "Index 2 is left out" in " ".join(response.warnings)


def test_scopes_share_a_name_exactly_if_they_share_a_remote():
    for seed in range(200):
        chance, manifests = random.Random(seed), {}
        for position in range(chance.randint(2, 5)):
            count = chance.randint(1, 3)
            remotes = dict(zip(chance.sample("abcd", count), chance.sample("wxyz", count), strict=True))
            known = {scope: Repository(remote, chance.choice(["", "template"])) for scope, remote in remotes.items()}
            segments = [SegmentEntry(scope, False, "", 0, 0, 0, 0, 0, TABLE_FILES) for scope in remotes]
            manifests[position] = compose_manifest("english", "", [], None, None, None, segments, repositories=known)
        pairs = {(name, manifests[n].repositories[scope].remote) for (n, scope), name in joint_names(manifests).items()}
        assert len(pairs) == len({name for name, _ in pairs}) == len({remote for _, remote in pairs}), seed
