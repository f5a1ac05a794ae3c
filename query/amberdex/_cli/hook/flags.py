"""The hook's settings. typer and argparse exit with 2 on a wrong flag, which would block an agent, and load slowly."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.agents.spec import VARIABLES_BY_FLAG
from amberdex._core.errors import InvalidRequest, quoted

_DEFAULT_SECONDS = 5.0


class Flags(NamedTuple):
    agent: str | None
    locations: list[str]
    endpoint: str | None
    scopes: list[str]
    variables: Mapping[str, str] = {}


def read_flags(arguments: list[str]) -> Flags:
    given: dict[str, list[str]] = {f: [] for f in ("--agent", "--index", "--endpoint", "--scope", *VARIABLES_BY_FLAG)}
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag not in given:
            raise InvalidRequest(f"{quoted(argument)} is no flag of the hook. See `amberdex hook --help`.")
        if not equals and (value := next(remaining, "--")).startswith("--"):
            raise InvalidRequest(f"{flag} needs a value. See `amberdex hook --help`.")
        given[flag] += filter(None, [value])
    last = {flag: values[-1] for flag, values in given.items() if values}
    if (agent := last.get("--agent")) and agent not in AGENTS_BY_NAME:
        raise InvalidRequest(f"{quoted(agent)} is no agent. Give one of {', '.join(AGENTS_BY_NAME)}.")
    variables = {variable: last[flag] for flag, variable in VARIABLES_BY_FLAG.items() if flag in last}
    return Flags(agent, given["--index"], last.get("--endpoint"), given["--scope"], variables)


def deadline_seconds() -> float:
    """How long the agent may be kept waiting."""
    if not (seconds := os.environ.get("AMBERDEX_HOOK_SECONDS")):
        return _DEFAULT_SECONDS
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", seconds):
        raise InvalidRequest(f"AMBERDEX_HOOK_SECONDS is {quoted(seconds)}. Give a number of seconds, such as 5.")
    return float(seconds)
