"""Prints the share of answers that one compact search shows on real histories, and what each signal adds to it.

Each folder has a project that is set up in `repo/`, and `questions.jsonl`. A line of that has a `question` and its
`evidence`: phrases of which one must be shown, or none where the history has no answer.
"""

import argparse
import json
import re
import statistics
from functools import cache
from pathlib import Path
from unittest import mock

import amberdex
from amberdex._core.text.encoder import Encoder
from amberdex._search.weights import WEIGHTS
from amberdex._serve.compact import answer
from scorecard import table

ABLATIONS = {
    "the words of the whole turn or document": {"document": 0},
    "a reply's gain from its request": {"request": 0},
    "a request's gain from the turn before": {"turn_before": 0},
    "discounting commands and reports": {"work": 1},
    "the conversation's best and opening messages": {"conversation": 0, "opening_message": 0},
    "reading like an answer": {"answer": 0},
    "the message two before": {"two_before": 0},
    "an early place for the best note": {"written_rule": 2},
    "the higher bars in talk": {"bar_in_talk": -1, "strong_bar_in_talk": -1},
}


def words(text):
    return " ".join(re.findall(r"\w+", text.lower()))


def figures(cases):
    shown, strong, found = [], [], []
    for index, case in cases:
        if case["evidence"]:
            reply = words(answer(index._call, "search", {"query": case["question"]}))
            shown.append(any(words(phrase) in reply for phrase in case["evidence"]))
        else:
            hits = index.search(case["question"]).hits
            strong.append(any(hit.confidence == "strong" for hit in hits))
            found.append(bool(hits))
    return list(map(statistics.fmean, (shown, strong, found)))


def rows(cases):
    yield ["nothing", *figures(cases)]
    for name, weights in ABLATIONS.items():
        with mock.patch.multiple(WEIGHTS, **weights):
            yield [name, *figures(cases)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    Encoder.embed_query = cache(Encoder.embed_query)
    cases = []
    for folder in parser.parse_args().folders:
        index, lines = amberdex.open(folder / "repo/.amberdex"), (folder / "questions.jsonl").read_text("utf-8")
        cases += [(index, json.loads(line)) for line in lines.splitlines()]
    table(["Without", "Answers shown", "No answer, but a strong hit", "No answer, but a hit"], rows(cases))


if __name__ == "__main__":
    main()
