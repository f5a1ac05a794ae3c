"""Keeps a project's config file, which has this machine's paths, out of the team's commits."""

import re
from pathlib import Path

from amberdex._checkouts import checkout_at
from amberdex._errors import InvalidRequest
from amberdex_pipeline.discover import git
from amberdex_pipeline.live.agents import files

_COMMENT = "# amberdex setup: this file has paths of this machine"


class LocalFile:
    def __init__(self, file: Path, checkout: Path) -> None:
        """Outside git there is nothing to do."""
        self._checkout = checkout
        # A link is committed as a link, so its target counts too.
        paths = dict.fromkeys(path for path in (file, file.resolve()) if path.is_relative_to(checkout))
        self._names = [path.relative_to(checkout).as_posix() for path in paths]
        self.rules: Path | None = None
        self.is_tracked = False
        if (found := checkout_at(checkout)) and found.root == checkout:
            folder = file.parent.relative_to(checkout).as_posix()
            try:
                self.rules = git.exclude_file(checkout)
                self.is_tracked = bool(git.tracked(checkout, [folder, *self._names]) & {folder, *self._names})
            except git.GitFailure as failure:
                raise InvalidRequest(f"git cannot say whether {file} is committed ({failure}). Mend that.") from None

    def hide(self) -> None:
        if self.rules and self._lines() not in (text := files.read_text(self.rules)):
            files.write_text(self.rules, text + ("\n" if text and not text.endswith("\n") else "") + self._lines())

    def reveal(self) -> None:
        if self.rules and self._lines() in (text := files.read_text(self.rules)):
            files.write_text(self.rules, text.replace(self._lines(), ""))

    def _lines(self) -> str:
        patterns = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", name) for name in self._names)
        return "".join(f"{_COMMENT}\n/{pattern}\n" for pattern in patterns)
