"""The copy of the team's index that is read beside one's own. The write side fetches it."""

from collections.abc import Sequence
from pathlib import Path

from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.notes import TEAM_NOTE, read_note


def team_copy(index: Path) -> Path | None:
    folder = read_note(index, TEAM_NOTE).get("copy")
    return Path(folder) if folder and Path(folder, MANIFEST).exists() else None


def with_the_team(locations: Sequence[str]) -> list[str]:
    """Whoever lists several indexes has said which are meant."""
    copy = team_copy(Path(locations[0])) if len(locations) == 1 and "://" not in locations[0] else None
    return [*locations, str(copy)] if copy else list(locations)
