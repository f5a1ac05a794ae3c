"""What many small scopes cost, beside the same records in one."""

from functools import partial

from building import lexical_build_seconds
from cold import searcher
from corpus import short_texts, write_jsonl
from measure import in_turns, search_seconds
from releases import FIRST, OURS


def many_scopes(work, results):
    """Many scopes of five records, and the same records in one scope"""
    plan, searches, builds = work.plan, {}, {}
    texts, vectors_from = short_texts(work.texts(plan.small), 5 * plan.scopes), None
    for scopes in (1, plan.scopes):
        stem = f"{len(texts)}-records-of-{plan.small}-in-{scopes}"
        records = [{"id": str(n), "text": text, "scope": f"project:{n % scopes}"} for n, text in enumerate(texts)]
        source = write_jsonl(work.folder / f"{stem}.jsonl", records)
        for name, release in work.releases.items():
            searches[scopes, name] = searcher(release, work.index_of(source, stem, name, vectors_from), "--all-scopes")
            builds[scopes, name] = partial(lexical_build_seconds, work, release, source)
        vectors_from = work.index_of(source, stem, FIRST)
    queries = [" ".join(text.split()[:4]) for text in texts[: plan.slow_rounds + 1]]
    measures = {
        "A whole hybrid search of all scopes": search_seconds(searches, queries),
        # The embedding is the same for both, and would hide the difference.
        "A whole build without the model": in_turns(builds, range(plan.slow_rounds)),
    }
    for measure, times in measures.items():
        took = {key: results.figure(f"{measure}, in {key[0]:,}, s", key[1], each) for key, each in times.items()}
        for name, target in ((OURS, 3), (FIRST, None)):
            title = f"{measure}, {name}: {plan.scopes:,} scopes as a multiple of one"
            results.ratio(title, took[plan.scopes, name], took[1, name], at_most=target)
