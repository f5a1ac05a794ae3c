"""Tags the requests that give a standing rule, so that a reader finds them without a scan."""

from amberdex._core.format.rule_tags import HAS_A_RULE, rule_id, rule_tag
from amberdex._core.text.said_rules import rules_said_in
from amberdex_pipeline.formats.document import Document


def tag_rules(document: Document, dismissed: tuple[str, ...]) -> None:
    """Once it is cleaned. A kept copy comes with the tags of the day on which it was made."""
    if document.kind != "message" or document.role != "user" or document.subagent:
        return
    own = [rule_tag(rule) for rule in rules_said_in(document.text) if rule_id(rule) not in dismissed]
    others = [tag for tag in document.tags if tag.partition(":")[0] != HAS_A_RULE]
    document.tags = [*others, HAS_A_RULE, *own] if own else others
