"""Keeping new credentials out of commits. One that is committed already was allowed, and stops nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from cortex_git.errors import SecretRefused
from cortex_git.hints import CommandLineOnly, Hint
from cortex_git.notes import credentials
from cortex_git.notes.parse import as_utf8, parse
from cortex_git.operations.attachments import is_media
from cortex_git.storage.git import provenance
from cortex_git.storage.git.trailers import Message, is_agent
from cortex_git.store import Store

# Gives the bytes that the files in question had before the change.
Before = Callable[[], Iterable[bytes]]

_WAIVER = CommandLineOnly(", or pass --allow-secret if it is safe to share")


def added(store: Store, data: bytes, before: Before, head: str | None) -> str | None:
    """Describe the first credential in `data` that is neither in the bytes `before` nor anywhere in `head`."""
    folder = store.location.prefix + store.location.scope
    for found in credentials.find(data := as_utf8(data)):
        if any(all(piece in old for piece in found.pieces) for old in map(as_utf8, before())):
            continue
        if not (head and provenance.holds_text(store.git, head, folder, found.pieces)):
            line = data.count(b"\n", 0, found.start) + 1
            return f"{found.kind} on line {line}"
    return None


def refuse_added(
    store: Store, head: str | None, contents: Mapping[str, bytes | None], message: Message, before: Before
) -> None:
    """Raise `SecretRefused` if these files, their names or the message would add a credential to the history."""
    if message.allow_secret or message.restores:
        return
    by_agent = is_agent(message.created_by)
    hint = Hint("take it out and say where it is kept instead", "" if by_agent else _WAIVER)
    labels = "\n".join([message.text, message.run or "", *contents]).encode(errors="replace")
    texts = {path: data for path, data in contents.items() if data and not is_media(path)}
    # That a person allowed a text in one note does not let an agent spread it to others.
    known = None if by_agent else head
    if found := added(store, labels, before, known):
        raise SecretRefused(f"the title, path or message has {found.rpartition(' on ')[0]}", hint)
    for path, data in texts.items():
        if found := added(store, data, before, known):
            # A title gives a file its name, and an error must never show the value.
            pieces = (each.pieces[0][-12:-4].decode().lower() for each in credentials.find(data))
            name = "the note" if any(piece in path.lower() for piece in pieces) else path
            raise SecretRefused(f"{name} would have {found}", hint)


def refuse_imported(store: Store, head: str | None, versions: Iterable[bytes]) -> None:
    """Raise `SecretRefused` if one of the versions that an import brings, old or current, has a new credential."""
    for data in versions:
        if found := added(store, data, lambda: (), head):
            title = credentials.masked(parse(data).title or "")
            note = f'a version of "{title}"' if title else "a note in the source"
            raise SecretRefused(f"{note} has {found}", Hint("take it out of the source", _WAIVER))
