import json
import shutil
from dataclasses import replace

import pytest

import amberdex
from amberdex._core.text.encoder import Encoder
from amberdex_models.calibrate import calibrate
from amberdex_models.cards import CARDS, DEFAULT, E5, MULTILINGUAL
from amberdex_models.fetch import fetch
from amberdex_models.resolve import resolve
from support import cli, ids, notes


def encoder(card):
    model = fetch(card)
    return Encoder.load(model.settings, model.onnx, model.tokenizer)


@pytest.mark.parametrize("card", [DEFAULT, E5, MULTILINGUAL], ids=lambda card: card.name)
def test_a_card_s_calibration_is_what_its_model_gives(card):
    """The cards hold what the checked conversions gave, so this also catches a conversion that goes wrong."""
    model = encoder(card)
    measured = calibrate(lambda text: model.embed_query(text)[0], model.embed_document)
    assert measured == pytest.approx(card.settings.calibration, abs=0.015)


def test_e5_gets_its_prefixes():
    model = encoder(E5)
    assert 0.8 < model.embed_query("kiln")[0] @ model.embed_document("kiln") < 0.99


def test_the_multilingual_model_crosses_languages(index_of):
    index = index_of(
        notes(keys="Signing keys are renewed every ninety days.", lunch="Lunch is at noon."), "multilingual"
    )
    assert ids(index.search("¿cada cuánto se renuevan las claves de firma?")) == ["keys"]


def test_a_download_with_another_hash_is_refused():
    with pytest.raises(amberdex.UnusableIndex, match="SHA-256"):
        fetch(replace(DEFAULT, files=DEFAULT.files | {"tokenizer.json": "0" * 64}))


def test_a_local_folder(tmp_path, index_of):
    folder, model = tmp_path / "mine", fetch(DEFAULT)
    folder.mkdir()
    with pytest.raises(amberdex.UnusableIndex, match="holds no model"):
        resolve(str(folder))
    shutil.copy(model.tokenizer, folder / "tokenizer.json")
    (folder / "model.onnx").write_bytes(b"junk")
    with pytest.raises(amberdex.UnusableIndex, match="cannot be run"):
        resolve(str(folder))
    shutil.copyfile(model.onnx, folder / "model.onnx")
    (folder / "amberdex-model.json").write_text(json.dumps({"window": 128}))
    assert (resolve(str(folder)).settings.window, resolve(str(folder)).settings.dimension) == (128, 384)
    response = index_of(notes(car="The automobile is red.", tea="Tea at five."), str(folder)).search("car colour")
    assert (response.model, ids(response)) == ("mine", ["car"])


def test_the_command_lists_and_fetches():
    assert [row["name"] for row in cli("models", "--format", "json").json] == [card.name for card in CARDS]
    assert cli("models", "fetch", "reranker", "--format", "json").json[0]["fetched"]
    assert DEFAULT.name in cli("models", "fetch", "gpt").err
