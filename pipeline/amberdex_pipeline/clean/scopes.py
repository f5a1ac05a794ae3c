"""The scope of each document that was read."""

from amberdex._errors import choices
from amberdex_pipeline.clean.fields import clean_scope
from amberdex_pipeline.clean.spool import ReadFile
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.discover.projects import Projects
from amberdex_pipeline.document import Conversation, Workplace
from amberdex_pipeline.report import Report


def assign_scopes(files: list[ReadFile], projects: Projects, config: Config, report: Report) -> None:
    """A document's own scope comes first, then that of where its agent worked, then its source's."""
    sessions = sessions_in(files)
    of_source: dict[Source, str] = {}
    strays: dict[Source, set[str]] = {}
    for file in files:
        source, defaults = file.decision.source, {}
        for talk in dict.fromkeys(entry.conversation for entry in file.entries if not entry.scope):
            default = projects.of_workplace(workplace_of(talk, sessions))
            if not default:
                default = of_source[source] = of_source.get(source) or projects.of_source(source)
            default = defaults[talk] = final_scope(default, projects, config)
            if source.scope and not source.project and talk.session and default != projects.renamed(source.scope):
                strays.setdefault(source, set()).add(default)
        for entry in file.entries:
            entry.scope = projects.renamed(entry.scope) if entry.scope else defaults[entry.conversation]
    for source, scopes in strays.items():
        named = choices(sorted(scopes), 5)
        report.warn(
            f"Transcripts in {source.path} take their scope from their working directory ({named}), "
            f"not {source.scope}. To change that, map the directory under [scopes] in amberdex.toml."
        )


def final_scope(scope: str, projects: Projects, config: Config) -> str:
    return clean_scope(projects.renamed(scope), redacting=config.redact)


def sessions_in(files: list[ReadFile]) -> dict[str, Conversation]:
    return {talk.session: talk for file in reversed(files) for talk in file.conversations if not talk.delegated}


def workplace_of(talk: Conversation, sessions: dict[str, Conversation]) -> Workplace:
    """A sub-agent works for the project of the session that started it, wherever it was sent."""
    parent = sessions.get(talk.parent or talk.session) if talk.delegated else None
    return parent.workplace if parent and parent.workplace.directory else talk.workplace
