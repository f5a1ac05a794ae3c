from dataclasses import fields

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from amberdex import Hit
from amberdex._operations import context
from amberdex._visibility import Visible
from amberdex_pipeline.evaluate.cases import Case
from amberdex_pipeline.evaluate.metrics import outcome, summarize
from support import ROOT, cli, notes, write

QUERIES = ROOT / "docs/example-queries.jsonl"
NAMES = st.sampled_from("abcdefghijklmnop")
TREC = {"top1": "P_1", "mrr": "recip_rank", "recall@5": "recall_5", "recall@10": "recall_10", "ndcg@10": "ndcg_cut_10"}


def hits(names):
    return [Hit(**dict.fromkeys(field.name for field in fields(Hit)) | {"id": name}) for name in names]


@given(st.dictionaries(NAMES, st.integers(1, 3), min_size=1), st.lists(NAMES, min_size=1, max_size=10, unique=True))
def test_metrics_agree_with_trec_eval(gains, returned):
    evaluator = pytrec_eval.RelevanceEvaluator({"q": gains}, {"P.1", "recip_rank", "recall.5,10", "ndcg_cut.10"})
    theirs = evaluator.evaluate({"q": {name: 99.0 - rank for rank, name in enumerate(returned)}})["q"]
    ours = summarize([outcome(Case("q", "", gains), hits(returned), 0)])
    assert {name: ours[name] for name in TREC} == pytest.approx({k: theirs[v] for k, v in TREC.items()}, abs=1e-4)


def test_noise_misses_and_quiet():
    runs = [({"a": 1}, "aab"), ({"a": 1}, ""), ({}, "c"), ({}, "")]
    metrics = summarize([outcome(Case("q", "", gains), hits(returned), 0) for gains, returned in runs])
    assert [metrics[name] for name in ("ndcg@10", "noise", "misses", "quiet")] == [0.5, 0.5, 1, 0.5]


def test_a_beir_folder(build, tmp_path):
    build({"corpus.jsonl": notes(d1="kiln", d2="glaze")})
    queries = [{"_id": "1", "text": "kiln"}, {"_id": "2", "text": "kiln"}, {"_id": "3", "text": "unlabelled"}]
    write(
        tmp_path / "set", {"queries.jsonl": queries, "qrels/dev.tsv": "query-id\tcorpus-id\tscore\n1\td1\t1\n2\td2\t1"}
    )
    report = cli("eval", "set", "--index", "index", "--format", "json").json["modes"]["lexical"]
    assert ([case["rank"] for case in report["cases"]], report["groups"]["all"]["top1"]) == ([1, None], 0.5)


def test_known_items_come_from_any_index(example):
    report = cli("eval", "--index", example, "--known-items", 8, "--format", "json").json
    metrics = report["modes"]["hybrid"]["groups"]["known-item"]
    assert (metrics["cases"], metrics["recall@5"], report["safety"]["failures"]) == (8, 1, [])


def test_the_gate_holds_thresholds_and_a_baseline(build, tmp_path):
    def gate(*flags):
        return cli("eval", "cases.jsonl", "--index", "index", "--gate", *flags)

    write(tmp_path, {"cases.jsonl": [{"query": "kiln", "expected": "a"}, {"query": "glaze", "expected": ["b"]}]})
    build({"r.jsonl": notes(a="kiln", b="glaze")})
    assert gate("--threshold", "top1=1", "--threshold", "noise=0", "--save", "base.json").status == 0
    assert "no case measures it" in gate("--threshold", "quiet=1").err
    build({"r.jsonl": notes(a="kiln", b="lost")})
    assert (gate("--threshold", "top1=0.6").status, gate("--threshold", "top1=0.5").status) == (1, 0)
    assert "the baseline has 1" in gate("--baseline", "base.json").err
    assert gate("--threshold", "top=1").status == gate("--baseline", "cases.jsonl").status == 2


def test_a_misspelt_label_is_an_error(example, tmp_path):
    write(tmp_path, {"cases.jsonl": [{"query": "x", "expceted": ["a"]}]})
    assert "cases.jsonl:1: unknown key 'expceted'" in cli("eval", "cases.jsonl", "--index", example).err


@pytest.mark.parametrize("leaks", [lambda s: s.archived, lambda s: s.scope == "project:blog"])
def test_no_quality_offsets_a_leak(example, monkeypatch, leaks):
    assert cli("eval", QUERIES, "--index", example, "--gate", "--threshold", "top1=1").status == 0
    choose = context.choose

    def leaking(manifest, request, grant):
        scopes, segments = choose(manifest, request, grant)
        return Visible(scopes, segments + [s for s in manifest.segments if leaks(s) and s not in segments])

    monkeypatch.setattr(context, "choose", leaking)
    monkeypatch.setattr(
        "amberdex._operations.status.status", lambda _: type("Status", (), {"model": None, "warnings": []})
    )
    result = cli("eval", QUERIES, "--index", example)
    assert (result.status, "failed: safety" in result.err) == (1, True)
