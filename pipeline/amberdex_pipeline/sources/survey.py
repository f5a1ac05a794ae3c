"""Every decision about a build's sources, taken before any file is read."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.revision import installation
from amberdex_pipeline.config import Config
from amberdex_pipeline.sources.decision import Decision, Outcome, Stamp
from amberdex_pipeline.sources.declared import Sources, check_sources
from amberdex_pipeline.sources.git_logs import Log, logs_of
from amberdex_pipeline.sources.repositories import forget_answers
from amberdex_pipeline.sources.walk import decisions


class Survey(NamedTuple):
    sources: Sources
    wanted: list[Decision]
    left_out: list[Decision]
    # What the walk found wrong.
    report: Report
    logs: list[Log]

    def fingerprint(self, config: Config) -> str | None:
        """Equal for two surveys between which no file, rule or setting changed. None if a file is too new to tell."""
        if any(decision.stamp.trusted() == Stamp() for decision in self.wanted):
            return None
        files = [(d.relative, d.archived_by, *d.stamp) for d in self.wanted]
        listed = [(d.relative, d.reason) for d in self.left_out if d.outcome in (Outcome.SKIPPED, Outcome.UNREADABLE)]
        settings = (installation(), config, self.sources.at, self.sources.scope_mapping, self.logs)
        return hashlib.sha256(ascii((settings, files, listed)).encode()).hexdigest()[:32]


def survey(config: Config, output: Path) -> Survey:
    check_sources(config, output)
    forget_answers()
    report = Report()
    sources = Sources(config, report)
    decided = list(decisions(sources, output, report))
    wanted = [decision for decision in decided if decision.outcome is Outcome.READ]
    left_out = [decision for decision in decided if decision.outcome is not Outcome.READ]
    return Survey(sources, wanted, left_out, report, logs_of(sources, report))
