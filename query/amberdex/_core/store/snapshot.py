"""One build, opened lazily. A request holds one snapshot throughout, so it never mixes two builds.

Nothing here imports numpy before it is needed, so that the model can load meanwhile.
"""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from amberdex._core.errors import NO_MODEL, REBUILD, NoReranker, NoSemantics, UnusableIndex
from amberdex._core.format.manifest import Manifest, ModelEntry, ModelSettings, SegmentEntry
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.store.cache import Cache, memory_budget
from amberdex._core.store.local import Files
from amberdex._core.store.threads import Task, lazy
from amberdex._core.text import drift
from amberdex._core.text.analyzer import Analyzer
from amberdex._core.text.loading import load_session, load_tokenizer

if TYPE_CHECKING:
    from amberdex._core.format.array import Array
    from amberdex._core.store.corpus import Corpus
    from amberdex._core.store.segment import Segment
    from amberdex._core.text.encoder import CrossEncoder, Encoder

# Each holds a layout, of some bytes for each of its chunks.
_CORPORA_KEPT = 8
_SHARE_FOR_TERMS = 0.2


Model = TypeVar("Model")


class LazyModel(Generic[Model]):
    """It loads in the background, while the rest of the program is still being imported."""

    def __init__(self, entry: ModelEntry, store: Files, failure: type[UnusableIndex]) -> None:
        self.entry = entry
        self._store = store
        self._failure = failure
        self._lock = threading.Lock()
        self._tasks: list[Task[Any]] = []
        self._model: Model | None = None

    def start(self) -> list[Task[Any]]:
        with self._lock:
            if not self._tasks:
                files, load = self.entry.files, self._store.load
                tokenizer = Task(lambda: load(files["tokenizer"], load_tokenizer))
                self._tasks = [Task(lambda: load(files["onnx"], load_session)), tokenizer]
            return self._tasks

    def get(self, make: Callable[[ModelSettings, Any, Any], Model]) -> Model:
        if self._model is None:
            try:
                session, tokenizer = (task.result() for task in self.start())
                self._model = make(self.entry.settings, session, tokenizer)
            except Exception as error:  # onnxruntime and tokenizers raise bare Exception subclasses
                self._tasks = []  # the file may be mended or fetched by the next request
                raise self._failure(self._cause(error)) from error
        return self._model

    def _cause(self, error: Exception) -> str:
        if isinstance(error, UnusableIndex):
            return str(error)
        cause = error if isinstance(error, ImportError) else type(error).__name__
        return f"The model {self.entry.files['onnx'].path} cannot be loaded ({cause}). {REBUILD}"


class Snapshot:
    def __init__(self, manifest: Manifest, store: Files, cache: Cache, previous: "Snapshot | None" = None) -> None:
        self.manifest = manifest
        self.store = store
        self.cache = cache
        # Of several indexes, those that could not be read: each one's position, and why.
        self.left_out: dict[int, str] = {}
        # The other names of a scope that several clones make up, each with the name that it goes by.
        self.aliases: dict[str, str] = {}
        self._why_no_model = NO_MODEL
        self.term_cache = Cache(int(memory_budget() * _SHARE_FOR_TERMS))
        self._segments: dict[tuple[str, bool], Segment] = {}
        self._corpora: dict[tuple[object, ...], Corpus] = {}
        earlier: list[LazyModel[Any] | None] = [previous._encoder, previous._reranker] if previous else []
        self._encoder: LazyModel[Any] | None = self._model(manifest.model, earlier, NoSemantics)
        self._reranker: LazyModel[Any] | None = self._model(manifest.reranker, earlier, NoReranker)
        if previous:
            cache.keep_only({file.path for file in manifest.files()})

    @lazy
    def analyzer(self) -> Analyzer:
        return Analyzer(self.manifest.stemmer)

    @lazy
    def analyzer_fault(self) -> str | None:
        return drift.mismatch(self.manifest.stemmer, self.manifest.fingerprint)

    def builds(self) -> list["Snapshot"]:
        """The single builds that it shows."""
        return [self]

    def joined_within(self, may_join: Callable[[str], bool]) -> "Snapshot":
        """The same builds, with only those clones as one scope whose names both pass."""
        return self

    def as_served(self, entry: SegmentEntry) -> SegmentEntry:
        return entry

    def with_model_for(self, entries: list[SegmentEntry]) -> "Snapshot":
        """The snapshot whose `manifest.model`, `encoder` and `whitening` fit these segments' vectors."""
        return self

    def corpus(self, entries: list[SegmentEntry], global_ids: frozenset[str] = frozenset()) -> "Corpus":
        key = (*((entry.scope, entry.archived) for entry in entries), global_ids)
        if not (corpus := self._corpora.pop(key, None)):
            from amberdex._core.store.corpus import Corpus

            # Of several indexes, one may have archived all that another has live.
            seen = (self.segment_within(entry, global_ids) for entry in entries)
            segments = [segment for segment in seen if segment.entry.documents]
            corpus = Corpus(segments, self.store, self.term_cache)
            for oldest in list(self._corpora)[:-_CORPORA_KEPT]:
                self._corpora.pop(oldest, None)
        self._corpora[key] = corpus
        return corpus

    def segment(self, entry: SegmentEntry) -> "Segment":
        key = (entry.scope, entry.archived)
        return self._segments.get(key) or self._segments.setdefault(key, self.open_segment(entry))

    def segment_within(self, entry: SegmentEntry, global_ids: frozenset[str]) -> "Segment":
        """See `Grant.global_ids`."""
        segment = self.segment(entry)
        if not global_ids or entry.scope != GLOBAL_SCOPE or not segment.entry.documents:
            return segment
        from amberdex._core.store.narrowed import narrowed

        return narrowed(
            [segment], [(0, n) for n, id in enumerate(segment.ids()) if id in global_ids], entry, self.store
        )

    def open_segment(self, entry: SegmentEntry) -> "Segment":
        """Anew, with nothing read yet."""
        from amberdex._core.store.overlaid import OverlaidSegment
        from amberdex._core.store.segment import Segment

        if entry.parts:
            return OverlaidSegment(entry, self.store, [self.open_segment(part) for part in entry.parts])
        return Segment(entry, self.store, self.manifest.model.settings.dimension if self.manifest.model else 0)

    def start_loading_the_encoder(self) -> None:
        if self._encoder:
            self._encoder.start()

    @lazy
    def encoder(self) -> "Encoder":
        from amberdex._core.text.encoder import Encoder

        if not self._encoder:
            raise NoSemantics(self._why_no_model)
        encoder: Encoder = self._encoder.get(Encoder)
        return encoder

    @lazy
    def whitening(self) -> "Array":
        from amberdex._core.format.vectors import read_matrix

        assert self.manifest.model and self.manifest.drafting
        dimension = self.manifest.model.settings.dimension
        try:
            return read_matrix(self.store.open(self.manifest.drafting.whitening), dimension + 1, dimension)
        except UnusableIndex as error:
            raise NoSemantics(str(error)) from error

    @lazy
    def reranker(self) -> "CrossEncoder":
        from amberdex._core.text.encoder import CrossEncoder

        if not self._reranker:
            raise NoReranker("This index has no reranker. Build it with --rerank.")
        reranker: CrossEncoder = self._reranker.get(CrossEncoder)
        return reranker

    def _model(
        self, entry: ModelEntry | None, earlier: list[LazyModel[Any] | None], failure: type[UnusableIndex]
    ) -> LazyModel[Any] | None:
        for model in filter(None, earlier):
            if model.entry == entry:
                return model
        return LazyModel(entry, self.store, failure) if entry else None
