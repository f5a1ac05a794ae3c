"""`refresh`: a look at the files' sizes and times, and an update only if something has changed.

It imports little until then, since most refreshes find nothing.
"""

from dataclasses import replace
from pathlib import Path

from amberdex._format.local import read_local_record
from amberdex._format.manifest import Manifest
from amberdex_pipeline.commit import memory
from amberdex_pipeline.commit.folder import previous_manifest
from amberdex_pipeline.config import Config
from amberdex_pipeline.discover.decision import Stamp
from amberdex_pipeline.discover.survey import Survey, survey
from amberdex_pipeline.options import Options
from amberdex_pipeline.report import Report


def refresh(config: Config, output: Path, options: Options) -> Report:
    """An index that has drafts gives drafts to new text too. The report has only problems that are new."""
    previous = previous_manifest(output)
    surveyed = survey(config, output)
    has_drafts = bool(previous and previous.drafting)
    if previous and not (options.finishes and has_drafts) and _is_current(previous, config, surveyed, output):
        report = Report()
        report.count(previous)
        return report
    from amberdex_pipeline.build import update

    options = replace(options, draft=options.draft or has_drafts, follows=previous.build_id if previous else None)
    return update(config, output, options, surveyed)


def _is_current(manifest: Manifest, config: Config, surveyed: Survey, output: Path) -> bool:
    seen = read_local_record(output, memory.SURVEY)
    if seen.get("build_id") != manifest.build_id or not seen["fingerprint"]:
        return False
    return (
        seen["fingerprint"] == surveyed.fingerprint(config)
        and all(Stamp.of(path) == Stamp(*stamp) for path, stamp in seen["neighbours"].items())
        and not any(file.fault(output / file.path, thorough=False) for file in manifest.files())
    )
