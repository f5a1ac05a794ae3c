"""The job summary, from the JSON reports that the action's steps left in a folder."""

import json
import sys
from pathlib import Path
from typing import Any

from amberdex._core.console import one_line

_METRICS = ("cases", "top1", "mrr", "ndcg@10", "noise", "quiet", "p50_ms")
_LISTED = 30


def _report(step: str) -> Any:
    try:
        return json.loads(Path(sys.argv[1], f"amberdex-{step}.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None


def _code(text: object) -> str:
    """File names and messages stay text."""
    return "`" + one_line(str(text)).replace("`", "'") + "`"


def _list(title: str, items: list[str]) -> None:
    if items:
        print(f"\n**{title}** ({len(items)})\n")
        print("\n".join(f"- {_code(item)}" for item in items[:_LISTED]))


def _publishing() -> None:
    draft, final, withdrawn = map(_report, ("publish-draft", "publish", "withdraw"))
    if final:
        print(f"\nPublished{' after a draft' if draft else ''}, with {final['uploaded']} new files.")
        if final["private_left_out"]:
            print(f"\nPrivate documents left out: {final['private_left_out']:,}.")
    elif withdrawn:
        served = f"build {_code(withdrawn['build_id'])}" if withdrawn["build_id"] else "nothing"
        print(f"\nThe draft was withdrawn, and {served} is served.")
    elif draft:
        print(f"\nOnly the draft {_code(draft['build_id'])} was published, and it is still served.")
    else:
        print("\nNothing was published.")
    purged = [build for report in (draft, final) if report for build in report["purged"]]
    _list("Earlier builds that were deleted for their private documents", purged)
    # The draft is what replaced the earlier build, so only it can tell of dropped scopes.
    _list("Warnings from publishing the draft", draft["warnings"] if draft else [])
    _list("Warnings from publishing", final["warnings"] if final else [])


def main() -> None:
    build, evaluation = _report("build"), _report("eval")
    print("## amberdex\n")
    if build and build["build_id"]:
        counts = ", ".join(f"{build[name]:,} {name}" for name in ("documents", "chunks", "embedded", "reused"))
        print(f"Build {_code(build['build_id'])}: {counts}, {len(build['redactions'])} secrets redacted.")
    else:
        print("The build failed; its log says why.")
        build = build or _report("draft")
    if build:
        _list("Skipped", [f"{entry['path']}: {entry['reason']}" for entry in build["skipped"]])
        _list("Warnings", build["warnings"])
    if evaluation:
        print(f"\nThe gate {'passed' if evaluation['gate']['passed'] else 'failed'}.\n")
        print(f"| mode | {' | '.join(_METRICS)} |\n|{'---|' * (len(_METRICS) + 1)}")
        for mode, results in evaluation["modes"].items():
            values = (results["groups"]["all"][name] for name in _METRICS)
            print(f"| {mode} | {' | '.join('-' if value is None else str(value) for value in values)} |")
        _list("Gate failures", evaluation["gate"]["failures"])
    _publishing()


if __name__ == "__main__":
    main()
