"""remember and forget."""

from typing import TYPE_CHECKING, Annotated

import typer

from amberdex._core.console import note, show_json, show_lines, warn
from amberdex._core.flags import Format
from amberdex_pipeline.cli.reporting import interruptible

if TYPE_CHECKING:
    from amberdex_pipeline.memories.site import Site

_Index = Annotated[
    str | None, typer.Option(metavar="DIR", help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")
]


def remember(
    text: Annotated[str, typer.Argument(help="One fact or rule. Put -- before one that starts with a dash.")],
    path: Annotated[
        list[str] | None, typer.Option(metavar="P[:LINE]", help="A file that it is about, or its lines. Repeatable.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="T", help="Repeatable.")] = None,
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="The memory or message that it corrects. Repeatable.")
    ] = None,
    shared: Annotated[bool, typer.Option("--shared", help="For the team: in the repository, to be committed.")] = False,
    everywhere: Annotated[bool, typer.Option("--global", help="For all your projects.")] = False,
    index: _Index = None,
    format: Format = "text",
) -> None:
    """Save a memory, and print its id. It is yours alone, unless it is --shared."""
    from amberdex_pipeline.live.callers import conversation_of_command
    from amberdex_pipeline.memories import remembering

    reach = remembering.reach_of(shared=shared, everywhere=everywhere)
    writer = remembering.Writer(*conversation_of_command(text))
    with interruptible():
        wish = remembering.Wish(text, path or [], tag or [], supersedes or [], reach, writer)
        result = remembering.remember(site_at(index), wish)
    if format == "json":
        show_json(result.to_dict())
        return
    show_lines([result.id])
    for remark in result.remarks():
        note(remark)
    warn(result.warnings)


def forget(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids of memories.")],
    index: _Index = None,
    format: Format = "text",
) -> None:
    """Archive memories, so that no agent is told them. `remove` erases one."""
    from amberdex_pipeline.memories import forgetting

    with interruptible():
        result = forgetting.forget(site_at(index), ids)
    if format == "json":
        show_json(result.to_dict())
    else:
        show_lines(result.lines())
        warn(result.warnings)


def site_at(location: str | None) -> "Site":
    from amberdex_pipeline.memories.site import Site
    from amberdex_pipeline.opening import followed, index_to_write, open_project

    return Site(open_project(index_to_write(location and followed(location))))
