"""build, refresh, add, remove and init."""

import shlex
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from amberdex._core.console import note, show_json, show_lines
from amberdex._core.errors import InvalidRequest
from amberdex._core.flags import Format
from amberdex._core.format.notes import shown
from amberdex_pipeline.cli.reporting import LISTED, interruptible, show_report, summary
from amberdex_pipeline.common.report import Report, StrictFailure

if TYPE_CHECKING:
    from amberdex_pipeline.common.report import Report
    from amberdex_pipeline.config.settings import Selection
    from amberdex_pipeline.index.embedding.local import Executor
    from amberdex_pipeline.index.options import Options
    from amberdex_pipeline.project.project import Project

_WAIT_SECONDS = 3

_Index = Annotated[
    str | None, typer.Option(metavar="DIR", help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")
]
_Draft = Annotated[bool, typer.Option("--draft", help="Give new text drafts, as an index with drafts always does.")]
_Paths = Annotated[list[Path], typer.Argument(help="Files or folders.")]
_Names = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH-OR-ID...",
        help="Files, folders, or ids of hits or sessions. Put -- before one that starts with a dash.",
    ),
]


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
    commits: Annotated[bool | None, typer.Option(help="Also index the sources' git commits.")] = None,
    checkpoints: Annotated[
        bool | None, typer.Option(help="Also index the conversations that Entire records in git.")
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Take seconds; a plain build finishes it.")] = False,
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
    from amberdex_pipeline.build.check import staleness
    from amberdex_pipeline.build.updating import config_of, update
    from amberdex_pipeline.common.progress import ProgressBar
    from amberdex_pipeline.common.workers import cores
    from amberdex_pipeline.config.selection import config_file, selected, typed_here
    from amberdex_pipeline.index.embedding.local import embed_locally
    from amberdex_pipeline.index.options import Options
    from amberdex_pipeline.opening import index_to_write, open_project
    from amberdex_pipeline.sources.surveyor import Surveyor

    if check and watch:
        raise InvalidRequest("--check and --watch are both given. Give one of them.")
    typed = typed_here(paths or [], config, scope, model, rerank, commits, checkpoints)
    if out and "://" in str(out).replace(":/", "://") and not out.drive:
        raise InvalidRequest("--out is a URL. Build into a folder, then run `amberdex publish`.")
    project = open_project(out or index_to_write(None, config_file(typed)))
    if standing := [word for word in _as_words(selected(typed, project.selection)) if word not in _as_words(typed)]:
        note(f"As in the last build: {' '.join(standing)}")

    if check:
        _show_staleness(staleness(config_of(project, typed), project, draft=draft), format)
        return
    embed: Executor = partial(embed_locally, threads=threads)
    if executor == "ray":
        from amberdex_pipeline.index.embedding.cluster import embed_on_ray

        embed = embed_on_ray
    options = Options(strict, ProgressBar(), embed, threads or cores(), draft, wait_seconds=_WAIT_SECONDS)

    surveyor = Surveyor()

    def write(project: "Project", *, is_first: bool) -> Report:
        try:
            with interruptible():
                if is_first:
                    return update(project, options, typed, whole=True)
                return update(
                    project, replace(options, finishes=False, surveyor=surveyor), None if project.selection else typed
                )
        except StrictFailure as failure:
            show_report(failure.report, format)
            raise

    def announce(report: Report, seconds: float) -> None:
        show_report(report, format)
        if format == "text":
            show_lines([summary("Built", report, project.shown_index, seconds)])

    if watch:
        from amberdex_pipeline.live.watch import watch_and_tell

        watch_and_tell(typed, project.index, write, announce, surveyor)
    else:
        started = time.perf_counter()
        report = write(project, is_first=True)
        announce(report, time.perf_counter() - started)


def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Start an amberdex.toml."""
    from amberdex_pipeline.config.file import CONFIG_FILE, template

    path = folder / CONFIG_FILE
    if path.exists():
        raise InvalidRequest(f"{path} exists already. Edit it, or delete it first.")
    path.write_text(template(), encoding="utf-8")
    show_lines([f"Wrote {path}. Edit it, and run `amberdex build`."])


def _as_words(selection: "Selection") -> list[str]:
    words = [shlex.quote(shown(path, Path.cwd())) for path in selection.paths]
    values = {
        "config": selection.config and shown(selection.config, Path.cwd()),
        "scope": selection.scope,
        "model": selection.model,
    }
    words += [f"--{flag} {shlex.quote(value)}" for flag, value in values.items() if value]
    if selection.rerank is not None:
        words.append("--rerank" if selection.rerank else "--no-rerank")
    if selection.commits is not None:
        words.append("--commits" if selection.commits else "--no-commits")
    if selection.checkpoints is not None:
        words.append("--checkpoints" if selection.checkpoints else "--no-checkpoints")
    return words


def _show_staleness(reasons: list[str], format: str) -> None:
    if format == "json":
        show_json({"stale": bool(reasons), "reasons": reasons})
    else:
        show_lines([f"Stale: {reason}" for reason in reasons[:LISTED]] or ["The index is up to date."])
        if len(reasons) > LISTED:
            show_lines([f"and {len(reasons) - LISTED} more; --format json lists them all"])
    if reasons:
        raise typer.Exit(1)


def refresh(index: _Index = None, draft: _Draft = False, format: Format = "text") -> None:
    """Bring the index up to date, reading only the files that have changed."""
    from amberdex_pipeline.cli.refreshing import run_refresh

    run_refresh(index, format, draft=draft)


def add(paths: _Paths, index: _Index = None, draft: _Draft = False, format: Format = "text") -> None:
    """Add files or folders to the index's sources, and refresh."""
    from amberdex_pipeline.build import adding
    from amberdex_pipeline.build.updating import update
    from amberdex_pipeline.cli.refreshing import run_refresh

    def write(project: "Project", options: "Options") -> "Report":
        adding.add(project, paths)
        return update(project, options)

    run_refresh(index, format, write, draft=draft)


def remove(names: _Names, index: _Index = None, format: Format = "text") -> None:
    """Erase files, hits, conversations or memories from the index and the data folder. Your own files stay."""
    from amberdex_pipeline.build import removing
    from amberdex_pipeline.cli.refreshing import run_refresh

    run_refresh(index, format, lambda project, options: removing.remove(project, names, options))
