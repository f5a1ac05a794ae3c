"""amberdex.toml, and the same settings when they come from the command line alone."""

import os
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from amberdex._errors import InvalidRequest, choices, quoted
from amberdex._format.tables import KINDS
from amberdex._text.analyzer import stemmer_names
from amberdex_models.cards import DEFAULT, find_card
from amberdex_models.resolve import NO_MODEL
from amberdex_pipeline.decoding import decode
from amberdex_pipeline.discover.scopes import scope_fault

CONFIG_FILE = "amberdex.toml"
FORMATS = ("auto", "pi", "claude-code", "codex", "nuzo", "memorysmith", "records", "markdown", "code")
PAGE_ROLES = ("Anonymous", "Authenticated", "Admin")
_MAX_CONFIG_BYTES = 1 << 20

TEMPLATE = """\
# Paths are relative to this file. Only [[sources]] and its path are required.
# model = "all-MiniLM-L6-v2"   # a name from `amberdex models`, a folder, or "none"
# rerank = false               # ship the cross-encoder, for `search --rerank`
# stemmer = "english"
# archived = "keep"            # "drop" keeps archived text out of the index altogether
# redact = true
# synonyms = [["k8s", "kubernetes"]]

[[sources]]
path = "."
# scope = "project:shop"       # default: project:<folder name>
# kind = "note"                # memory, note, code or message; default: by format
# include = ["docs/", "*.py"]  # patterns as in .gitignore
# exclude = ["build/"]
# archive = ["archive/"]       # found only with --include-archived

# [[sources]]
# path = "~/.claude/projects"
# format = "auto"
# tools = false                # also index tool calls and their results

# A transcript's scope is project:<name of its working directory>, unless it is mapped here.
# [scopes]
# "/srv/checkouts/shop-v2" = "project:shop"
"""


@dataclass(frozen=True)
class Source:
    path: Path
    scope: str | None = None
    kind: str | None = None
    format: str = "auto"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    archive: tuple[str, ...] = ()
    tools: bool = False
    page_role: str = "Anonymous"


@dataclass(frozen=True)
class Config:
    sources: tuple[Source, ...] = ()
    model: str = DEFAULT.name
    rerank: bool = False
    stemmer: str = "english"
    archived: str = "keep"
    redact: bool = True
    synonyms: list[list[str]] = field(default_factory=list)
    scopes: dict[str, str] = field(default_factory=dict)
    file: Path | None = None


# A type, a tuple of choices, or a list holding the type of its items.
_SOURCE_KEYS: dict[str, Any] = {
    "path": str,
    "scope": str,
    "kind": KINDS,
    "format": FORMATS,
    "include": [str],
    "exclude": [str],
    "archive": [str],
    "tools": bool,
    "page_role": PAGE_ROLES,
}
_KEYS: dict[str, Any] = {
    "sources": [dict],
    "model": str,
    "rerank": bool,
    "stemmer": tuple(stemmer_names()),
    "archived": ("keep", "drop"),
    "redact": bool,
    "synonyms": [[str]],
    "scopes": dict,
}
_TYPE_NAMES = {str: "string", bool: "boolean", dict: "table"}


def configure(paths: list[Path], file: Path | None, scope: str | None, **overrides: Any) -> Config:
    """The given or nearest config file, with the command line's paths and flags on top."""
    file = file or _nearest(Path.cwd()) or (_nearest(paths[0]) if len(paths) == 1 else None)
    config = load(file) if file else Config()
    sources = []
    for path in paths:
        own = _nearest(path)
        rules = load(own) if own and not (file and own.samefile(file)) else config
        is_listed = any(source.path.resolve() == path.resolve() for source in config.sources)
        sources += _sources_at(path, config if is_listed else rules)
        if rules.archived == "drop":
            config = replace(config, archived="drop")
    sources = sources or list(config.sources) or [Source(file.parent if file else Path())]
    if scope is not None:
        _check_scope(scope, "--scope")
        sources = [replace(source, scope=scope) for source in sources]
    given = {name: value for name, value in overrides.items() if value is not None}
    return replace(config, sources=tuple(sources), **given)


def load(file: Path) -> Config:
    try:
        if file.stat().st_size > _MAX_CONFIG_BYTES:
            raise InvalidRequest(f"{file} is over the limit of 1 MiB. Check that it is the config file.")
        values = tomllib.loads(decode(file.read_bytes()))
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read ({error.strerror}). `amberdex init` starts one.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{file} is not valid TOML: {error}. Correct it.") from None
    _check_table(values, _KEYS, str(file))
    values["sources"] = tuple(
        _source(table, file, f"{file}, source {number}") for number, table in enumerate(values.get("sources", []), 1)
    )
    for key, scope in values.get("scopes", {}).items():
        _check_scope(scope, f"{file}: scopes.{quoted(key)}")
    model = values.get("model", NO_MODEL)
    if model.lower() != NO_MODEL and not find_card(model):
        values["model"] = str(file.parent / os.path.expanduser(model))
    return Config(**values, file=file)


def _nearest(path: Path) -> Path | None:
    start = path.resolve()
    return next((f / CONFIG_FILE for f in (start, *start.parents) if os.path.isfile(f / CONFIG_FILE)), None)


def _sources_at(path: Path, config: Config) -> list[Source]:
    """A path keeps the rules that the config gives it, since they may be what hides an archive."""
    given = path.resolve()
    if same := [source for source in config.sources if source.path.resolve() == given]:
        return same
    if config.sources and config.file and config.file.resolve().parent == given:
        return list(config.sources)
    for source in config.sources:
        known = source.path.resolve()
        if (source.archive or source.exclude) and (given.is_relative_to(known) or known.is_relative_to(given)):
            raise InvalidRequest(
                f"{path} overlaps the source {source.path} of {config.file}, whose archive and exclude patterns "
                "would be lost. Run `amberdex build` without paths, or pass another --config."
            )
    return [Source(path)]


def _source(table: dict[str, Any], file: Path, where: str) -> Source:
    _check_table(table, _SOURCE_KEYS, where)
    if "path" not in table or "\0" in table["path"]:
        raise InvalidRequest(f'{where} has no usable path. Add path = "some/folder".')
    if "scope" in table:
        _check_scope(table["scope"], f"{where}: scope")
    values: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
    values["path"] = file.parent / os.path.expanduser(table["path"])
    return Source(**values)


def _check_scope(scope: object, where: str) -> None:
    if fault := scope_fault(scope):
        raise InvalidRequest(f"{where}: {fault}.")


def _check_table(table: dict[str, Any], keys: dict[str, Any], where: str) -> None:
    for key, value in table.items():
        if key not in keys:
            raise InvalidRequest(f"{where}: unknown key {quoted(key)}. The keys are: {choices(keys)}.")
        if not _fits(value, keys[key]):
            raise InvalidRequest(f"{where}: {key} is {quoted(value)}. Make it a {_describe(keys[key])}.")


def _fits(value: object, expected: Any) -> bool:
    if isinstance(expected, list):
        return isinstance(value, list) and all(_fits(item, expected[0]) for item in value)
    return value in expected if isinstance(expected, tuple) else isinstance(value, expected)


def _describe(expected: Any) -> str:
    if isinstance(expected, list):
        return f"list, each item a {_describe(expected[0])}"
    return f"choice of: {choices(expected)}" if isinstance(expected, tuple) else _TYPE_NAMES[expected]
