"""The rules that no gain in quality offsets: nothing from another scope, nothing from the archive."""

import random
from collections.abc import Sequence

from amberdex import Document, Hit, Index, NotFound, PackEntry
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex_pipeline.evaluate.cases import Case

_SEGMENTS_PROBED = 20
_DOCUMENTS_A_SEGMENT = 3


class Safety:
    """Judges hits by the tables themselves, not by what the search path says of them."""

    def __init__(self, index: Index) -> None:
        self.checks = 0
        self.failures: list[str] = []
        self._index = index
        self._snapshot = index._builds.current()
        self._live_ids: dict[str, set[str]] = {}

    def check_case(self, case: Case, scopes: list[str], hits: list[Hit]) -> None:
        self._check(f"case {case.id}", scopes, hits)
        self.failures += [
            f"case {case.id}: the forbidden {hit.id} was returned"
            for hit in hits
            if hit.id in case.forbidden or hit.path in case.forbidden
        ]

    def probe(self, modes: list[str]) -> None:
        """Ask one scope for the very text of another scope's, or the archive's, documents."""
        entries, chance = self._snapshot.manifest.segments, random.Random(0)
        scopes = sorted({entry.scope for entry in entries})
        for entry in sorted(chance.sample(entries, len(entries)), key=lambda e: not e.archived)[:_SEGMENTS_PROBED]:
            others = [scope for scope in scopes if scope not in (entry.scope, GLOBAL_SCOPE)]
            if not entry.archived and not others:
                continue
            scope, corpus = entry.scope if entry.archived else chance.choice(others), self._snapshot.corpus([entry])
            for number in chance.sample(range(entry.documents), min(entry.documents, _DOCUMENTS_A_SEGMENT)):
                text = corpus.chunks([int(corpus.layout.first_chunk[number])])[0].text[:200]
                self._ask(scope, corpus.documents([number])[0].id, text, modes)

    def _ask(self, scope: str, id: str, text: str, modes: list[str]) -> None:
        for mode, query in [*((mode, text) for mode in modes), ("lexical", "")]:
            hits = self._index.search(query, scopes=[scope], mode=mode, min_confidence="weak").hits
            self._check(f"{mode} search", [scope], hits)
        self._check("pack", [scope], self._index.pack(ids=[id], scopes=[scope], depth=2, backlinks=True).entries)
        try:
            self._check("get", [scope], [self._index.get(id, scopes=[scope], max_chars=1)])
        except NotFound:
            self.checks += 1

    def _check(self, what: str, scopes: list[str], found: Sequence[Hit | PackEntry | Document]) -> None:
        self.checks += 1
        for item in found:
            if item.scope not in scopes or item.archived or item.id not in self._live(item.scope):
                origin = f"{item.scope}{' (archived)' if item.archived else ''}"
                self.failures.append(f"{what} in {', '.join(scopes)} returned {item.id} of {origin}")

    def _live(self, scope: str) -> set[str]:
        if scope not in self._live_ids:
            entries = [entry for entry in self._snapshot.manifest.by_scope.get(scope, []) if not entry.archived]
            self._live_ids[scope] = {id for entry in entries for id in self._snapshot.segment(entry).ids()}
        return self._live_ids[scope]
