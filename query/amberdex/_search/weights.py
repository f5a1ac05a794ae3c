"""The weights and bars of ranking and confidence. `docs/ranking.md` shows what most of the signals earn.

What counts as a long query or as a doubtful spelling is set in `parse/`.
"""

from dataclasses import dataclass


@dataclass
class Weights:
    # BM25. A term in a title, tag, symbol or path counts `label` times.
    k1: float = 1.2
    b: float = 0.4
    label: float = 2.0
    synonym: float = 0.8
    # The share of the whole document, or of a message's turn, in a chunk's word score
    document_in_prose: float = 0.8
    document_in_files: float = 0.4
    document_in_messages: float = 0.4
    # Candidates from each arm. The search goes deeper while they come from too few documents.
    depth: int = 48
    most_depth: int = 20_000
    fewest_documents: int = 11
    # A sketch is asked for this many times as many, which are then scored exactly
    sketch_surplus: int = 2
    # The most texts that are read to confirm a phrase
    phrase_checks: int = 24

    # Coverage. Rarity is judged as if there were more chunks, or a tiny index would find every word common.
    imagined_chunks: int = 100
    # A bigram that no text has most likely straddles two words
    unseen_bigram: float = 0.3
    # From this coverage on, a text has every word
    complete: float = 0.999

    # The words' share of a hybrid score
    words_in_prose: float = 0.6
    words_in_snippets: float = 0.2
    words_in_files: float = 0.45
    words_in_messages: float = 0.6
    words_for_identifier: float = 0.7
    # That share grows from `least_trust` of it to all of it as the best coverage goes through this range
    trust_in_prose: tuple[float, float] = (0.2, 0.6)
    trust_in_one_liners: tuple[float, float] = (0.3, 0.8)
    one_liner_terms: int = 40
    trust_elsewhere: tuple[float, float] = (0.0, 0.35)
    least_trust: float = 0.1
    rrf_k: int = 60

    # How far a lone snippet's word score moves from BM25 to its coverage
    coverage_in_snippets: float = 1.0

    # A long query. Each word starts at 1, and gains for recurring and for being in the opening line or an error.
    most_terms: int = 256
    repeated_word: float = 1.0
    most_repeats: int = 8
    opening_words: float = 3.0
    error_words: float = 1.0
    serial: float = 0.3
    part_of_word: float = 0.8
    # The opening line's vector, against all the passages' together
    opening_meaning: float = 1.0
    # A line stands for the whole query if it has this many rare words' worth
    key_line_rarity: float = 2.5
    # In place of the weights for a short query
    words_for_long_query: float = 0.6
    document_for_long_query: float = 0.2
    agreement_for_long_query: float = 0.25
    symbol_in_long_query: float = 0.3

    # A message gains these shares: a reply of its request's score, a request of the turn's before it, and any of the
    # score two messages before and of its conversation's best
    request: float = 0.3
    turn_before: float = 0.4
    two_before: float = 0.15
    conversation: float = 0.6
    opening_message: float = 0.2
    # What each message after the first few keeps, beside other kinds of document
    first_messages: int = 7
    further_message: float = 0.95
    # What a command, an error or a sub-agent's report keeps
    work: float = 0.75
    # For reading like an answer
    answer: float = 0.25

    # A time that the query names: the gain of its documents, the days over which that fades, and its words' weight
    timely: float = 0.7
    days_told: float = 10
    time_words: float = 0.3

    # Added to a score
    phrase: float = 0.5
    pairs_in_messages: float = 0.3
    named_file: float = 0.2
    edited_file: float = 0.3
    chunks_of_named_file: int = 3
    declares: float = 0.6
    applies: float = 0.5
    symbol_in_sentence: float = 0.3
    file_name: float = 0.5
    folder: float = 0.25
    agreement: float = 0.5
    # How far path and agreement may lift the best source file over other kinds of document
    file_edge: float = 1.15
    # Texts with every word, and this share of the best BM25, are equals: the newer wins
    equal_words: float = 0.9

    # A note or a memory with this share of the best score is not left behind much talk
    written_rule: float = 0.5

    # Multiplied into a score
    test: float = 0.5
    example: float = 0.6
    vendored: float = 0.6
    superseded: float = 0.6
    subagent: float = 0.5
    answered: float = 0.8
    repeat: float = 0.4
    excludes: float = 0.9
    variant: float = 0.95
    # A guess at the spelling; of a lone word, whose own hits have only its parts or the model's idea of it
    guess: float = 0.9
    lone_guess: float = 1.5
    # The least and the most that a wording's confidence multiplies its scores by
    sureness: tuple[float, float] = (0.1, 1.5)

    # Confidence with a model: closeness, topic and coverage, against a bar that rises with size and length
    topic: float = 0.5
    topic_rank: int = 10
    least_topic: float = 0.25
    # A text with less than this share of the topic's closeness, and few of the words, is unrelated
    far_behind: float = 0.5
    coverage: float = 0.43
    coverage_squared: float = 0.54
    bar: float = -0.33
    bar_by_size: float = 0.34
    bar_by_length: float = 0.05
    fewest_chunks: int = 50
    short: int = 10
    long: int = 200
    sufficient_coverage: float = 0.85
    sufficient_slope: float = 2.0
    # Confidence from words alone
    rare_word: float = 0.2
    most_rare_words: float = 3.0
    words_bar: float = 0.52
    strong_coverage: float = 0.75
    # Both
    follower_slack: float = 0.2
    margin: float = 4.0
    most_margin: float = 0.05
    strong_bar: float = 0.15
    # What both bars gain, for each unit of chance, where an agent's talk is among the candidates
    bar_in_talk: float = 0.15
    strong_bar_in_talk: float = 0.5
    # A strong hit has all of this many rare words' worth, or declares a name of this length
    telling_words: float = 1.5
    least_name_chars: int = 3
    # Or else closeness and coverage pass this bar, which rises with the index, and with a query between these sizes
    same: float = 0.8
    same_coverage: float = 0.6
    same_by_size: float = 0.22
    same_by_words: float = 0.4
    wordy: tuple[float, float] = (4.0, 12.0)

    # Draft vectors say less. Their part of the share that meaning would have
    draft_meaning: float = 0.5
    draft_meaning_in_files: float = 1.0
    # Closeness for each unit of their cosine, how much of it supports a hit, and the shift of the bar
    draft_closeness: float = 2.0
    draft_support: float = 0.5
    draft_topic: float = 0.7
    draft_bar: float = -0.38
    draft_bar_by_length: float = 0.05

    # Reranking
    rerank_depth: int = 30
    rerank_share: float = 0.8

    @property
    def demotions(self) -> tuple[float, ...]:
        return (self.test, self.example, self.vendored, self.superseded, self.subagent)


WEIGHTS = Weights()
