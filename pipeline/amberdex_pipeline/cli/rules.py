"""rules."""

from typing import TYPE_CHECKING, Annotated

import typer

from amberdex._core.console import note, one_line, show_json, show_lines, warn
from amberdex._core.errors import InvalidRequest
from amberdex._core.flags import Format
from amberdex._core.format.rule_tags import rule_id
from amberdex._core.short_ids import short_id
from amberdex_pipeline.cli.memories import site_at
from amberdex_pipeline.cli.reporting import interruptible

if TYPE_CHECKING:
    from amberdex import BriefEntry


def rules(
    keep: Annotated[str | None, typer.Option(metavar="ID", help="Make this rule a memory, and print its id.")] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Keep it for the team, in the repository.")] = False,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Never tell this rule again.")] = None,
    index: Annotated[
        str | None, typer.Option(metavar="DIR", help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")
    ] = None,
    format: Format = "text",
) -> None:
    """List the standing rules that were only said in a conversation, keep one as a memory, or dismiss one."""
    from amberdex_pipeline.memories import said_rules

    if keep is not None and dismiss is not None:
        raise InvalidRequest("Both --keep and --dismiss are given. Give one of them.")
    if shared and keep is None:
        raise InvalidRequest("--shared says where a rule is kept. Give --keep ID too.")
    site, memory, warnings = site_at(index), None, list[str]()
    with interruptible():
        if keep is not None:
            found = [said_rules.named(site, keep)]
            memory = said_rules.keep(site, found[0], "shared" if shared else "personal")
            action, lines, warnings = "kept", [memory.id], memory.warnings
        elif dismiss is not None:
            found = [said_rules.named(site, dismiss)]
            action, lines, warnings = "dismissed", [f"Dismissed {_line(found[0])}"], said_rules.dismiss(site, found[0])
        else:
            found = said_rules.standing(site)
            action, lines = "listed", [*map(_line, found)] or ["No rule was found in the conversations."]
    if format == "json":
        result = {"action": action, "rules": [*map(_described, found)], "memory": memory and memory.to_dict()}
        show_json({"schema": "amberdex.rules.v1", **result, "warnings": warnings})
        return
    show_lines(lines)
    for remark in memory.remarks() if memory else ():
        note(remark)
    warn(warnings)


def _line(rule: "BriefEntry") -> str:
    source = f"{short_id(rule.id)} {(rule.updated_local or '')[:10]}".rstrip()
    return one_line(f"{rule_id(rule.text)} {rule.text} ({source})")


def _described(rule: "BriefEntry") -> dict[str, str | None]:
    source = {"message": rule.id, "session": rule.session, "scope": rule.scope, "updated_at": rule.updated_at}
    return {"id": rule_id(rule.text), "text": rule.text, **source}
