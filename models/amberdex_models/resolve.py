"""What `--model` names: a card, a folder, or none."""

import json
from pathlib import Path
from typing import Any

from amberdex._core.errors import AmberdexError, InvalidRequest, UnusableIndex, choices, quoted
from amberdex._core.format.manifest import ModelSettings
from amberdex._core.text.encoder import Encoder
from amberdex_models.calibrate import calibrate
from amberdex_models.cards import CARDS, NO_MODEL, find_card
from amberdex_models.fetch import LocalModel, converted, fetch

_SETTINGS_FILE = "amberdex-model.json"
_SETTINGS = {"name": str, "window": int, "pooling": str, "query_prefix": str, "document_prefix": str}
_ONNX_FILES = ("model_quantized.onnx", "onnx/model_quantized.onnx", "model.onnx", "onnx/model.onnx", "*.onnx")
_WINDOW = 256


def resolve(name: str) -> LocalModel | None:
    if name.lower() == NO_MODEL:
        return None
    card = find_card(name)
    if card and not card.reranks:
        return fetch(card)
    if not card and Path(name).is_dir():
        return _from_folder(Path(name))
    known = choices(card.name for card in CARDS if not card.reranks)
    raise InvalidRequest(f"{quoted(name)} is not an embedding model. --model takes a folder, none, or: {known}.")


def _from_folder(folder: Path) -> LocalModel:
    tokenizer, weights = folder / "tokenizer.json", folder / "model.safetensors"
    onnx = next((path for pattern in _ONNX_FILES for path in sorted(folder.glob(pattern))), None)
    remedy = "Give a folder with tokenizer.json and an .onnx file or (Modern)BERT safetensors, or pass --model none."
    if not tokenizer.is_file() or not (onnx or weights.is_file()):
        raise UnusableIndex(f"{folder} holds no model. {remedy}")
    try:
        onnx = onnx or converted(weights, folder / "config.json")
        encoder = Encoder.load(_folder_settings(folder), onnx, tokenizer)
        dimension = len(encoder.embed_document("a full window " * encoder.settings.window))
        settings = encoder.settings._replace(
            dimension=dimension,
            calibration=calibrate(lambda text: encoder.embed_query(text)[0], encoder.embed_document),
        )
    except AmberdexError:
        raise
    except Exception as error:  # onnxruntime and tokenizers raise bare Exception subclasses
        raise UnusableIndex(f"The model in {folder} cannot be run ({quoted(str(error))}). {remedy}") from error
    return LocalModel(settings, onnx, tokenizer)


def _folder_settings(folder: Path) -> ModelSettings:
    def read(name: str) -> Any:
        return json.loads((folder / name).read_text(encoding="utf-8-sig")) if (folder / name).is_file() else {}

    values: dict[str, Any] = {
        "name": folder.resolve().name,
        "window": min(read("sentence_bert_config.json").get("max_seq_length") or _WINDOW, _WINDOW),
        "pooling": "cls" if read("1_Pooling/config.json").get("pooling_mode_cls_token") else "mean",
    }
    for key, value in read(_SETTINGS_FILE).items():
        if type(value) is not _SETTINGS.get(key):
            keys = choices(f"{key} ({kind.__name__})" for key, kind in _SETTINGS.items())
            raise InvalidRequest(f"{folder / _SETTINGS_FILE}: {quoted(key)} is wrong. The keys are: {keys}.")
        values[key] = value
    if values["pooling"] not in ("mean", "cls") or values["window"] < 64:
        raise InvalidRequest(f"{folder / _SETTINGS_FILE}: set pooling to mean or cls, and window to 64 or more.")
    return ModelSettings(dimension=0, **values)
