"""The command line's frame: one place where errors become messages and exit statuses."""

import io
import os
import sys
from typing import Annotated, NoReturn

import typer

import amberdex
from amberdex._cli import commands, servers
from amberdex._cli.output import note
from amberdex._errors import AmberdexError


def create_app() -> typer.Typer:
    app = typer.Typer(
        help="Search an AI agent's memories, transcripts and source code, with no database to run.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_global_options)
    for command in (commands.search, commands.get, commands.pack, commands.status, commands.verify):
        app.command()(command)
    for server in (servers.serve, servers.mcp):
        app.command()(server)
    return app


def run(app: typer.Typer) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would get a legacy code page
            stream.reconfigure(errors="replace", encoding=None if stream.isatty() else "utf-8")
    try:
        app(prog_name="amberdex")
    except AmberdexError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except BrokenPipeError:  # as in `amberdex get ID | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        note(f"error: {error.filename or 'I/O'}: {error.strerror or error}. Check the path and its permissions.")
        sys.exit(2)
    sys.exit(0)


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
