"""What setup made in order to hold an entry, so that removal takes that away and nothing else."""

from pathlib import Path
from typing import Any

from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup import files


class Created:
    """The record has, for each config file, the paths that setup created and how many of its keys were there before."""

    def __init__(self, file: Path, project: Project) -> None:
        self._file, self._project = file, project

    def note(self, depth: int) -> None:
        """Call it before the file is written."""
        with self._project.changing() as record:
            record.created[str(self._file)] = {"paths": list(map(str, files.missing_paths(self._file))), "depth": depth}

    def depth_before(self, default: int) -> int:
        return int(self._noted().get("depth", default))

    def was_made(self) -> bool | None:
        """Whether setup created the file. None if there is no record of it."""
        return str(self._file.resolve()) in noted["paths"] if (noted := self._noted()) else None

    def write_or_delete(self, text: str) -> None:
        """The text is the file's without our entry."""
        paths, target = [Path(path) for path in self._noted().get("paths", [])], self._file.resolve()
        if target in paths and "".join(text.split()) in ("", "{}"):
            target.unlink()
            files.remove_empty_folders([folder for folder in target.parents if folder in paths])
        else:
            files.write_text(self._file, text)
        if self._noted():
            with self._project.changing() as record:
                record.created.pop(str(self._file), None)

    def _noted(self) -> dict[str, Any]:
        return self._project.record.created.get(str(self._file), {})
