"""The flags that commands of both sides take."""

from typing import Annotated, Literal

import typer

IndexOption = Annotated[
    list[str] | None,
    typer.Option(
        "--index",
        metavar="DIR|URL",
        help="A folder, s3:// or https://. Repeatable. Default: AMBERDEX_INDEX, else the nearest .amberdex/.",
    ),
]
Format = Annotated[Literal["text", "json"], typer.Option("--format", help="The form of the output.")]
