"""Prints the tables of docs/ranking.md. Every figure comes through `Index.search`."""

import argparse
import json
import random
import statistics
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

from amberdex._core.text.encoder import CrossEncoder, Encoder
from amberdex._search import rank
from amberdex._search.score import total
from amberdex._search.score.signals import gather_signals
from amberdex._search.weights import WEIGHTS
from amberdex_models.cards import CARDS, DEFAULT
from amberdex_models.fetch import fetch
from amberdex_pipeline.evaluate.cases import Case, known_item_cases, load_cases
from amberdex_pipeline.evaluate.metrics import summarize
from corpus import indexed, messages, write_jsonl
from hook import FACTUAL, real_prompts, speaks_on_cases, speaks_on_prompts
from misspelt import cut, in_top_three, mistyped
from suites import PARTS, all_in_top_five, cases_of, labelled_suites, ndcg, run

ROOT = Path(__file__).parents[2]
SETS = ("scifact", "cosqa", "locomo", "xquad-en")


def weights(**values):
    return mock.patch.multiple(WEIGHTS, **values)


def without(signal):
    """For a signal that shares its weight with others."""
    return mock.patch.object(rank, "gather_signals", lambda *given: replace(gather_signals(*given), **{signal: None}))


ABLATIONS = {
    "whole-document BM25": weights(document=0),
    "double weight of labels": weights(label=1.0),
    "b of 0.4 (0.75 instead)": weights(b=0.75),
    "words' share by kind (0.5 for all)": weights(words=0.5, words_in_files=0.5, words_in_snippets=0.5),
    "trust in words by coverage": weights(trusted_coverage=1e-9, one_liner_terms=0),
    "exact phrase": without("phrase"),
    "declared and applied symbols": without("symbol"),
    "file and folder names": without("path"),
    "files that the query names": without("named"),
    "agreement within a file": mock.patch.object(total, "_agreement", lambda score, found: 0 * score),
    "demotions, also of a file's further hits": weights(demoted=1),
    "the message two before": weights(two_before=0),
    "the conversation's best and opening messages": weights(conversation=0, opening_message=0),
    "pairs of words in messages": without("pairs"),
    "a time in the question": weights(timely=0, time_words=1),
    "the words of a long query's opening line": weights(opening=0),
    "the sketch (an exact scan instead)": mock.patch("amberdex._core.store.segment.EXACT_UP_TO", 1 << 40),
}


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in row)} |", flush=True)


def silence(suites):
    """Each set's queries on each index. Another set's queries take turns among the index's scopes."""
    for name in SETS:
        index = suites[name][0][0]
        scopes, row = index.status(all_scopes=True).scopes, [name]
        for other in SETS:
            cases = suites[other][0][1]
            if other != name:
                cases = [replace(case, scopes=[scopes[n % len(scopes)]]) for n, case in enumerate(cases)]
            row.append(summarize(run(index, cases))["silenced"])
        yield row


def memories(index, cases):
    for group in ("english", "portuguese", "spanish", "german", "quiet"):
        own = [case for case in cases if case.group == group]
        settings = {"default": {}, "strong": {"min_confidence": "strong"}, "lexical": {"mode": "lexical"}}
        if group == "english":
            settings["semantic, weak hits too"] = {"mode": "semantic", "min_confidence": "weak"}
        for name, parameters in settings.items() if group == "english" else [("default", {})]:
            metrics = summarize(run(index, own, **parameters))
            values = (metrics[metric] for metric in ("top1", "mrr", "noise", "quiet"))
            yield [f"{group} ({len(own)})", name, *("" if value is None else value for value in values)]


def quotations(records, count=300):
    """Four words in a row, which only one message has."""
    chance, everything = random.Random(0), "\n".join(record["text"] for record in records).lower()
    for record in chance.sample([record for record in records if len(record["text"].split()) > 8], count):
        words = record["text"].split()
        start = chance.randrange(1, len(words) - 4)
        quoted = " ".join(words[start : start + 4])
        if everything.count(quoted.lower()) == 1:
            yield Case(quoted, quoted, {record.get("id") or record["_id"]: 1})


def conversions(data):
    references = json.loads((data / "model-outputs.json").read_text(encoding="utf-8"))
    for card in (card for card in CARDS if card.repository in references):
        model, expected = fetch(card), references[card.repository]
        loaded = (CrossEncoder if card.reranks else Encoder).load(model.settings, model.onnx, model.tokenizer)
        if card.reranks:
            error = max(abs(loaded.logit(case["query"], case["text"]) - case["logit"]) for case in expected)
            yield [card.name, f"logits within {error:.2f}"]
        else:
            texts = (case["text"].removeprefix(card.settings.query_prefix) for case in expected)
            cosine = min(loaded.embed_query(t)[0] @ case["vector"] for t, case in zip(texts, expected, strict=True))
            yield [card.name, f"cosine at least {cosine:.3f}"]


def ablations(suites):
    def scores():
        for suite in suites.values():
            for index, _ in suite:
                index._builds.current().term_cache.keep_only(set())  # cached impacts depend on the weights
        return [ndcg(suite) for suite in suites.values()]

    full = scores()
    for name, patch in ABLATIONS.items():
        with patch:
            changes = (round(score - base, 3) for score, base in zip(scores(), full, strict=True))
            yield [name, *(f"{change:+.3f}" if change else "" for change in changes)]


def misspellings(suite, trees):
    for name, change in (("Cut to two thirds", cut), ("With one typo", mistyped)):
        scoped = ((index, trees / index.status().scopes[0].partition(":")[2]) for index, _ in suite)
        yield [name, statistics.fmean(found for index, tree in scoped for found in in_top_three(index, tree, change))]


def hook_rows(suites, prompts):
    """Code is the mean of its repositories."""
    for name, suite in suites.items():
        own = [(index, [c for c in cases if name != "beam" or c.group in FACTUAL]) for index, cases in suite]
        unrelated = statistics.fmean(speaks_on_prompts(index, prompts) for index, _ in suite)
        yield [name, unrelated, statistics.fmean(speaks_on_cases(index, cases) for index, cases in own)]


def parse_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the labelled sets, in BEIR layout")
    parser.add_argument("--code", type=Path, required=True, help="the source trees that DATA/code/labels refers to")
    parser.add_argument("--issues", type=Path, required=True, help="the source trees of DATA/issues/labels")
    parser.add_argument("--prompts", type=Path, required=True, help="a folder of real transcripts")
    parser.add_argument("--model", default=DEFAULT.name, help="of the main tables; give each its own --work")
    parser.add_argument("--part", choices=PARTS, default=PARTS[0])
    parser.add_argument("--work", type=Path, default=ROOT / "artifacts/builds/scorecard")
    return parser.parse_args()


def main():
    arguments = parse_arguments(__doc__)
    data, work, suite_folder = arguments.data, arguments.work, ROOT / "tests/data/memory_suite"
    Encoder.embed_query = cache(Encoder.embed_query)  # the same queries run many times, and nothing here is timed

    def beir(name, model, queries=None):
        index = indexed(data / name / "corpus.jsonl", work / f"{name}-{model}", model)
        return [(index, cases_of(data, queries or name, arguments.part, split_as="xquad-en"))]

    suites = labelled_suites(arguments)
    modes = ({}, {"mode": "lexical"}, {"mode": "semantic"})
    rows = ([name, *(ndcg(suite, **mode) for mode in modes)] for name, suite in suites.items())
    table(["nDCG@10", "Hybrid", "Lexical", "Semantic"], rows)

    spanish = beir("xquad-en", "multilingual", "xquad-es")
    records = messages(data)
    talk = indexed(write_jsonl(work / "messages.jsonl", records), work / "messages")
    known_items = known_item_cases(talk, 500, [])
    known = summarize(run(talk, known_items))
    rows = [
        ["Bug reports with every changed file in the top 5", all_in_top_five(suites["reports"])],
        *misspellings(suites["code"], arguments.code),
        ["locomo with --rerank", ndcg(suites["locomo"], rerank=True)],
        ["Spanish queries on English xquad, multilingual model", ndcg(spanish)],
        ["Chinese xquad, lexical", ndcg(beir("xquad-zh", "none"), mode="lexical")],
        ["Known items at rank 1", known["top1"]],
        ["Known items in the top 5", known["recall@5"]],
    ]
    table(["Measure", "Result"], rows)
    table(["no_match: index \\ queries", *SETS], silence(suites))

    store, cases = (
        indexed(suite_folder / "memories.jsonl", work / "memories", arguments.model),
        load_cases(suite_folder / "cases.jsonl"),
    )
    table(["Cases", "Setting", "Top-1", "MRR", "Noise", "Quiet"], memories(store, cases))
    table(["Model", "Against fp32"], conversions(data))
    suites["memories"] = [(store, [case for case in cases if case.group == "english"])]
    prompts = real_prompts(arguments.prompts, work, arguments.part)
    table(["The hook speaks on", f"{len(prompts)} real prompts", "The set's own"], hook_rows(suites, prompts))
    suites["es on en"] = spanish
    suites |= {"known items": [(talk, known_items)], "quotations": [(talk, list(quotations(records)))]}
    table(["Without", *suites], ablations(suites))


if __name__ == "__main__":
    main()
