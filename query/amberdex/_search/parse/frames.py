"""The functions that a stack trace went through."""

import re

# Python ends with the innermost frame.
_OUTERMOST_FIRST = re.compile(r'File "[^"\n]{1,400}", line \d+, in (\w+)')
_INNERMOST_FIRST = re.compile(
    r"""^[ \t]*+(?:
        at\ (?:async\ |new\ )?(?:\S{0,300}?[.$])?(\w++)(?:\ \[as\ \w+\])?\ ?\(  # JavaScript, Java, C#
      | (?:from\ )?\S{1,300}?:\d+:in\ [`'](?:[^'\n]{0,200}[ .\#])?(\w++)[?!]?'  # Ruby
      | \d+:\ (?:0x\w+\ -\ )?[^\n]{1,300}?::(\w++)(?:::h[0-9a-f]{16})?\r?$  # Rust
      | \#\d+\ +(?:0x\w+\ in\ )?(?:[^\n]{0,300}?(?:::|->|\):\ ))?(\w++)\ ?[(/]  # C, C++, PHP
      | \S{1,300}\.(\w++)\([^\n]{0,300}\)\r?\n\s{1,9}\S{1,300}\.go:\d  # Go
    )""",
    re.MULTILINE | re.VERBOSE,
)


def functions_in(trace: str) -> list[str]:
    """One for each frame, the innermost first."""
    return [*reversed(_OUTERMOST_FIRST.findall(trace)), *map("".join, _INNERMOST_FIRST.findall(trace))]
