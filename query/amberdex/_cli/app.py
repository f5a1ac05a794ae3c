"""The commands as one typer application."""

import re
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import amberdex
from amberdex._cli import commands, servers
from amberdex._core.console import show
from amberdex._core.write_side import Sides, WriteSide
from amberdex._render.terminal import terminal

_READ = (
    commands.search,
    commands.get,
    commands.pack,
    commands.sessions,
    commands.related,
    commands.brief,
    commands.status,
    commands.verify,
    servers.serve,
    servers.mcp,
    servers.key,
    commands.hook,
)


def dispatch(write_side: WriteSide) -> None:
    app = typer.Typer(
        help="Search an AI agent's memories, transcripts and source code, with no database to run.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_global_options)
    known: dict[str, Callable[..., None]] = {command.__name__: command for command in _READ}
    if not known.keys() & sys.argv[1:2]:
        known |= write_side.commands()
    # typer takes time over every command that it is given, so it gets only the one asked for.
    for name in known.keys() & sys.argv[1:2] or known:
        app.command(name)(known[name])
    sides = Sides(write_side, lambda response: show(terminal().response(response)))
    # On Windows typer would turn `--scope "*"` into the names of files.
    app(_with_places_unlike_flags(sys.argv[1:]), prog_name="amberdex", windows_expand_args=False, obj=sides)


def _with_places_unlike_flags(arguments: list[str]) -> list[str]:
    """Claude Code's folders have names such as -home-me-shop, so a hit's place would be read as -h."""
    if arguments[:1] not in (["get"], ["related"]):
        return arguments
    return [f"./{argument}" if re.match(r"-\w[^/]*/", argument) else argument for argument in arguments]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"amberdex {amberdex.__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass
