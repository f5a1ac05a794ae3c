"""Every number that ranking uses. `docs/ranking.md` shows what each one earns."""

from dataclasses import dataclass


@dataclass
class Weights:
    # BM25
    k1: float = 1.2
    b: float = 0.75
    label: float = 1.0
    synonym: float = 0.8
    # Candidates from each arm of each segment
    depth: int = 48
    # Fusion: the words' share of a hybrid score, by kind of document
    words_in_prose: float = 0.4
    words_in_snippets: float = 0.2
    words_in_files: float = 0.45
    words_in_messages: float = 0.55
    words_for_identifier: float = 0.7
    document_in_prose: float = 0.7
    document_in_files: float = 0.4
    trusted_coverage: float = 0.5
    equal_words: float = 0.9
    rrf_k: int = 60
    # Added to a score
    phrase: float = 0.3
    declares: float = 0.6
    symbol_in_sentence: float = 0.4
    applies: float = 0.5
    file_name: float = 0.3
    folder: float = 0.1
    neighbours: tuple[float, float] = (0.2, 0.1)
    # Multiplied into a score
    test: float = 0.5
    example: float = 0.6
    vendored: float = 0.6
    superseded: float = 0.6
    subagent: float = 0.5
    repeat: float = 0.5
    excludes: float = 0.9
    variant: float = 0.95
    # Reranking
    rerank_depth: int = 30
    rerank_share: float = 0.7

    @property
    def demotions(self) -> tuple[float, ...]:
        return (self.test, self.example, self.vendored, self.superseded, self.subagent)


WEIGHTS = Weights()
