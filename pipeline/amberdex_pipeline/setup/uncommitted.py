"""Keeps this machine's paths out of the team's commits, and the user's own files out of git's ignore rules.

git overwrites an ignored file on pull or checkout without a word, and `git clean -X` deletes it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from amberdex._core.checkouts import checkout_at, worktrees_of
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.setup.editor import ENTRY_MARK, read_text, write_text
from amberdex_pipeline.setup.registration import Registration, Server
from amberdex_pipeline.sources import git

_IN_USE = "# amberdex setup: this file has paths of this machine"
# A rule with this comment is the user's from then on.
_HANDED_OVER = "# Left by amberdex setup: this file got other settings while git ignored it"


class Obstacle(Enum):
    """Why a file cannot have this machine's paths."""

    TRACKED = auto()
    UNIGNORED = auto()
    USERS_OWN = auto()


class LocalFile:
    """A config file of the project. A clone's ignore rule also applies to its namesake in every worktree."""

    def __init__(self, registrations: Sequence[Registration], checkout: Path) -> None:
        """Takes every kind of entry that setup has for the file, since they share one rule."""
        self._registrations, file = registrations, registrations[0].file
        # The text is where the links lead, which may be another repository, or none.
        self.target = file.resolve()
        self.rule: _Rule | None = None
        self.obstacle: Obstacle | None = None
        # The user's own files that our rule would have git ignore, or does.
        self.endangered: list[Path] = []
        # Files that got other settings after setup had made and hidden them.
        self.grown: list[Path] = []
        self.needs_rule = False
        self._link_rule: _Rule | None = None
        # Each with its checkout.
        self._copies: dict[Path, Path] = {}
        try:
            self._ask_about_text()
            if self.target != file:
                self._ask_about_link(file, checkout)
        except git.GitFailure as failure:
            raise InvalidRequest(f"git cannot say whether {file} is committed ({failure}). Mend that.") from None

    def exposed_entries(self) -> list[Path]:
        """The files whose entry must go, since no rule can or may hide it."""
        here = [self.target] if self.obstacle else []
        loses_rule = self.rule and self.rule.exists() and self.endangered
        others = [copy for copy in self._copies if loses_rule and copy != self.target]
        return list(filter(self._has_entry, here + others))

    def withdraw(self, file: Path) -> None:
        if self._has_entry(file):
            for registration in self._in(file):
                registration.remove()

    def hide(self) -> None:
        if self.rule and self.needs_rule:
            self.rule.add()

    def release(self) -> None:
        """Gives up the rule, unless an entry still needs it."""
        if self._link_rule:
            self._link_rule.drop()
        if self.rule and not any(map(self._needs_hiding, self._copies)):
            if self.grown and not self.endangered:
                self.rule.hand_over()
            else:
                self.rule.drop()

    def _needs_hiding(self, copy: Path) -> bool:
        """Whether the user's rules cover a new file is only known once it is there."""
        assert self.rule
        tree = self._copies[copy]
        name = copy.relative_to(tree).as_posix()
        return self._has_entry(copy) and not git.is_ignored_by(tree, name, self.rule.others())

    def _ask_about_text(self) -> None:
        if not (owner := checkout_at(next(folder for folder in self.target.parents if folder.is_dir()))):
            return
        name = self.target.relative_to(owner.root).as_posix()
        self.rule = rule = _Rule(owner.root, name)
        trees = dict.fromkeys((owner.root, owner.main, *worktrees_of(owner.main)))
        untracked = [tree for tree in trees if (tree / ".git").exists() and not git.tracked(tree, [name])]
        is_ignored = False
        for tree in untracked:
            copy = tree / name
            if copy.exists() and git.is_ignored_by(tree, name, rule.others()):
                is_ignored |= tree == owner.root
                continue
            self._copies[copy] = tree
            if self._has_other_content(copy):
                (self.grown if rule.exists() and self._began_hidden(copy) else self.endangered).append(copy)
        if owner.root not in untracked:
            self.obstacle = Obstacle.TRACKED
        elif git.is_unignored(owner.root, name):
            self.obstacle = Obstacle.UNIGNORED
            self.grown = [copy for copy in self.grown if copy != self.target]
        elif self.endangered and not is_ignored:
            self.obstacle = Obstacle.USERS_OWN
        else:
            self.needs_rule = not is_ignored

    def _ask_about_link(self, file: Path, checkout: Path) -> None:
        """A link is the user's, and has none of our text. A committed one leads where the team chose."""
        if (found := checkout_at(checkout)) and found.root == checkout:
            name = file.relative_to(checkout)
            self._link_rule = _Rule(checkout, name.as_posix())
            names = [name.as_posix(), name.parent.as_posix()]
            if git.tracked(checkout, names).intersection(names):
                self.obstacle, self.needs_rule = Obstacle.TRACKED, False

    def _in(self, file: Path) -> Sequence[Registration]:
        """What setup made is noted under the name that the agent uses, which may be a link."""
        return self._registrations if file == self.target else [replace(r, file=file) for r in self._registrations]

    def _has_entry(self, file: Path) -> bool:
        try:
            return any(registration.is_ours() for registration in self._in(file))
        except InvalidRequest:  # malformed
            return ENTRY_MARK in read_text(file)

    def _has_other_content(self, file: Path) -> bool:
        registrations = self._in(file)
        try:
            rest = registrations[0].open()
            for registration in registrations:
                if registration.is_ours():
                    registration.take_out_of(rest)
        except InvalidRequest:
            return True
        # All that is left of a file that held only our entries.
        words = "".join(f"|{re.escape(word)}" for each in registrations for word in each.frame())
        return not re.fullmatch(rf'(?:[\s{{}}\[\]:,"]{words})*', rest.text)

    def _began_hidden(self, file: Path) -> bool:
        """A file of hooks alone is mostly meant for one user, so that one stays ignored in case of doubt."""
        try:
            was_made = self._in(file)[0].open().has_made_the_file()
        except InvalidRequest:
            was_made = None
        return not any(isinstance(each, Server) for each in self._registrations) if was_made is None else was_made


class _Rule:
    """Our two lines among a clone's own ignore rules."""

    def __init__(self, checkout: Path, name: str) -> None:
        self.file = git.exclude_file(checkout)
        self.pattern = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name)
        self._lines = f"{_IN_USE}\n{self.pattern}\n"

    def exists(self) -> bool:
        return self._lines in read_text(self.file)

    def others(self) -> str:
        return read_text(self.file).replace(self._lines, "")

    def add(self) -> None:
        """The last rule that matches decides, so ours goes below any `!` rule."""
        if not self.exists() or "\n!" in "\n" + read_text(self.file).partition(self._lines)[2]:
            text = self.others()
            write_text(self.file, text + ("\n" if text and not text.endswith("\n") else "") + self._lines)

    def drop(self) -> None:
        if self.exists():
            write_text(self.file, self.others())

    def hand_over(self) -> None:
        if self.exists():
            lines = f"{_HANDED_OVER}\n{self.pattern}\n"
            write_text(self.file, read_text(self.file).replace(self._lines, lines))
