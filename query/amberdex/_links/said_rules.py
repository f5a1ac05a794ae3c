"""The rules that a user only said, and that no later rule and no memory has taken the place of."""

from collections.abc import Iterable
from typing import NamedTuple

from amberdex._core.format.array import Array
from amberdex._core.format.rule_tags import HAS_A_RULE, rule_tag
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept
from amberdex._core.text.rule_subjects import covers, repeats
from amberdex._core.text.said_rules import typed_sentences

_REQUESTS_READ = 200


class Rule(NamedTuple):
    document: int
    text: str


def standing_said_rules(corpus: Corpus, allowed: Array, written: Iterable[Rule]) -> list[Rule]:
    """The newest first. `written` has the rules of memories, and is read only if any was said."""
    if not (said := said_rules(corpus, allowed)):
        return []
    times, rivals, standing = corpus.layout.updated_at, list(written), []

    def takes_the_place(rival: Rule, rule: Rule) -> bool:
        is_later = times[rival.document] >= times[rule.document]
        is_in_scope = corpus.entry_of(rival.document).scope == corpus.entry_of(rule.document).scope
        if rival.document == rule.document or not is_in_scope or not covers(rival.text, rule.text):
            return False
        # An older memory may be just what the user was correcting.
        return bool(is_later) or (repeats(rival.text, rule.text) and covers(rule.text, rival.text))

    for rule in said:
        if not any(takes_the_place(rival, rule) for rival in rivals):
            standing.append(rule)
        rivals.append(rule)
    return standing


def said_rules(corpus: Corpus, allowed: Array) -> list[Rule]:
    """The newest first, standing or not."""
    tagged = corpus.lookup("tags", [HAS_A_RULE])
    tagged = tagged[allowed[tagged] & corpus.with_role("user")[tagged]]
    newest = tagged[corpus.layout.updated_at[tagged].argsort(kind="stable")][::-1][:_REQUESTS_READ].tolist()
    corpus.documents(newest)  # in one read
    return [rule for number in newest if not corpus.entry_of(number).archived for rule in _said_in(corpus, number)]


@kept()
def _said_in(corpus: Corpus, request: int) -> list[Rule]:
    """The build has tagged it with each sentence that is a rule."""
    tags = corpus.documents([request])[0].tags
    return [Rule(request, rule) for rule in typed_sentences(corpus.text_of(request)) if rule_tag(rule) in tags]
