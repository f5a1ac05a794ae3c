"""The weights and bars of ranking and confidence. `docs/ranking.md` shows what most of the signals earn.

What counts as a long query or as a doubtful spelling is set in `parse/`.
"""

from dataclasses import dataclass


@dataclass
class Weights:
    # Candidates from each arm. The search goes deeper while they come from too few documents.
    depth: int = 48
    most_depth: int = 20_000
    fewest_documents: int = 11
    # A sketch is asked for this many times as many, which are then scored exactly
    sketch_surplus: int = 2
    # The most texts that are read to confirm a phrase
    phrase_checks: int = 24
    # The most terms of a long query
    most_terms: int = 256

    # BM25. A term in a title, tag, symbol or path counts `label` times.
    k1: float = 1.2
    b: float = 0.4
    label: float = 2.0
    # What a word gains for being in a long query's opening line
    opening: float = 3.0
    # The share of the whole document, or of a message's turn, in a chunk's word score
    document: float = 0.4

    # Rarity and chance are judged as if there were this many chunks, or a tiny index would find every word common
    small_index: int = 50
    # In coverage, a bigram that no text has most likely straddles two words
    unseen_bigram: float = 0.3
    # From this coverage on, a text has every word
    complete: float = 0.999

    # The words' share of a hybrid score
    words: float = 0.6
    words_in_files: float = 0.45
    words_in_snippets: float = 0.2
    # It shrinks while the best coverage is below this, or for a one-liner below 1
    trusted_coverage: float = 0.4
    one_liner_terms: int = 40
    rrf_k: int = 60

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

    # Added to a score for the query as a phrase, as a symbol, or in a file's path
    exact: float = 0.5
    symbol_in_sentence: float = 0.15
    # For a file that the query names or whose other chunks match, and for a message with pairs of the query's words
    hint: float = 0.35
    edited_file: float = 0.3
    # How far a lift may raise the best source file, or the likeliest answer, over other kinds of document
    file_edge: float = 1.15
    # Texts with every word, and this share of the best BM25, are equals: the newer wins
    equal_words: float = 0.9

    # A note or a memory with this share of the best score is not left behind much talk
    written_rule: float = 0.5
    # A short memory whose own text matches this well, as a share of the best message's, comes before all talk
    same_subject: float = 0.5

    # Multiplied into a score. For tests, examples, vendored and superseded texts, sub-agents, and a file's further hits
    demoted: float = 0.5
    answered: float = 0.8
    # For a synonym, a variant, a guess at the spelling, and a memory that excludes the subject
    behind: float = 0.9
    # For a guess at a lone word, whose own hits have only its parts or the model's idea of it
    lone_guess: float = 1.5
    # The least and the most that a wording's confidence multiplies its scores by
    sureness: tuple[float, float] = (0.1, 1.5)

    # Confidence with a model: closeness, topic and coverage, against a bar that rises with size and length
    topic: float = 0.5
    topic_rank: int = 10
    least_topic: float = 0.25
    # A text with less than this share of the topic's closeness, and few of the words, is unrelated
    far_behind: float = 0.5
    coverage_power: float = 1.5
    bar: float = -0.33
    bar_by_length: float = 0.05
    # What a bar gains for each unit of chance, which grows with the index and with a wordy query
    chance: float = 0.34
    # Confidence from words alone
    rare_word: float = 0.2
    most_rare_words: float = 3.0
    words_bar: float = 0.52
    strong_coverage: float = 0.75
    # The support that a hit may lack once another has enough, and the least that every word gives
    slack: float = 0.2
    # The support that a strong hit needs for its distance behind the best
    margin: float = 5.0
    # What both bars gain, for each unit of chance, where an agent's talk is among the candidates
    bar_in_talk: float = 0.15
    strong_bar_in_talk: float = 0.5
    # Words single a text out if they have this many rare words' worth, and a declared name if it has this length
    telling_words: float = 1.5
    least_name_chars: int = 3
    # Or else closeness and coverage pass this bar for a strong hit. It rises up to a query of `wordy` rare words.
    same: float = 0.7
    same_coverage: float = 0.6
    wordy: float = 9.0

    # Draft vectors: closeness for each unit of their cosine, how much their meaning counts, and the shift of the bar
    draft_closeness: float = 2.0
    draft: float = 0.7
    draft_bar: float = -0.18

    # Reranking
    rerank_depth: int = 30
    rerank_share: float = 0.8


WEIGHTS = Weights()
