"""What the commands that write an index say about it."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amberdex._core.console import counted, note, show_json, warn
from amberdex._core.format.notes import shown
from amberdex_pipeline.common.report import Report

LISTED = 20


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB, Arrow and FAISS each turn Ctrl-C into an error of their own, or swallow it."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if interrupted:
            note("Interrupted. The index is whole, and the next build reuses what was embedded.")
            raise KeyboardInterrupt


def show_report(report: Report, format: str) -> None:
    if format == "json":
        show_json(report.to_dict())
        return
    # Bad input first: it is what the reader can mend.
    faults = set(report.faults)
    entries = sorted(report.skipped, key=lambda entry: f"{entry['path']}: {entry['reason']}" not in faults)
    skipped = [f"{shown(Path(entry['source'], entry['path']), Path.cwd())}: {entry['reason']}" for entry in entries]
    places = Counter(
        f"{found['path']}:{found['line']}" if found["line"] else found["path"] for found in report.redactions
    )
    for label, lines in (
        ("skipped", skipped),
        ("redacted", [f"{n} in {place}" for place, n in places.items()]),
    ):
        for line in lines[:LISTED]:
            note(f"{label}: {line}")
        if len(lines) > LISTED:
            note(f"{label}: {len(lines) - LISTED} more; --format json lists them all")
    warn(report.warnings)


def summary(verb: str, report: Report, output: str, seconds: float) -> str:
    counts = {
        "embedded": report.embedded,
        "reused": report.reused,
        "drafts": report.draft_vectors,
        "skipped": len(report.skipped),
        "ignored": report.ignored,
        "removed": report.removed["documents"],
        "secrets redacted": len(report.redactions),
        "read from kept history": len(report.kept_history),
        "replayed messages merged": report.replayed,
        "archived documents dropped": report.dropped,
    }
    details = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    scopes = [f"  {scope}: {counted(count, 'document')}" for scope, count in report.scopes.items()]
    more = [f"  and {len(scopes) - LISTED} more scopes"] if len(scopes) > LISTED else []
    size = f"{counted(report.documents, 'document')}, {counted(report.chunks, 'chunk')}"
    first = f"{verb} {output} in {seconds:.1f} s: {size}"
    return "\n".join([first + (f" ({details})" if details else ""), *scopes[:LISTED], *more])
