"""From the messages after a failure: whether it ended well, and what was said and run to that end.

The wording that is looked for is English.
"""

import re
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from amberdex._core.text.sentences import GIVES_A_CAUSE, sentences_of
from amberdex._core.text.shell import steps_of
from amberdex._moments.same_error import Error, words_of
from amberdex._results import Document

_ID_OF_A_SUCCESS = re.compile(r":command\d*(?:@\d+)?$")
_ID_OF_A_PLAN_OR_REPORT = re.compile(r":(?:plan|report)\d*(?:@\d+)?$")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_RUNS_A_SCRIPT = re.compile(r"((?:\S*/)?(?:python[\d.]*|node|ruby|perl|php|bash|sh)) (?:-m )?(\w[\w./-]*|\.\S+)")
_SETTING = re.compile(r"\b[A-Z][A-Z_\d]+=\S+")
_TASK_WORDS = 3
_NAMES_A_FAULT = re.compile(
    r"\b(?:needs?|requires?|missing|stale|outdated|wrong|different|flaky|intentional|expects?|must|instead"
    r"|(?:is|are|was|were|does|do|did|has|have) ?n[o'’]t)\b"
)
_NAMES_A_FIX = re.compile(
    r"\b(?:fix(?:ed)?|add(?:ed|ing)?|remov\w+|us(?:e|ed|ing)|chang\w+|set(?:ting)?|switch\w*|install\w*|updat\w+"
    r"|replac\w+|renam\w+|pin(?:ned)?|(?:re)?start\w*|(?:re)?generat\w+|(?:re)?buil[dt]|rais\w+|mov(?:e|ed))\b"
)
_ONLY_LOOKS = re.compile(
    r"\b(?:let me|let['’]s|i['’]ll|i need to|i will) (?:\w+ )?"
    r"(?:look|check|see|read|find|investigate|verify|understand|examine|search|debug|re-?run|run (?:the|it|all))\b"
    r"|\bfix (?:it|that|this|them|these|those|both)\W*$|\?$"
)
_SAYS_IT_IS_FIXED = re.compile(r"\b(?:fixed|resolved|installed|now (?:pass|work|succe)|(?:pass|work|succe)\w* now)")
_GOES_ON = re.compile(r"\b(?:let me|let['’]s|i['’]ll|i will|next)\b|^now\b")
_PROBES = re.compile(r"\| ?(?:grep|rg|jq|wc)\b|--(?:help|version)\b")
_ONE_OFF_SCRIPT = re.compile(r"^\S+ (?:-[ce] |(?:- )?<<)")
_GIVES_UP = re.compile(
    r"\b(?:still (?:fail|broken|crash)\w*|(?:could|can|did) ?n?[o'’]t (?:\w+ )?(?:fix|find|reproduce|help|tell)"
    r"|not sure|unable to|no idea)"
)
_LEFT_AS_IT_IS = re.compile(r"\bpre-?existing\b|\b(?:unrelated to|not from) (?:my|our|these) changes", re.IGNORECASE)
_LEAST_WORDS = 4
_MOST_SENTENCES = 3
_SHORT_REPLY_CHARS = 400
# Later replies, and more commands than this, are about other work.
_MOST_REPLIES = 4
_MOST_STEPS = 2


class Mending(NamedTuple):
    # The cause and the fix, in the agent's words.
    sentences: list[str]
    # The commands that led to the one that worked, and that one.
    commands: list[str]
    # The message that shows that it ended well.
    end: Document


def is_a_success(id: str) -> bool:
    return bool(_ID_OF_A_SUCCESS.search(id))


def command_and_output(text: str) -> tuple[str, str]:
    command, _, output = text.partition("\n")
    return (command[2:], output) if text.startswith("$ ") else ("", text)


def task_of(command: str) -> list[str]:
    """The program and subcommands, or the script, of its last step, which is what the others prepare."""
    last = "".join(steps_of(command)[-1:])
    if script := _RUNS_A_SCRIPT.match(last):
        return list(script.groups())
    program, *rest = last.split() or [""]
    return [program, *takewhile(_SUBCOMMAND.fullmatch, rest)][:_TASK_WORDS] if program else []


def after_a_command(error: Error, failure: Document) -> Mending | None:
    """The command must have worked, by the next turn's end. That alone, with nothing said or done, teaches nothing."""
    failed, output = command_and_output(failure.text)
    requests = [position for position, message in enumerate(failure.after) if message.role == "user"]
    later = failure.after[: requests[1]] if len(requests) > 1 else failure.after
    if _ONE_OFF_SCRIPT.match(failed):  # a later one is another script
        later = later[: _MOST_STEPS + 2]
    position = next((at for at in range(len(later)) if _gets_past(failed, output, later[at : at + 2])), None)
    if position is None or (requests and requests[0] < position and not _ends_on(error, later[: requests[0]])):
        return None
    between, end, worked = later[:position], later[position], later[position].text[2:]
    if not _all_ran(failed, later[: position + 1]) or any(_LEFT_AS_IT_IS.search(r.text) for r in _replies(between)):
        return None
    # What follows another failure is about that one.
    own = list(takewhile(lambda message: message.role != "tool" or is_a_success(message.id), between))
    if own != between:
        sentences = _telling(error, _replies(own)[:_MOST_REPLIES], [])
        return Mending(sentences, [worked], end) if sentences else None
    closing = islice(dropwhile(_is_bookkeeping, later[position + 1 :]), 1)
    sentences = _telling(error, _replies(own)[:_MOST_REPLIES], _replies(list(closing)))
    ran = [message.text[2:] for message in own if message.role == "tool"]
    steps = [step for step in ran if task_of(step) != task_of(failed) and not _PROBES.search(step)]
    steps = steps if len(steps) <= _MOST_STEPS else []
    is_changed = len(own) <= _MOST_STEPS and _is_changed(failed, worked)
    return Mending(sentences, [*steps, worked], end) if sentences or steps or is_changed else None


def after_a_paste(error: Error, later: list[Document]) -> Mending | None:
    """The agent must have named a cause, and not have left off at a failure."""
    turn = list(takewhile(lambda message: message.role != "user", later))
    replies, ran = _replies(turn), [message for message in turn if message.role == "tool"]
    if not replies or _GIVES_UP.search(replies[-1].text.lower()) or (ran and not is_a_success(ran[-1].id)):
        return None
    sentences = _telling(error, replies[-1:], []) or _telling(error, replies[:_MOST_REPLIES], [])
    is_explained = any(GIVES_A_CAUSE.search(said) or _NAMES_A_FAULT.search(said) for said in map(str.lower, sentences))
    return Mending(sentences, [], replies[-1]) if is_explained else None


def _gets_past(failed: str, output: str, messages: list[Document]) -> bool:
    if not is_a_success(messages[0].id) or not (task := task_of(failed)):
        return False
    program, *arguments = _operands(steps_of(failed)[-1])
    said = "".join(reply.text.lower() for reply in _replies(messages[1:]))
    if _GIVES_UP.search(said):
        return False
    if failed.endswith("…") and messages[0].text[2:].startswith(failed[:-1].rstrip()):
        return True
    for words in map(_operands, steps_of(messages[0].text[2:])):
        # It may have got a wrapper such as `uv run`, or a kindred program such as `pnpm` or `python3`.
        for start in (
            at for at, word in enumerate(words) if re.fullmatch(rf"(?:.*/|.)?{re.escape(program)}[\d.]*", word)
        ):
            rest = words[start + 1 :]
            # A further argument may leave out what failed.
            covers_it = all(word in arguments or word in output for word in rest) or _SAYS_IT_IS_FIXED.search(said)
            if rest[: len(task) - 1] == task[1:] and covers_it:
                return True
    return False


def _is_bookkeeping(message: Document) -> bool:
    return is_a_success(message.id) and message.text.startswith("$ git ")


def _all_ran(failed: str, messages: list[Document]) -> bool:
    """Any step of a chain may be the one that failed. Git's are not done twice."""
    worked = " ".join(message.text for message in messages if is_a_success(message.id))
    return all(step.startswith("git ") or " ".join(task_of(step)) in worked for step in steps_of(failed)[:-1])


def _is_changed(failed: str, worked: str) -> bool:
    """By more than how much of its output is seen."""
    sets_a_variable = any(setting not in failed for setting in _SETTING.findall(worked))
    return sets_a_variable or not set(steps_of(worked)) <= set(steps_of(failed))


def _operands(step: str) -> list[str]:
    program, *rest = step.split()
    return [program, *(word for word in rest if not word.startswith("-") and word != "…")]


def _ends_on(error: Error, rest_of_the_turn: list[Document]) -> bool:
    """If so, the next request is the answer to the failure."""
    return len(rest_of_the_turn) <= _MOST_STEPS and bool(_telling(error, _replies(rest_of_the_turn), []))


def _replies(messages: list[Document]) -> list[Document]:
    return [each for each in messages if each.role == "assistant" and not _ID_OF_A_PLAN_OR_REPORT.search(each.id)]


def _telling(error: Error, replies: list[Document], closing: list[Document]) -> list[str]:
    """The best sentences, in their order. A closing reply may sum up much else, so more is asked of its sentences."""
    worths: dict[str, int] = {}
    for position, reply in enumerate([*replies, *closing]):
        for sentence in sentences_of(reply.text):
            said = sentence.lower()
            if len(said.split()) < _LEAST_WORDS or _ONLY_LOOKS.search(said):
                continue
            if reply in closing and _GOES_ON.search(said):
                continue
            worth = 2 * bool(GIVES_A_CAUSE.search(said)) + bool(_NAMES_A_FAULT.search(said))
            worth += bool(_NAMES_A_FIX.search(said)) + (not set(words_of(said)).isdisjoint(error.words))
            is_first = position == 0 and (bool(replies) or len(reply.text) < _SHORT_REPLY_CHARS)
            if worth >= (1 if is_first else 2):
                worths.setdefault(sentence, worth + is_first)
    best = sorted(worths, key=lambda sentence: -worths[sentence])[:_MOST_SENTENCES]
    return [sentence for sentence in worths if sentence in best]
