"""Bearer keys, and the grant that each one carries."""

import hashlib
import hmac
import json
import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amberdex._core.errors import AmberdexError, InvalidRequest
from amberdex._visibility import Grant

_SHAPE = '[{"sha256": "<64 hex digits>", "scopes": ["project:shop"], "archived": false}]'
_KEY_FIELDS = {"sha256", "scopes", "archived", "name"}


class Unauthorized(AmberdexError):
    code = "unauthorized"
    http_status = 401


@dataclass(frozen=True)
class Key:
    digest: bytes
    grant: Grant
    name: str


@dataclass(frozen=True)
class Access:
    keys: tuple[Key, ...]
    # What a request without a key may see.
    public: Grant | None

    def authorize(self, header: str | None) -> tuple[Grant, str]:
        """The grant, and a name for the log that does not help to guess the key."""
        if self.public and (not header or not self.keys):
            return self.public, "public"
        scheme, _, token = (header or "").strip().partition(" ")
        digest = hashlib.sha256(token.strip().encode(errors="replace")).digest()
        # Every key is compared in full, so the time says nothing of which came close.
        matches = [key for key in self.keys if hmac.compare_digest(key.digest, digest)]
        if scheme.lower() != "bearer" or not token.strip() or not matches:
            raise Unauthorized("The key is missing or unknown. Send `Authorization: Bearer KEY`.")
        return matches[0].grant, matches[0].name


def access_from_environment(public_scopes: Sequence[str] = ()) -> Access:
    declared = os.environ.get("AMBERDEX_PUBLIC_SCOPES", "").split(",")
    scopes = frozenset(filter(None, map(str.strip, (*public_scopes, *declared))))
    return Access(parse_keys(os.environ.get("AMBERDEX_KEYS") or "[]"), Grant(scopes) if scopes else None)


def parse_keys(text: str) -> tuple[Key, ...]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        entries = None
    if not isinstance(entries, list):
        raise InvalidRequest(f"AMBERDEX_KEYS is not a JSON list. Write it as {_SHAPE}.")
    return tuple(_key(number, entry) for number, entry in enumerate(entries, 1))


def mint(scopes: list[str], *, archived: bool, name: str | None) -> tuple[str, dict[str, Any]]:
    """A new token, and its entry for AMBERDEX_KEYS."""
    token = f"amberdex_key_{secrets.token_urlsafe(32)}"
    entry = {"sha256": hashlib.sha256(token.encode()).hexdigest(), "scopes": scopes, "archived": archived}
    return token, entry | ({"name": name} if name else {})


def _key(number: int, entry: Any) -> Key:
    is_valid = (
        isinstance(entry, dict)
        and entry.keys() <= _KEY_FIELDS
        and re.fullmatch("[0-9a-fA-F]{64}", str(entry.get("sha256")))
        and isinstance(entry.get("scopes"), list)
        and all(isinstance(scope, str) for scope in entry["scopes"])
        and isinstance(entry.get("archived", False), bool)
    )
    if not is_valid:
        raise InvalidRequest(f"Entry {number} of AMBERDEX_KEYS is wrong. Write the list as {_SHAPE}.")
    grant = Grant(frozenset(entry["scopes"]), entry.get("archived", False))
    return Key(bytes.fromhex(str(entry["sha256"])), grant, str(entry.get("name") or f"key {number}"))
