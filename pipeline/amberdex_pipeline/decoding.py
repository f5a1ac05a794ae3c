"""Bytes as people save them, to text: BOMs, UTF-16, Windows-1252 and any line ending."""

import codecs
import io
from typing import BinaryIO, TextIO

SNIFFED_BYTES = 8192
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\f\b\x1b"))
_STRAY_BYTES = "amberdex-windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Byte by byte, so that a UTF-8 file with one pasted Windows line keeps both right.
codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def encoding_of(head: bytes) -> str | None:
    """None for binary data."""
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    if len(head) - len(head.translate(None, _CONTROLS)) <= len(head) // 50 + (b"\0" not in head):
        return "utf-8-sig"
    for encoding, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if high.count(0) > len(high) // 2 and len(low.translate(None, _CONTROLS)) > len(low) * 0.95:
            return encoding
    return None


def text_stream(stream: BinaryIO, encoding: str) -> TextIO:
    return io.TextIOWrapper(stream, encoding, errors=_STRAY_BYTES if encoding == "utf-8-sig" else "replace")


def decode(data: bytes) -> str:
    return text_stream(io.BytesIO(data), encoding_of(data[:SNIFFED_BYTES]) or "utf-8-sig").read()
