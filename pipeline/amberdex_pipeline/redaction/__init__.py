"""Secrets out of text, before anything is stored. Every pattern runs in linear time and keeps line numbers."""

from amberdex_pipeline.redaction import assignments, commands, credentials
from amberdex_pipeline.redaction.values import Finding

_SHORTEST_WITH_A_SECRET = 7


def labelled(key: str, value: object) -> str:
    """`key: value`, in quotes where only they show that the value is a secret."""
    in_quotes = f'{key}: "{value}"'
    return in_quotes if "\n" not in in_quotes and redact(in_quotes)[1] else f"{key}: {value}"


def redact(text: str, *, is_program: bool = False) -> tuple[str, list[tuple[int, str]]]:
    """The text without secrets, and the line offset and kind of each. A program's secrets are in quotes."""
    if len(text) < _SHORTEST_WITH_A_SECRET:
        return text, []
    # One byte a character, so that offsets hold; str.lower() can change the length.
    lower = text.encode("ascii", "replace").lower()
    findings = [
        *credentials.find_private_keys(text),
        *credentials.find_tokens(text, lower),
        *credentials.find_beside_users(text, lower),
        *credentials.find_authorizations(text, lower),
        *assignments.find(text, lower, is_program),
        *assignments.find_translated(text, is_program),
        *credentials.find_cookies(text, lower),
        *commands.find(text, lower),
    ]
    return _replaced(text, findings) if findings else (text, [])


def _replaced(text: str, findings: list[Finding]) -> tuple[str, list[tuple[int, str]]]:
    """Findings that overlap become one mark, which is followed by the line breaks that it took away."""
    pieces, places, position, line = [], [], 0, 0
    for start, end, kind in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if start >= position:
            line += text.count("\n", position, start)
            pieces.append(f"{text[position:start]}[REDACTED:{kind}]")
            places.append((line, kind))
        breaks = text.count("\n", max(start, position), end)
        pieces.append("\n" * breaks)
        line += breaks
        position = max(position, end)
    return "".join(pieces) + text[position:], places
