"""Flags that are simple enough to read without typer, whose import would be much of a quick command's time."""

import re
from typing import Any

from amberdex._request import Parameter

STDIN = "-"
INDEX_FLAG = {"index": Parameter(str, "", items=1)}


def flag_of(name: str, parameter: Parameter) -> str:
    return "--" + (name.removesuffix("s") if parameter.items else name).replace("_", "-")


def plain_flags(arguments: list[str], parameters: dict[str, Parameter]) -> dict[str, Any] | None:
    """None unless they are well formed. Anything else is typer's to read and explain. A `query` has no flag."""
    names = {flag_of(name, parameter): name for name, parameter in parameters.items() if name != "query"}
    given: dict[str, Any] = {}
    remaining = iter(arguments)
    for argument in remaining:
        if argument not in names:
            if (argument.startswith("-") and argument != STDIN) or "query" in given or "query" not in parameters:
                return None
            given["query"] = argument
            continue
        name = names[argument]
        parameter = parameters[name]
        value = "" if parameter.type is bool else next(remaining, None)
        if value is None or (parameter.type is int and not re.fullmatch("[0-9]{1,9}", value)):
            return None
        if parameter.items:
            given.setdefault(name, []).append(value)
        else:
            given[name] = True if parameter.type is bool else int(value) if parameter.type is int else value
    return given
