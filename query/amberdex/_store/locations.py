"""Which indexes are meant when a caller names none, and how a list of them is written."""

import os
import re
from pathlib import Path

from amberdex._errors import UnusableIndex
from amberdex._format.manifest import DEFAULT_FOLDER


def default_locations() -> list[str]:
    """Those of AMBERDEX_INDEX, else the nearest .amberdex/ upward."""
    if locations := locations_in_the_environment():
        return locations
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / DEFAULT_FOLDER).is_dir():
            return [str(folder / DEFAULT_FOLDER)]
    raise UnusableIndex(
        f"There is no {DEFAULT_FOLDER}/ here or in a folder above. Run `amberdex setup` in a project or "
        "`amberdex build PATH`, pass --index, or set AMBERDEX_INDEX."
    )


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
