"""The hook's flags. typer and argparse exit with 2 on a wrong one, which would block an agent, and load slowly."""

from typing import NamedTuple

from amberdex._core.errors import InvalidRequest, quoted


class Flags(NamedTuple):
    agent: str | None
    locations: list[str]
    endpoint: str | None
    scopes: list[str]


def read_flags(arguments: list[str]) -> Flags:
    given: dict[str, list[str]] = {"--agent": [], "--index": [], "--endpoint": [], "--scope": []}
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag not in given:
            raise InvalidRequest(f"{quoted(argument)} is no flag of the hook. See `amberdex hook --help`.")
        if not equals and (value := next(remaining, "--")).startswith("--"):
            raise InvalidRequest(f"{flag} needs a value. See `amberdex hook --help`.")
        given[flag] += filter(None, [value])
    agents, locations, endpoints, scopes = given.values()
    return Flags(agents[-1] if agents else None, locations, endpoints[-1] if endpoints else None, scopes)
