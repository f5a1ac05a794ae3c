"""doctor."""

from itertools import groupby

import typer

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.console import counted, show_json, show_lines
from amberdex._core.flags import Format


def doctor(format: Format = "text") -> None:
    """Check the index, the model and each agent's server and hook, by running them. Exits 1 if something is wrong."""
    from amberdex_pipeline.doctor.agents import check_agents
    from amberdex_pipeline.doctor.index import check_index
    from amberdex_pipeline.doctor.memories import check_memories
    from amberdex_pipeline.live.place import live_index
    from amberdex_pipeline.opening import open_project
    from amberdex_pipeline.setup.site import Site, place_here

    project = open_project(*place_here(live_index(None)))
    findings = [*check_index(project.index), *check_memories(project.index), *check_agents(Site(project, project.root))]
    wrong, pending = (sum(finding.state == state for finding in findings) for state in ("wrong", "pending"))
    if format == "json":
        show_json({"schema": "amberdex.doctor.v1", "ok": not wrong, "findings": [each._asdict() for each in findings]})
    else:
        for agent, own in groupby(findings, lambda finding: finding.agent):
            show_lines([f"{AGENTS_BY_NAME[agent].title if agent else 'Project'}:"])
            for finding in own:
                show_lines([f"  {finding.state:7}  {finding.subject}: {finding.message}"])
                show_lines([f"  {'':7}  {finding.remedy}"] if finding.remedy else [])
        waiting = f" {counted(pending, 'approval')} pending." if pending else ""
        show_lines(["", (f"{counted(wrong, 'fault')} found." if wrong else "Nothing is wrong.") + waiting])
    if wrong:
        raise typer.Exit(1)
