"""Whether an assistant's message only says what it is about to do. In doubt it does not, since narration is no hit."""

import re

_MOST_CHARS = 400
_CODE = re.compile(r"`[^`\n]*`")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?:…])\s+|\n+|\s[-–—]\s|—|;\s")
_LEAD = r"(?:(?:now|next|first|then|finally|also|and|so|ok|okay|alright|right|good|great|perfect|actually|wait),? )*"
_ADVERBS = r"(?:(?:also|now|first|just|quickly|then|go ahead and) )*"
_LOOKING = (
    "check|look|take a look|read|re-read|see|search|find|examine|inspect|explore|investigate|review|verify|confirm"
    "|understand|run|re-run|rerun|test|try|start|begin|continue|proceed|help|analy[sz]e|trace|fetch|open"
)
_WORKING = "update|fix|add|create|write|implement|edit|remove|commit|push|build|rebuild|clean up|apply|address"
_ANNOUNCEMENT = re.compile(
    rf"{_LEAD}(?:let me (?!know)|let's |let us )"
    rf"|{_LEAD}(?:i'll|i will|i'm going to|i am going to|i need to|i should|time to) {_ADVERBS}(?:{_LOOKING})\b"
    rf"|{_LEAD}(?:now|next),? (?:(?:i'll|i will|i need to|i can|we need to) )?{_ADVERBS}(?:{_LOOKING}|{_WORKING})\b"
    rf"|{_LEAD}(?:now|next),? (?:code|[\w/-]+\.\w+)[.:]$"
    rf"|{_LEAD}(?:i'm|i am) {_ADVERBS}(?:checking|looking|reading|searching|inspecting|running|verifying)\b"
)
# Without a colon at its end, "I'll add an index on sku" may be all that is said of a decision.
_LEADS_TO_WORK = re.compile(
    rf"{_LEAD}(?:(?:i'll|i will|i need to) {_ADVERBS}(?:{_WORKING})\b|now (?:for|the) (?:\S+ ){{0,3}}\S+$)"
)
_FILLER = re.compile(
    rf"{_LEAD}(?:ok|okay|alright|right|good|great|perfect|excellent|sure|done|got it|i see|hmm|interesting"
    r"|looks good|good (?:point|catch|idea|question|call)|you're (?:absolutely )?right"
    r"|i (?:now )?(?:understand|have (?:a|the) (?:\w+ )?(?:picture|understanding)"
    r"|have (?:all|everything)[\w ]{0,20} i need))"
    r"(?: now)?[.!:,]*"
)
_STATES_MORE = re.compile(
    r"\b(?:because|since|instead|rather than|so that|but|however|although|which|due to|caused|turns out|must|never"
    r"|always|to (?:avoid|prevent))\b|, (?:as|so|it|they|the|this)\b|\((?:\S+ ){3}|```"
)


def is_narration(text: str) -> bool:
    if len(text) > _MOST_CHARS or "```" in text:
        return False
    plain = _CODE.sub("code", text).replace("’", "'").replace("*", "").lower().strip()
    if _STATES_MORE.search(plain):
        return False
    sentences = [each for each in _BETWEEN_SENTENCES.split(plain) if each and not _FILLER.fullmatch(each)]
    return bool(sentences) and all(map(_announces, sentences))


def _announces(sentence: str) -> bool:
    return bool(_ANNOUNCEMENT.match(sentence) or (sentence.endswith(":") and _LEADS_TO_WORK.match(sentence)))
