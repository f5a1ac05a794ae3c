"""Prints what docs/ranking.md says of drafts: each set with words alone, with drafts and with final vectors."""

from functools import cache

from amberdex._core.text.encoder import Encoder
from hook import real_prompts
from scorecard import SETS, hook_rows, parse_arguments, silence, table
from suites import labelled_suites, ndcg


def main():
    given = parse_arguments(__doc__)
    Encoder.embed_query = cache(Encoder.embed_query)
    drafts, finals = (labelled_suites(given, draft=draft) for draft in (True, False))
    rows = ([name, ndcg(finals[name], mode="lexical"), ndcg(drafts[name]), ndcg(finals[name])] for name in finals)
    table(["nDCG@10", "Words alone", "Drafts", "Final"], rows)
    table(["no_match with drafts: index \\ queries", *SETS], silence(drafts))
    prompts = real_prompts(given.prompts, given.work, given.part)
    table(["With drafts, the hook speaks on", "Real prompts", "The set's own"], hook_rows(drafts, prompts))


if __name__ == "__main__":
    main()
