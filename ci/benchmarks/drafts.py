"""Prints what docs/ranking.md says of drafts: each set with words alone, with drafts and with final vectors."""

from functools import cache

from amberdex._text.encoder import Encoder
from scorecard import SETS, labelled_suites, ndcg, parse_arguments, silence, table


def main():
    given = parse_arguments(__doc__)
    Encoder.embed_query = cache(Encoder.embed_query)
    drafts, finals = (labelled_suites(given.data, given.code, given.work, draft=draft) for draft in (True, False))
    rows = ([name, ndcg(finals[name], mode="lexical"), ndcg(drafts[name]), ndcg(finals[name])] for name in finals)
    table(["nDCG@10", "Words alone", "Drafts", "Final"], rows)
    table(["no_match with drafts: index \\ queries", *SETS], silence(drafts))


if __name__ == "__main__":
    main()
