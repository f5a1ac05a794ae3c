"""Whether the index is whole, and its model runs."""

from collections.abc import Iterator
from pathlib import Path

import amberdex
from amberdex._core.console import counted
from amberdex._core.errors import AmberdexError
from amberdex._core.format.folder import MANIFEST
from amberdex_pipeline.doctor.finding import SET_UP, Finding
from amberdex_pipeline.setup.site import short

_BUILD = "Run `amberdex build`."


def check_index(folder: Path) -> Iterator[Finding]:
    if not (folder / MANIFEST).exists():
        yield Finding("index", "wrong", f"There is none in {short(folder)}.", SET_UP)
        return
    try:
        index = amberdex.open(folder)
        if faults := index.verify().faults:
            yield Finding("index", "wrong", f"{counted(len(faults), 'fault')}. {faults[0]}", _BUILD)
            return
        status = index.status(all_scopes=True)
    except AmberdexError as error:
        yield Finding("index", "wrong", str(error), _BUILD)
        return
    yield Finding("index", "ok", f"{short(folder)} is intact, with {counted(status.documents, 'document')}.")
    if not status.model:
        yield Finding("model", "note", "The index has none, so searches go by words alone.")
        return
    try:
        index.search("does the model run", all_scopes=True, mode="semantic", limit=1)
    except AmberdexError as error:
        yield Finding("model", "wrong", str(error), _BUILD)
    else:
        yield Finding("model", "ok", f"{status.model} runs.")
