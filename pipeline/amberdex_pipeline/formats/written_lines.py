"""The marks of the lines that an edit or a commit wrote."""

from amberdex._core.format.line_marks import marks_of
from amberdex._core.text.analyzer import without_surrogates
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import MARKDOWN, WITH_BARE_VALUES, language_of
from amberdex_pipeline.redaction import redact
from amberdex_pipeline.redaction.private_text import without_private
from amberdex_pipeline.sources.exclusions import why_not_this_file

_MOST_CHARS = 200_000


def written_marks(path: str, text: object) -> set[str]:
    """Of the lines as an index has them. A mark of a secret would let someone test guesses at it."""
    name = path.replace("\\", "/").rpartition("/")[2]
    if not isinstance(text, str) or why_not_this_file(name, is_regular=True):
        return set()
    language = language_of(name)
    if language in (None, MARKDOWN):
        text = without_private(text, keeping_lines=True)
    is_program = language not in WITH_BARE_VALUES
    redacted, _ = redact(without_surrogates(text[:_MOST_CHARS]), is_program=is_program)
    return set(marks_of(redacted.split("\n")[: limits.MARKED_LINES_A_FILE]))
