"""`remember`: check a memory, write its file, and refresh the index."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import amberdex
from amberdex._core.console import one_line
from amberdex._core.errors import AmberdexError, InvalidRequest, quoted
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.short_ids import MEMORY_ID
from amberdex._core.text.analyzer import Analyzer
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.memories import checks
from amberdex_pipeline.memories.forgetting import archive_in_the_record
from amberdex_pipeline.memories.likeness import is_same, relation_of
from amberdex_pipeline.memories.memory import Memory, Reach
from amberdex_pipeline.memories.outcomes import Remembered, Similar
from amberdex_pipeline.memories.site import Site, locked
from amberdex_pipeline.redaction import redact
from amberdex_pipeline.redaction.private_text import without_private
from amberdex_pipeline.sources import git, memory_folders

_CANDIDATES = 20
_MOST_SIMILAR = 3
_SHOWN_CHARS = 200
# An id with a slash may be a path of this machine.
_PLAIN_ID = re.compile(r"[\w:@.-]+")


class Writer(NamedTuple):
    """The conversation in which a memory is written."""

    agent: str | None = None
    session: str | None = None


@dataclass
class Wish:
    text: str
    paths: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    supersedes: list[str] = field(default_factory=list)
    reach: Reach = "personal"
    writer: Writer = field(default_factory=Writer)


class _Stored(NamedTuple):
    memory: Memory
    path: Path
    reach: Reach


def reach_of(*, shared: bool, everywhere: bool) -> Reach:
    if shared and everywhere:
        raise InvalidRequest("Both shared and global are given. Give one of them.")
    return "shared" if shared else "global" if everywhere else "personal"


def remember(site: Site, wish: Wish) -> Remembered:
    memory = _checked(site, wish)
    replaced = [_replaced(site, id, wish.reach) for id in checks.checked_ids(wish.supersedes)]
    # The team's file cannot name these, and the team does not have them.
    unnamed = [e for e in replaced if wish.reach == "shared" and e.private and not _PLAIN_ID.fullmatch(e.id)]
    memory.supersedes = list(dict.fromkeys(entry.id for entry in replaced if entry not in unnamed))
    if wish.reach != "global" and site.has_several_scopes:
        memory.scope = replaced[0].scope if replaced else site.scope_here
    folder = site.made_folder(wish.reach)
    with locked(folder):
        standing = _standing(site)
        result = _write(site, memory, folder, wish.reach, standing)
    result.warnings += archive_in_the_record(site, unnamed)
    if result.reach == "shared":
        result.warnings += _why_not_shared(Path(result.path))
    result.warnings += site.refresh()
    if result.created:
        result.similar = _similar(site, memory, standing)
    return result


def _checked(site: Site, wish: Wish) -> Memory:
    if wish.reach == "global" and wish.paths:
        raise InvalidRequest("A global memory is for every project, so it cannot cite one's file. Leave out either.")
    text, root = checks.checked_text(wish.text), site.project.root
    memory = Memory(f"mem-{os.urandom(4).hex()}", text, checks.checked_tags(wish.tags))
    memory.cites = checks.checked_cites(wish.paths, root)
    if wish.reach == "shared":
        memory.text = checks.checked_text(_without_this_machine(text, root, site.project.main))
    memory.created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    memory.author = _author(root)
    memory.agent, memory.session = (
        name if name and _PLAIN_ID.fullmatch(name) and checks.is_storable(name) else None for name in wish.writer
    )
    return memory


def _without_this_machine(text: str, root: Path, main: Path) -> str:
    """Agents write whole paths, which mean nothing in another clone."""
    for folder, inside, itself in ((root, "", "."), (main, "", "."), (Path.home(), "~/", "~")):
        if len(folder.parts) > 1:
            start = rf"(?<![\w./~-]){re.escape(str(folder))}"
            text = re.sub(rf"{start}(?![\w-]|\.\w)", itself, re.sub(rf"{start}[/\\](?=\S)", inside, text))
    return text


def _author(root: Path) -> str | None:
    """As a commit would have it, without the email."""
    name = os.environ.get("GIT_AUTHOR_NAME")
    with suppress(git.GitFailure):
        name = name or git.output(root, "config", "user.name")
    return name.strip() if name and checks.is_storable(name.strip()) else None


def _replaced(site: Site, id: str, reach: Reach) -> Entry:
    entry = site.holdings.named(id, GLOBAL_SCOPE if reach == "global" else site.scope_here)
    if entry.kind in ("code", "commit"):
        raise InvalidRequest(f"{quoted(id)} is {entry.kind}, which a memory cannot supersede. Cite its file instead.")
    if (entry.scope == GLOBAL_SCOPE) != (reach == "global"):
        raise InvalidRequest(
            f"{quoted(id)} is in {entry.scope}, and a memory supersedes only within its own scope. "
            f"{'Leave out' if reach == 'global' else 'Give'} --global, or forget that one."
        )
    return entry


def _standing(site: Site) -> list[_Stored]:
    """From the files, since the index may be behind."""
    stored = [
        _Stored(memory, path, reach)
        for reach, folder in site.folders().items()
        for path in memory_folders.files_in(folder)
        if (memory := Memory.read(path)) and not memory.archived and path not in site.project.removed().paths
    ]
    for own in stored:
        folder_name = memory_folders.SHARED if own.reach == "shared" else memory_folders.MEMORIES
        own.memory.id = own.memory.id or f"{folder_name}/{own.path.name}"
    superseded = {id.lower() for own in stored for id in own.memory.supersedes}
    return [own for own in stored if own.memory.id.lower() not in superseded]


def _write(site: Site, memory: Memory, folder: Path, reach: Reach, standing: list[_Stored]) -> Remembered:
    """The same text with more to it, or for more readers, takes the place of the earlier memory."""
    twins = [
        own
        for own in standing
        if is_same(own.memory.text, memory.text)
        and (own.reach == "global") == (reach == "global")
        and own.memory.scope == memory.scope
    ]
    for twin, path, its_reach in twins:
        is_covered = all(set(getattr(memory, n)) <= set(getattr(twin, n)) for n in ("tags", "cites", "supersedes"))
        if is_covered and its_reach in (reach, "shared"):
            return Remembered(twin.id, str(path), its_reach, False, twin.supersedes)
    for twin, _, its_reach in twins:
        cited = {cite.path for cite in memory.cites}
        memory.cites += [cite for cite in twin.cites if cite.path not in cited]
        memory.tags = list(dict.fromkeys(memory.tags + twin.tags))
        inherited = [id for id in (twin.id, *twin.supersedes) if its_reach == reach or _PLAIN_ID.fullmatch(id)]
        memory.supersedes = list(dict.fromkeys(memory.supersedes + inherited))
    site.write(path := folder / f"{memory.id}.md", memory.to_bytes())
    return Remembered(memory.id, str(path), reach, True, memory.supersedes)


def _why_not_shared(path: Path) -> list[str]:
    try:
        rule = git.ignore_rule(path)
    except git.GitFailure:
        return []
    if not rule:
        return []
    return [f"git ignores the file ({rule}), so the team will not get it. Change that rule, or use `git add -f`."]


def _similar(site: Site, memory: Memory, standing: list[_Stored]) -> list[Similar]:
    """Among our own files, and the index's memories from other tools."""
    texts = {own.memory.id: own.memory.text for own in standing}
    with suppress(AmberdexError):
        index = amberdex.open(site.project.index)
        scopes = {"scopes": [site.scope_here]} if site.scope_here else {"all_scopes": True}
        asked = {"kinds": ["memory"], "mode": "lexical", "min_confidence": "weak", "limit": _CANDIDATES, **scopes}
        for hit in index.search(memory.text, **asked).hits:
            if not (MEMORY_ID.fullmatch(hit.id) or hit.id in texts):
                texts[hit.id] = index.get(hit.id, scopes=[hit.scope]).text
    analyzer, gone = Analyzer(), {*memory.supersedes, *(id for own in standing for id in own.memory.supersedes)}
    found = [
        Similar(id, relation, one_line(redact(without_private(text))[0])[:_SHOWN_CHARS])
        for id, text in texts.items()
        if id not in gone and (relation := relation_of(memory.text, text, analyzer))
    ]
    return sorted(found, key=lambda other: other.relation != "contradiction")[:_MOST_SIMILAR]
