"""Destinations that release 1.0 published to."""

import shutil
from pathlib import Path

import pytest

import amberdex
from amberdex_pipeline.ship.migration import migrate_destination
from amberdex_pipeline.ship.targets import Conflict, open_target
from support import build_at, cli, contents, manifest, write

WORDS = ("one", "two", "three")


def records(word, scope="A"):
    return {"r.jsonl": [{"id": "a", "text": word, "scope": scope}]}


@pytest.fixture(scope="module")
def old_site(first_release, tmp_path_factory):
    root = tmp_path_factory.mktemp("published")
    for word in WORDS:
        first_release("build", write(root / "src", records(word)), "--out", root / word, "--model", "none")
        first_release("publish", root / "site", "--index", root / word)
    return root / "site"


@pytest.fixture
def site(old_site):
    return str(shutil.copytree(old_site, "site"))


@pytest.fixture(params=["folder", "s3"])
def destination(request, site):
    if request.param == "folder":
        return site
    with open_target(bucket := request.getfixturevalue("bucket")) as target:
        for path in filter(Path.is_file, Path(site).rglob("*")):
            target.write(path.relative_to(site).as_posix(), path)
    return bucket


def says(destination):
    index = amberdex.open(destination)
    assert index.verify().ok
    return index.get("a", scopes=["A"]).text


def history(destination):
    """What it serves, and then after each rollback."""
    said = [says(destination)]
    while cli("publish", destination, "--rollback").status == 0:
        said.append(says(destination))
    return said


def held(destination):
    with open_target(destination) as target:
        return {name: target.read(name)[0] for name in ["manifest.json", *target.list("data"), *target.list("builds")]}


def test_every_kept_build_is_migrated_and_nothing_old_stays(destination):
    before = held(destination)
    assert "amberdex migrate" in cli("search", "one", "--index", destination).err
    assert "amberdex migrate" in cli("publish", destination, "--list").err
    assert cli("migrate", "--index", destination, "--format", "json").json["previous_format_version"] == 1
    after = held(destination)
    assert before.keys() & after.keys() == {"manifest.json"}
    assert (cli("migrate", "--index", destination).status, held(destination)) == (0, after)
    assert [line.split()[1:] for line in cli("publish", destination, "--list").out.splitlines()] == [
        ["-", "-", "A"]
    ] * 3
    assert history(destination) == ["three", "two", "one"]


def test_a_publish_migrates_the_earlier_builds_unless_it_is_refused(destination):
    before = held(destination)
    build_at(write(Path("src"), records("other", scope="B")), Path("index"))
    assert (cli("publish", destination, "--index", "index").status, held(destination)) == (2, before)
    build_at(write(Path("src"), records("four")), Path("index"))
    assert cli("publish", destination, "--index", "index").status == 0
    assert history(destination) == ["four", "three", "two"]


def test_a_rollback_migrates_first(site):
    assert (cli("publish", site, "--rollback").status, says(site)) == (0, "two")


def test_a_damaged_kept_build_is_dropped_and_a_damaged_served_one_can_only_be_replaced(old_site, site):
    def damage(folder, word):
        Path(folder, manifest(old_site.with_name(word))["segments"][0]["files"]["chunks"]["path"]).write_bytes(b"x")

    damage(shutil.copytree(site, "served"), "three")
    before = contents(Path("served"))
    assert (cli("migrate", "--index", "served").status, contents(Path("served"))) == (3, before)
    build_at(write(Path("src"), records("four")), Path("index"))
    assert (cli("publish", "served", "--index", "index").status, history("served")) == (0, ["four"])
    damage(site, "one")
    assert "no longer kept" in cli("migrate", "--index", site).err
    assert history(site) == ["three", "two"]


class Killed(Exception):
    pass


class Interrupted:
    """A target on which `act` comes before the change with this number. One table stands for all of a build's files."""

    def __init__(self, target, number, act):
        self._target, self._remaining, self._act = target, number, act

    def __getattr__(self, name):
        def call(subject, *others):
            is_counted = not str(subject).startswith("data/") or ".terms." in subject
            if name in ("write", "delete", "swap_manifest") and is_counted:
                self._remaining -= 1
                if self._remaining == -1:
                    self._act()
            return getattr(self._target, name)(subject, *others)

        return call


def test_a_run_that_is_killed_at_any_change_is_finished_by_the_next(old_site, site):
    def kill():
        raise Killed

    cli("migrate", "--index", site)
    expected = {name: content.rstrip() for name, content in held(site).items()}
    for number in range(100):
        copy = str(shutil.copytree(old_site, f"killed-{number}"))
        try:
            with open_target(copy) as target:
                migrate_destination(Interrupted(target, number, kill))
            break
        except Killed:
            served = manifest(Path(copy))
        assert all(Path(copy, file["path"]).exists() for file in served["segments"][0]["files"].values())
        assert cli("migrate", "--index", copy).status == 0
        found = {name: content.rstrip() for name, content in held(copy).items() if "pruning-" not in name}
        assert found == expected, number
    assert 10 < number < 99


@pytest.mark.parametrize("number", [2, 7])
@pytest.mark.parametrize("destination", ["s3"], indirect=True)
def test_a_publisher_that_gets_ahead_stands(destination, number):
    build_at(write(Path("src"), records("four")), Path("index"))
    with open_target(destination) as target, pytest.raises(Conflict):
        migrate_destination(Interrupted(target, number, lambda: cli("publish", destination, "--index", "index")))
    assert history(destination)[:3] == ["four", "three", "two"]


def test_a_location_that_cannot_be_migrated_is_refused(bucket):
    for location, status in (("https://localhost/index", 2), ("nothing", 3), (bucket, 3)):
        assert cli("migrate", "--index", location).status == status
    assert not Path("nothing").exists()
