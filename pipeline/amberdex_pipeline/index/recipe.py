"""Everything but the documents that decides a segment's bytes."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from amberdex._core.format.manifest import FORMAT_VERSION, File, ModelEntry, input_hash
from amberdex._core.format.notes import read_note
from amberdex._core.format.vocabulary import DIGEST_BYTES
from amberdex._core.text.drift import fingerprint
from amberdex_models.cards import RERANKER
from amberdex_models.fetch import LocalModel, fetch
from amberdex_models.resolve import resolve
from amberdex_pipeline.common.cache import SURVEY_NOTE
from amberdex_pipeline.common.revision import REVISION
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents.chunks.grammars import PACKAGES
from amberdex_pipeline.documents.spool import Entry, Run
from amberdex_pipeline.index.folder import previous_manifest

_SHAPING_LIBRARIES = ("tree-sitter", "markdown-it-py", "tokenizers", "PyStemmer", "pyarrow", "faiss-cpu")


class Recipe:
    def __init__(self, stemmer: str, model: ModelEntry | None) -> None:
        parts = (_software(), stemmer, fingerprint(stemmer), model and (model.settings, sorted(model.files.items())))
        self.digest = hashlib.sha256(repr(parts).encode()).digest()

    def of_document(self, entry: Entry) -> bytes:
        """A hash of everything that decides the document's chunks."""
        return hashlib.sha256(self.digest + entry.digest()).digest()[:DIGEST_BYTES]

    def of_documents(self, contents: Iterable[Entry | Run]) -> bytes:
        return b"".join([each.stored_as if isinstance(each, Run) else self.of_document(each) for each in contents])

    def of_segment(self, contents: Iterable[Entry | Run]) -> str:
        return input_hash([self.of_documents(contents)])


def models_of(config: Config) -> tuple[LocalModel | None, LocalModel | None]:
    """The embedding model and the reranker."""
    return resolve(config.model), fetch(RERANKER) if config.rerank else None


def models_of_last_build(config: Config, index: Path) -> tuple[LocalModel | None, LocalModel | None] | None:
    """The index's own copies, if the same models are asked for. Finding and checking them anew takes a while."""
    seen, last = read_note(index, SURVEY_NOTE), previous_manifest(index)
    if not last or seen.get("build_id") != last.build_id or seen["models"] != [config.model, config.rerank]:
        return None
    files = [file for entry in (last.model, last.reranker) if entry for file in entry.files.values()]
    if any(file.fault(index / file.path, thorough=False) for file in files):
        return None
    return last.model and model_in_index(last.model, index), last.reranker and model_in_index(last.reranker, index)


def model_in_index(entry: ModelEntry, index: Path) -> LocalModel:
    return LocalModel(entry.settings, index / entry.files["onnx"].path, index / entry.files["tokenizer"].path)


def model_entry(model: LocalModel | None, place: Callable[[Path, str], File]) -> ModelEntry | None:
    if not model:
        return None
    files = {"onnx": place(model.onnx, "model.onnx"), "tokenizer": place(model.tokenizer, "tokenizer.json")}
    return ModelEntry(model.settings, files)


@cache
def _software() -> tuple[object, ...]:
    return REVISION, FORMAT_VERSION, *map(metadata.version, (*_SHAPING_LIBRARIES, *PACKAGES))
