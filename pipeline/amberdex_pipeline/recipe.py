"""Everything but the documents that decides a segment's bytes."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path

from amberdex._format.manifest import FORMAT_VERSION, File, ModelEntry
from amberdex._format.vocabulary import DIGEST_BYTES
from amberdex._text.drift import fingerprint
from amberdex_models.cards import RERANKER
from amberdex_models.fetch import LocalModel, fetch
from amberdex_models.resolve import resolve
from amberdex_pipeline.chunk.grammars import PACKAGES
from amberdex_pipeline.clean.spool import Entry
from amberdex_pipeline.config import Config

# Raise it when the same documents give other chunks or tables, so that an upgrade rewrites every segment.
# tests/project/test_promises.py notices when that is due.
REVISION = 1
_SHAPING_LIBRARIES = ("tree-sitter", "markdown-it-py", "tokenizers", "PyStemmer", "pyarrow", "faiss-cpu")


class Recipe:
    def __init__(self, config: Config, model: ModelEntry | None) -> None:
        parts = (
            _software(),
            config.stemmer,
            fingerprint(config.stemmer),
            model and (model.settings, sorted(model.files.items())),
        )
        self._digest = hashlib.sha256(repr(parts).encode()).digest()

    def of_document(self, entry: Entry) -> bytes:
        """A hash of everything that decides the document's chunks."""
        return hashlib.sha256(self._digest + entry.digest()).digest()[:DIGEST_BYTES]

    def of_segment(self, entries: list[Entry]) -> str:
        return hashlib.sha256(self._digest + b"".join(entry.digest() for entry in entries)).hexdigest()[:32]


def models_of(config: Config) -> tuple[LocalModel | None, LocalModel | None]:
    """The embedding model and the reranker."""
    return resolve(config.model), fetch(RERANKER) if config.rerank else None


def model_entry(model: LocalModel | None, place: Callable[[Path, str], File]) -> ModelEntry | None:
    if not model:
        return None
    files = {"onnx": place(model.onnx, "model.onnx"), "tokenizer": place(model.tokenizer, "tokenizer.json")}
    return ModelEntry(model.settings, files)


@cache
def _software() -> tuple[object, ...]:
    return REVISION, FORMAT_VERSION, *map(metadata.version, (*_SHAPING_LIBRARIES, *PACKAGES))
