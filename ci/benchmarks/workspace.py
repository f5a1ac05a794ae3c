"""The work folder: trees and indexes, made when a part first asks for them and kept between runs."""

import json
import shutil
import sys
from dataclasses import dataclass

import internals
from checkout import HERE, Checkout
from corpus import four_words, source_tree, tenfold
from measure import in_page_cache, seconds


@dataclass(frozen=True)
class Plan:
    small: int = 10_000
    large: int = 100_000
    with_huge: bool = True
    scopes: int = 1000
    rounds: int = 7  # of processes that take about a second
    slow_rounds: int = 3
    warm_up: int = 500
    queries: int = 300

    @property
    def huge(self):
        return 10 * self.large

    @property
    def sizes(self):
        return (self.small, self.large, self.huge) if self.with_huge else (self.small, self.large)


def label(size):
    return f"{size / 1e6:g}M" if size >= 1e6 else f"{size / 1e3:g}k"


def note(message):
    print(message, file=sys.stderr, flush=True)


class Workspace:
    def __init__(self, folder, plan, *, reindex):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.plan = folder, plan
        self.ours = Checkout(folder)
        self._reindex = reindex
        self._up_to_date = set()

    def name(self, size):
        """A size of mixed vectors never shares a name with the same size really embedded."""
        return f"{self.plan.large}x10" if size == self.plan.huge else str(size)

    def tree(self, size):
        folder = self.folder / f"tree-{self.name(size)}"
        return tenfold(self.tree(self.plan.large), folder) if size == self.plan.huge else source_tree(folder, size)

    def texts(self, size):
        return internals.chunk_texts(self.index(min(size, self.plan.large)))

    def queries(self, size, count):
        return four_words(self.texts(size), count)

    def index(self, size):
        if size == self.plan.huge:
            return in_page_cache(self._huge_index())
        larger = self.index(self.plan.large) if size == self.plan.small else None
        return in_page_cache(self.index_of(self.tree(size), str(size), vectors_from=larger))

    def index_of(self, source, name, vectors_from=None):
        """It is embedded once, and rebuilt once a run."""
        index = self.folder / f"index-{name}"
        if index not in self._up_to_date:
            if self._reindex or not index.exists():
                self._make(source, index, vectors_from)
            else:
                self.ours.build(source, index)
            self._up_to_date.add(index)
        return index

    def huge_build(self):
        """What the build of the huge index took, when it was made."""
        return json.loads(self._huge_index().with_suffix(".json").read_text())

    def scratch(self):
        """An empty folder, until the next call."""
        shutil.rmtree(self.folder / "scratch", ignore_errors=True)
        (self.folder / "scratch").mkdir()
        return self.folder / "scratch"

    def _make(self, source, out, vectors_from):
        note(f"Building {out}")
        partial = out.with_suffix(".partial")
        if vectors_from:
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(vectors_from, partial)
        self.ours.build(source, partial)
        shutil.rmtree(out, ignore_errors=True)
        partial.rename(out)

    def _huge_index(self):
        """Even an unchanged rebuild is slow at this size, so it is made again only when the large index changes."""
        out = self.folder / f"index-{self.name(self.plan.huge)}"
        record, large = out.with_suffix(".json"), internals.manifest(self.index(self.plan.large))["build_id"]
        is_current = out.exists() and record.exists() and json.loads(record.read_text())["large"] == large
        if not is_current or (self._reindex and out not in self._up_to_date):
            note(f"Building {out}")
            record.unlink(missing_ok=True)
            shutil.rmtree(out, ignore_errors=True)
            tree, real, facts = self.tree(self.plan.huge), self.index(self.plan.large), out.with_suffix(".facts")
            took = seconds(self.ours.python, HERE / "builder.py", "mixed", tree, out, facts, real)
            record.write_text(json.dumps(json.loads(facts.read_text()) | {"large": large, "seconds": took}))
            facts.unlink()
        self._up_to_date.add(out)
        return out
