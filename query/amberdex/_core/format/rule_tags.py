"""The tags of a request in which its user gave a standing rule that has not been dismissed."""

import hashlib
import re

# Every such request has it, and a tag of each rule's own.
HAS_A_RULE = "said-rule"


def rule_id(sentence: str) -> str:
    """Of its words alone, so that it is the same in any conversation and any build."""
    return hashlib.sha256(ascii(re.findall(r"\w+", sentence.casefold())).encode()).hexdigest()[:8]


def rule_tag(sentence: str) -> str:
    return f"{HAS_A_RULE}:{rule_id(sentence)}"
