"""An index's said rules that still stand, and the cache's rows of them, which a file's event reads."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import amberdex
from amberdex._core.format.file_history import SAID_RULE, key_of
from amberdex._core.format.rule_tags import HAS_A_RULE
from amberdex._core.store.corpus import Corpus

_MOST_BRIEF_CHARS = 20_000


def standing_in(index: Path, scope: str | None) -> list[amberdex.BriefEntry]:
    """Without a scope, in all."""
    scopes = [scope] if scope else []
    brief = amberdex.open(index).brief(scopes=scopes, all_scopes=not scopes, budget=_MOST_BRIEF_CHARS)
    return [entry for entry in brief.entries if entry.type == "said"]


def said_rule_rows(index: Path, corpus: Corpus) -> Iterator[tuple[str, bytes, bytes]]:
    """Each with its version and its key. The corpus is of one scope."""
    scope = corpus.segments[0].entry.scope
    for rule in standing_in(index, scope) if len(corpus.lookup("tags", [HAS_A_RULE])) else ():
        row = json.dumps([rule.id, rule.session, (rule.updated_local or "")[:10], rule.text]).encode()
        version = hashlib.sha256(row).hexdigest()[:16]
        yield version, key_of(SAID_RULE, scope, version), row
