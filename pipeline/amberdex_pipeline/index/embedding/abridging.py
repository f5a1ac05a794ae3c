"""How much of each chunk the model reads. All of its words are searched, whatever is embedded."""

from amberdex._core.format.vocabulary import Trait
from amberdex_pipeline.documents.chunks import Chunk

# Both rank lower, and can be half of a project's tokens. Abridging replies or commands too loses answers.
_WORDS_OF_A_REPORT, _WORDS_OF_A_TEST = 32, 24


def words_to_embed(traits: int, piece: Chunk, before: Chunk | None) -> int | None:
    """None for the text as it is written. Chunks with no words and the same context share one vector."""
    if traits & Trait.NARRATION:  # which is never a hit
        return 0
    if traits & Trait.TEST:
        goes_on = piece.heading and before and before.context == piece.context
        return 0 if goes_on else _WORDS_OF_A_TEST
    return _WORDS_OF_A_REPORT if traits & Trait.REPORT else None
