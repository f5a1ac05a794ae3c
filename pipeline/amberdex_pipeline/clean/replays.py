"""Forks and resumed sessions repeat earlier messages. Each is kept once, in the conversation that had it first."""

from amberdex_pipeline.clean.spool import Entry, ReadFile


def without_replays(entries: list[Entry], files: list[ReadFile]) -> list[Entry]:
    transcripts = [file for file in files if file.conversation.session]
    parents = {file.conversation.session: file.conversation.parent for file in transcripts if file.conversation.parent}
    lineages = {file: _lineage(file.conversation.session, parents) for file in transcripts}
    # The sort is stable, so of two equals the first that was read is the original.
    by_seniority = sorted(transcripts, key=lambda file: (len(lineages[file]), file.conversation.ended_at))
    seniority = {file: position for position, file in enumerate(by_seniority)}
    families = _families(by_seniority, lineages)

    def message_of(entry: Entry) -> tuple[object, ...]:
        return entry.scope, entry.archived, families[entry.file], entry.replay_key

    originals: dict[tuple[object, ...], ReadFile] = {}
    for entry in sorted((e for e in entries if e.replay_key), key=lambda entry: seniority[entry.file]):
        originals.setdefault(message_of(entry), entry.file)
    return [entry for entry in entries if not entry.replay_key or originals[message_of(entry)] is entry.file]


def _lineage(session: str, parents: dict[str, str]) -> list[str]:
    lineage = [session]
    while (parent := parents.get(lineage[-1])) and parent not in lineage:
        lineage.append(parent)
    return lineage


def _families(files: list[ReadFile], lineages: dict[ReadFile, list[str]]) -> dict[ReadFile, str]:
    """Where a replay gets new ids and times, only kinship tells it from someone saying the same thing again.

    Conversations are kin if one names the other, or if they open alike.
    """
    by_opening: dict[str, str] = {}
    by_founder: dict[str, str] = {}
    families = {}
    for file in files:
        founder, opening = lineages[file][-1], file.conversation.opening
        family = by_founder.setdefault(founder, by_opening.get(opening or "", founder))
        if opening:
            by_opening.setdefault(opening, family)
        families[file] = family if file.conversation.replays_anew else ""
    return families
