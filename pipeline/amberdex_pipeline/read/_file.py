"""One input file as the readers see it: decoded text, JSON values with their lines, and a place to complain."""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

from amberdex_pipeline import limits
from amberdex_pipeline.config import Source
from amberdex_pipeline.decoding import SNIFFED_BYTES, encoding_of, text_stream
from amberdex_pipeline.document import Conversation, Workplace
from amberdex_pipeline.languages import language_of
from amberdex_pipeline.read._values import Fields, with_repeats
from amberdex_pipeline.report import Report

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What reading a file can raise. A compressed file that is cut short gives EOFError.
READ_ERRORS = (OSError, EOFError, UnicodeError, zstd.ZstdError)
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_SAMPLED = 50
_SAMPLED_CHARS = 16 * limits.MIB
_DECODER = json.JSONDecoder(strict=False)
_CAREFUL_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=with_repeats)
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])|(\\)')
_GAP = re.compile(r"[\s,\ufeff]*")


class Unreadable(Exception):
    """Ends the reading of one file. `fault` tells bad input from a file that is left out by rule."""

    def __init__(self, reason: str, line: int | None = None, *, fault: bool = True) -> None:
        super().__init__(reason)
        self.line = line
        self.fault = fault


@dataclass
class SourceFile:
    path: Path
    relative: str
    source: Source
    report: Report
    conversation: Conversation = field(default_factory=Conversation)
    workplace: Workplace = field(default_factory=Workplace)

    def __post_init__(self) -> None:
        self.path = Path(os.path.abspath(self.path))

    @cached_property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".zst")).suffix

    @cached_property
    def folders(self) -> tuple[str, ...]:
        """The lower-cased folders above the file, those above the source too."""
        return tuple(part.lower() for part in self.path.parent.parts)

    @cached_property
    def head(self) -> bytes:
        with self._open() as stream:
            return stream.read(SNIFFED_BYTES)

    @cached_property
    def encoding(self) -> str | None:
        return encoding_of(self.head)

    @cached_property
    def start(self) -> str:
        return self.head.decode(self.encoding, "ignore").lstrip() if self.encoding else ""

    @property
    def is_json_lines(self) -> bool:
        return self.suffix in _LINE_SUFFIXES

    @cached_property
    def sample(self) -> list[Fields]:
        """The first JSON objects, by which a format is recognised; none if the file is not JSON."""
        opens_like_json = self.start.startswith(("{", "[")) and language_of(self.relative) in (None, "json")
        if not (self.is_json_lines or opens_like_json):
            return []
        try:
            return [
                Fields(value) for _, value in islice(self._values(_SAMPLED_CHARS), _SAMPLED) if isinstance(value, dict)
            ]
        except Unreadable:
            return []
        except EOFError:  # reported when the reader gets that far
            return [Fields(_parse(self.start.partition("\n")[0]))]

    def text(self, limit: int) -> str:
        if self.path.stat().st_size <= limit:
            with self._text_stream() as stream:
                if len(text := stream.read(limit + 1)) <= limit:
                    return text
        raise Unreadable(f"too large: over the limit of {limit // limits.MIB} MiB for such a file", fault=False)

    def objects(self, *, quietly: bool = False) -> Iterator[tuple[int, Fields]]:
        """Each JSON object with its line. A bad one is reported and passed over."""
        for line, value in self._values():
            if isinstance(value, dict):
                yield line, Fields(value)
            elif not quietly:
                self.reject(str(value) if isinstance(value, Unreadable) else "not a JSON object", line)

    def reject(self, reason: str, line: int | None = None) -> None:
        self.report.skip(self.relative, reason, line, fault=True)

    def complain(self, message: str, line: int | None = None) -> None:
        """Bad input that costs the document a field, not its place in the index."""
        self.report.warn(message, self.relative, line, fault=True)

    def _open(self) -> BinaryIO:
        if not self.path.name.lower().endswith((".jsonl.zst", ".json.zst")):
            return self.path.open("rb")
        return cast(BinaryIO, zstd.open(self.path))

    def _text_stream(self) -> TextIO:
        if not self.encoding:
            raise Unreadable("binary", fault=self.is_json_lines)
        return text_stream(self._open(), self.encoding)

    def _values(self, enough_chars: float = inf) -> Iterator[tuple[int, Any]]:
        first_line = self.start.partition("\n")[0].strip()
        is_laid_out = first_line in ("{", "[") or (first_line.startswith("[") and not self.is_json_lines)
        if is_laid_out or not (self.is_json_lines or isinstance(_parse(first_line), dict)):
            return _laid_out_values(self.text(limits.JSON_BYTES))
        return self._line_values(enough_chars)

    def _line_values(self, enough_chars: float) -> Iterator[tuple[int, Any]]:
        too_large = Unreadable(f"too large: over the limit of {limits.JSON_LINES_BYTES >> 30} GiB")
        if self.path.stat().st_size > limits.JSON_LINES_BYTES:
            raise too_large
        number = size = 0
        with self._text_stream() as stream:
            while size < enough_chars and (line := stream.readline(limits.LINE_CHARS + 1)):
                number += 1
                size += len(line)
                if len(line) > limits.LINE_CHARS and not line.endswith("\n"):
                    while line and not line.endswith("\n") and size <= limits.JSON_LINES_BYTES:
                        line = stream.readline(limits.MIB)
                        size += len(line)
                    yield (
                        number,
                        Unreadable(f"over the limit of {limits.LINE_CHARS // limits.MIB} MiB a line"),
                    )
                elif line := line.strip("\ufeff\x1a\0 \t\n"):
                    value = _parse(line)
                    for item in value if isinstance(value, list) and value else [value]:
                        yield number, item
                if size > limits.JSON_LINES_BYTES:
                    raise too_large


def _parse(text: str) -> Any:
    """The value, or an Unreadable that says why there is none."""
    try:
        try:
            value = _decoder_for(text).decode(text.removesuffix(","))
        except json.JSONDecodeError as error:
            if "escape" not in error.msg:
                raise
            value = _decoder_for(text).decode(_mend_escapes(text))
        return _too_deep() if _is_too_deep(text, value) else value
    except (ValueError, RecursionError) as error:
        return _why(error)


def _laid_out_values(text: str) -> Iterator[tuple[int, Any]]:
    """An object, several in a row, or the items of an array."""
    text = _mend_escapes(text.rstrip("\x1a\0"))
    position = _skip_gap(text, 0)
    in_array = text.startswith("[", position)
    position += in_array
    line, counted, decoder = 1, 0, _decoder_for(text)
    while (position := _skip_gap(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if in_array and text[position] == "]":
            in_array, position = False, position + 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "lineno", line), _why(error)
            return
        yield line, _too_deep() if _is_too_deep(text[counted:position], value) else value
    if in_array:
        yield line, Unreadable("not valid JSON: the array is never closed, so the file may be cut short")


def _decoder_for(text: str) -> json.JSONDecoder:
    """The slower one sees a key that is given twice, which matters only for these."""
    return _CAREFUL_DECODER if max(text.count('"archived"'), text.count('"scope"')) > 1 else _DECODER


def _skip_gap(text: str, position: int) -> int:
    return cast(re.Match[str], _GAP.match(text, position)).end()


def _mend_escapes(text: str) -> str:
    """A backslash that starts no valid escape stands for itself."""
    return _ESCAPE.sub(lambda match: "\\\\" if match[1] else match[0], text)


def _is_too_deep(text: str, value: Any) -> bool:
    if text.count("[") + text.count("{") <= limits.NESTING:
        return False
    level = [value]
    for _ in range(limits.NESTING):
        children = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        if not (level := [child for group in children for child in group if isinstance(child, dict | list)]):
            return False
    return True


def _too_deep() -> Unreadable:
    return Unreadable(f"nested over the limit of {limits.NESTING} levels")


def _why(error: Exception) -> Unreadable:
    if isinstance(error, RecursionError):
        return _too_deep()
    return Unreadable(f"not valid JSON: {getattr(error, 'msg', 'a number is too long').removesuffix(' at')}")
