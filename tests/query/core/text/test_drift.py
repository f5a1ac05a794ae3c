"""An index whose terms another installation made."""

import json
from unittest import mock

import pytest
import Stemmer

import amberdex
from amberdex._core.format import manifest as manifest_module
from amberdex._core.text import analyzer, drift
from amberdex_pipeline.build import steps as building
from amberdex_pipeline.index import counting, recipe
from support import cli, ids, manifest, notes

RECORDS = notes(retry="the retry interval is short", keys="zebra signing keys", staff="an intern is interviewed")
REAL_STEMMER = Stemmer.Stemmer


class OtherStemmer:
    """Takes the opposite side from the installed release on where to cut `interval`."""

    def __init__(self, *arguments):
        self.real = REAL_STEMMER(*arguments)

    def stemWord(self, word):
        stem = self.real.stemWord(word)
        return {"interv": "interval", "interval": "interv"}.get(stem, stem)


def other_stemmer():
    return mock.patch.object(Stemmer, "Stemmer", OtherStemmer)


def other_version():
    return mock.patch.object(Stemmer, "version", lambda: "99.0.0")


@pytest.fixture(autouse=True)
def fingerprints_are_not_remembered(monkeypatch):
    for module in (drift, building, recipe):
        monkeypatch.setattr(module, "fingerprint", getattr(module.fingerprint, "__wrapped__", module.fingerprint))
    monkeypatch.setattr(counting, "_word_analysis", counting._word_analysis.__wrapped__)


def edit_analyzer(folder, **changes):
    content = manifest(folder)
    content["analyzer"] = {key: value for key, value in (content["analyzer"] | changes).items() if value is not None}
    content["build_id"] = manifest_module._build_id(content)
    (folder / "manifest.json").write_text(json.dumps(content))
    return amberdex.open(folder)


def test_the_fingerprint_is_the_same_on_every_python():
    assert drift.fingerprint(analyzer.NO_STEMMER) == "746ad414e4a3c73e"
    assert drift.fingerprint("english") in {"f082506c7d662da4", "88976940df5a5e13"}  # PyStemmer 3.0 and 3.1


@pytest.mark.parametrize("installation", [other_stemmer, other_version])
def test_another_fingerprint_is_in_every_response_and_fails_verify(build, tmp_path, installation):
    with installation():
        build({"records.jsonl": RECORDS})
    index = amberdex.open(tmp_path / "index")
    search = index.search("zebra", mode="lexical")
    assert ids(search) == ["keys"]
    for response in (search, index.search(""), index.get("keys"), index.pack("zebra"), index.status()):
        assert sum("PyStemmer" in warning and "amberdex build" in warning for warning in response.warnings) == 1
    verified = cli("verify", "--index", tmp_path / "index")
    assert verified.status == 3
    assert "PyStemmer" in verified.err


def test_without_stemming_the_stemmer_s_release_does_not_matter(build, tmp_path):
    with other_stemmer(), other_version():
        build({"records.jsonl": RECORDS}, stemmer="none")
    index = amberdex.open(tmp_path / "index")
    assert index.search("interval", mode="lexical").warnings == []
    assert index.verify().ok


def test_a_stemmer_that_is_not_installed_is_named(build, tmp_path):
    build({"records.jsonl": RECORDS})
    index = edit_analyzer(tmp_path / "index", stemmer="klingon")
    assert "klingon" in index.get("keys").warnings[0]
    assert index.verify().faults == index.get("keys").warnings
