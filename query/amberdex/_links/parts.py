"""What part a message plays in its turn. The index has it in traits, and at the end of the id."""

import re

from amberdex._core.format.documents import DocumentRow
from amberdex._core.store.corpus import Corpus

# An id that was taken ends in its line.
_ENDING = re.compile(r":(plan|command|error|todo)\d*(?:@\d+)?$")


def part_of(corpus: Corpus, number: int, row: DocumentRow) -> str:
    ending = found[1] if (found := _ENDING.search(row.id)) else None
    if row.role == "user":
        return "request"
    if row.role == "assistant":
        if corpus.layout.is_report[number]:
            return "report"
        return "plan" if ending == "plan" else "narration" if corpus.layout.is_narration[number] else "reply"
    if row.role == "tool":
        # Where a failure has an entry of its own in the transcript, it has that entry's id.
        return ending or ("error" if corpus.text_of(number, 1).startswith("$ ") else "output")
    return "other"
