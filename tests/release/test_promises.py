"""What a release must keep. Add to public_interface.json and artifacts/frozen; never change or remove."""

import dataclasses
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import amberdex
import frozen_setup
from amberdex._core.format.vectors import decode
from amberdex._request import OPERATIONS
from amberdex._serve.routes import ROUTES
from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import cache_folder, fetch
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.common.revision import REVISION
from amberdex_pipeline.config import load
from support import ROOT, cli, flags_by_command, git, manifest


def test_the_public_interface_is_the_pinned_one():
    public = {name: getattr(amberdex, name) for name in amberdex.__all__}
    results = {name: value for name, value in public.items() if dataclasses.is_dataclass(value)}
    assert json.loads(Path(__file__).with_name("public_interface.json").read_text()) == {
        "names": amberdex.__all__,
        "methods": [name for name in dir(amberdex.Index) if not name.startswith("_")],
        "fields": {name: [field.name for field in dataclasses.fields(value)] for name, value in results.items()},
        "flags": flags_by_command(),
        "parameters": {
            operation: [*table, *(f"{name}={choice}" for name, entry in table.items() for choice in entry.choices)]
            for operation, table in OPERATIONS.items()
        },
        "routes": {route: list(methods) for route, methods in ROUTES.items()},
    }
    assert [path.stem for path in Path(amberdex.__path__[0]).glob("[!_]*.py")] == ["aws_lambda"]


def test_all_of_the_first_release_s_interface_is_still_there(first_release_files):
    def names(interface):
        groups = {key: value if isinstance(value, dict) else {"": value} for key, value in interface.items()}
        return {(key, owner, name) for key, group in groups.items() for owner, own in group.items() for name in own}

    pinned = Path(__file__).with_name("public_interface.json")
    first = json.loads((first_release_files / "tests/project" / pinned.name).read_text())
    assert names(first) < names(json.loads(pinned.read_text()))


def with_its_model(folder):
    for role, file in manifest(folder)["model"]["files"].items():
        shutil.copyfile(getattr(fetch(DEFAULT), role), folder / file["path"])
    return folder


def giving_the_answers_of(frozen, folder):
    index, expected = amberdex.open(folder), json.loads((frozen / "expected.json").read_text(encoding="utf-8"))
    assert index.verify().ok
    assert index.status(all_scopes=True, include_global=True, include_archived=True).documents == len(
        expected["documents"]
    )
    for document in expected["documents"]:
        found = index.get(document["id"], scopes=[document["scope"]], include_archived=True).to_dict()
        assert document.items() <= found.items()
    for search in expected["searches"]:
        response = index.search(**search["request"])
        assert len(response.warnings) == bool(response.draft_vectors)
        for wanted, hit in zip(search["first"], response.hits[:1], strict=True):
            assert wanted.items() <= hit.to_dict().items()
    for linked in expected.get("links", ()):
        entries = index.related(linked["id"], scopes=["project:shop"]).entries
        assert {(relation, id) for relation, id, _ in linked["entries"]} <= {(e.relation, e.id) for e in entries}
    if "rules" in expected:
        entries = index.brief(scopes=["project:shop"]).entries
        assert {entry.text for entry in entries if entry.type in ("rule", "said")} == set(expected["rules"])
    return index


@pytest.mark.parametrize("version", sorted(int(path.parent.name) for path in ROOT.glob("artifacts/frozen/*/index")))
def test_a_frozen_index_opens_whole(version, tmp_path):
    frozen = ROOT / f"artifacts/frozen/{version}"
    folder = with_its_model(shutil.copytree(frozen / "index", tmp_path / "index"))
    assert cli("migrate", "--index", folder).status == 0
    index = giving_the_answers_of(frozen, folder)
    assert len(load(frozen / "amberdex.toml").sources) == 4

    # The frozen sketch is too small for a search to use, so it is asked directly.
    snapshot = index._builds.current()
    entry = next(segment for segment in snapshot.manifest.stored if "sketch" in segment.files)
    exact, sketch = snapshot.open_segment(entry).vectors
    for chunk, vector in enumerate(decode(exact.codes(np.arange(entry.chunks)))):
        assert list(sketch.nearest(vector, 1, None)) == [chunk]

    rebuilt = build(load(ROOT / "docs/example/amberdex.toml"), folder)
    assert rebuilt.reused
    assert amberdex.open(folder).verify().ok


def test_a_frozen_data_folder_opens_whole_and_outlives_its_index(tmp_path, monkeypatch):
    """Release 2.0 ran `setup`, `add`, `remove`, `remember`, `forget` and `rules --dismiss`. One transcript is gone."""
    frozen = ROOT / "artifacts/frozen/2-data"
    monkeypatch.setenv("AMBERDEX_MODELS", str(cache_folder()))
    monkeypatch.delenv("AMBERDEX_DATA")
    monkeypatch.chdir(shop := frozen_setup.lay_out(tmp_path, monkeypatch, frozen / "home"))
    git(shop, "remote", "add", "origin", "https://example.com/shop.git")
    folder = with_its_model(shop / ".amberdex")
    giving_the_answers_of(frozen, folder)
    assert cli("publish", tmp_path / "sent").status == 0
    sent = amberdex.open(tmp_path / "sent").search("", all_scopes=True, include_global=True, include_archived=True)
    assert {hit.path for hit in sent.hits} == {
        None,
        ".agents/memories/mem-ca838483.md",
        "src/pay.py",
        "tests/test_pay.py",
    }

    shutil.rmtree(folder)
    assert cli("build").status == 0
    giving_the_answers_of(frozen, folder)


def test_the_revision_rises_whenever_the_same_documents_give_other_tables(example):
    """Otherwise an upgrade would keep segments that a clean build would write differently."""
    rows = [
        pq.read_table(example / file["path"]).to_pylist()
        for segment in manifest(example)["segments"]
        for role, file in sorted(segment["files"].items())
        if role in ("documents", "chunks", "lookups")
    ]
    without_digests = [{key: value for key, value in row.items() if key != "digest"} for table in rows for row in table]
    assert (REVISION, hashlib.sha256(ascii(without_digests).encode()).hexdigest()[:16]) == (8, "cc082f3932205402")
