"""Where an index is published: a folder or an S3 prefix, behind one interface."""

import hashlib
import os
import random
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from amberdex._core.atomic import UNFINISHED, replacing, sync_folder
from amberdex._core.errors import InvalidRequest, UnusableIndex
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import DATA_FOLDER, File
from amberdex._core.store.origins import S3Origin
from amberdex_pipeline.common.lock import exclusive

_ATTEMPTS_ON_CONFLICT = 6


class Conflict(InvalidRequest):
    def __init__(self) -> None:
        super().__init__(
            "Another publisher changed the index meanwhile, and its build stands. Publish again to replace it."
        )


class Target(Protocol):
    def read(self, name: str) -> tuple[bytes, str] | None:
        """The content, and the version that `swap_manifest` takes."""

    def list(self, folder: str) -> dict[str, int]:
        """Names with their sizes."""

    def holds(self, file: File, listed: dict[str, int]) -> bool: ...

    def write(self, name: str, content: bytes | Path) -> None: ...

    def delete(self, name: str) -> None: ...

    def swap_manifest(self, content: bytes, version: str | None) -> None:
        """Raises Conflict unless the manifest is still at `version`, or still absent."""

    def delete_manifest(self, version: str) -> None:
        """Raises Conflict if the manifest is at another version."""


@contextmanager
def open_target(location: str, action: str = "publish to") -> Iterator[Target]:
    if location.startswith("s3://"):
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield S3Target(location)
        except (Boto3Error, BotoCoreError, ClientError) as error:
            remedy = "Check the bucket, the credentials and the network. What was published before is unharmed."
            raise UnusableIndex(f"Cannot {action} {location} ({error}). {remedy}") from None
    elif "://" in location:
        raise InvalidRequest(f"Cannot {action} {location}. Give a folder or s3://BUCKET/PREFIX.")
    else:
        folder = Path(location)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with exclusive(folder):
                yield FolderTarget(folder)
        except OSError as error:
            remedy = "Check the free space and the permissions. What was published before is unharmed."
            raise InvalidRequest(f"Cannot {action} {location} ({error.strerror}). {remedy}") from None


def fetch(target: Target, files: Iterable[File], folder: Path) -> None:
    """Unchecked, and without those that the target lacks."""
    (folder / DATA_FOLDER).mkdir(exist_ok=True)
    for file in files:
        if not (folder / file.path).exists() and (stored := target.read(file.path)):
            (folder / file.path).write_bytes(stored[0])


class FolderTarget:
    """Used under the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / UNFINISHED).unlink(missing_ok=True)

    def read(self, name: str) -> tuple[bytes, str] | None:
        path = self._folder / name
        return (content := path.read_bytes(), hashlib.sha256(content).hexdigest()) if path.exists() else None

    def list(self, folder: str) -> dict[str, int]:
        return {f"{folder}/{path.name}": path.stat().st_size for path in (self._folder / folder).glob("*")}

    def holds(self, file: File, listed: dict[str, int]) -> bool:
        return file.fault(self._folder / file.path, thorough=True) is None

    def write(self, name: str, content: bytes | Path) -> None:
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path, via=self._folder / UNFINISHED) as stream:
            if isinstance(content, Path):
                with content.open("rb") as source:
                    shutil.copyfileobj(source, stream)
            else:
                stream.write(content)
        sync_folder(path.parent)

    def delete(self, name: str) -> None:
        try:
            os.unlink(self._folder / name)
        except PermissionError:
            if os.name != "nt":  # there a reader's mapping holds the file; the next publish takes it
                raise

    def swap_manifest(self, content: bytes, version: str | None) -> None:
        if (self.read(MANIFEST) or (b"", None))[1] != version:
            raise Conflict
        self.write(MANIFEST, content)

    def delete_manifest(self, version: str) -> None:
        if (self.read(MANIFEST) or (b"", None))[1] != version:
            raise Conflict
        self.delete(MANIFEST)
        sync_folder(self._folder)


class S3Target:
    def __init__(self, location: str) -> None:
        origin = S3Origin(location, timeout=30, attempts=3)
        self._client, self._bucket, self._prefix = origin.client, origin.bucket, origin.prefix
        self._client.meta.events.register("needs-retry.s3", _wait_after_conflict)

    def read(self, name: str) -> tuple[bytes, str] | None:
        try:
            response = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
        except self._client.exceptions.NoSuchKey:
            return None
        return response["Body"].read(), response["ETag"]

    def list(self, folder: str) -> dict[str, int]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=f"{self._prefix}{folder}/"
        )
        return {
            item["Key"].removeprefix(self._prefix): item["Size"] for page in pages for item in page.get("Contents", [])
        }

    def holds(self, file: File, listed: dict[str, int]) -> bool:
        return listed.get(file.path) == file.size

    def write(self, name: str, content: bytes | Path) -> None:
        if isinstance(content, Path):
            self._client.upload_file(str(content), self._bucket, self._prefix + name)
        else:
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=content)

    def delete(self, name: str) -> None:
        self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def swap_manifest(self, content: bytes, version: str | None) -> None:
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        headers = {"ContentType": "application/json", "CacheControl": "no-cache"}
        try:
            self._client.put_object(
                Bucket=self._bucket, Key=self._prefix + MANIFEST, Body=content, **headers, **condition
            )
        except self._client.exceptions.ClientError as error:
            if not _failed_its_condition(error):
                raise
            # A retry of our own successful write fails its condition too.
            if (self.read(MANIFEST) or (b"",))[0] != content:
                raise Conflict from None

    def delete_manifest(self, version: str) -> None:
        try:
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + MANIFEST, IfMatch=version)
        except self._client.exceptions.ClientError as error:
            if not _failed_its_condition(error):
                raise
            if self.read(MANIFEST):
                raise Conflict from None


def _failed_its_condition(error: Any) -> bool:
    """If-Match on an object that is gone gives 404."""
    return bool(
        error.response["ResponseMetadata"]["HTTPStatusCode"] == 412 or error.response["Error"]["Code"] == "NoSuchKey"
    )


def _wait_after_conflict(response: Any, attempts: int, **_: object) -> float | None:
    """S3 answers 409 while another request for the key is under way, whoever then wins. boto3 does not retry it."""
    if response and response[0].status_code == 409 and attempts < _ATTEMPTS_ON_CONFLICT:
        return random.uniform(0.05, 0.1) * 2.0**attempts
    return None
