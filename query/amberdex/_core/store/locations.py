"""Which indexes are meant when a caller names none, and how a list of them is written."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from amberdex._core.checkouts import checkout_at, checkouts_beside
from amberdex._core.errors import UnusableIndex
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST


def locations_meant(locations: Sequence[str] | None) -> list[str]:
    return list(filter(None, locations or ())) or default_locations()


def locations_to_ask(locations: Sequence[str] | None) -> list[str]:
    """An index that nobody has named comes with the team's."""
    from amberdex._core.store.team import with_the_team

    is_named = any(locations or ()) or locations_in_the_environment()
    return locations_meant(locations) if is_named else with_the_team(default_locations())


def default_locations() -> list[str]:
    """Those of AMBERDEX_INDEX, else the nearest .amberdex/ upward."""
    if locations := locations_in_the_environment():
        return locations
    if index := nearest_index(Path.cwd()):
        return [str(index)]
    raise UnusableIndex(
        f"There is no {DEFAULT_FOLDER}/ here or in a folder above. Run `amberdex setup` in a project, or "
        "`amberdex refresh` if it had one. Or run `amberdex build PATH`, pass --index, or set AMBERDEX_INDEX."
    )


def nearest_index(here: Path) -> Path | None:
    """A checkout never gets another one's, which has other code. If only those have one, its own is yet to be built."""
    folders = (here, *here.parents)
    found = next((folder / DEFAULT_FOLDER for folder in folders if (folder / DEFAULT_FOLDER).is_dir()), None)
    if (checkout := checkout_at(here)) and not (found and found.is_relative_to(checkout.root)):
        others = checkouts_beside(checkout)
        for own in (folder / DEFAULT_FOLDER for folder in folders if folder.is_relative_to(checkout.root)):
            if any((other / own.relative_to(checkout.root) / MANIFEST).exists() for other in others):
                return own
    return found


def default_location() -> str:
    """For a command that changes an index: the first is one's own."""
    return default_locations()[0]


def locations_in_the_environment() -> list[str]:
    return locations_in(os.environ.get("AMBERDEX_INDEX", ""))


def locations_in(text: str) -> list[str]:
    """One a line, or with commas between them."""
    if not re.search("[,\n]", text):
        return [text] if text else []
    return [location.strip() for line in text.split("\n") for location in _at_commas(line) if location.strip()]


def _at_commas(line: str) -> list[str]:
    """A folder's name and a URL's signature may have commas of their own."""
    pieces = [piece.strip() for piece in line.split(",")]
    if os.path.isdir(line) or not any("://" in piece or os.path.isdir(piece) for piece in pieces):
        return [line]
    locations = pieces[:1]
    for piece in pieces[1:]:
        if "?" in locations[-1] and "://" not in piece and not os.path.isdir(piece):
            locations[-1] += f",{piece}"
        else:
            locations.append(piece)
    return locations
