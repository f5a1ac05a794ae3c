"""The text that a chunk's vector is made of. The model's time follows its tokens, and each sign is one."""

import re

# All but white space, ASCII's signs, arrows and box drawing, so that no script loses its marks.
_LETTERS = r"[^\s!-/:-@\[-`{-~\u2190-\u21ff\u2500-\u25ff]+"
_WORD = re.compile(rf"{_LETTERS}(?:(?<=\w)'(?=\w){_LETTERS})*")


def embedded_text(context: str, text: str, words: int | None) -> str:
    """As written, or without signs: the context, and so many distinct words of the text."""
    if words is None:
        return f"{context}\n{text.strip()}".strip()
    own = list(dict.fromkeys(_WORD.findall(text)))[:words] if words else []
    return " ".join(_WORD.findall(context) + own)
