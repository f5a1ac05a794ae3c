"""Edits of TOML that keep its comments and its order."""

import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table


def parse(text: str) -> Any:
    return tomllib.loads(text)


def inserted(text: str, keys: tuple[str, ...], value: Any) -> str:
    document = tomlkit.parse(text)
    parent = _at(document, keys[:-1])
    if isinstance(parent, InlineTable):
        parent[keys[-1]] = _inline(value)
        return tomlkit.dumps(document)
    # At the end, the new table parts no comment from the table that it describes.
    body = tomlkit.dumps({key: _inline(each) for key, each in value.items()})
    table = ("\n" if text else "") + f"[{'.'.join(keys)}]\n{body}"
    return text + (table.replace("\n", "\r\n") if "\r\n" in text else table)


def without(text: str, keys: tuple[str, ...]) -> str:
    document = tomlkit.parse(text)
    header = re.compile(rf"(?:^|\r?\n)\[{re.escape('.'.join(keys))}\]\r?\n")
    table = _at(document, keys)
    if not isinstance(table, Table) or not (found := header.search(text)):
        del _at(document, keys[:-1])[keys[-1]]
        return tomlkit.dumps(document)
    # tomlkit counts the comments above the next table to this one, so it is emptied and then loses its header.
    for key in list(table):
        del table[key]
    before, after = text[: found.start()], tomlkit.dumps(document)[found.end() :]
    return before + ("\n" if before and after and not before.endswith("\n") else "") + after


def _at(table: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        table = table.get(key, {})
    return table


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
