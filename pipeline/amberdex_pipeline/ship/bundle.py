"""The function as a zip for AWS Lambda on x86-64: the read side and only what it imports."""

import platform
import py_compile
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import amberdex
from amberdex._core.atomic import replacing
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.folder import MANIFEST
from amberdex._core.store.local import read_manifest

UNPACKED_LIMIT = 262_144_000
_HEADROOM = 1_000_000
RUNTIMES = ("3.11", "3.12", "3.13", "3.14")
# The glibc of the runtimes from Python 3.12 on. That of 3.11 is too old for the wheels.
_GLIBC_MINOR = 34
_ROOTS = (
    "numpy",
    "faiss-cpu",
    "onnxruntime",
    "tokenizers",
    "PyStemmer",
    "mcp",
    "python-dateutil",
    "platformdirs",
    "tzdata",
    "backports.zstd; python_version < '3.14'",
)
# Declared by the roots, but never imported by the function. The runtime provides boto3 and urllib3.
_UNUSED = frozenset({"huggingface-hub", "protobuf", "flatbuffers", "sympy", "coloredlogs", "pywin32"})
_LEFT_OUT = re.compile(
    r"\.\./|bin/|.*/(tests?|__pycache__|include)/|.*\.(pyi|pxd|pyx|h|hpp|a|c)$|.*\.dist-info/(RECORD|sboms/)"
    r"|onnxruntime/(tools|transformers|quantization|datasets|backend|capi/libonnxruntime\.so)"
    r"|numpy/(f2py|distutils|_pyinstaller|random/_examples|_core/(.*_tests|_simd)\.)|amberdex/_cli/"
)
# Compiled ahead, since the function's code is read-only and would be compiled at every cold start.
_NOT_WORTH_COMPILING = re.compile(
    r"numpy/(polynomial|testing|ma|fft)/|pydantic/(v1|deprecated)/|faiss/contrib/|pycparser/"
)


@dataclass
class Bundle:
    path: str
    runtime: str
    zipped_bytes: int
    unpacked_bytes: int
    limit_bytes: int


def bundle(output: Path, python: str, index: Path | None, limit: int) -> Bundle:
    if python not in RUNTIMES:
        raise InvalidRequest(f"--python is {python}. Use one of: {', '.join(RUNTIMES)}.")
    is_this_python = python == "{}.{}".format(*sys.version_info)
    distributions = _distributions(python)
    with tempfile.TemporaryDirectory() as scratch:
        if is_this_python and all(map(_runs_on_lambda, distributions)):
            found = {f.as_posix(): Path(str(d.locate_file(f))) for d in distributions for f in d.files or []}
        else:
            found = _download(distributions, python, Path(scratch, "packages"))
        found |= _tree(Path(amberdex.__file__).parent, "amberdex/")
        files = {name: path for name, path in found.items() if not _LEFT_OUT.match(name) and path.is_file()}
        for number, name in enumerate([name for name in files if name.endswith(".so")]):
            content, files[name] = files[name].read_bytes(), Path(scratch, f"{number}.so")
            files[name].write_bytes(_without_symbols(content))
        if index:
            names = [MANIFEST, *(file.path for file in read_manifest(index).files())]
            files |= {f"index/{name}": index / name for name in names}
        size = sum(path.stat().st_size for path in files.values())
        if size > limit:
            raise InvalidRequest(
                f"The function would unpack to {size:,} bytes, over the limit of {limit:,}. Serve the index from S3 "
                "instead of bundling it, or deploy a container image (ci/lambda/Dockerfile)."
            )
        for name, path in _compiled(files, Path(scratch)) if is_this_python else ():
            if size + path.stat().st_size <= limit - _HEADROOM:
                files[name], size = path, size + path.stat().st_size
        _write_zip(files, output)
    return Bundle(str(output), f"python{python}", output.stat().st_size, size, limit)


def _distributions(python: str) -> list[metadata.Distribution]:
    """The installed versions of the roots, and of all that they need on Linux."""
    linux = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "python_version": python}
    found: dict[str, metadata.Distribution] = {}
    pending = [root for root in map(Requirement, _ROOTS) if not root.marker or root.marker.evaluate(linux)]
    seen = set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if name in _UNUSED or str(requirement) in seen:
            continue
        seen.add(str(requirement))
        try:
            found[name] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise InvalidRequest(f"The function needs {name}, which is not installed here. Install it.") from None
        for needed in map(Requirement, found[name].requires or []):
            if not needed.marker or any(
                needed.marker.evaluate(linux | {"extra": e}) for e in ("", *requirement.extras)
            ):
                pending.append(needed)
    return [found[name] for name in sorted(found)]


def _runs_on_lambda(distribution: metadata.Distribution) -> bool:
    tags = distribution.read_text("WHEEL") or ""
    minors = [int(minor or 17) for minor in re.findall(r"manylinux(?:_2_(\d+)|\d+)_x86_64", tags)]
    return "-none-any" in tags or (platform.system() == "Linux" and min(minors, default=99) <= _GLIBC_MINOR)


def _download(distributions: list[metadata.Distribution], python: str, folder: Path) -> dict[str, Path]:
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _GLIBC_MINOR + 1))]
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"),
        *("--target", str(folder), "--python-version", python, *(f"--platform={name}_x86_64" for name in platforms)),
        *(f"{distribution.name}=={distribution.version}" for distribution in distributions),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise InvalidRequest(
            f"pip could not fetch Linux wheels ({cause}). Bundle on Linux x86-64 with Python {python}."
        )
    return _tree(folder, "")


def _tree(folder: Path, prefix: str) -> dict[str, Path]:
    return {prefix + path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}


def _without_symbols(library: bytes) -> bytes:
    """An ELF file up to the end of its last segment. Symbol and debug tables follow, and the loader reads neither."""
    if not library.startswith(b"\x7fELF\x02\x01"):
        return library
    (table,), (entry_size, entries) = struct.unpack_from("<Q", library, 32), struct.unpack_from("<HH", library, 54)
    segments = (struct.unpack_from("<8xQ16xQ", library, table + number * entry_size) for number in range(entries))
    end = max(table + entries * entry_size, *(offset + size for offset, size in segments))
    # With the section table's offset, count and name index set to zero.
    return library[:40] + bytes(8) + library[48:60] + bytes(4) + library[64:end]


def _compiled(files: dict[str, Path], scratch: Path) -> Iterator[tuple[str, Path]]:
    """What a search needs comes first, in case there is no room for the rest."""
    sources = [name for name in files if name.endswith(".py") and not _NOT_WORTH_COMPILING.match(name)]
    first = ("amberdex/", "numpy/", "faiss/", "onnxruntime/")
    for number, name in enumerate(sorted(sources, key=lambda name: (not name.startswith(first), name))):
        target = scratch / f"{number}.pyc"
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        if py_compile.compile(str(files[name]), str(target), name, invalidation_mode=mode, quiet=2):
            folder, slash, file = name.rpartition("/")
            yield f"{folder}{slash}__pycache__/{file[:-3]}.{sys.implementation.cache_tag}.pyc", target


def _write_zip(files: dict[str, Path], output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, path in sorted(files.items()):
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that equal code is not deployed again
            entry.external_attr, entry.create_system = 0o100644 << 16, 3
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=3)
