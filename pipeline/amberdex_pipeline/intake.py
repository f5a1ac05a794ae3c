"""Every source, read into the stage. One bad file or line never ends the build."""

from pathlib import Path

from pathspec import GitIgnoreSpec

from amberdex._errors import InvalidRequest
from amberdex_pipeline.clean.fields import clean, clean_title
from amberdex_pipeline.clean.stage import Stage
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.discover.scopes import Scopes, scope_of_folder
from amberdex_pipeline.discover.walk import Walk, patterns
from amberdex_pipeline.read import reader_for
from amberdex_pipeline.read._file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.report import Report


def check_sources(config: Config, output: Path) -> None:
    for source in config.sources:
        if not source.path.exists():
            raise InvalidRequest(f"The source {source.path} does not exist. Correct the path, or remove it.")
        if source.path.resolve().is_relative_to(output.resolve()):
            raise InvalidRequest(
                f"The source {source.path} lies in the index folder {output}. Give --out a folder of its own."
            )


def collect(config: Config, output: Path, stage: Stage, report: Report) -> None:
    scopes = Scopes(config.scopes)
    # In an order of their own, so that the order of the arguments changes nothing.
    unique = {(source.path.resolve().name, source.path.resolve(), repr(source)): source for source in config.sources}
    for _, source in sorted(unique.items()):
        collector = _Collector(config, source, stage, scopes)
        for path, relative in Walk(source, output, report).files():
            collector.read(SourceFile(path, relative, source, report, scopes))
        if not collector.found:
            report.warn(f"The source {source.path} yields no documents. Check its path and patterns.", fault=True)
        if source.scope and collector.other_scopes:
            others = ", ".join(sorted(collector.other_scopes)[:5])
            report.warn(
                f"Transcripts in {source.path} take their scope from their working directory ({others}), "
                f"not {source.scope}. To change that, map the directory under [scopes] in amberdex.toml."
            )
    for collision in scopes.collisions():
        report.warn(collision)
    stage.settle()


class _Collector:
    def __init__(self, config: Config, source: Source, stage: Stage, scopes: Scopes) -> None:
        self.found = 0
        self.other_scopes: set[str] = set()
        self._config = config
        self._source = source
        self._stage = stage
        self._scopes = scopes
        self._folder = (source.path if source.path.is_dir() else source.path.parent).resolve()
        self._archive: GitIgnoreSpec = patterns(source.archive, f"archive of {source.path}")
        self._default_scope = source.scope

    def read(self, file: SourceFile) -> None:
        archived = self._archive.match_file(file.relative)
        self._stage.begin_file(file, self._folder)
        try:
            for document in reader_for(file).read(file):
                self.found += 1
                document.archived = document.archived or archived
                document.scope = self._scopes.renamed(document.scope or self._scope())
                if document.replay_key and document.scope != self._source.scope:
                    self.other_scopes.add(document.scope)
                if clean(document, file, redacting=self._config.redact):
                    self._stage.add(document, keep=not document.archived or self._config.archived == "keep")
        except Unreadable as error:
            file.report.skip(file.relative, str(error), error.line, fault=error.fault)
        except READ_ERRORS as error:
            file.reject(f"cannot be read ({getattr(error, 'strerror', None) or error})")
        clean_title(file, redacting=self._config.redact)

    def _scope(self) -> str:
        if self._default_scope is None:
            self._default_scope = self._scopes.note(scope_of_folder(self._folder), str(self._folder))
        return self._default_scope
