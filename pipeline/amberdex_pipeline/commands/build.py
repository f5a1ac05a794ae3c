"""build and init."""

import shlex
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from amberdex._cli.options import Format
from amberdex._cli.output import note, show_json, show_lines, warn
from amberdex._errors import InvalidRequest
from amberdex._format.local import shown
from amberdex._render.plain import counted

if TYPE_CHECKING:
    from amberdex._format.local import BuildCommand
    from amberdex_pipeline.config import Config
    from amberdex_pipeline.embed.embedder import Executor
    from amberdex_pipeline.report import Report

_LISTED = 20


def build(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Files or folders. Default: the index's last sources, the config's, or this folder."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="Default: the nearest amberdex.toml.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")] = None,
    scope: Annotated[str | None, typer.Option(help="The scope of documents that name none.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME|DIR|none", help="none builds a lexical index.")] = None,
    rerank: Annotated[bool | None, typer.Option(help="Ship the cross-encoder in the index.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on bad input, and leave the old index.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if the index is stale.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Build again whenever a source changes.")] = False,
    executor: Annotated[
        Literal["local", "ray"], typer.Option(help="ray embeds on the cluster at RAY_ADDRESS.")
    ] = "local",
    threads: Annotated[int | None, typer.Option(min=1, max=1024, help="Cores to use. Default: all.")] = None,
    format: Format = "text",
) -> None:
    """Read the sources and write an index. Only changed text is embedded again."""
    from amberdex_pipeline import build as pipeline
    from amberdex_pipeline.check import staleness
    from amberdex_pipeline.config.command import completed, configure, default_output, typed_here
    from amberdex_pipeline.embed.local import cores, embed_locally

    if check and watch:
        raise InvalidRequest("--check and --watch are both given. Give one of them.")
    typed = typed_here(paths or [], config, scope, model, rerank)
    output = out or default_output(typed)
    if "://" in str(output).replace(":/", "://") and not output.drive:
        raise InvalidRequest("--out is a URL. Build into a folder, then run `amberdex publish`.")
    command = completed(typed, output)
    if repeated := [word for word in _as_words(command) if word not in _as_words(typed)]:
        note(f"As in the last build: {' '.join(repeated)}")

    def settings() -> "Config":
        return configure(command)

    if check:
        _show_staleness(staleness(settings(), output), format)
        return
    embed: Executor = partial(embed_locally, threads=threads)
    if executor == "ray":
        from amberdex_pipeline.embed.cluster import embed_on_ray

        embed = embed_on_ray
    options = pipeline.Options(strict, progress=True, executor=embed, workers=threads or cores())

    def once() -> None:
        started = time.perf_counter()
        try:
            with _interruptible():
                report = pipeline.build(settings(), output, options)
        except pipeline.StrictFailure as failure:
            _show_report(failure.report, format)
            raise
        _show_report(report, format)
        if format == "text":
            show_lines([_summary(report, output, time.perf_counter() - started)])

    if watch:
        from amberdex_pipeline.live.watch import keep_fresh

        keep_fresh(settings, output, once)
    else:
        once()


def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Start an amberdex.toml."""
    from amberdex_pipeline.config.file import CONFIG_FILE, TEMPLATE

    path = folder / CONFIG_FILE
    if path.exists():
        raise InvalidRequest(f"{path} exists already. Edit it, or delete it first.")
    path.write_text(TEMPLATE, encoding="utf-8")
    show_lines([f"Wrote {path}. Edit it, and run `amberdex build`."])


@contextmanager
def _interruptible() -> Iterator[None]:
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


def _as_words(command: "BuildCommand") -> list[str]:
    words = [shlex.quote(shown(path, Path.cwd())) for path in command.paths]
    values = {
        "config": command.config and shown(command.config, Path.cwd()),
        "scope": command.scope,
        "model": command.model,
    }
    words += [f"--{flag} {shlex.quote(value)}" for flag, value in values.items() if value]
    if command.rerank is not None:
        words.append("--rerank" if command.rerank else "--no-rerank")
    return words


def _show_staleness(reasons: list[str], format: str) -> None:
    if format == "json":
        show_json({"stale": bool(reasons), "reasons": reasons})
    else:
        show_lines([f"Stale: {reason}" for reason in reasons[:_LISTED]] or ["The index is up to date."])
        if len(reasons) > _LISTED:
            show_lines([f"and {len(reasons) - _LISTED} more; --format json lists them all"])
    if reasons:
        raise typer.Exit(1)


def _show_report(report: "Report", format: str) -> None:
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
        for line in lines[:_LISTED]:
            note(f"{label}: {line}")
        if len(lines) > _LISTED:
            note(f"{label}: {len(lines) - _LISTED} more; --format json lists them all")
    warn(report.warnings)


def _summary(report: "Report", output: Path, seconds: float) -> str:
    counts = {
        "embedded": report.embedded,
        "reused": report.reused,
        "skipped": len(report.skipped),
        "ignored": report.ignored,
        "removed": report.removed["documents"],
        "secrets redacted": len(report.redactions),
        "replayed messages merged": report.replayed,
        "archived documents dropped": report.dropped,
    }
    details = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    scopes = [f"  {scope}: {counted(count, 'document')}" for scope, count in report.scopes.items()]
    more = [f"  and {len(scopes) - _LISTED} more scopes"] if len(scopes) > _LISTED else []
    first = (
        f"Built {output} in {seconds:.1f} s: {counted(report.documents, 'document')}, {counted(report.chunks, 'chunk')}"
    )
    return "\n".join([first + (f" ({details})" if details else ""), *scopes[:_LISTED], *more])
