"""The port and the token that a base's page keeps from one start to the next."""

import hashlib
import json
import os
import secrets
import tempfile
from pathlib import Path
from typing import NamedTuple

import click


class Address(NamedTuple):
    """Where a base is served. Port 0 is any that is free."""

    port: int
    token: str


def fresh(port: int = 0) -> Address:
    """Return an address with a new token."""
    return Address(port, secrets.token_urlsafe(18))


def _file(root: Path) -> Path:
    # With the user's settings and not in the base, which may be copied, synced or read by others.
    return Path(click.get_app_dir("cortex"), "browse", f"{hashlib.sha256(bytes(root)).hexdigest()[:32]}.json")


def kept(root: Path) -> Address | None:
    """Return the address that was saved for a base, if one was and it can be read."""
    try:
        found = Address(**json.loads(_file(root).read_bytes()))
        is_sound = 0 < found.port < 65536 and len(found.token) >= 24 and found.token.isascii()
    except (OSError, ValueError, TypeError, AttributeError):
        return None
    return found if is_sound else None


def keep(root: Path, address: Address) -> None:
    """Save a base's address where only this user can read it."""
    file = _file(root)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as new:
        json.dump(address._asdict(), new)
    os.replace(new.name, file)
