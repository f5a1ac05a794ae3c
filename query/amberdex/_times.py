"""Times in English: a filter's `7d` or `last week`, and the time that a question names. Days are the caller's."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from amberdex._core.format.vocabulary import to_milliseconds
from amberdex._core.format.zones import Zone


class Span(NamedTuple):
    """In epoch milliseconds, inclusive."""

    start: int
    end: int


class Period(NamedTuple):
    """A span, the `words` of a question that name it, and the `rest` of the question."""

    start: int
    end: int
    words: str
    rest: str


_DAY = 86_400_000
_LENGTHS = {"minute": 60_000, "hour": 3_600_000, "day": _DAY, "week": 7 * _DAY, "month": 30 * _DAY, "year": 365 * _DAY}
_MONTHS_IN = {"month": 1, "year": 12}
_SHORT_UNITS = {"m": "minute", "min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_COUNTS = {word: n for n, word in enumerate(_NUMBERS, 1)} | {"a": 1, "an": 1, "a couple of": 2, "couple of": 2}
_COUNTS |= {"a couple": 2, "a few": 4, "few": 4, "several": 4}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NUMBERS = {name: n for n, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
# How many days back each starts and ends.
_DAYS_BACK = {"today": (0, 0), "tonight": (0, 0), "yesterday": (1, 1), "last night": (1, 0)}
_DAYS_BACK |= {"the day before yesterday": (2, 2), "earlier today": (0, 0)}
_DAYS_BACK |= {f"this {part}": (0, 0) for part in ("morning", "afternoon", "evening")}
_DAYS_BACK |= {f"yesterday {part}": (1, 1) for part in ("morning", "afternoon", "evening")}
# A smaller number is more often a size or a port than a year.
_FIRST_YEAR = 1970


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


# No repeat in these patterns is unbounded, so a search takes linear time.
_COUNT = rf"\d{{1,4}}|{_any_of(_COUNTS)}"
_ORDINAL = "(?:st|nd|rd|th)?"
_TIME = "|".join(
    (
        rf"(?:(?P<rolling>(?:the |this )?past|the last|last(?= (?:{_COUNT}) )) )?(?:(?P<count>{_COUNT}) )?"
        rf"(?P<unit>{_any_of(_LENGTHS)})s?(?(rolling)| ago)",
        rf"(?P<day_words>{_any_of(_DAYS_BACK)})",
        r"(?P<iso>\d{4}(?:-\d\d){0,2})",
        rf"(?:(?P<which>this|last) )?(?:(?P<calendar>weekend|week|month|year)|(?P<weekday>{_any_of(_WEEKDAYS)})"
        rf"|(?:(?:the )?(?P<day_before>\d\d?){_ORDINAL} (?:of )?)?(?P<month>{_any_of(_MONTH_NUMBERS)})"
        rf"(?(day_before)|(?: (?P<day_after>\d\d?){_ORDINAL})?)(?:(?:,| of)? (?P<year>\d{{4}}))?)",
    )
)
_LEADS = "in|during|on|over|within|for|from|since|after|before|until"
# A phrase stands between spaces or punctuation, and so is no part of a path, a version, a name or a quotation.
_PHRASE = rf"(?<![^\s(])(?:(?P<lead>{_LEADS}) )?(?:{_TIME})(?:['\u2019]s)?(?=[.,;:!?)]{{0,3}}(?:\s|$))"

_CONTEXT_CHARS = 60
_CODE_BEFORE = r"(?:\w\([^()\n]*|[=<>+*{\[|&] ?|(?:\A|\n)[ \t]*(?:return|const|let|var|def|import) |--\w+ )\Z"
_CODE_AFTER = r" ?(?:[=<>+*{|&]|[:!]=|- [\w.]+\(|;\s*(?:\n|\Z))"
_COUNTED_THING = r"(?i) (?!(?:was|is|as|has|does|this|its)\b)(?:\w+s|[kmgt]i?b|px|bit|byte|sec|min|x|by \d+)\b"
_NOT_A_VERB_AFTER = (
    r"(?i)[.?!]|\s*\Z| (?:about|regarding|when|what|why|how|which|who|where|and|or|with|for|in|at|did|was|were|we|i)\b"
)


def span_named(text: str, now_ms: int, zone: Zone) -> Span | None:
    """What a filter's whole value means. An age such as `7d` is a moment, and `yesterday` a whole day."""
    text = " ".join(text.split())
    with suppress(ValueError, OverflowError):  # 31 April, or a time before the year 1
        # The case counts here, since other tools read 3M as months.
        if short := re.fullmatch(r"([0-9]{1,6}) ?([a-z]+)(?: ago)?", text):
            unit = _SHORT_UNITS.get(short[2], short[2].removesuffix("s"))
            if unit in _LENGTHS:
                moment = _ago(now_ms, int(short[1]), unit, zone)
                return Span(moment, moment)
        if found := _compiled(_TIME).fullmatch(text):
            return _span(found, now_ms, now_ms, zone)
    return None


def period_named(question: str, now_ms: int, newest_ms: int, zone: Zone) -> Period | None:
    """The first past time that an English question names. It ends no later than now.

    A date without a year is the latest that starts no later than now and than `newest_ms`, the newest document's time.
    """
    latest = min(now_ms, newest_ms) if newest_ms > 0 else now_ms
    prose = _without_code(question)
    for found in _compiled(_PHRASE).finditer(prose):
        if not _is_about_time(found):
            continue
        try:
            span = _span(found, now_ms, latest, zone)
            span = span and _as_asked(span, found, now_ms, zone)
        except (ValueError, OverflowError):
            continue
        if span and span.start <= min(span.end, now_ms):
            before, after = question[: found.start()].rstrip(" "), question[found.end() :].lstrip(" ")
            rest = before + after if after[:1] in ".,;:!?" else f"{before} {after}"
            return Period(span.start, min(span.end, now_ms), found[0], rest.strip().lstrip(",;: "))
    return None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Not at import, since most requests name no time."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def _parts(found: re.Match[str]) -> dict[str, str]:
    return {name: text.lower() for name, text in found.groupdict("").items()}


def _span(found: re.Match[str], now: int, latest: int, zone: Zone) -> Span | None:
    part = _parts(found)
    if part["unit"]:
        if not (part["rolling"] or part["count"]):
            return None
        count = int(part["count"]) if part["count"].isdigit() else _COUNTS.get(part["count"], 1)
        moment = _ago(now, count, part["unit"], zone)
        return Span(moment, now if part["rolling"] else moment)
    days = _days_named(part, zone.wall(now), zone.wall(latest))
    return days and _in_zone(days, zone)


def _in_zone(days: Span, zone: Zone) -> Span:
    """From wall times to moments. A day ends where the next starts, however long the clocks made it."""
    return Span(zone.moment(days.start), zone.moment(days.end + 1) - 1)


def _days_named(part: dict[str, str], now: int, latest: int) -> Span | None:
    """All in wall time, in which every day has 24 hours."""
    today, is_last = now // _DAY, part["which"] == "last"
    if part["day_words"]:
        first, last = _DAYS_BACK[part["day_words"]]
        return _days(today - first, today - last)
    if part["iso"]:
        return _dated(*map(int, part["iso"].split("-")))
    if part["calendar"]:
        return _calendar(part["calendar"], now, is_last=is_last) if part["which"] else None
    if part["weekday"]:
        back = (_moment(now).weekday() - _WEEKDAYS.index(part["weekday"])) % 7 or 7 * is_last
        return _days(today - back, today - back)
    month, day = _MONTH_NUMBERS[part["month"]], part["day_before"] or part["day_after"]
    month_and_day = (month, int(day)) if day else (month,)
    if part["year"]:
        return _dated(int(part["year"]), *month_and_day)
    this_year = _moment(latest).year
    for year in range(this_year, this_year - 9, -1):  # leap days are at most eight years apart
        with suppress(ValueError):
            span = _dated(year, *month_and_day)
            if span.start <= latest and not (is_last and span.end >= now):
                return span
    return None


def _calendar(unit: str, now: int, *, is_last: bool) -> Span:
    """Weeks start on Monday."""
    if unit in _MONTHS_IN:
        moment = _moment(_months_later(now, -is_last * _MONTHS_IN[unit]))
        return _dated(moment.year, moment.month) if unit == "month" else _dated(moment.year)
    weekday = _moment(now).weekday()
    monday = now // _DAY - weekday
    if unit == "week":
        monday -= 7 * is_last
        return _days(monday, monday + 6)
    saturday = monday + 5 if weekday >= 5 and not is_last else monday - 2
    return _days(saturday, saturday + 1)


def _as_asked(span: Span, found: re.Match[str], now: int, zone: Zone) -> Span:
    """People remember times loosely, so a question's span is wider than a filter's."""
    part = _parts(found)
    if part["unit"] and not part["rolling"]:
        is_vague = part["count"] in ("a few", "few", "several")
        slack = _LENGTHS[part["unit"]] * (3 if is_vague else 1)
        if part["unit"] == "day" and not is_vague:
            day = (zone.wall(now) - (now - span.start)) // _DAY
            span = _in_zone(_days(day, day), zone)
        else:
            span = Span(span.start - slack, span.end + slack)
    if part["lead"] == "before":
        return Span(0, span.start - 1)
    if part["lead"] == "until":
        return Span(0, span.end)
    if part["lead"] == "after":
        return Span(span.end + 1, now)
    if part["lead"] == "since" or (part["which"], part["calendar"]) == ("last", "week"):
        return Span(span.start, now)
    return span


def _is_about_time(found: re.Match[str]) -> bool:
    """Not code, an amount or a verb. What could be one of those needs a preposition, or a word such as `last`."""
    part = _parts(found)
    before = found.string[max(found.start() - _CONTEXT_CHARS, 0) : found.start()]
    after = found.string[found.end() : found.end() + _CONTEXT_CHARS]
    if re.search(_CODE_BEFORE, before) or re.match(_CODE_AFTER, after):
        return False
    year = part["year"] or part["iso"][:4]
    if year and int(year) < _FIRST_YEAR:
        return False
    if part["unit"] or part["calendar"]:
        is_part_of_another = after.lower().startswith(" of ")  # the last week of March
        is_an_amount = "last" in part["rolling"] and not part["lead"]  # keep the last 30 days
        return not (is_part_of_another or is_an_amount)
    if part["iso"] == year != "":
        return part["lead"] in ("in", "during", "since", "before") and not re.match(_COUNTED_THING, after)
    if part["day_words"] or part["year"]:
        return True
    if part["lead"] in ("", "for", "over") and not part["which"]:
        return False
    if part["month"] and not found["month"].istitle():
        if part["month"] in ("may", "march"):
            opens_the_question = part["lead"] and not before and after.startswith(",")
            return bool(part["day_after"] or opens_the_question or re.match(_NOT_A_VERB_AFTER, after))
        return part["month"] in _MONTHS or bool(part["day_before"] or part["day_after"])  # not `in dec`
    return True


def _without_code(text: str) -> str:
    """Code spans and fences are blotted out, one character for one."""
    pieces, opening = re.split("(`+)", text), None
    for position in range(1, len(pieces), 2):
        if opening is None:
            opening = pieces[position]
        elif opening == pieces[position]:
            opening = None
        if opening:
            pieces[position + 1] = "`" * len(pieces[position + 1])
    return "".join(pieces)


def _moment(milliseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)


def _days(first: int, last: int) -> Span:
    """Days are counted from the epoch."""
    return Span(first * _DAY, (last + 1) * _DAY - 1)


def _dated(year: int, month: int | None = None, day: int | None = None) -> Span:
    """A whole year, month or day."""
    start = to_milliseconds(datetime(year, 1 if month is None else month, 1 if day is None else day))
    following = start + _DAY if day is not None else _months_later(start, 12 if month is None else 1)
    return Span(start, following - 1)


def _ago(now: int, count: int, unit: str, zone: Zone) -> int:
    if unit in _MONTHS_IN:
        return zone.moment(_months_later(zone.wall(now), -count * _MONTHS_IN[unit]))
    return now - count * _LENGTHS[unit]


def _months_later(wall: int, count: int) -> int:
    """Months are the calendar's: a month before 31 March is the last day of February."""
    from dateutil.relativedelta import relativedelta  # few requests name a month

    return to_milliseconds(_moment(wall) + relativedelta(months=count))
