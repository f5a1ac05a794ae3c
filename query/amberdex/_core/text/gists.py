"""The few words of a request, a reply or a memory that are worth telling again. The wording looked for is English."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from amberdex._core.text.go_aheads import COURTESY, is_a_bare_command, is_a_go_ahead
from amberdex._core.text.patterns import pattern

_READ_CHARS = 20_000
_CHORE_CHARS = 200
_TELLING_CHARS = 12
_DECISION_CHARS = 32
# Agreeing to a longer reply does not settle each of its numbers.
_SHORT_REPLY_CHARS = 600
_RULE_CHARS = 240
_MARKUP = pattern(r"[ \t>]*(?:(#{1,6}) +|([-*+•]|\d{1,3}[.)]) +(?:\[(.)\] +)?)?")
_BETWEEN_SENTENCES = pattern(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<!\d\.)(?<!\.\.) |(?<=[。！？])")
_LINK = pattern(r"\[([^\[\]]{1,200})\]\([^()\s]{1,400}\)")
_CODE = pattern(r"`[^`]{1,200}`|\"[^\"]{1,200}\"")

_CHORE = pattern(
    rf"(?:{COURTESY}){{0,8}}(?:git )?(?:commit|push|rebase|stage|amend|squash|ship it"
    r"|(?:merge|pull)(?: (?:it|this|that|in|from|main|master|origin|latest|the (?:pr|latest))\b|\W*$)"
    r"|(?:create|open|make|raise|update|draft) (?:\w+ ){0,3}(?:pr|pull request|commit)"
    r"|(?:fix|resolve) (?:\w+ ){0,2}conflicts?|(?:re-?)?run (?:the |all )?(?:tests|lint\w*)\W*$)(?![\w-])"
)
_REPORTS_A_CHORE = pattern(
    r"(?:done\W+)?(?:(?:the )?(?:changes|branch) (?:\w+ ){0,2})?(?:committed|pushed|force-pushed|rebased"
    r"|(?:draft )?(?:pr|pull request) (?:\S+ ){0,3}(?:created|opened|updated|merged)|created (?:\w+ ){0,2}pr)\b"
)
_FILLER = pattern(
    r"\b(?:let me|let's|i'll|i need to|here(?:'s| is| are)|summary|ready for your|feel free)\b"
    r"|^(?:now )?i (?:now )?(?:have|see|understand)\b.{0,40}\b(?:picture|understanding|now)"
    r"|^you (?:raise|make) a \w+ point"
    r"|^(?:all |both |the |everything)?(?:\S+ ){0,4}(?:pass(?:es|ed|ing)?|green|clean(?:ly)?|done|completed?"
    r"|succeeds|successful(?:ly)?|looks? (?:good|correct))\b[^:;—]{0,45}$"
    r"|^(?:good|great|perfect|excellent|you're (?:\w+ )?right|i see|fixed|sure|got it)\b[^,:;—-]{0,20}$"
)
_REPORTS_ON_CHECKS = pattern(
    r"\b(?:pre-?existing|all green)\b"
    r"|\b(?:tests?|checks?|lint\w*|build|typecheck)\b[^.;]{0,40}\b(?:pass(?:es|ed|ing)?|clean|succeed(?:s|ed))\b"
)
_ANNOUNCES = pattern(r"(?:\w+,? )?(?:let me (?!know)|i need to |i'll (?:now|start|check|look) )")
_OFFERS_A_CHORE = pattern(
    r"\b(?:commit|push|(?:open|create) (?:a|the) (?:pr|pull)|anything else|what would you like|what's next"
    r"|can i help|make sense|(?:look|sound)s? (?:good|right))\b"
)
_HEADS_WHAT_IS_LEFT = pattern(
    r"(?:\w+ ){0,2}(?:next steps?|remaining(?: work| tasks| items| steps| issues)?|follow-?ups?|open questions?"
    r"|still (?:open|to do|needed)|to-?dos?|left to do|what's left|not (?:yet )?done)(?: \([^)]{0,40}\))?(?::|$)"
)
_LEAVES_WORK = pattern(
    r"\b(?:still (?:needs?|fails?|failing|open|missing|ha(?:s|ve) to)|you(?:'ll| will)(?: still| also)? need to"
    r"|not yet (?:\w+ed|done|run|written)|the next step is|remains? to be"
    r"|i (?:have|did|could) ?n[o']t (?:yet|run|test))"
)
_COMMANDS = pattern(
    r"(?:^|[:;,—-] |\b(?:please|and|but|so|we|you|i) )(?:always|never|do not|don'?t(?! (?:know|think|see|understand"
    r"|have|get|remember))|avoid|prefer|only use|make sure|remember to)\b(?!-)"
    r"|\bmust\b(?! have been)|\bshould (?:always|never)\b|\bfrom now on\b|\bprefers\b"
    r"|^use\b.{1,80}\b(?:not|instead of|rather than|never)\b"
)
_CONSTRAINS = pattern(
    r"^(?:no+|nope|wait|actually|stop|wrong|keep|only|leave|use)\b|\b(?:instead|rather|should ?n[o']t|should (?:be|only"
    r"|stay)|(?:we|i) (?:want|need|decided|agreed)|no need|not what|that's (?:wrong|not)|revert|undo|at (?:most|least)"
    r"|let'?s (?:not|keep|use|go with|stick|leave|make|call|drop|remove)|go with|has to|needs to|agree|settle)\b"
)
_DECIDES = pattern(
    r"\b(?:decided|decision(?=:| is| was)|agreed (?:on|to|that)|settled? on|let's (?:use|keep|go with)"
    r"|(?:we|i)(?:'ll| will) (?:use|keep|go with)|going with|chose|opted"
    r"|switched (?:\S+ ){0,4}to|root cause|the (?:fix|cause|bug|problem|issue) (?:is|was)(?! (?:clear|now|fixed)))\b"
)
_RECOMMENDS = pattern(r"\bi(?:'d| would)? (?:suggest|propose|recommend)\b")
_PROPOSES = pattern(r"\b(?:could|might|would|suggest|propose|recommend)\b|\?$")
_WEIGHS = pattern(r"\b(?:instead of|rather than|no longer)\b")
_NUMBER = pattern(
    r"(?<![\w.:#/-])(?<!line )(?<!step )(?<!option )(?<!pr )(?<!item )(?<!task )(?<!^)\d[\d,.]{0,12}(?![\w:/)-])"
)
_FIGURE = pattern(
    r"\d ?(?:%(?! sure)|(?:ms|s|secs?|seconds?|min|minutes?|hours?|days?|weeks?|[kmgt]i?b|px|retries|attempts|rps)\b"
    r"(?! ago))|[$€£]\d"
    r"|\b(?:limit|timeout|threshold|budget|cap|capped|maximum|minimum|max|default|defaults|port|size|version|ttl)"
    r"\b[a-z :=]{1,30}\d"
)


class _Line(NamedTuple):
    text: str
    is_heading: bool
    is_item: bool
    # What stands between a checklist's brackets.
    tick: str | None


def names_no_subject(request: str) -> bool:
    """Then that of an earlier request holds."""
    said = _plain(request)
    is_short = sum(2 - c.isascii() for c in said[:_TELLING_CHARS]) < _TELLING_CHARS
    return is_short or is_a_go_ahead(said) or is_a_bare_command(said)


def is_a_chore(request: str) -> bool:
    """Such as "commit and push", which says nothing of the work."""
    return len(request) <= _CHORE_CHARS and bool(_CHORE.match(_plain(request)))


def reports_a_chore(reply: str) -> bool:
    return len(reply) <= _CHORE_CHARS and bool(_REPORTS_A_CHORE.match(_plain(reply)))


def leads_on(reply: str) -> bool:
    """Whether it ends by saying what it will do next, so that its turn was not over."""
    last = [sentence for line in _lines(reply) for sentence in _sentences(line)][-1:]
    return reply.rstrip().endswith(":") or any(_ANNOUNCES.match(_plain(sentence)) for sentence in last)


def subject(request: str) -> str:
    """Its prose as one line. A plan has its subject in its title."""
    lines = list(_lines(request))
    if lines and lines[0].is_heading and len(lines[0].text.split()) > 2:
        return lines[0].text
    return " ".join(line.text for line in lines) or " ".join(request[:_READ_CHARS].split())


def substance(reply: str) -> str:
    """As one line, without "Done!", headings, announcements, questions and what is left to do."""
    kept, left, lines = [], set(left_open(reply)), list(_lines(reply))
    for line, following in zip_longest(lines, lines[1:]):
        for sentence in () if line.is_heading or line.text in left else _sentences(line):
            said = _plain(sentence)
            is_label = said.endswith(":") and len(said.split()) < (4 if following and following.is_item else 8)
            if not (is_label or said.endswith("?") or sentence in left or _FILLER.search(said)):
                kept.append(sentence if sentence[-1] in ".!:;。" else f"{sentence};")
    changes = [sentence for sentence in kept if not _REPORTS_ON_CHECKS.search(_plain(sentence))]
    return " ".join(changes or kept).rstrip(";:")


def left_open(reply: str) -> list[str]:
    """Its unticked steps, what it lists as next or admits to be missing, and the questions that it ends with."""
    lines, found, is_listing = list(_lines(reply)), [], False
    for position, line in enumerate(lines):
        if heading := _HEADS_WHAT_IS_LEFT.match(_plain(line.text)):
            is_listing = True
            found += [line.text] * bool(line.text[heading.end() :].strip())
        elif line.tick == " " or (is_listing and line.is_item and not line.tick):
            found.append(line.text)
        else:
            is_listing &= line.is_item
            for sentence in _sentences(line):
                said = _plain(sentence)
                asks = said.endswith(("?", "？")) and position >= len(lines) - 2 and len(said) > 2 * _TELLING_CHARS
                if (asks and not _OFFERS_A_CHORE.search(said)) or _LEAVES_WORK.search(said):
                    found.append(sentence)
    return list(dict.fromkeys(point for point in found if not point.endswith(":")))


def rules_in(text: str) -> list[str]:
    """The sentences that say what to do or to avoid, and can stand alone."""
    sentences = (sentence for line in _lines(text) if not line.is_heading for sentence in _sentences(line))
    whole = (s for s in sentences if _TELLING_CHARS < len(s) <= _RULE_CHARS and not s.endswith((":", "?")))
    return [sentence for sentence in whole if _COMMANDS.search(_unquoted(sentence))]


def constraints_in(request: str) -> list[tuple[int, str]]:
    """The sentences that rule, correct or give a figure, each with how surely."""
    found = []
    for sentence in (sentence for line in _lines(request) if not line.is_heading for sentence in _sentences(line)):
        said = _unquoted(sentence)
        worth = 3 * bool(_COMMANDS.search(said)) + 2 * bool(_CONSTRAINS.search(said)) + 2 * bool(_FIGURE.search(said))
        worth = worth or int(bool(_NUMBER.search(said)))
        if worth and not said.endswith(":"):
            found.append((worth - said.endswith("?"), sentence))
    return found


def decisions_in(reply: str, *, is_agreed: bool) -> list[tuple[int, str]]:
    """The sentences that settle something, each with how surely. A proposal does once the user has agreed."""
    found = []
    for sentence in (sentence for line in _lines(reply) if not line.is_heading for sentence in _sentences(line)):
        said = _plain(sentence)
        worth = 2 * bool(_DECIDES.search(said)) + bool(_WEIGHS.search(said)) + 2 * bool(_FIGURE.search(said))
        worth += is_agreed and len(reply) <= _SHORT_REPLY_CHARS and bool(_NUMBER.search(said))
        if _PROPOSES.search(said):
            worth = (worth + bool(_RECOMMENDS.search(said))) * is_agreed
        least = _TELLING_CHARS if _NUMBER.search(said) else _DECISION_CHARS
        is_whole = least < len(said) <= _RULE_CHARS and not said.endswith(":")
        if (
            worth
            and is_whole
            and not said.startswith('"')
            and "let me" not in said
            and not _REPORTS_ON_CHECKS.search(said)
        ):
            found.append((worth, sentence))
    return found


def _lines(text: str) -> Iterator[_Line]:
    """Those of prose: not code, and not tables."""
    is_fenced = False
    for raw in text[:_READ_CHARS].split("\n"):
        if raw.count("```") % 2:
            raw, is_fenced = "" if is_fenced else raw.partition("```")[0], not is_fenced
        elif is_fenced:
            continue
        markup = _MARKUP.match(raw)
        assert markup
        line = " ".join(_LINK.sub(r"\1", raw[markup.end() :]).replace("**", "").removesuffix("\\").split())
        if any(map(str.isalpha, line)) and not line.startswith("|"):
            is_bold = raw.startswith("**") and raw.rstrip(": ").endswith("**") and len(line.split()) < 5
            yield _Line(line, bool(markup[1]) or is_bold, bool(markup[2]), markup[3])


def _sentences(line: _Line) -> Iterator[str]:
    return filter(None, _BETWEEN_SENTENCES.split(line.text))


def _plain(text: str) -> str:
    return " ".join(text[: 2 * _RULE_CHARS].lower().replace("’", "'").replace("*", "").split())


def _unquoted(sentence: str) -> str:
    return _CODE.sub("it", _plain(sentence))
