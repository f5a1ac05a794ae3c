"""The files that the best turns and commits edited. A like task is likely to touch them again."""

import math
from collections import defaultdict

from amberdex._core.format.vocabulary import KINDS
from amberdex._core.store.corpus import Corpus
from amberdex._links.turns import request_of
from amberdex._links.written import file_at

_MESSAGE, _COMMIT = KINDS.index("message"), KINDS.index("commit")
_MOST_FILES = 12


def files_edited_by(best: list[int], corpus: Corpus) -> dict[int, float]:
    """Each file's document, with its share of the best file's votes. Work on many files says little of each."""
    kinds = corpus.layout.kind
    work = dict.fromkeys(
        request_of(corpus, n) if kinds[n] == _MESSAGE else n for n in best if kinds[n] in (_MESSAGE, _COMMIT)
    )
    votes: dict[tuple[str, str], float] = defaultdict(float)
    for position, (number, row) in enumerate(zip(work, corpus.documents(list(work)), strict=True)):
        for path in row.edits:
            votes[corpus.entry_of(number).scope, path] += 1 / (position + 3) / math.sqrt(len(row.edits))
    leading = sorted(votes, key=lambda place: (-votes[place], place))[:_MOST_FILES]
    files = {place: file_at(corpus, *place) for place in leading}
    return {file: votes[place] / votes[leading[0]] for place, file in files.items() if file is not None}
