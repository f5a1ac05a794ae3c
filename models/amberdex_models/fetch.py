"""A card's files on this machine: downloaded at the pinned revision, hash-checked, converted if need be."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from amberdex._core.atomic import replacing
from amberdex._core.errors import UnusableIndex
from amberdex._core.format.manifest import ModelSettings, sha256_of
from amberdex_models.cards import Card

_CONVERSION = 1


@dataclass(frozen=True)
class LocalModel:
    settings: ModelSettings
    onnx: Path
    tokenizer: Path


def fetch(card: Card) -> LocalModel:
    tokenizer = _download(card, "tokenizer.json")
    if ready := next((name for name in card.files if name.endswith(".onnx")), None):
        return LocalModel(card.settings, _download(card, ready), tokenizer)
    folder = _conversion_folder(card)
    if not (onnx := _intact_conversion(folder)):
        onnx = convert_into(folder, _download(card, "model.safetensors"), _download(card, "config.json"))
    return LocalModel(card.settings, onnx, tokenizer)


def is_fetched(card: Card) -> bool:
    if "model.safetensors" in card.files:
        return bool(_cached(card, "tokenizer.json") and _intact_conversion(_conversion_folder(card)))
    return all(_cached(card, name) for name in card.files)


def converted(weights: Path, config: Path) -> Path:
    """The int8 ONNX form of a local BERT or ModernBERT checkpoint."""
    folder = cache_folder() / f"{sha256_of(weights)[:16]}-{sha256_of(config)[:8]}-{_CONVERSION}"
    return _intact_conversion(folder) or convert_into(folder, weights, config)


def convert_into(folder: Path, weights: Path, config: Path) -> Path:
    from amberdex_models.convert import convert

    folder.mkdir(parents=True, exist_ok=True)
    model = convert(weights, config)
    path = folder / f"{hashlib.sha256(model).hexdigest()}.onnx"
    with replacing(path) as stream:
        stream.write(model)
    return path


def cache_folder() -> Path:
    if folder := os.environ.get("AMBERDEX_MODELS"):
        return Path(folder)
    from platformdirs import user_cache_path

    # Linux's place serves on any system that has models there.
    as_on_linux = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amberdex" / "models"
    return as_on_linux if as_on_linux.is_dir() else user_cache_path("amberdex", appauthor=False) / "models"


def _conversion_folder(card: Card) -> Path:
    return cache_folder() / f"{card.name}-{card.revision[:12]}-{_CONVERSION}"


def _intact_conversion(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.glob("*.onnx")) if sha256_of(path) == path.stem), None)


def _cached(card: Card, name: str) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(card.repository, name, revision=card.revision)
    return Path(path) if isinstance(path, str) and sha256_of(Path(path)) == card.files[name] else None


def _download(card: Card, name: str) -> Path:
    if path := _cached(card, name):
        return path
    from huggingface_hub import hf_hub_download

    remedy = "Try again with a network, pass --model DIR, or pass --model none to build a lexical index."
    try:
        path = Path(hf_hub_download(card.repository, name, revision=card.revision, force_download=True))
    except Exception as error:  # the hub's client passes on the errors of several HTTP libraries
        cause = type(error.__cause__ or error).__name__
        raise UnusableIndex(
            f"The model {card.name} is not on this machine and cannot be downloaded ({cause}). {remedy}"
        ) from error
    if sha256_of(path) != card.files[name]:
        raise UnusableIndex(f"The download of {card.repository}/{name} does not match its SHA-256. {remedy}")
    return path
