"""Keeping new credentials out of commits. One that is committed already was allowed, and stops nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from cortex_git.errors import SecretRefused
from cortex_git.hints import CommandLineOnly, Hint
from cortex_git.notes import credentials
from cortex_git.notes.parse import as_utf8
from cortex_git.operations.recording.attachments import is_binary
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


def in_label(*texts: str | None) -> str | None:
    """Return the kind of the first credential in a path, a message or the like."""
    found = credentials.find("\n".join(filter(None, texts)).encode(errors="replace"))
    return found[0].kind if found else None


def refuse_labelled(label: Message) -> None:
    """Raise `SecretRefused` if the message, the writer or the run that a caller gave has a credential."""
    if not label.allow_secret and (kind := in_label(label.text, label.created_by, label.run)):
        raise SecretRefused(f"the message, writer or run has {kind}", _hint(label))


def refuse_added(
    store: Store, head: str | None, contents: Mapping[str, bytes | None], message: Message, before: Before
) -> None:
    """Raise `SecretRefused` if these files, their names or the message would add a credential to the history."""
    if message.allow_secret or message.restores:
        return
    written = {path: data for path, data in contents.items() if data is not None}
    labels = "\n".join([message.text, *written]).encode(errors="replace")
    # That a person allowed a text in one note does not let an agent spread it to others.
    known = None if is_agent(message.created_by) else head
    if found := added(store, labels, before, known):
        raise SecretRefused(f"the title, path or message has {found.rpartition(' on ')[0]}", _hint(message))
    for path, data in written.items():
        if not is_binary(path) and (found := added(store, data, before, known)):
            # A title gives a file its name, and an error must never show the value.
            pieces = (each.pieces[0][-12:-4].decode().lower() for each in credentials.find(data))
            name = "the note" if any(piece in path.lower() for piece in pieces) else path
            raise SecretRefused(f"{name} would have {found}", _hint(message))


def refuse_imported(store: Store, head: str | None, data: bytes, name: str, *labels: str | None) -> None:
    """Raise `SecretRefused` if a file that an import brings, its name or the labels of its commit have a new
    credential.
    """
    found = None if is_binary(name) else added(store, data, lambda: (), head)
    if not found and (kind := in_label(name, *labels)):
        found = f"{kind} in its name or its message"
    if found:
        raise SecretRefused(
            f"{credentials.masked(name)} in the source has {found}", Hint("take it out there", _WAIVER)
        )


def _hint(message: Message) -> Hint:
    return Hint(
        "take it out and say where it is kept instead", "" if is_agent(message.created_by) else _WAIVER
    )
