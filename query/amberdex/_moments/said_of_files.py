"""The said rules that name a file, or a folder that holds it."""

import _sqlite3 as sqlite3
import re
from collections.abc import Iterable, Iterator

from amberdex._core.format.file_history import SAID_RULE, rows_under
from amberdex._moments.lesson import Lesson
from amberdex._moments.markers import key_of

# With a dot or a slash, or it may be a plain word.
_NAME = r"[\w*./-]*(?:\.\w+|/[\w*-]*)|\b[A-Z]\w+file\b"


class SaidRule(Lesson):
    @property
    def key(self) -> str:
        """As at the other moments."""
        return key_of(self.text)

    def names(self, path: str) -> bool:
        names = (name.removeprefix("./").strip("/") for name in re.findall(_NAME, self.text))
        patterns = (re.escape(name).replace(r"\*", "[^/]*") for name in names if name.strip("*"))
        return any(re.search(f"/{pattern}/", f"/{path}/") for pattern in patterns)


def stored_rules(cache: sqlite3.Connection, scopes: Iterable[str], session: str) -> Iterator[SaidRule]:
    for scope in scopes:
        for id, said_in, day, text in rows_under(cache, SAID_RULE, scope):
            if said_in != session:
                yield SaidRule(id, None, day, text)
