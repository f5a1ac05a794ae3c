"""A model's cosine scale, measured on a few questions and answers, so that confidence carries over to it."""

from collections.abc import Callable

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.manifest import Calibration

_PROBES = (
    (
        "when do the backups run",
        "A snapshot of every database is taken at two each night and kept for a month.",
    ),
    (
        "how to parse a date from a string",
        "def read_date(text):\n    return datetime.strptime(text, '%Y-%m-%d')",
    ),
    (
        "what do bees eat in winter",
        "A colony lives on stored honey through the cold months, clustered for warmth.",
    ),
    (
        "who approves travel expenses",
        "Receipts for trips go to your manager, who signs them off within a week.",
    ),
    (
        "why did the bridge collapse",
        "Corroded cables gave way under heavy traffic, and the span fell in the river.",
    ),
    (
        "symptoms of iron deficiency",
        "People with anaemia often feel tired and short of breath, and look pale.",
    ),
    ("which instrument does she play", "I picked up the cello again last spring and practise every evening."),
    (
        "retry a failed network request",
        "On a timeout the client waits, doubles the delay and sends the call again.",
    ),
    ("how long to boil an egg", "Six minutes in simmering water leaves the yolk soft; ten makes it hard."),
    ("cause of the ocean tides", "The moon's gravity pulls the sea into two bulges as the earth turns."),
    ("preferred colour theme", "The user wants dark mode in every editor and terminal."),
    ("who won the final", "United lifted the cup after beating City on penalties on Saturday."),
)


def calibrate(embed_query: Callable[[str], Array], embed_document: Callable[[str], Array]) -> Calibration:
    questions = np.array([embed_query(question) for question, _ in _PROBES])
    answers = np.array([embed_document(answer) for _, answer in _PROBES])
    cosines = questions @ answers.T
    matching = np.eye(len(_PROBES), dtype=np.bool_)
    unrelated, related = float(cosines[~matching].mean()), float(cosines[matching].mean())
    return Calibration(round(unrelated, 3), round(max(related, unrelated + 0.01), 3))
