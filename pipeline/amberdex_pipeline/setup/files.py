"""Other programs' files: read exactly, replaced at once, and with their mode and their links kept."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from amberdex._core.atomic import replacing
from amberdex._core.errors import InvalidRequest

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def read_text(file: Path) -> str:
    """Empty if there is no such file."""
    try:
        return file.read_bytes().removeprefix(_BYTE_ORDER_MARK).decode(errors="surrogateescape")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read ({error.strerror}). Mend that, and run setup again.") from None


def missing_paths(file: Path) -> list[Path]:
    """What writing the file would create, the innermost first."""
    target = file.resolve()
    return [path for path in (target, *target.parents) if not path.exists()]


def check_writable(file: Path) -> None:
    target = file.resolve()
    folder = next(folder for folder in target.parents if folder.exists())
    if blocked := [path for path in (target, folder) if path.exists() and not os.access(path, os.W_OK)]:
        raise InvalidRequest(f"{blocked[0]} is read-only. Make it writable, or name other agents with --agent.")


def write_text(file: Path, text: str) -> None:
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    has_mark = target.exists() and target.read_bytes().startswith(_BYTE_ORDER_MARK)
    with replacing(target, mode=0o600) as stream:
        stream.write((_BYTE_ORDER_MARK if has_mark else b"") + text.encode(errors="surrogateescape"))
        if target.exists():
            shutil.copymode(target, stream.name)


def remove_empty_folders(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # it holds something else by now
            folder.rmdir()
