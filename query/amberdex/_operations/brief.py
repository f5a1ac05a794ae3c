"""`brief`: standing rules, where the last work ended, and what is open. It reads no vector, and so needs no model."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from amberdex._core.format.array import Array, among
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.vocabulary import KINDS, UNDATED, Trait, to_iso
from amberdex._core.short_ids import MEMORY_ID
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.turns import branch_of, request_of
from amberdex._core.text import gists
from amberdex._links.cited import fault_of
from amberdex._links.overtaken import outdated_word, overtaken
from amberdex._links.said_rules import Rule, said_rules, standing_said_rules
from amberdex._operations.context import Context
from amberdex._quoting import cut_at_a_word
from amberdex._render.brief import brief_text, fitted
from amberdex._results import Brief, BriefEntry
from amberdex._search.retrieve.filters import allowed_documents
from amberdex._search.show.conversations import conversations_of, own_in_order, session_messages
from amberdex._search.show.hits import describe

_RULE_CHARS = 220
_SUBJECT_CHARS = 120
# For the newest conversation, and the one before it.
_ENDING_CHARS = (320, 200)
_OPEN_CHARS = 160
# A shorter ending, such as "It is marked as complete", needs the one before it.
_TELLING_ENDING = 110
_TELLING_REQUEST = 30
_ENDINGS_COMPARED = 3
# A checklist that more turns have passed by was forgotten, and is not unfinished.
_TURNS_A_CHECKLIST_HOLDS = 2
_MOST_RULES = 40
_RULES_A_FILE = 2
_MOST_OPEN = 3
_MOST_FILES = 100
_MEMORIES_LISTED = 2000
_MEMORIES_READ = 400
_CONVERSATIONS_TRIED = 12
_TURNS_READ = 12
_CHUNKS_READ = 24
_MARKS = ("core", "feedback", "rule", "rules", "convention", "preference")
_MARKED = re.compile(rf"^(?:type|category): (?:{'|'.join(_MARKS)})$", re.MULTILINE | re.IGNORECASE)
_FOR_SOME_FILES = re.compile(r"^(?:paths|globs): ", re.MULTILINE)
_CITES = re.compile(r"^cites: ", re.MULTILINE)
_ISSUE = re.compile(r"^issue_type: ", re.MULTILINE)
_UNCLOSED = re.compile(r"^status: (open|in_progress|blocked)$", re.MULTILINE)
_PLAN = re.compile(r":plan\d*(?:@\d+)?$")
_CHECKLIST = re.compile(r":todo(?:@\d+)?$")


class _Turn(NamedTuple):
    request: int
    asked: str
    # The reply that closed it, if it was not broken off.
    reply: int | None
    answer: str
    # The steps of a checklist that were left unticked.
    checklist: int | None
    has_edits: bool

    @property
    def has_a_subject(self) -> bool:
        return not (gists.names_no_subject(self.asked) or gists.is_a_chore(self.asked))


def brief(context: Context) -> Brief:
    corpus, entries = context.corpus(), []
    if corpus.segments:
        allowed = _allowed(context, corpus)
        found = _said(context, allowed) if context.request.needs.only_rules else _everything(context, allowed)
        entries = fitted(found, lambda chosen: len(brief_text(chosen)) <= context.request.budget)
    return Brief(
        status="ok" if entries else "no_match",
        scopes=context.visible.scopes,
        build_id=context.snapshot.manifest.build_id,
        warnings=[],
        entries=entries,
        text=brief_text(entries),
    )


def _everything(context: Context, allowed: Array) -> list[BriefEntry]:
    memories = _memories(context.corpus(), allowed)
    rules = sorted([*_said(context, allowed), *_rules(context, memories)], key=_place_among_rules)
    return [*rules, *_conversations(context, allowed), *_issues(context, memories)]


def _allowed(context: Context, corpus: Corpus) -> Array:
    """An undated rule holds at any time."""
    request, times = context.request, corpus.layout.updated_at
    allowed: Array = np.ones(corpus.document_count, np.bool_)
    if (others := allowed_documents(corpus, request, context.snapshot.cache, only=["exclude_session"])) is not None:
        allowed &= others
    if request.until is not None:
        is_memory = corpus.layout.kind == KINDS.index("memory")
        allowed &= request.zone.is_until(times, request.until) | (is_memory & (times == UNDATED))
    return allowed


def _memories(corpus: Corpus, allowed: Array) -> dict[int, DocumentRow]:
    """Those that stand: the marked ones, and then the newest."""
    layout = corpus.layout
    numbers = (allowed & (layout.kind == KINDS.index("memory")) & (layout.traits & Trait.SUPERSEDED == 0)).nonzero()[0]
    is_marked = np.isin(numbers, np.append(corpus.lookup("status", ["Core"]), corpus.lookup("tags", _MARKS)))
    listed = numbers[np.lexsort((-layout.updated_at[numbers], ~is_marked))][:_MEMORIES_LISTED].tolist()
    rows = zip(listed, corpus.documents(listed), strict=True)
    return {n: row for n, row in rows if row.status != "Deprecated" and not corpus.entry_of(n).archived}


def _rules(context: Context, memories: dict[int, DocumentRow]) -> list[BriefEntry]:
    """A memory that is one rule comes before a sentence out of a long file."""
    whole, excerpts = dict[str, BriefEntry](), dict[str, BriefEntry]()
    general = [n for n, row in memories.items() if not _has(row, _ISSUE) and not _has(row, _FOR_SOME_FILES)]
    for number in sorted(general, key=lambda n: not _is_marked(memories[n]))[:_MEMORIES_READ]:
        text, is_marked = _text(context.corpus(), number).strip(), _is_marked(memories[number])
        rules = gists.rules_in(text)
        if text and len(text) <= _RULE_CHARS and (is_marked or rules):
            whole.setdefault(text, _entry(context, number, "rule", text))
        elif is_marked and (opening := cut_at_a_word(_from_its_rule(text, rules), _RULE_CHARS)):
            whole.setdefault(opening, _entry(context, number, "rule", opening, truncated=True))
        else:
            for rule in rules[:_RULES_A_FILE]:
                excerpts.setdefault(rule, _entry(context, number, "excerpt", rule, truncated=True))
        if len(whole) == _MOST_RULES:
            break
    return [*whole.values(), *(entry for text, entry in excerpts.items() if text not in whole)][:_MOST_RULES]


def _said(context: Context, allowed: Array) -> list[BriefEntry]:
    corpus, is_needed = context.corpus(), context.request.needs.only_rules or bool
    # Most projects have few, and most of the hook's moments concern none of them.
    if not any(is_needed(rule.text) for rule in said_rules(corpus, allowed)):
        return []
    standing = standing_said_rules(corpus, allowed, written_rules(corpus, allowed))[:_MOST_RULES]
    return [_entry(context, number, "said", text) for number, text in standing if is_needed(text)]


def written_rules(corpus: Corpus, allowed: Array) -> Iterator[Rule]:
    read = [n for n, row in _memories(corpus, allowed).items() if not _has(row, _ISSUE)][:_MEMORIES_READ]
    for number in read:
        memory = _text(corpus, number)
        yield from (Rule(number, rule) for rule in ([memory] if len(memory) <= _RULE_CHARS else gists.rules_in(memory)))


def _place_among_rules(entry: BriefEntry) -> int:
    return ("rule", "said", "excerpt").index(entry.type)


def _from_its_rule(text: str, rules: list[str]) -> str:
    prose = gists.subject(text.partition("\n")[2] if text.startswith("#") else text)
    return prose if not rules or rules[0] in prose[:_RULE_CHARS] else " ".join(rules)


def _is_marked(row: DocumentRow) -> bool:
    if MEMORY_ID.fullmatch(row.id) and not _has(row, _CITES):  # one that cites a file is told when that is opened
        return True
    return row.status == "Core" or any(tag.lower() in _MARKS for tag in row.tags) or _has(row, _MARKED)


def _has(row: DocumentRow, line: re.Pattern[str]) -> bool:
    return bool(line.search(row.properties or ""))


def _issues(context: Context, memories: dict[int, DocumentRow]) -> list[BriefEntry]:
    """Those that someone has begun come first."""
    issues = ((n, _UNCLOSED.search(row.properties or "")) for n, row in memories.items() if _has(row, _ISSUE))
    unclosed = sorted(((n, found[1]) for n, found in issues if found), key=lambda each: each[1] != "in_progress")
    return [
        _entry(context, n, "issue", cut_at_a_word(f"{memories[n].title} ({state.replace('_', ' ')})", _OPEN_CHARS))
        for n, state in unclosed[:_MOST_OPEN]
    ]


def _conversations(context: Context, allowed: Array) -> list[BriefEntry]:
    """Of the newest in which a person asked for more than a chore. A fork that ends alike counts once."""
    corpus = context.corpus()
    if not len(messages := session_messages(corpus, allowed)):
        return []
    found, works, left = conversations_of(corpus, messages), list[BriefEntry](), list[BriefEntry]()
    for n in found.newest_first()[:_CONVERSATIONS_TRIED].tolist():
        if found.is_delegated[n] or len(works) == len(_ENDING_CHARS):
            break
        whole = messages[found.firsts[n] : found.stops[n]]
        turns = _turns(corpus, own_in_order(corpus, whole))
        work = _work(context, whole, turns, _ENDING_CHARS[len(works)])
        if work and not any((work.asked, work.text) == (other.asked, other.text) for other in works):
            works.append(work)
            # What an earlier conversation left open on this branch, the later one has probably taken up.
            if len(works) == 1 or work.branch != works[0].branch:
                left += list(_left_open(context, turns))[:_MOST_OPEN]
    return [*works, *left]


def _turns(corpus: Corpus, own: Array) -> list[_Turn]:
    """The first few and the last."""
    layout, turns = corpus.layout, []
    starts = corpus.with_role("user")[own].nonzero()[0].tolist()
    spans = list(zip(starts, [*starts[1:], len(own)], strict=False))
    recent_stops = {stop for _, stop in spans[-_TURNS_A_CHECKLIST_HOLDS:]}
    for start, stop in spans[:-_TURNS_READ][:3] + spans[-_TURNS_READ:]:
        rest = own[start + 1 : stop]
        replies = rest[corpus.with_role("assistant")[rest] & ~layout.is_report[rest]].tolist()
        last = next((n for n in reversed(replies) if not _PLAN.search(corpus.documents([n])[0].id)), None)
        tools = rest[corpus.with_role("tool")[rest]].tolist() if stop in recent_stops else []
        checklists = [n for n, row in zip(tools, corpus.documents(tools), strict=True) if _CHECKLIST.search(row.id)]
        answer = "" if last is None or layout.is_narration[last] else _text(corpus, last).strip()
        if gists.leads_on(answer):
            answer = ""
        request, reply, checklist = own.item(start), last if answer else None, max(checklists, default=None)
        has_edits = bool(corpus.documents([request])[0].edits)
        turns.append(_Turn(request, _text(corpus, request), reply, answer, checklist, has_edits))
    return turns


def _work(context: Context, messages: Array, turns: list[_Turn], room: int) -> BriefEntry | None:
    corpus = context.corpus()
    if not (subjects := [turn for turn in turns if turn.has_a_subject]):
        return None
    subjects[1:] = [turn for turn in subjects[1:] if len(turn.asked) >= _TELLING_REQUEST]
    main, number, ending = _ending(turns[-_TURNS_READ:], room) or (subjects[0], subjects[0].request, "")
    asked = next((turn for turn in reversed(subjects) if turn.request <= main.request), subjects[0])
    edited = corpus.documents(among(messages, corpus.having("edits"))[::-1][:_MOST_FILES].tolist())
    entry = _entry(
        context,
        number,
        "work",
        ending,
        truncated=True,
        asked=cut_at_a_word(gists.subject(asked.asked), _SUBJECT_CHARS),
        branch=branch_of(corpus, turns[-1].request),
        files=list(dict.fromkeys(path for row in edited for path in row.edits))[:_MOST_FILES],
    )
    entry.overtaken = _overtaken(corpus, main.request, ending, "work")
    has_own_title = entry.title not in (None, entry.session, entry.id)
    entry.title = cut_at_a_word(str(entry.title) if has_own_title else gists.subject(subjects[0].asked), _SUBJECT_CHARS)
    return entry


def _ending(turns: list[_Turn], room: int) -> tuple[_Turn, int, str] | None:
    """The last turn of substance, the last reply, and what they say. The reply stays, as it may take the rest back."""
    closed = (turn for turn in turns if not (gists.is_a_chore(turn.asked) or gists.reports_a_chore(turn.answer)))
    endings = [(turn, turn.reply, said) for turn in closed if turn.reply and (said := gists.substance(turn.answer))]
    if not endings:
        return None
    last, reply, latest = endings[-1]
    telling = [each for each in reversed(endings[-_ENDINGS_COMPARED:]) if len(each[2]) >= _TELLING_ENDING]
    main, _, said = max(telling, key=lambda each: each[0].has_edits, default=endings[-1])
    if main is last:
        return main, reply, cut_at_a_word(said, room)
    then = f" Then: {cut_at_a_word(latest, room // 3)}"
    return main, reply, cut_at_a_word(said, room - len(then)) + then


def _left_open(context: Context, turns: list[_Turn]) -> Iterator[BriefEntry]:
    def entry(number: int, type: str, text: str) -> BriefEntry:
        return _entry(context, number, type, cut_at_a_word(text, _OPEN_CHARS), truncated=True)

    last = turns[-1]
    if last.reply is None and last.has_a_subject:
        yield entry(last.request, "unanswered", gists.subject(last.asked))
    for number in (turn.checklist for turn in turns if turn.checklist):
        yield from (entry(number, "step", step) for step in gists.left_open(_text(context.corpus(), number)))
    for point in gists.left_open(last.answer):
        yield entry(last.reply or last.request, "question" if point.endswith(("?", "？")) else "step", point)


def _entry(context: Context, number: int, type: str, text: str, **more: Any) -> BriefEntry:
    corpus = context.corpus()
    row = corpus.documents([number])[0]
    return BriefEntry(
        **describe(corpus.entry_of(number), row),
        start_line=row.line,
        end_line=None,
        updated_local=context.request.zone.shown(to_iso(row.updated_at)),
        overtaken=_overtaken(corpus, number, text, type) if row.kind == "message" else fault_of(corpus, number),
        type=type,
        text=text,
        **more,
    )


def _overtaken(corpus: Corpus, message: int, said: str, type: str) -> str | None:
    """A rule outlasts the lines that were written when it was said."""
    request = request_of(corpus, message)
    return (None if type == "said" else overtaken(corpus, request)) or outdated_word(corpus, request, said)


def _text(corpus: Corpus, document: int) -> str:
    return corpus.text_of(document, _CHUNKS_READ)
