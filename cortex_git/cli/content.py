"""Gets a note's text from the user: from a file, standard input or the editor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cortex_git import limits
from cortex_git.errors import InvalidInput, LimitExceeded


def decode(data: bytes, source: str) -> str:
    """The text of bytes that came from `source`."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{source} is not UTF-8 text", "convert it to UTF-8 and try again") from None


def read(file: str) -> str:
    """The text of a file, or of standard input for `-`."""
    source = "standard input" if file == "-" else file
    try:
        with click.open_file(file, "rb") as stream:
            data = stream.read(limits.NODE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(
            f"cannot read {source}: {error.strerror}", "check the path given to --file"
        ) from None
    if len(data) > limits.NODE_BYTES:
        raise LimitExceeded(
            f"{source} is over the limit of {limits.NODE_BYTES >> 20} MB for a node",
            "split it into several nodes",
        )
    return decode(data, source)


@contextmanager
def editor() -> Iterator[Callable[[bytes], bytes]]:
    """Gives a function that lets the user edit bytes; what they typed outlives any failure in the block."""
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="cortex-", suffix=".md", delete=False) as made:
        draft = Path(made.name)
    original = b""

    def edit(data: bytes) -> bytes:
        nonlocal original
        original = data
        draft.write_bytes(data)
        try:
            click.edit(filename=str(draft))
        except click.ClickException as error:
            raise InvalidInput(error.message, "check $VISUAL and $EDITOR, which name the editor") from None
        return draft.read_bytes()

    try:
        yield edit
    except BaseException as error:
        if draft.exists() and draft.read_bytes() != original:
            error.add_note(f"your text is kept in {draft}")
        else:
            draft.unlink(missing_ok=True)
        raise
    draft.unlink()
