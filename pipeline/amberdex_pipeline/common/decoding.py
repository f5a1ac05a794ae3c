"""Bytes as people save them, to text."""

import io

# With all that chardet knows, short files come out in DOS and Macintosh code pages. Each is the widest of its family.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
# Binary files with many zero bytes pass for these, so they are only for a file whose name says that it is text.
_WITHOUT_BOM = ("utf-16-le", "utf-16-be")
# The start of a file decides, so that a stray byte further on costs one character and not all the others.
_EXAMINED_BYTES = 2048


def encoding_of(data: bytes, *, is_named_as_text: bool = True) -> str | None:
    """None if the data does not look like text. ASCII is named UTF-8, since it may be only the start of a file."""
    import chardet

    encodings = _ENCODINGS + _WITHOUT_BOM if is_named_as_text else _ENCODINGS
    found = chardet.detect(data, max_bytes=_EXAMINED_BYTES, include_encodings=encodings, compat_names=False)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


def decode(data: bytes) -> str:
    """For a file that has to be text, such as a config. Every line ending becomes a line feed."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data) or "utf-8", errors="replace").read()
