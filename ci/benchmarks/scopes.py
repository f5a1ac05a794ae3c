"""What many small scopes cost, beside the same records in one."""

from functools import partial

from building import lexical_build_seconds
from checkout import OURS
from cold import searcher
from corpus import short_texts, write_jsonl
from measure import in_turns, search_seconds


def many_scopes(work, results):
    """Many scopes of five records, and the same records in one scope"""
    plan, searches, builds = work.plan, {}, {}
    texts, vectors_from = short_texts(work.texts(plan.small), 5 * plan.scopes), None
    for scopes in (1, plan.scopes):
        stem = f"{len(texts)}-records-of-{plan.small}-in-{scopes}"
        records = [{"id": str(n), "text": text, "scope": f"project:{n % scopes}"} for n, text in enumerate(texts)]
        source = write_jsonl(work.folder / f"{stem}.jsonl", records)
        index = vectors_from = work.index_of(source, stem, vectors_from)
        searches[scopes] = searcher(work, index, "--all-scopes")
        builds[scopes] = partial(lexical_build_seconds, work, source)
    queries = [" ".join(text.split()[:4]) for text in texts[: plan.slow_rounds + 1]]
    measures = {
        "A whole hybrid search of all scopes": search_seconds(searches, queries),
        # The embedding is the same for both, and would hide the difference.
        "A whole build without the model": in_turns(builds, range(plan.slow_rounds)),
    }
    for measure, times in measures.items():
        took = {scopes: results.figure(f"{measure}, in {scopes:,}, s", OURS, each) for scopes, each in times.items()}
        results.ratio(f"{measure}: {plan.scopes:,} scopes as a multiple of one", took[plan.scopes], took[1], at_most=3)
