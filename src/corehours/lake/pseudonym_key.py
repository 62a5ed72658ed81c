"""The secret behind `export --anonymize`. It is made with the lake, so that readers find it there."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from corehours.lake import documents
from corehours.lake.damage import Damage, DamageError
from corehours.lake.description import editing_description, read_description
from corehours.lake.layout import Lake


def file_of(lake: Lake) -> Path:
    """The path of the key."""
    return lake.root / "state" / "anonymize.key"


def digest(key: bytes | None) -> str:
    """A short digest of a key, which the lake's description stores in order to notice damage."""
    return hashlib.sha256((key or b"").strip()).hexdigest()[:16]


def new_key() -> bytes:
    """A new random key."""
    return secrets.token_hex(32).encode()


def read(lake: Lake) -> bytes | None:
    """The key, from its file or its spare; None if there is none yet, or this user may not read it."""
    file, expected = file_of(lake), read_description(lake).key_digest
    with suppress(PermissionError):
        for copy in (file, lake.spare_of(file)):
            if (key := documents.read_bytes(copy)) and expected in ("", digest(key)):
                return key.strip()
        if expected:
            raise DamageError.of([Damage(file, "is missing or damaged")])
    return None


def make(lake: Lake) -> None:
    """Gives the lake a key and records its digest. A key that is already there is kept."""
    if read_description(lake).key_digest:
        return
    with lake.lock("key"):
        key = read(lake)
        if not key and file_of(lake).exists():  # It may be one that only another user can read.
            return
        key = key or new_key()
        with lake.rewriting(file_of(lake)) as draft:
            draft.touch(0o600)
            draft.write_bytes(key)
            lake.publish(draft, file_of(lake), is_secret=True)
        with editing_description(lake) as description:
            description.key_digest = digest(key)
