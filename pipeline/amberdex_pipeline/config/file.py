"""amberdex.toml: where it is, and what it says."""

import os
import tomllib
from pathlib import Path
from typing import Any, get_args

from amberdex._core.errors import InvalidRequest
from amberdex_models.cards import NO_MODEL, find_card
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.config.settings import Config, Source, keys_of

CONFIG_FILE = "amberdex.toml"
_MAX_CONFIG_BYTES = 1 << 20

_TEMPLATE = """\
# Paths are relative to this file. Only [[sources]] and its path are required.
{settings}

[[sources]]
path = "."
{source}

# [[sources]]
# path = "~/.claude/projects"

# A transcript has the scope of the repository that it ran in, unless its directory is mapped here.
# [scopes]
# "/srv/checkouts/shop-v2" = "project:shop"
"""


def template() -> str:
    return _TEMPLATE.format(settings=_examples(Config), source=_examples(Source))


def _examples(table: type) -> str:
    lines = []
    for name, hint in keys_of(table).items():
        if (key := get_args(hint)[1]).example:
            setting = f"# {name} = {key.example}"
            lines.append(f"{setting:30} # {key.remark}" if key.remark else setting)
    return "\n".join(lines)


def nearest_config(path: Path) -> Path | None:
    start = path.resolve()
    candidates = (folder / CONFIG_FILE for folder in (start, *start.parents))
    return next(filter(os.path.isfile, candidates), None)


def load(file: Path, lying_at: Path | None = None) -> Config:
    """With `lying_at`, its paths are relative to that place."""
    from amberdex_pipeline.config.schema import check  # pydantic is slow to import, and many builds have no config

    try:
        if file.stat().st_size > _MAX_CONFIG_BYTES:
            raise InvalidRequest(f"{file} is over the limit of 1 MiB. Check that it is the config file.")
        values = tomllib.loads(decode(file.read_bytes()))
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read ({error.strerror}). `amberdex init` starts one.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{file} is not valid TOML: {error}. Correct it.") from None
    check(values, file)
    file = lying_at or file
    values["sources"] = tuple(_source(table, file.parent) for table in values.get("sources", []))
    if "model" in values and is_model_folder(values["model"]):
        values["model"] = str(file.parent / os.path.expanduser(values["model"]))
    if "://" not in values.get("team_index", "://"):
        values["team_index"] = os.path.abspath(file.parent / os.path.expanduser(values["team_index"]))
    return Config(**values, file=file)


def is_model_folder(model: str) -> bool:
    return model.lower() != NO_MODEL and not find_card(model)


def _source(table: dict[str, Any], folder: Path) -> Source:
    values: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
    values["path"] = folder / os.path.expanduser(table["path"])
    mapping = table.get("fields", {}).items()
    values["fields"] = tuple((name, (keys,) if isinstance(keys, str) else tuple(keys)) for name, keys in mapping)
    return Source(**values)
