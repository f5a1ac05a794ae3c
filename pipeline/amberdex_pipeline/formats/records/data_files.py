"""Records or ordinary data: which of the two a JSON file holds, and the records that hide in other layouts."""

import csv
import io
import re
from collections.abc import Iterable

from amberdex._core.format.vocabulary import KINDS
from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.archived import (
    ARCHIVING_KEYS,
    has_archiving_line,
    is_archived,
    is_plainly_archived,
    says_archived,
)
from amberdex_pipeline.formats.native_keys import NATIVE_KEYS
from amberdex_pipeline.formats.records.prose import PROSE_KEYS, is_conversation, is_prose, is_written_down
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Doubtful, Fields, levels, normal_key

RECORD_KEYS = frozenset(map(normal_key, (*NATIVE_KEYS, "text", "content")))
_TRANSLATION_FOLDERS = frozenset({"locale", "locales", "_locales", "i18n", "l10n", "lang", "translations"})
_FIXTURE_FOLDERS = frozenset({"fixtures", "__fixtures__", "testdata", "mocks", "__mocks__", "cassettes"})
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "__snapshots__"})
# The names that other tools give to a memory's text.
_TEXT_KEYS = ("text", "content", "memory", "body", "note", "summary", "observations")
_TEXT_KEY = re.compile(rf"""(?<![\w-])(?:{"|".join(sorted(PROSE_KEYS))})["']?[ \t]*+[:=]""", re.IGNORECASE)
_GUARDING_KEY = re.compile(r'"_?(?:is.?|date.?)?archive\w{0,6}"|"scope"\s*+:', re.IGNORECASE)
_USUAL_SCOPE = re.compile(r"\s*+(?:user|project|team|agent):", re.IGNORECASE)
_PERMISSION = re.compile(r"https://|openid\b|(?:read|write|admin)[:_ ]|[\w:.]{1,60}[:.](?:read|write)\b|read$|write$")
# GitHub's permissions that look like our scopes.
_USER_PERMISSION = re.compile(r"user:(?:email|follow)(?:[ ,]|$)")
# An OAuth response and a web app's manifest have a `scope` of their own.
_FOREIGN_SCOPE_KEYS = ("token_type", "access_token", "start_url")
_API_DESCRIPTION = re.compile(r"""^(?:openapi|swagger): *["']?\d""", re.MULTILINE)
_DELIMITERS = ",;\t|"
# Excel's first line.
_NAMED_DELIMITER = re.compile(r'\s*+"?sep=([^\w"\n])', re.IGNORECASE)
_REMEDY = "write the records as a JSON array or as JSON Lines"
_ARCHIVED_RECORDS = f"it has archived records in an unknown layout; {_REMEDY}"


def are_records(sample: list[Fields], file: SourceFile) -> bool:
    if any(_is_guarded(fields, file) and (_has_words(fields) or _is_damaged(fields)) for fields in sample):
        return True
    if _lies_in(file, _TRANSLATION_FOLDERS | _FIXTURE_FOLDERS):
        return False
    return 2 * sum(map(_has_a_record_s_keys, sample)) >= len(sample) > 0


def are_records_of_any_shape(file: SourceFile) -> bool:
    """Whether the file lists what someone wrote down, under keys of their own."""
    sample = file.sample
    is_list = file.is_json_lines or len(sample) > 1 or file.start.startswith("[")
    candidates = sample if is_list else filter(_is_marked, sample)
    written = [fields for fields in candidates if is_written_down(fields, strictly=not file.is_json_lines)]
    if not written or is_conversation(sample):
        return False
    if any(_is_guarded(fields, file) for fields in written):
        return True
    if _lies_in(file, _TRANSLATION_FOLDERS | _FIXTURE_FOLDERS | _TEST_FOLDERS):
        return False
    return 2 * sum(_scopes(fields) == fields.every("scope") for fields in written) >= len(sample)


def has_guarded_part(record: Fields, *, scope: str | None, archived: bool) -> bool:
    """Whether an object inside the record would escape the archive, or a scope of its own, as part of its text."""
    inner = (item for level in levels(list(record.raw.values())) for item in level if isinstance(item, dict))
    return any(
        (_has_usual_scope(part) and part.string("scope") != scope)
        or (not archived and is_plainly_archived(part) and is_prose("", part.raw))
        for part in map(Fields, inner)
    )


def has_text(fields: Fields) -> bool:
    return isinstance(fields.get("text", "content"), str)


def has_guarding_key(text: str) -> bool:
    return bool(_GUARDING_KEY.search(text))


def check_json(text: str, file: SourceFile) -> None:
    """Broken JSON may be a broken record, whose scope and archive flag can no longer be read."""
    values = list(lenient_json.laid_out_values(lenient_json.without_comments(text)))
    objects = [Fields(value) for _, value in values if isinstance(value, dict)]
    may_be_guarded = _TEXT_KEY.search(text) and has_guarding_key(text)
    if file.suffix == ".json" or may_be_guarded:
        _check_valid(values)
    reason = _why_not_plain([value for _, value in values], file)
    if reason or (file.source.format == "auto" and are_records(objects, file)):
        _check_valid(lenient_json.laid_out_values(text))  # only settings may have comments and trailing commas
    if reason:
        raise Unreadable(reason, fault=False)


def check_key_lines(text: str) -> None:
    """Archived records in YAML or TOML would be live as a plain file."""
    if "archive" not in text.lower() or _API_DESCRIPTION.search(text):
        return
    if _TEXT_KEY.search(text) and has_archiving_line(text):
        raise Unreadable(_ARCHIVED_RECORDS, fault=False)


def check_table(text: str) -> None:
    """The same for CSV."""
    if "archive" not in text.lower():
        return
    named = _NAMED_DELIMITER.match(text)
    if any(_has_archived_row(text, delimiter) for delimiter in _DELIMITERS + (named[1] if named else "")):
        raise Unreadable(f"it has archived rows; {_REMEDY}", fault=False)


def _why_not_plain(values: list[object], file: SourceFile) -> str | None:
    """As a plain file, a record would escape its scope or the archive."""
    if values and all(Fields(value).string("openapi", "swagger") for value in values):
        return None  # what an API's description archives are its examples
    objects = [Fields(item) for level in levels(values) for item in level if isinstance(item, dict)]
    if not any(isinstance(fields.get(*_TEXT_KEYS), str | list) for fields in objects):
        written = [fields for fields in objects if is_written_down(fields, strictly=True)]
        if not written:
            return None
        objects = [*map(Fields, values), *written]
    if any(map(is_plainly_archived, objects)):
        return _ARCHIVED_RECORDS
    if file.source.format == "auto" and any(
        _has_usual_scope(fields) or (_has_words(fields) and _is_guarded(fields, file)) for fields in objects
    ):
        return (
            f"it may have archived records, or those of another scope, in an unknown layout; {_REMEDY}, "
            'or set format = "code" to index it as it is'
        )
    return None


def _check_valid(values: Iterable[tuple[int, object]]) -> None:
    for line, value in values:
        if isinstance(value, lenient_json.Invalid):
            raise Unreadable(value.reason, line)


def _has_archived_row(text: str, delimiter: str) -> bool:
    """A header may stand anywhere: under a title or a comment, or above a second table."""
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != " ")
    keys: list[str] = []
    try:
        for row in rows:
            if any(says_archived(key, value) for key, value in zip(keys, row, strict=False)):
                return True
            cells = [normal_key(cell.lstrip("#")) for cell in row]
            if not PROSE_KEYS.isdisjoint(cells) and not ARCHIVING_KEYS.isdisjoint(cells):
                keys = cells
    except csv.Error as error:
        if keys:
            raise Unreadable(f"it may have archived rows, and is not valid CSV ({error})", rows.line_num) from None
    return False


def _has_a_record_s_keys(fields: Fields) -> bool:
    is_bare_title = "id" in fields and "title" in fields and _known_share(fields) == 1
    if not (has_text(fields) or is_bare_title) or _scopes(fields) != fields.every("scope"):
        return False
    return _known_share(fields) >= 0.5 or fields.get("kind") in KINDS


def _is_guarded(fields: Fields, file: SourceFile) -> bool:
    """Whether the object may be archived, or in a scope of its own."""
    if is_plainly_archived(fields) or _has_usual_scope(fields):
        return True
    if _lies_in(file, _TRANSLATION_FOLDERS):  # there, the values of `scope` and `archived` are labels
        return False
    try:
        return is_archived(fields) or any(_scopes(fields))
    except Doubtful:
        return True


def _has_words(fields: Fields) -> bool:
    """Whether the object has a text, or an id with a title or with another tool's name for a text."""
    return has_text(fields) or ("id" in fields and isinstance(fields.get("title", *_TEXT_KEYS), str))


def _is_damaged(fields: Fields) -> bool:
    """Whether an object without text is a record that has lost it, such as by a misspelt key."""
    return "id" in fields and _is_marked(fields) and _known_share(fields) > 0.5


def _is_marked(fields: Fields) -> bool:
    return _has_usual_scope(fields) or is_plainly_archived(fields)


def _known_share(fields: Fields) -> float:
    return sum(normal_key(key) in RECORD_KEYS for key in fields.raw) / len(fields.raw)


def _has_usual_scope(fields: Fields) -> bool:
    return any(isinstance(scope, str) and _USUAL_SCOPE.match(scope) for scope in _scopes(fields))


def _scopes(fields: Fields) -> list[object]:
    """The values of `scope` that may mean one of ours."""
    return [scope for scope in fields.every("scope") if not _is_foreign(scope, fields)]


def _is_foreign(scope: object, fields: Fields) -> bool:
    if not isinstance(scope, str):
        return False
    has_foreign_key = any(key in fields for key in _FOREIGN_SCOPE_KEYS)
    if _USUAL_SCOPE.match(scope):
        return has_foreign_key and bool(_USER_PERMISSION.match(scope))
    return has_foreign_key or bool(_PERMISSION.match(scope))


def _lies_in(file: SourceFile, folders: frozenset[str]) -> bool:
    """Only folders below the source count, so naming one as a source has it read like any other."""
    return not folders.isdisjoint(file.relative.lower().split("/")[:-1])
