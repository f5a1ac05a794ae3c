"""What setup made in order to hold an entry, so that removal takes that away and nothing else."""

from pathlib import Path
from typing import Any

from amberdex._format.local import read_local_record
from amberdex_pipeline.commit import memory
from amberdex_pipeline.live.agents import files

# For each config file, the paths that setup created and how many of its keys were there before.
_RECORD = "setup.json"


class Created:
    def __init__(self, file: Path, index: Path) -> None:
        self._file, self._index = file, index

    def note(self, depth: int) -> None:
        """Call it before the file is written."""
        new = {"paths": list(map(str, files.missing_paths(self._file))), "depth": depth}
        memory.write(self._index, _RECORD, self._record() | {str(self._file): new})

    def depth_before(self, default: int) -> int:
        return int(self._record().get(str(self._file), {}).get("depth", default))

    def was_made(self) -> bool | None:
        """Whether setup created the file. None if there is no record of it."""
        noted = self._record().get(str(self._file))
        return str(self._file.resolve()) in noted["paths"] if noted else None

    def write_or_delete(self, text: str) -> None:
        """The text is the file's without our entry."""
        record = self._record()
        paths = [Path(path) for path in record.pop(str(self._file), {}).get("paths", [])]
        target = self._file.resolve()
        if target in paths and "".join(text.split()) in ("", "{}"):
            target.unlink()
            files.remove_empty_folders([folder for folder in target.parents if folder in paths])
        else:
            files.write_text(self._file, text)
        if self._record() != record:
            memory.write(self._index, _RECORD, record)

    def _record(self) -> dict[str, Any]:
        return read_local_record(self._index, _RECORD)
