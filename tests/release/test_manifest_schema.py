import copy
import json

import jsonschema

from support import ROOT, cli, manifest, notes, write

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "artifacts/manifest.schema.json").read_text()))


def test_version_1_needs_no_lookups_or_guides():
    SCHEMA.validate(manifest(ROOT / "artifacts/frozen/1/index"))


def test_version_2_needs_them_in_every_part(tmp_path):
    cli("build", write(tmp_path / "src", {"a.jsonl": notes(a="kiln", b="glaze")}), "--out", "index", "--model", "none")
    whole = manifest(tmp_path / "index")
    write(tmp_path / "src", {"c.md": "clay"})
    cli("refresh", "--index", "index")
    for valid, files_of in (
        (whole, lambda given: given["segments"][0]["files"]),
        (manifest(tmp_path / "index"), lambda given: given["segments"][0]["parts"][1]["files"]),
    ):
        SCHEMA.validate(valid)
        without_lookups, without_a_guide = copy.deepcopy(valid), copy.deepcopy(valid)
        del files_of(without_lookups)["lookups"], files_of(without_a_guide)["terms"]["guide"]
        assert not SCHEMA.is_valid(without_lookups)
        assert not SCHEMA.is_valid(without_a_guide)
