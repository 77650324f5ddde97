"""`token`: the bearer tokens with which clients reach `mcp --http`, and the limits that each has.

Only a hash of each is kept, in the git directory, so no token is ever committed or synced.
"""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import zlib
from datetime import datetime
from pathlib import Path

from cortex_git import when
from cortex_git.errors import InvalidInput, StorageError, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.model import to_json
from cortex_git.operations.proposals.branch import check_name
from cortex_git.options import Restrictions
from cortex_git.reports import NewToken, Token
from cortex_git.storage.git import trailers
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.worktree import files
from cortex_git.store import Store, wrap_os_errors


def add_token(
    store: Store, name: str, *, read_only: bool = False, folder: str | None = None, propose: bool = False
) -> NewToken:
    """Make a token whose writes are by `agent:NAME`, with the limits of `Cortex.open`. Its secret is given only now."""
    _check_unrestricted(store)
    name = name.strip().removeprefix("agent:")
    check_name(name)
    trailers.check(Message("", writer := f"agent:{name}"))
    if folder == "":
        raise InvalidInput("the folder is empty", "leave it out for a token to the whole base")
    scope = store.location.narrowed(folder).scope.rstrip("/") or None
    token = Token(name, writer, read_only, scope, propose, when.to_datetime(when.now()))
    secret = f"cortex_{secrets.token_hex(32)}"
    with store.locked():
        known = _read(store)
        if any(each.name == name for each in known.values()):
            raise InvalidInput(
                f'a token is named "{name}" already',
                Hint("choose another name, or use ", Command("token", "revoke")),
            )
        _write(store, known | {_hashed(secret): token})
    return NewToken(*token, secret)


def tokens(store: Store) -> list[Token]:
    """The tokens, oldest first, without their secrets."""
    _check_unrestricted(store)
    return list(_read(store).values())


def revoke_token(store: Store, name: str) -> Token:
    """End a token. A running server refuses it from its next request on."""
    _check_unrestricted(store)
    with store.locked():
        known = _read(store)
        for hashed, token in known.items():
            if name in (token.name, token.created_by):
                _write(store, {key: each for key, each in known.items() if key != hashed})
                return token
    raise InvalidInput(f'no token is named "{name}"', Hint(Command("token", "list"), " lists them"))


def find_token(store: Store, secret: str) -> Token | None:
    """The token that has this secret, unless it has been revoked."""
    return _read(store).get(_hashed(secret))


def _check_unrestricted(store: Store) -> None:
    if store.restrictions != Restrictions():
        raise WriteRefused(
            "this base was opened with restrictions, and has no say on tokens", "open it without them"
        )


def _hashed(secret: str) -> str:
    # A secret is 256 random bits, so it needs neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _file(store: Store) -> Path:
    """Not beside the index, which may be deleted. One repository may hold several bases."""
    return store.location.git_dir / f"cortex-tokens-{zlib.crc32(os.fsencode(store.location.prefix)):08x}.json"


@wrap_os_errors()
def _read(store: Store) -> dict[str, Token]:
    file = _file(store)
    try:
        stored = json.loads(file.read_bytes())
        return {
            hashed: Token(**{**fields, "created": datetime.fromisoformat(fields["created"])})
            for hashed, fields in stored.items()
        }
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise StorageError(f"{file} is damaged", "delete it, and add the tokens again") from error


def _write(store: Store, known: dict[str, Token]) -> None:
    file = _file(store)
    staged = files.stage(file, json.dumps(to_json(known), indent=2).encode())
    staged.chmod(0o600)
    staged.replace(file)
    files.flush_folder(file.parent)
