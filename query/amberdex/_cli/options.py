"""Flags that several commands share. Those of the requests come from the validator's table."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import typer

from amberdex._cli.plain import flag_of
from amberdex._request import OPERATIONS, Parameter

Command = TypeVar("Command", bound=Callable[..., None])

EndpointOption = Annotated[
    str | None,
    typer.Option(
        "--endpoint", metavar="URL", help="Ask a server, with the key in AMBERDEX_KEY. Default: AMBERDEX_ENDPOINT."
    ),
]
RichFormat = Annotated[Literal["text", "json", "markdown"], typer.Option("--format", help="The form of the output.")]


def with_flags(operation: str) -> Callable[[Command], Command]:
    """Give a command that takes **parameters a flag for each parameter of the operation that it lacks."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        flags = [
            _flag(name, parameter)
            for name, parameter in OPERATIONS[operation].items()
            if all(name != p.name for p in own)
        ]
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
        return command

    return decorate


def _flag(name: str, parameter: Parameter) -> inspect.Parameter:
    """Choices and bounds are left to the validator, so that every front end refuses alike."""
    kind: Any = parameter.type if parameter.type in (bool, int) else str
    option = typer.Option(
        flag_of(name, parameter),
        help=parameter.help + (" Repeatable." if parameter.items else ""),
        metavar="|".join(parameter.choices) or {int: "N", bool: None}.get(kind, "TEXT"),
    )
    annotation = Annotated[(list[str] if parameter.items else kind) | None, option]  # type: ignore[valid-type]
    default = None if parameter.items else parameter.default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
