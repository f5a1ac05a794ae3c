"""`refresh`: a look at the files' sizes and times, and an update only if something has changed.

It imports little until then, since most refreshes find nothing.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from amberdex._core.format.manifest import Manifest
from amberdex._core.format.notes import PROJECT_NOTE, read_note
from amberdex_pipeline.build.last_look import gives_the_same
from amberdex_pipeline.common.cache import ERASURE_NOTE, SURVEY_NOTE
from amberdex_pipeline.common.model_loading import loading_ahead
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config
from amberdex_pipeline.index.folder import previous_manifest
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project import kept
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources.survey import Survey
from amberdex_pipeline.sources.surveyor import Surveyor


def refresh(config: Config, output: Path, options: Options, project: Project | None = None) -> Report:
    """An index that has drafts gives drafts to new text too. The report has only problems that are new."""
    previous, surveyor = previous_manifest(output), options.surveyor or Surveyor()
    surveyed = surveyor.survey(config, output, previous.build_id if previous else None)
    has_drafts = bool(previous and previous.drafting)
    if previous and not (options.finishes and has_drafts) and _is_current(previous, config, surveyed, output, project):
        report = Report()
        report.count(previous)
    else:
        options = replace(options, draft=options.draft or has_drafts)
        with _model_loading(previous, output, options):
            from amberdex_pipeline.build.steps import build_changes

            report = build_changes(config, output, options, project, surveyed, previous.build_id if previous else None)
    surveyor.led_to(report.build_id)
    return report


def _model_loading(previous: Manifest | None, output: Path, options: Options) -> AbstractContextManager[None]:
    if not (previous and previous.model):
        return nullcontext()
    tokenizer, onnx = (output / previous.model.files[role].path for role in ("tokenizer", "onnx"))
    return loading_ahead(tokenizer, None if options.draft else onnx)


def _is_current(manifest: Manifest, config: Config, surveyed: Survey, output: Path, project: Project | None) -> bool:
    seen = read_note(output, SURVEY_NOTE)
    if seen.get("build_id") != manifest.build_id:
        return False
    return (
        seen["kept"] == kept.stamp(project)
        and read_note(output, ERASURE_NOTE).get("done", "") == config.removed.erasure
        and (not project or read_note(output, PROJECT_NOTE).get("record") == (project.folder and str(project.folder)))
        and not any(file.fault(output / file.path, thorough=False) for file in manifest.files())
        and gives_the_same(seen, config, surveyed, output)
    )
