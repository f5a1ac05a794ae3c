"""An index's models, loaded in the background while the rest of the program is still being imported."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from amberdex._core.errors import REBUILD, UnusableIndex
from amberdex._core.format.manifest import ModelEntry, ModelSettings
from amberdex._core.store.local import Files
from amberdex._core.store.task import Task
from amberdex._core.text.loading import load_session, load_tokenizer

Model = TypeVar("Model")


class LazyModel(Generic[Model]):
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
