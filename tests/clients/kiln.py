"""A small project with a past. Each moment has one fact to recall, which is written nowhere else."""

import re
from datetime import UTC, datetime, timedelta

from support import repository, write
from transcripts import claude

RULE = "Never deploy the kiln controller on Fridays, because nobody watches the weekend firings."
QUESTION = "Which port does the staging database listen on?"
PORT = "5433"
REASON = "cracked thick stoneware"
FIX = "KILN_CONE=6"
LAST_WORK = "glaze inventory"

FILE, OTHER_FILE = "firing.py", "report.py"
OLD_LINE, NEW_LINE = "HOLD_MINUTES = 20", "HOLD_MINUTES = 35"
FAILING = "python3 report.py"
ERROR = "KeyError: 'KILN_CONE'"

_RAMP = (
    "def cooling_ramp(requested_rate):\n    slowest_safe_rate = 60\n    return min(requested_rate, slowest_safe_rate)\n"
)
_FILES = {
    FILE: f"{OLD_LINE}\n\n\n{_RAMP}",
    OTHER_FILE: 'import os\n\nprint("Cone", os.environ["KILN_CONE"])\n',
    "docs/staging.md": f"# Staging\n\nThe staging database listens on port {PORT}.\n",
}


def create(sandbox):
    """The past is Claude Code's, whichever client comes next."""
    project = repository(sandbox.project, _FILES)
    traceback = sandbox.run("sh", "-c", f"! {FAILING}").stderr
    conversations = {
        "a1b2c3d4-0000-4000-8000-000000000001": [
            ("user", "Put a limit on how fast the kiln may cool down."),
            *_call("ramp", "Edit", {"file_path": f"{project}/{FILE}", "old_string": "", "new_string": _RAMP}),
            ("assistant", f"I capped cooling_ramp at 60 degrees an hour, because faster cooling {REASON}."),
        ],
        "b2c3d4e5-0000-4000-8000-000000000002": [
            ("user", "Print the report of the last firing."),
            *_call("bad", "Bash", {"command": FAILING}, f"Exit code 1\n{traceback}", is_error=True),
            *_call("good", "Bash", {"command": f"{FIX} {FAILING}"}, "Cone 6"),
            ("assistant", "The report is printed. It needed the cone in its environment."),
        ],
        "c3d4e5f6-0000-4000-8000-000000000003": [
            ("user", f"Count what is left in the {LAST_WORK}."),
            ("assistant", f"The {LAST_WORK} has nine jars of celadon. The tenmoku is still to be counted."),
        ],
    }
    folder = sandbox.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
    write(folder, {"memory/deploys.md": f"---\nname: Deploys\ntype: feedback\n---\n{RULE}\n"})
    for days_ago, (session, messages) in zip((40, 30, 1), conversations.items(), strict=True):
        start = datetime.now(UTC) - timedelta(days=days_ago)
        lines = [
            claude(f"{session[:8]}-{n}", *message, session, cwd=str(project), timestamp=_after(start, n))
            for n, message in enumerate(messages)
        ]
        write(folder, {f"{session}.jsonl": lines})
    return set(conversations)


def _call(id, tool, given, output="Done", **more):
    return [
        ("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}]),
        ("user", [{"type": "tool_result", "tool_use_id": id, "content": output, **more}]),
    ]


def _after(start, seconds):
    return (start + timedelta(seconds=seconds)).isoformat()
