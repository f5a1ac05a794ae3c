"""What a release must keep. Add to public_interface.json and artifacts/frozen; never change or remove."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

import amberdex
from amberdex._format.manifest import FORMAT_VERSION
from amberdex._request import OPERATIONS
from amberdex._serve.routes import ROUTES
from amberdex._store import vectors
from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import fetch
from amberdex_pipeline.build import build
from amberdex_pipeline.config import load
from support import ROOT, flags_by_command, manifest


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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_frozen_index_opens_whole(version, tmp_path, monkeypatch):
    frozen, model = ROOT / f"artifacts/frozen/{version}", fetch(DEFAULT)
    folder = shutil.copytree(frozen / "index", tmp_path / "index")
    for role, file in manifest(folder)["model"]["files"].items():
        shutil.copyfile(getattr(model, role), folder / file["path"])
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
        assert response.warnings == []
        for wanted, hit in zip(search["first"], response.hits[:1], strict=True):
            assert wanted.items() <= hit.to_dict().items()
    assert len(load(frozen / "amberdex.toml").sources) == 4

    # The frozen sketch is too small for a search to use, so it is asked directly.
    monkeypatch.setattr(vectors, "_OVERFETCH", 1)
    snapshot = index._builds.current()
    stored = snapshot.segment(next(s for s in snapshot.manifest.segments if "sketch" in s.files)).vectors
    for chunk, vector in enumerate(stored.codes.view("<f2").astype("f4")):
        assert list(stored.nearest(vector, 1, None)) == [chunk]

    rebuilt = build(load(ROOT / "docs/example/amberdex.toml"), folder)
    assert rebuilt.reused
    assert amberdex.open(folder).verify().ok
