"""Prints what docs/ranking.md says of drafts: each set with words alone, with drafts and with final vectors."""

import argparse
from functools import cache
from pathlib import Path

from amberdex._text.encoder import Encoder
from amberdex_pipeline.evaluate.cases import load_cases
from corpus import indexed
from scorecard import ROOT, SETS, ndcg, silence, table


def suites_of(data, code, work, *, draft):
    sources = {name: [(data / name / "corpus.jsonl", f"{name}-default", data / name)] for name in SETS}
    sources["code"] = [(code / p.stem, f"code-{p.stem}", p) for p in sorted(data.glob("code/labels/*.jsonl"))]
    folder = work / "drafts" if draft else work
    return {
        name: [
            (indexed(source, folder / out, rerank=name == "locomo" and not draft, draft=draft), load_cases(labels))
            for source, out, labels in parts
        ]
        for name, parts in sources.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the labelled sets, in BEIR layout")
    parser.add_argument("--code", type=Path, required=True, help="the source trees that DATA/code/labels refers to")
    parser.add_argument("--work", type=Path, default=ROOT / "artifacts/builds/scorecard")
    given = parser.parse_args()
    Encoder.embed_query = cache(Encoder.embed_query)
    drafts, finals = (suites_of(given.data, given.code, given.work, draft=draft) for draft in (True, False))
    rows = ([name, ndcg(finals[name], mode="lexical"), ndcg(drafts[name]), ndcg(finals[name])] for name in finals)
    table(["nDCG@10", "Words alone", "Drafts", "Final"], rows)
    table(["no_match with drafts: index \\ queries", *SETS], silence(drafts))


if __name__ == "__main__":
    main()
