"""A chat service's export, as its zip file or unpacked: which files count, and the objects in them."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from posixpath import basename

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.json_stream import first_keys, items
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields

# Whether an object with these keys is one of the service's.
Recognizer = Callable[[set[str]], bool]

_ZIP = b"PK\3\4"
# Encryption gives RuntimeError, and so does a feature that zipfile lacks.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError)
_PEEKED_BYTES = 256 << 10
_DATA = re.compile(r"(?:^|/)(?:(?:conversations|projects|memories)(?:-\d+)?|(?:projects|memories)/[^./][^/]*)\.json$")
_FIRST_FILES = ("conversations.json", "conversations-000.json")
_PERSONAL = "personal: an export's details of the account"
_LEFT_OUT = {
    **dict.fromkeys(("user.json", "users.json", "user_settings.json", "login_history.json"), _PERSONAL),
    "chat.html": "an export's second copy of its conversations, with their hidden text",
    **dict.fromkeys(
        "message_feedback.json model_comparisons.json shared_conversations.json group_chats.json shopping.json "
        "sora.json export_manifest.json".split(),
        "a part of an export that is not read",
    ),
}


def is_part(file: SourceFile, recognizes: Recognizer) -> bool:
    if _is_zip(file):
        with suppress(*_ZIP_ERRORS), zipfile.ZipFile(file.path) as archive:
            return any(recognizes(_keys_of_member(archive, member)) for member in _data_members(archive))
        return False
    if file.path.name.lower() in _LEFT_OUT:
        return any(_is_data_beside(file, name, recognizes) for name in _FIRST_FILES)
    return _is_data(file, recognizes)


def objects(file: SourceFile) -> Iterator[Fields]:
    file.is_store = True
    if _is_zip(file):
        values = _zipped_values(file)
    elif reason := _LEFT_OUT.get(file.path.name.lower()):
        raise Unreadable(reason, fault=False)
    elif not _may_be_json(file):
        raise Unreadable("not one of an export's JSON files", fault=False)
    else:
        values = _values(file)
    for value in values:
        if isinstance(value, dict):
            yield Fields(value)
        else:
            file.reject("an item is not a JSON object")


def _is_zip(file: SourceFile) -> bool:
    return file.head.startswith(_ZIP)


def _is_data(file: SourceFile, recognizes: Recognizer) -> bool:
    """A broken export counts too: as a plain file, it would give away its hidden text."""
    return _may_be_json(file) and recognizes(first_keys(file.start))


def _may_be_json(file: SourceFile) -> bool:
    return file.suffix == ".json" or file.is_json_lines or file.opens_like_json


def _is_data_beside(file: SourceFile, name: str, recognizes: Recognizer) -> bool:
    path = file.neighbour(file.path.with_name(name))
    with suppress(*READ_ERRORS):
        return os.path.isfile(path) and _is_data(SourceFile(path, name, file.source, file.report), recognizes)
    return False


def _values(file: SourceFile) -> Iterator[object]:
    if file.path.stat().st_size > limits.EXPORT_BYTES:
        raise Unreadable(f"too large: over the limit of {limits.EXPORT_BYTES >> 30} GiB")
    return items(file.blocks())


def _zipped_values(file: SourceFile) -> Iterator[object]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = _data_members(archive)
            _refuse_bomb(sum(member.file_size for member in members), file.path.stat().st_size)
            _report_left_out(archive, members, file)
            for member in members:
                try:
                    with io.TextIOWrapper(archive.open(member), "utf-8-sig") as stream:
                        yield from items(iter(partial(stream.read, limits.MIB), ""))
                except Unreadable as error:
                    file.reject(f"{member.filename}: {error}")
    except _ZIP_ERRORS as error:
        raise Unreadable(f"the zip file cannot be read ({error}). Unpack it, or download it again") from None


def _data_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """zipfile stops at a member's stated size, but only with these methods does it unpack in bounded memory."""
    members = [m for m in archive.infolist() if m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)]
    return sorted((member for member in members if _DATA.search(member.filename)), key=lambda member: member.filename)


def _keys_of_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> set[str]:
    with archive.open(member) as stream:
        return first_keys(stream.read(_PEEKED_BYTES).decode("utf-8-sig", "replace"))


def _refuse_bomb(unpacked: int, packed: int) -> None:
    if unpacked > min(limits.EXPORT_BYTES, max(limits.ZIP_RATIO * packed, limits.MIB)):
        raise Unreadable(
            f"too large: it unpacks to {unpacked // limits.MIB:,} MiB, over the limit of {limits.ZIP_RATIO} times "
            f"its size or {limits.EXPORT_BYTES >> 30} GiB. If you trust it, unpack it"
        )


def _report_left_out(archive: zipfile.ZipFile, read: list[zipfile.ZipInfo], file: SourceFile) -> None:
    wanted, others = set(read), 0
    for member in archive.infolist():
        if reason := _LEFT_OUT.get(basename(member.filename).lower()):
            file.report.skip(file.relative, f"{member.filename}: {reason}")
        elif member not in wanted and not member.is_dir():
            others += 1
    if others:
        file.report.skip(file.relative, f"{others} other file(s) in it, such as attachments")
