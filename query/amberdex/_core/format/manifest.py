"""manifest.json: the one file that is ever replaced, and the list of all the others."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from amberdex._core.errors import MIGRATE, REBUILD, OutdatedIndex, UnusableIndex, quoted
from amberdex._core.format.folder import MANIFEST

DATA_FOLDER = "data"
# Where `publish` keeps the manifests of earlier builds.
RECORDS_FOLDER = "builds"
FORMAT = "amberdex-index"
FORMAT_VERSION = 2
MAX_MANIFEST_BYTES = 64 << 20
TABLES = ("documents", "chunks", "terms", "postings", "lookups")

DATA_PATH = re.compile(rf"{DATA_FOLDER}/([0-9a-f]{{32}})\.[a-z]+\.[a-z]+")


class Guide(NamedTuple):
    """The part of a file that lets the rest be read and checked in pieces. See `guide.py`."""

    offset: int
    size: int
    hash: str


class File(NamedTuple):
    path: str
    size: int
    sha256: str
    # None for a model's files, which are read whole.
    guide: Guide | None = None

    @classmethod
    def named_by_content(cls, source: Path, suffix: str, guide: Guide | None = None) -> "File":
        digest = sha256_of(source)
        return cls(f"{DATA_FOLDER}/{digest[:32]}.{suffix}", source.stat().st_size, digest, guide)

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


class ModelSettings(NamedTuple):
    name: str
    window: int
    dimension: int
    pooling: str = "mean"
    query_prefix: str = ""
    document_prefix: str = ""
    calibration: Calibration = Calibration(0.0, 1.0)


class ModelEntry(NamedTuple):
    settings: ModelSettings
    files: dict[str, File]


class SegmentEntry(NamedTuple):
    scope: str
    archived: bool
    input: str
    documents: int
    chunks: int
    terms: int
    postings: int
    length: int
    files: dict[str, File]
    # How many of the vectors are drafts.
    drafts: int = 0
    # A segment with overlays has no files of its own, but a base and those overlays. Its documents are runs of theirs:
    # each run is a part's position, its first document, and the number of documents.
    parts: tuple["SegmentEntry", ...] = ()
    order: tuple[tuple[int, int, int], ...] = ()

    @property
    def stored(self) -> tuple["SegmentEntry", ...]:
        """The entries that have its files."""
        return self.parts or (self,)


class Drafting(NamedTuple):
    """What a query needs to meet draft vectors: the whitening of the model's tokens."""

    whitening: File


class Repository(NamedTuple):
    """What a scope was built from. Each text is empty where it is not known."""

    # A hash of the normalized remote.
    remote: str = ""
    root: str = ""
    # For one that lies on no server: a hash of its root commit with the scope of the folder that is its origin.
    local: str = ""
    # A hash of the folder in the repository, unless the scope is all of it.
    folder: str = ""
    # Whether the user chose the scope's name.
    is_named: bool = False


@dataclass(frozen=True)
class Manifest:
    version: int
    build_id: str
    stemmer: str
    synonyms: list[list[str]]
    fingerprint: str
    model: ModelEntry | None
    reranker: ModelEntry | None
    drafting: Drafting | None
    segments: list[SegmentEntry]
    raw: bytes = field(repr=False)
    # Whether its private documents have `Trait.PRIVATE`. Earlier releases marked none.
    marks_private: bool = False
    repositories: dict[str, Repository] = field(default_factory=dict)

    @property
    def is_outdated(self) -> bool:
        return self.version < FORMAT_VERSION

    def files(self) -> Iterator[File]:
        for owner in (self.model, self.reranker, *self.stored):
            if owner:
                yield from owner.files.values()
        if self.drafting:
            yield self.drafting.whitening

    @cached_property
    def stored(self) -> list[SegmentEntry]:
        return [part for segment in self.segments for part in segment.stored]

    @cached_property
    def by_scope(self) -> dict[str, list[SegmentEntry]]:
        scopes: dict[str, list[SegmentEntry]] = {}
        for segment in self.segments:
            scopes.setdefault(segment.scope, []).append(segment)
        return scopes


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def input_hash(digests: Iterable[bytes]) -> str:
    """A segment's `input`, from the digests of its documents in order."""
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


def compose_manifest(
    stemmer: str,
    fingerprint: str,
    synonyms: list[list[str]],
    model: ModelEntry | None,
    reranker: ModelEntry | None,
    drafting: Drafting | None,
    segments: list[SegmentEntry],
    *,
    marks_private: bool = True,
    repositories: dict[str, Repository] | None = None,
) -> Manifest:
    content: dict[str, Any] = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "analyzer": {"stemmer": stemmer, "synonyms": synonyms, "fingerprint": fingerprint},
        "model": model and _model_to_json(model),
        "reranker": reranker and _model_to_json(reranker),
        "segments": [_segment_to_json(segment) for segment in segments],
    }
    if marks_private:
        content["marks_private"] = True
    scopes = {segment.scope for segment in segments}
    if known := {scope: each for scope, each in (repositories or {}).items() if scope in scopes}:
        content["repositories"] = {
            scope: {key: value for key, value in each._asdict().items() if value} for scope, each in known.items()
        }
    if drafting:
        files = _files_to_json({"whitening": drafting.whitening})
        content["drafting"] = {"files": files}
    content["build_id"] = _build_id(content)
    # One segment a line: easy to read, and written by json's fast encoder.
    lines = ",\n".join(json.dumps(segment, sort_keys=True) for segment in content["segments"])
    head = json.dumps(content | {"segments": None}, indent=1, sort_keys=True).removesuffix("null\n}")
    return parse_manifest(f"{head}[\n{lines}\n]\n}}\n".encode(), MANIFEST)


def parse_manifest(raw: bytes, where: str, *, may_be_outdated: bool = False) -> Manifest:
    """Only a migration can use one that is outdated."""
    if len(raw) > MAX_MANIFEST_BYTES:
        raise UnusableIndex(f"{where} is over the limit of {MAX_MANIFEST_BYTES >> 20} MiB. {REBUILD}")
    try:
        content = json.loads(raw)
        if content["format"] != FORMAT:
            raise ValueError("it is not an amberdex manifest")
        if (version := content["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise UnusableIndex(
                f"{where} has format version {quoted(version)}, and this amberdex reads "
                f"versions up to {FORMAT_VERSION}. Upgrade amberdex, or build the index again with this release."
            )
        if version < FORMAT_VERSION and not may_be_outdated:
            raise OutdatedIndex(
                f"{where} has format version {version}, and this amberdex reads {FORMAT_VERSION}. {MIGRATE}"
            )
        manifest = Manifest(
            version=version,
            build_id=content["build_id"],
            stemmer=content["analyzer"]["stemmer"],
            synonyms=content["analyzer"]["synonyms"],
            fingerprint=content["analyzer"].get("fingerprint", ""),
            model=content["model"] and _model_from_json(content["model"]),
            reranker=content["reranker"] and _model_from_json(content["reranker"]),
            drafting=_drafting_from_json(content["drafting"]) if "drafting" in content else None,
            segments=[_segment_from_json(segment) for segment in content["segments"]],
            raw=raw,
            marks_private=content.get("marks_private") is True,
            repositories={
                scope: Repository(**{key: each[key] for key in Repository._fields if key in each})
                for scope, each in content.get("repositories", {}).items()
            },
        )
        if not manifest.is_outdated:
            _check_tables(manifest)
        if _build_id(content) != manifest.build_id:
            raise ValueError("its content does not match its build id")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UnusableIndex(f"{where} is damaged: {cause}. {REBUILD}") from None
    return manifest


def _check_tables(manifest: Manifest) -> None:
    for part in manifest.stored:
        if missing := next((table for table in TABLES if table not in part.files), None):
            raise KeyError(missing)
        if not all(file.guide for file in part.files.values()):
            raise KeyError("guide")


def _build_id(content: dict[str, Any]) -> str:
    hashed = {key: value for key, value in content.items() if key != "build_id"}
    return hashlib.sha256(json.dumps(hashed, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:16]


def _model_to_json(model: ModelEntry) -> dict[str, Any]:
    calibration = model.settings.calibration._asdict()
    return model.settings._asdict() | {"calibration": calibration, "files": _files_to_json(model.files)}


def _model_from_json(content: dict[str, Any]) -> ModelEntry:
    values = {setting: content[setting] for setting in ModelSettings._fields}
    values["calibration"] = Calibration(*(float(values["calibration"][key]) for key in Calibration._fields))
    return ModelEntry(ModelSettings(**values), _files_from_json(content["files"], ("onnx", "tokenizer")))


def _drafting_from_json(content: dict[str, Any]) -> Drafting:
    return Drafting(_files_from_json(content["files"], ())["whitening"])


def _segment_to_json(segment: SegmentEntry) -> dict[str, Any]:
    content = segment._asdict() | {
        "files": _files_to_json(segment.files),
        "parts": list(map(_segment_to_json, segment.parts)),
    }
    return {key: value for key, value in content.items() if value or key not in segment._field_defaults}


def _segment_from_json(content: dict[str, Any]) -> SegmentEntry:
    segment = SegmentEntry(
        scope=str(content["scope"]),
        archived=bool(content["archived"]),
        input=content["input"],
        documents=int(content["documents"]),
        chunks=int(content["chunks"]),
        terms=int(content["terms"]),
        postings=int(content["postings"]),
        length=int(content["length"]),
        files=_files_from_json(content["files"], ()),
        drafts=int(content.get("drafts", 0)),
        parts=tuple([_segment_from_json(part) for part in content.get("parts", ())]),
        order=tuple([(part, first, count) for part, first, count in content.get("order", ())]),
    )
    if segment.parts and not _is_in_order(segment):
        raise ValueError(f"the overlays of {quoted(segment.scope)} do not fit together")
    return segment


def _is_in_order(segment: SegmentEntry) -> bool:
    """Whether the runs name as many documents as it has, each of them there and none twice."""
    taken = dict.fromkeys(range(len(segment.parts)), 0)
    for part, first, count in sorted(segment.order):
        if not (type(part) is type(first) is type(count) is int and part in taken):
            return False
        if not taken[part] <= first < first + count <= segment.parts[part].documents:
            return False
        taken[part] = first + count
    return sum(count for _, _, count in segment.order) == segment.documents


def _files_to_json(files: dict[str, File]) -> dict[str, Any]:
    return {role: {k: v for k, v in file._asdict().items() if v is not None} for role, file in files.items()}


def _files_from_json(content: dict[str, Any], required: tuple[str, ...]) -> dict[str, File]:
    files = {}
    for role, file in content.items():
        if not DATA_PATH.fullmatch(file["path"]):
            raise ValueError(f"it names {quoted(file['path'])}, a path outside the index's {DATA_FOLDER}/ files")
        guide = Guide(*file["guide"]) if "guide" in file else None
        files[role] = File(file["path"], int(file["size"]), file["sha256"], guide)
    for role in required:
        if role not in files:
            raise KeyError(role)
    return files
