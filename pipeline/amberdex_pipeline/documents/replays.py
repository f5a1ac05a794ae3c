"""Forks and resumed sessions repeat earlier messages. Each is kept once, in the conversation that had it first."""

from amberdex_pipeline.documents.spool import Entry, ReadFile
from amberdex_pipeline.formats.document import Conversation


def without_replays(entries: list[Entry], files: list[ReadFile]) -> list[Entry]:
    talks = [talk for file in files for talk in file.conversations if talk.session]
    parents = {talk.session: talk.parent for talk in talks if talk.parent}
    lineages = {talk: _lineage(talk.session, parents) for talk in talks}
    # The sort is stable, so of two equals the first that was read is the original.
    by_seniority = sorted(talks, key=lambda talk: (len(lineages[talk]), talk.ended_at))
    seniority = {talk: position for position, talk in enumerate(by_seniority)}
    families = _families(by_seniority, lineages)

    def message_of(entry: Entry) -> tuple[object, ...]:
        return entry.scope, entry.archived, families[entry.conversation], entry.replay_key

    originals: dict[tuple[object, ...], Conversation] = {}
    for entry in sorted((e for e in entries if e.replay_key), key=lambda entry: seniority[entry.conversation]):
        originals.setdefault(message_of(entry), entry.conversation)
    return [entry for entry in entries if not entry.replay_key or originals[message_of(entry)] is entry.conversation]


def _lineage(session: str, parents: dict[str, str]) -> list[str]:
    lineage = [session]
    while (parent := parents.get(lineage[-1])) and parent not in lineage:
        lineage.append(parent)
    return lineage


def _families(talks: list[Conversation], lineages: dict[Conversation, list[str]]) -> dict[Conversation, str]:
    """Where a replay gets new ids and times, only kinship tells it from someone saying the same thing again.

    Conversations are kin if one names the other, or if they open alike.
    """
    by_opening: dict[str, str] = {}
    by_founder: dict[str, str] = {}
    families = {}
    for talk in talks:
        founder, opening = lineages[talk][-1], talk.opening
        family = by_founder.setdefault(founder, by_opening.get(opening or "", founder))
        if opening:
            by_opening.setdefault(opening, family)
        families[talk] = family if talk.replays_anew else ""
    return families
