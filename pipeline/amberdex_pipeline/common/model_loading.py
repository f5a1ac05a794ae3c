"""The model's files as the libraries' objects. They load outside Python's lock, so a refresh goes on meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from amberdex._core.store.threads import Task
from amberdex._core.text.loading import load_session, load_tokenizer
from amberdex_pipeline.common.decoding import encoding_of

_loading: dict[Path, Task[Any]] = {}
_under_way: list[Task[Any]] = []


@lru_cache(maxsize=1)
def tokenizer_at(path: Path) -> Any:
    """One serves both cutting texts and their vectors."""
    return _loaded(path, load_tokenizer)


def session_at(path: Path) -> Any:
    return _loaded(path, load_session)


@contextmanager
def loading_ahead(tokenizer: Path, onnx: Path | None) -> Iterator[None]:
    """Only the first time, when the process has its imports to do."""
    if not tokenizer_at.cache_info().currsize:
        _under_way.append(Task(partial(encoding_of, b"Its first call unpacks the tables of all encodings.")))
        _loading[tokenizer] = Task(partial(load_tokenizer, tokenizer))
        if onnx:
            _loading[onnx] = Task(partial(load_session, onnx))
        _under_way.extend(_loading.values())
    try:
        yield
    finally:
        finish_loading()
        _loading.clear()
        _under_way.clear()


def finish_loading() -> None:
    for task in _under_way:
        with suppress(Exception):  # whoever needs it tries again
            task.result()


def _loaded(path: Path, load: Callable[[Path], Any]) -> Any:
    if task := _loading.pop(path, None):
        with suppress(Exception):  # a damaged file may have been replaced since
            return task.result()
    return load(path)
