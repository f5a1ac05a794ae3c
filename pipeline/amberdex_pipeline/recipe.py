"""Everything but the documents that decides a segment's bytes."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path

import amberdex
from amberdex._format.manifest import File, ModelEntry
from amberdex._format.tables import DIGEST_BYTES
from amberdex._text.drift import fingerprint
from amberdex_models.cards import RERANKER
from amberdex_models.fetch import LocalModel, fetch
from amberdex_models.resolve import resolve
from amberdex_pipeline.chunk.grammars import PACKAGES
from amberdex_pipeline.clean.spool import Entry
from amberdex_pipeline.config import Config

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
def _software() -> str:
    """Changes with the code and the libraries that shape a segment, so that an upgrade rewrites it."""
    here, read_side = Path(__file__).parent, Path(amberdex.__file__).parent
    shaping = [*here.glob("chunk/*.py"), *here.glob("index/*.py"), here / "document.py", here / "clean/spool.py"]
    shaping += [read_side / "_text/analyzer.py", read_side / "_format/tables.py"]
    code = "".join(sorted(path.read_text(encoding="utf-8") for path in shaping))
    versions = [amberdex.__version__, *map(metadata.version, (*_SHAPING_LIBRARIES, *PACKAGES))]
    return hashlib.sha256(f"{versions}{code}".encode()).hexdigest()
