"""One input file as the readers see it: decoded text, JSON objects with their lines, and a place to complain."""

import io
import mimetypes
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any, TextIO, cast

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.decoding import encoding_of
from amberdex_pipeline.common.languages import language_of
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.document import Bookmark, Conversation
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.directories import Workplace

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What reading a file can raise. A compressed file that is cut short gives EOFError.
READ_ERRORS = (OSError, EOFError, UnicodeError, zstd.ZstdError)
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_TEXT_SUFFIXES = (*_LINE_SUFFIXES, ".json", ".txt", ".text", ".rst", ".adoc", ".org", ".tex", ".csv", ".tsv", ".log")
_SAMPLED = 50
_SAMPLED_CHARS = 16 * limits.MIB
# Enough for the longest front matter, even in UTF-16.
_HEAD_BYTES = 4 * limits.FRONT_MATTER_CHARS
# UTF-8 text may hold a U+FFFD of its own, so there a lost byte is marked by a surrogate.
_LOST_IN_UTF8 = re.compile("[\udc80-\udcff]")
_LOST_OTHERWISE = re.compile("\ufffd")
_MEDIA = ("image/", "audio/", "video/", "font/")
_BINARY = "binary. If it is text, save it as UTF-8 under a name such as .txt"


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
    bookmark: Bookmark = field(default_factory=Bookmark)
    # The other files that decided how this one is read.
    neighbours: dict[str, Stamp] = field(default_factory=dict)
    # Whether `objects` read it line by line from its own bytes, so that it can go on at an offset.
    is_streamed: bool = False
    # Whether it may hold many conversations, so that one of another project says nothing about the rest.
    is_store: bool = False
    # Whether its records may be the messages of an unknown agent, which makes them private outside the project.
    may_be_transcript: bool = False
    # Whether the source takes what was said in this place.
    wants: Callable[[Workplace], bool] = field(default=lambda _: True)
    # The words that each conversation's messages had only in private. They are never stored.
    private_words: dict[Conversation, set[str]] = field(default_factory=dict, init=False)
    _warned: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self.path = Path(os.path.abspath(self.path))

    @property
    def workplace(self) -> Workplace:
        return self.conversation.workplace

    @cached_property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".zst")).suffix

    @cached_property
    def folders(self) -> tuple[str, ...]:
        """The lower-cased folders above the file, those above the source too."""
        return tuple(part.lower() for part in self.path.parent.parts)

    @cached_property
    def head(self) -> bytes:
        return self._first(_HEAD_BYTES)

    @cached_property
    def encoding(self) -> str | None:
        """None for a binary file. As for git, one with a text file's name is binary only if it has a NUL."""
        is_named_as_text = self.suffix in _TEXT_SUFFIXES or bool(language_of(self.relative))
        is_text = is_named_as_text and b"\0" not in self.head
        return encoding_of(self.head, is_named_as_text=is_named_as_text) or ("utf-8" if is_text else None)

    @cached_property
    def start(self) -> str:
        if not self.encoding:
            return ""
        return io.TextIOWrapper(io.BytesIO(self.head), self.encoding, errors="ignore").read().lstrip()

    @property
    def is_json_lines(self) -> bool:
        return self.suffix in _LINE_SUFFIXES

    @property
    def opens_like_json(self) -> bool:
        return self.start.startswith(("{", "[")) and language_of(self.relative) in (None, "json")

    @cached_property
    def sample(self) -> list[Fields]:
        """The first JSON objects, by which a format is recognised; none if the file is not JSON."""
        if not (self.is_json_lines or self.opens_like_json):
            return []
        try:
            values = islice(self._values(_SAMPLED_CHARS, Bookmark()), _SAMPLED)
            return [Fields(value) for _, value in values if isinstance(value, dict)]
        except Unreadable:
            return []
        except EOFError:  # reported when the reader gets that far
            return [Fields(lenient_json.parse(self.start.partition("\n")[0]))]

    def text(self, limit: int) -> str:
        if self._size() <= limit or self._is_media():
            with self._text_stream() as stream:
                if len(text := stream.read(limit + 1)) <= limit:
                    return self._checked(text, 1)
        raise Unreadable(f"too large: over the limit of {limit // limits.MIB} MiB for such a file", fault=False)

    def blocks(self) -> Iterator[str]:
        """The text of a file of any size."""
        line = 1
        with self._text_stream() as stream:
            while block := stream.read(limits.MIB):
                yield self._checked(block, line)
                line += block.count("\n")

    def objects(self, *, quietly: bool = False, keeps_repeats: bool = True) -> Iterator[tuple[int, Fields]]:
        """Each JSON object with its line. A bad one is reported and passed over. A quiet look starts at the top."""
        for line, value in self._values(inf, Bookmark() if quietly else self.bookmark, keeps_repeats):
            if isinstance(value, dict):
                yield line, Fields(value)
            elif not quietly:
                self.reject(value.reason if isinstance(value, lenient_json.Invalid) else "not a JSON object", line)

    def turn_to(self, conversation: Conversation) -> None:
        """The documents that are yielded from now on belong to this one."""
        self.conversation, self.bookmark = conversation, Bookmark()

    def neighbour(self, path: Path) -> Path:
        """Notes that this file must be read again when that one changes, comes or goes."""
        self.neighbours[str(path)] = Stamp.of(path)
        return path

    def reject(self, reason: str, line: int | None = None) -> None:
        self.report.skip(self.relative, reason, line, fault=True)

    def complain(self, message: str, line: int | None = None) -> None:
        """Bad input that costs the document a field, not its place in the index."""
        self.report.warn(message, self.relative, line, fault=True)

    def _size(self) -> int:
        return self.path.stat().st_size

    def _open(self) -> io.BufferedReader:
        if not self.path.name.lower().endswith((".jsonl.zst", ".json.zst")):
            return self.path.open("rb")
        return cast(io.BufferedReader, zstd.open(self.path))

    def _first(self, size: int) -> bytes:
        """Damage to a compressed file is reported when the reader gets that far."""
        data = bytearray()
        with self._open() as stream, suppress(EOFError, zstd.ZstdError):
            while len(data) < size and (block := stream.read1(size - len(data))):
                data += block
        return bytes(data)

    def _is_media(self) -> bool:
        if self.encoding or language_of(self.relative):
            return False
        return (mimetypes.guess_type(f"file{self.suffix}")[0] or "").startswith(_MEDIA)

    def _is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")

    def _text_stream(self) -> TextIO:
        if not self.encoding:
            raise Unreadable("binary" if self._is_media() else _BINARY, fault=self.is_json_lines)
        return io.TextIOWrapper(self._open(), self.encoding, "surrogateescape" if self._is_utf8() else "replace")

    def _checked(self, text: str, line: int) -> str:
        """The text that starts at this line, after a warning for a guess or a loss."""
        if text.isascii():
            return text
        if not str(self.encoding).startswith("utf"):
            self._warn_once(f"not UTF-8, so it is read as {self.encoding}, which is a guess. Save it as UTF-8.")
        lost = _LOST_IN_UTF8 if self._is_utf8() else _LOST_OTHERWISE
        if (_has_surrogates(text) or not self._is_utf8()) and (first := lost.search(text)):
            message = f"bytes that are not valid {self.encoding} are lost, and read as U+FFFD. Save it as UTF-8."
            self._warn_once(message, line + text.count("\n", 0, first.start()))
            return lost.sub("\ufffd", text)
        return text

    def _warn_once(self, message: str, line: int | None = None) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.report.warn(message, self.relative, line)

    def _values(self, enough_chars: float, bookmark: Bookmark, keeps_repeats: bool = True) -> Iterator[tuple[int, Any]]:
        first_line = self.start.partition("\n")[0].strip()
        is_laid_out = first_line in ("{", "[") or (first_line.startswith("[") and not self.is_json_lines)
        if is_laid_out or not (self.is_json_lines or isinstance(lenient_json.parse(first_line), dict)):
            return lenient_json.laid_out_values(self.text(limits.JSON_BYTES))
        return self._line_values(enough_chars, bookmark, keeps_repeats)

    def _line_values(self, enough_chars: float, bookmark: Bookmark, keeps_repeats: bool) -> Iterator[tuple[int, Any]]:
        too_large = Unreadable(f"too large: over the limit of {limits.JSON_LINES_BYTES >> 30} GiB")
        if self._size() > limits.JSON_LINES_BYTES:
            raise too_large
        self.is_streamed = self.encoding == "utf-8" and self.path.suffix in _LINE_SUFFIXES
        number, size = bookmark.lines, bookmark.offset
        with self._text_stream() as stream:
            if bookmark.offset:
                stream.buffer.seek(bookmark.offset)
            while size < enough_chars and (line := stream.readline(limits.LINE_CHARS + 1)):
                number = bookmark.lines = number + 1
                size += len(line)
                if len(line) > limits.LINE_CHARS and not line.endswith("\n"):
                    while line and not line.endswith("\n") and size <= limits.JSON_LINES_BYTES:
                        line = stream.readline(limits.MIB)
                        size += len(line)
                    yield (
                        number,
                        lenient_json.Invalid(f"over the limit of {limits.LINE_CHARS // limits.MIB} MiB a line"),
                    )
                elif line := line.strip("\ufeff\x1a\0 \t\n"):
                    value = lenient_json.parse(self._checked(line, number), keeps_repeats=keeps_repeats)
                    for item in value if isinstance(value, list) and value else [value]:
                        yield number, item
                if size > limits.JSON_LINES_BYTES:
                    raise too_large


def _has_surrogates(text: str) -> bool:
    """Ten times as fast as a pattern."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False
