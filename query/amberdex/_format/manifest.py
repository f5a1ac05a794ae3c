"""manifest.json: the one file that is ever replaced, and the list of all the others."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from amberdex._errors import UnusableIndex, quoted
from amberdex._text.drift import fingerprint

MANIFEST = "manifest.json"
DATA_FOLDER = "data"
# Where `publish` keeps the manifests of earlier builds.
RECORDS_FOLDER = "builds"
DEFAULT_FOLDER = ".amberdex"
FORMAT = "amberdex-index"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 64 << 20
TABLES = ("documents", "chunks", "terms", "postings")

DATA_PATH = re.compile(rf"{DATA_FOLDER}/([0-9a-f]{{32}})\.[a-z]+\.[a-z]+")
REBUILD = "Run `amberdex build` again, or restore the index from a copy."


@dataclass(frozen=True, slots=True)
class File:
    path: str
    size: int
    sha256: str

    @classmethod
    def named_by_content(cls, source: Path, suffix: str) -> "File":
        digest = sha256_of(source)
        return cls(f"{DATA_FOLDER}/{digest[:32]}.{suffix}", source.stat().st_size, digest)

    def fault(self, location: Path, *, thorough: bool) -> str | None:
        """What is wrong with the copy at `location`, if anything."""
        try:
            size = location.stat().st_size
            if size != self.size:
                return f"{self.path} has {size} bytes, not {self.size}"
            if thorough and sha256_of(location) != self.sha256:
                return f"{self.path} does not match its SHA-256"
        except FileNotFoundError:
            return f"{self.path} is missing"
        except OSError as error:
            return f"{self.path} cannot be read ({error.strerror})"
        return None


class Calibration(NamedTuple):
    """The typical cosine of a query with an unrelated text, and with its answer."""

    unrelated: float
    related: float


@dataclass(frozen=True)
class ModelSettings:
    name: str
    window: int
    dimension: int
    pooling: str = "mean"
    query_prefix: str = ""
    document_prefix: str = ""
    calibration: Calibration = Calibration(0.0, 1.0)  # noqa: RUF009


@dataclass(frozen=True)
class ModelEntry:
    settings: ModelSettings
    files: dict[str, File]


@dataclass(frozen=True, slots=True)
class SegmentEntry:
    scope: str
    archived: bool
    input: str
    documents: int
    chunks: int
    terms: int
    postings: int
    length: int
    buckets: int
    files: dict[str, File]


@dataclass(frozen=True)
class Manifest:
    build_id: str
    stemmer: str
    synonyms: list[list[str]]
    fingerprint: str | None
    model: ModelEntry | None
    reranker: ModelEntry | None
    segments: list[SegmentEntry]
    raw: bytes = field(repr=False)

    def files(self) -> Iterator[File]:
        for owner in (self.model, self.reranker, *self.segments):
            if owner:
                yield from owner.files.values()

    @cached_property
    def by_scope(self) -> dict[str, list[SegmentEntry]]:
        scopes: dict[str, list[SegmentEntry]] = {}
        for segment in self.segments:
            scopes.setdefault(segment.scope, []).append(segment)
        return scopes


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def compose_manifest(
    stemmer: str,
    synonyms: list[list[str]],
    model: ModelEntry | None,
    reranker: ModelEntry | None,
    segments: list[SegmentEntry],
) -> Manifest:
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "analyzer": {"stemmer": stemmer, "synonyms": synonyms, "fingerprint": fingerprint(stemmer)},
        "model": model and _model_to_json(model),
        "reranker": reranker and _model_to_json(reranker),
        "segments": [asdict(segment) for segment in segments],
    }
    content["build_id"] = _build_id(content)
    return parse_manifest(json.dumps(content, indent=1, sort_keys=True).encode() + b"\n", MANIFEST)


def parse_manifest(raw: bytes, where: str) -> Manifest:
    if len(raw) > MAX_MANIFEST_BYTES:
        raise UnusableIndex(f"{where} is over the limit of {MAX_MANIFEST_BYTES >> 20} MiB. {REBUILD}")
    try:
        content = json.loads(raw)
        if content["format"] != FORMAT:
            raise ValueError("it is not an amberdex manifest")
        if content["format_version"] != FORMAT_VERSION:
            raise UnusableIndex(
                f"{where} has format version {quoted(content['format_version'])}, and this amberdex reads "
                f"version {FORMAT_VERSION}. Upgrade amberdex, or build the index again with this release."
            )
        manifest = Manifest(
            build_id=content["build_id"],
            stemmer=content["analyzer"]["stemmer"],
            synonyms=content["analyzer"]["synonyms"],
            fingerprint=content["analyzer"].get("fingerprint"),
            model=content["model"] and _model_from_json(content["model"]),
            reranker=content["reranker"] and _model_from_json(content["reranker"]),
            segments=[_segment_from_json(segment) for segment in content["segments"]],
            raw=raw,
        )
        if _build_id(content) != manifest.build_id:
            raise ValueError("its content does not match its build id")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UnusableIndex(f"{where} is damaged: {cause}. {REBUILD}") from None
    return manifest


def _build_id(content: dict[str, Any]) -> str:
    hashed = {key: value for key, value in content.items() if key != "build_id"}
    return hashlib.sha256(json.dumps(hashed, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:16]


def _model_to_json(model: ModelEntry) -> dict[str, Any]:
    return {
        **asdict(model.settings),
        "calibration": model.settings.calibration._asdict(),
        "files": {role: asdict(file) for role, file in model.files.items()},
    }


def _model_from_json(content: dict[str, Any]) -> ModelEntry:
    values = {setting.name: content[setting.name] for setting in fields(ModelSettings)}
    values["calibration"] = Calibration(*(float(values["calibration"][key]) for key in Calibration._fields))
    return ModelEntry(ModelSettings(**values), _files_from_json(content["files"], ("onnx", "tokenizer")))


def _segment_from_json(content: dict[str, Any]) -> SegmentEntry:
    counts = [int(content[key]) for key in (*TABLES, "length", "buckets")]
    documents, chunks, terms, postings, length, buckets = counts
    files = _files_from_json(content["files"], TABLES)
    scope, archived, digest = str(content["scope"]), bool(content["archived"]), content["input"]
    return SegmentEntry(scope, archived, digest, documents, chunks, terms, postings, length, buckets, files)


def _files_from_json(content: dict[str, Any], required: tuple[str, ...]) -> dict[str, File]:
    files = {role: File(file["path"], int(file["size"]), file["sha256"]) for role, file in content.items()}
    for file in files.values():
        if not DATA_PATH.fullmatch(file.path):
            raise ValueError(f"it names {quoted(file.path)}, a path outside the index's {DATA_FOLDER}/ files")
    for role in required:
        if role not in files:
            raise KeyError(role)
    return files
