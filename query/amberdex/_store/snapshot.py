"""One build, opened lazily. A request holds one snapshot throughout, so it never mixes two builds."""

import threading
from functools import cached_property
from typing import Any, TypeVar, cast

from amberdex._errors import NoReranker, NoSemantics, UnusableIndex
from amberdex._format.manifest import REBUILD, TABLES, File, Manifest, ModelEntry, SegmentEntry
from amberdex._store.cache import Cache
from amberdex._store.local import Store
from amberdex._store.parquet import ParquetReader
from amberdex._store.segment import Segment
from amberdex._store.terms_check import unindexed_terms
from amberdex._text import drift
from amberdex._text.analyzer import Analyzer
from amberdex._text.encoder import CrossEncoder, Encoder

Model = TypeVar("Model", Encoder, CrossEncoder)


class Snapshot:
    def __init__(self, manifest: Manifest, store: Store, cache: Cache, previous: "Snapshot | None") -> None:
        self.manifest = manifest
        self._store = store
        self._cache = cache
        self._parquet = ParquetReader()
        self._segments: dict[int, Segment] = {}
        self._loading = threading.Lock()
        self._models: dict[str, Any] = {}
        if previous:
            kept = {repr(manifest.model), repr(manifest.reranker)}
            self._models = {key: model for key, model in previous._models.copy().items() if key in kept}
            cache.keep_only({file.path for file in manifest.files()})

    @cached_property
    def analyzer(self) -> Analyzer:
        return Analyzer(self.manifest.stemmer)

    @cached_property
    def analyzer_fault(self) -> str | None:
        return drift.mismatch(self.manifest.stemmer, self.manifest.fingerprint)

    def segment(self, entry: SegmentEntry) -> Segment:
        return self._segments.get(id(entry)) or self._segments.setdefault(
            id(entry), Segment(entry, self._store, self._parquet, self._cache)
        )

    @cached_property
    def encoder(self) -> Encoder:
        if not self.manifest.model:
            raise NoSemantics("This index was built with --model none.")
        return self._load(Encoder, self.manifest.model, NoSemantics)

    @cached_property
    def reranker(self) -> CrossEncoder:
        if not self.manifest.reranker:
            raise NoReranker("This index has no reranker. Build it with --rerank.")
        return self._load(CrossEncoder, self.manifest.reranker, NoReranker)

    def known_fault(self, file: File) -> str | None:
        return self._store.fault(file, thorough=False)

    def faults(self) -> list[str]:
        """Every file whose size, hash or row count is not what the manifest says, and terms made otherwise."""
        faults = {file.path: self._store.fault(file, thorough=True) for file in self.manifest.files()}
        for entry in self.manifest.segments:
            if any(faults[file.path] for file in entry.files.values()):
                continue
            segment = Segment(entry, self._store, self._parquet, self._cache)
            try:
                for table in TABLES:
                    rows, expected = segment.count_rows(table), getattr(entry, table)
                    if rows != expected:
                        faults[segment.key(table)] = f"{segment.key(table)} has {rows} rows, not {expected}"
                if self.manifest.model:
                    _ = segment.vectors
                terms = segment.key("terms")
                needs_terms_check = self.manifest.fingerprint is None and not (self.analyzer_fault or faults[terms])
                if needs_terms_check and (missing := unindexed_terms(segment, self.analyzer)):
                    faults[terms] = f"{terms}: {drift.describe_missing(missing)}"
            except UnusableIndex as error:
                faults[segment.key("documents")] = str(error)
        return [fault for fault in (*faults.values(), self.analyzer_fault) if fault]

    def _load(self, model_type: type[Model], entry: ModelEntry, failure: type[UnusableIndex]) -> Model:
        with self._loading:
            key = repr(entry)
            if key not in self._models:
                try:
                    onnx, tokenizer = (self._store.path(entry.files[role]) for role in ("onnx", "tokenizer"))
                    self._models[key] = model_type(entry.settings, onnx, tokenizer)
                except UnusableIndex as error:
                    raise failure(str(error)) from error
                except Exception as error:  # onnxruntime and tokenizers raise bare Exception subclasses
                    cause = error if isinstance(error, ImportError) else type(error).__name__
                    path = entry.files["onnx"].path
                    raise failure(f"The model {path} cannot be loaded ({cause}). {REBUILD}") from error
            return cast(Model, self._models[key])
