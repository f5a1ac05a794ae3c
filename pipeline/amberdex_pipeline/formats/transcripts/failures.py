"""A failed command and its error, as they are written down: short, and without secrets."""

import re
from functools import lru_cache

from amberdex._core.text.error_lines import cut, telling_lines, without_terminal_codes
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.redaction.private_text import without_private

_COMMAND_CHARS = 120
_CHANGE_OF_FOLDER = re.compile(r"^(?:cd [^&;\n]{1,400}(?:&&|;)\s*)+")
_CONTINUED = re.compile(r" ?\\\n[ \t]*")


@lru_cache(maxsize=1)  # each command is asked about several times in a row
def bare_command(command: str) -> str:
    """Without secrets, continued lines, and the change of folder that agents put first."""
    return _CHANGE_OF_FOLDER.sub("", _CONTINUED.sub(" ", safe_to_cut(command)).strip())


def short_command(command: str) -> str:
    first, _, rest = bare_command(command).partition("\n")
    return cut(first + " …" * bool(rest), _COMMAND_CHARS)


def error_lines(output: str) -> str:
    return "\n".join(telling_lines(safe_to_cut(without_terminal_codes(output))))


def safe_to_cut(text: str) -> str:
    """A part of a secret or of a private passage may not be recognised, so they go while the text is whole."""
    return without_secrets(without_private(text))
