"""The labelled sets, each split into a part for tuning and a part for the scorecard.

A suite is a list of (index, cases). No conversation, repository or article has cases in both parts.
"""

import statistics
from dataclasses import replace
from functools import partial

import corpus
from amberdex_pipeline.evaluate.cases import load_cases
from amberdex_pipeline.evaluate.metrics import outcome, summarize

PARTS = ("scorecard", "tuning")
CORPORA = ("scifact", "cosqa", "locomo", "xquad-en", "beam")
# What must not be in both parts. SciFact's and CoSQA's queries are unrelated to each other.
_UNIT = {
    "locomo": lambda case: case.scopes[0],
    "beam": lambda case: case.scopes[0],
    "xquad-en": lambda case: min(case.gains).partition("p")[0],
}
_HITS_FOR_A_REPORT = 30


def cases_of(data, name, part, *, split_as=None):
    folder = data / name
    cases = load_cases(folder / "cases.jsonl" if (folder / "cases.jsonl").exists() else folder)
    unit = _UNIT.get(split_as or name, lambda case: case.id)
    chosen = set(half(sorted(set(map(unit, cases))), part))
    return [case for case in cases if unit(case) in chosen]


def half(units, part):
    return units[PARTS.index(part) :: 2]


def labelled_suites(given, *, draft=False):
    data, folder = given.data, given.work / "drafts" if draft else given.work
    indexed = partial(corpus.indexed, model=given.model, draft=draft)
    suites = {}
    for name in CORPORA:
        rerank = name == "locomo" and not draft
        index = indexed(data / name / "corpus.jsonl", folder / f"{name}-default", rerank=rerank)
        suites[name] = [(index, cases_of(data, name, given.part))]
    suites["code"] = [
        (indexed(given.code / labels.stem, folder / f"code-{labels.stem}"), load_cases(labels))
        for labels in half(sorted(data.glob("code/labels/*.jsonl")), given.part)
    ]
    # Django has two thirds of the reports, so it is the scorecard's part by itself.
    suites["reports"] = [
        (indexed(given.issues / labels.stem, folder / f"issues-{labels.stem}"), _reports(labels))
        for labels in sorted(data.glob("issues/labels/*.jsonl"))
        if (labels.stem == "django") == (given.part == "scorecard")
    ]
    return suites


def _reports(labels):
    return [replace(case, group="report") for case in load_cases(labels)]


def run(index, cases, **parameters):
    return [outcome(case, _hits(index, case, parameters), 0) for case in cases]


def _hits(index, case, parameters):
    if case.group != "report":
        return index.search(case.query, scopes=case.scopes, **parameters).hits
    by_file = {}
    for hit in index.search(case.query, limit=_HITS_FOR_A_REPORT, **parameters).hits:
        by_file.setdefault(hit.path, hit)
    return list(by_file.values())[:10]


def ndcg(suite, **parameters):
    """Repositories count equally, but bug reports each count once."""
    outcomes = [run(index, cases, **parameters) for index, cases in suite]
    weights = [len(cases) if cases[0].group == "report" else 1 for _, cases in suite]
    return statistics.fmean((summarize(own)["ndcg@10"] for own in outcomes), weights)


def all_in_top_five(suite):
    outcomes = [each for index, cases in suite for each in run(index, cases)]
    return statistics.fmean(all(each.ranks.get(label, 6) <= 5 for label in each.case.gains) for each in outcomes)
