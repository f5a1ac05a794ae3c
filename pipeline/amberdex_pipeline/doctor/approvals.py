"""The approvals that an agent's own files show to be missing. They are only read."""

import re
from collections.abc import Iterator
from pathlib import Path

from amberdex_pipeline.doctor.finding import Finding
from amberdex_pipeline.setup.editor import settings_in, table_in
from amberdex_pipeline.setup.site import Site
from amberdex_pipeline.setup.wiring import Wiring


def pending_approvals(wiring: Wiring, site: Site) -> Iterator[Finding]:
    agent, trusted = wiring.agent, _trusted_folders(wiring)
    places = (site.root, site.repository)
    if trusted is None:
        if agent.approvals:
            yield Finding("approval", "note", "Its approvals cannot be seen from here.", " ".join(agent.approvals))
    elif not any(place.is_relative_to(folder) for place in places for folder in trusted):
        yield Finding("approval", "pending", "It does not trust this project yet.", agent.approvals[0])
    if agent.name == "codex" and wiring.hook.is_ours() and (events := _unapproved_events(wiring, site)):
        yield Finding("approval", "pending", f"It skips the hook at {', '.join(events)}.", agent.hook_approval)
    if agent.name == "gemini" and wiring.server and (entry := wiring.server.entry()) and not entry.get("trust"):
        yield Finding("approval", "pending", "It asks before each call of a tool.", agent.approvals[1])


def _trusted_folders(wiring: Wiring) -> list[Path] | None:
    """None if the agent keeps them out of sight, or has no such list."""
    home = wiring.agent.home()
    match wiring.agent.name:
        case "claude-code" if wiring.server:
            projects = table_in(settings_in(wiring.server.file), "projects")
            return [Path(each) for each in projects if table_in(projects, each).get("hasTrustDialogAccepted")]
        case "codex":
            projects = table_in(settings_in(home / "config.toml"), "projects")
            return [Path(each) for each in projects if table_in(projects, each).get("trust_level") == "trusted"]
        case "copilot":
            config = settings_in(home / "config.json")
            folders = config.get("trustedFolders") or config.get("trusted_folders")
            return [Path(str(each)) for each in folders] if isinstance(folders, list) else []
        case "gemini":
            if table_in(settings_in(home / "settings.json"), "security", "folderTrust").get("enabled") is False:
                return [wiring.checkout]
            rules = settings_in(home / "trustedFolders.json").items()
            trusting = ((Path(each), rule) for each, rule in rules if rule != "DO_NOT_TRUST")
            return [each.parent if rule == "TRUST_PARENT" else each for each, rule in trusting]
    return None


def _unapproved_events(wiring: Wiring, site: Site) -> list[str]:
    """Codex notes an approval under the file and the event. Whether it is of the present command cannot be told."""
    notes = table_in(settings_in(wiring.agent.home() / "config.toml"), "hooks", "state")
    approved = [key for key in notes if table_in(notes, key).get("trusted_hash")]
    files = (wiring.hook.file, site.repository / wiring.hook.file.relative_to(wiring.checkout))
    in_snake_case = {event: re.sub(r"\B([A-Z])", r"_\1", event).lower() for event in wiring.agent.dialect.events}
    return [
        event
        for event, name in in_snake_case.items()
        if not any(key.startswith(f"{file}:{name}:") for key in approved for file in files)
    ]
