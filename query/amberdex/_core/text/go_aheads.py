"""Messages such as "yes, go ahead", which name no subject. The wording that is looked for is English."""

from amberdex._core.text.patterns import pattern

# In lower case, with what follows it.
COURTESY = (
    r"(?:ok|okay|yes|yeah|yep|yup|y|sure|please|pls|now|then|and|so|also|just|great|good|nice|cool|perfect|thanks"
    r"|thank you|(?:looks|sounds) good|lgtm|go ahead|go on|go for it|continue|proceed|keep going|do (?:it|that|this)"
    r"|try again|done|hi|hello|(?:can|could) (?:you|we)|let['’]?s|you can)\b[ ,.!?-]*"
)
_MOST_CHARS = 200
_GO_AHEAD = pattern(rf"(?:{COURTESY}|implement\b[ ,]*){{1,8}}\W*")
_BARE_COMMAND = pattern(r"/\S*")


def is_a_go_ahead(message: str) -> bool:
    return len(message) <= _MOST_CHARS and bool(_GO_AHEAD.fullmatch(" ".join(message.lower().split())))


def is_a_bare_command(message: str) -> bool:
    """Such as `/model`. It may ask for work, but does not say what that is about."""
    return bool(_BARE_COMMAND.fullmatch(message))
