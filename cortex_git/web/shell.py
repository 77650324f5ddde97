"""The command lines that the page offers for copying."""

import os
import re
import shlex
from pathlib import Path

_POWERSHELL = os.name == "nt"


def _quoted(word: str) -> str:
    if not _POWERSHELL:
        return shlex.quote(word)
    # PowerShell takes curly quotes for straight ones, and a bare 1e5 or 0x10 for a number.
    plain = re.fullmatch(r"(?:--)?[A-Za-z][-A-Za-z0-9]*|-C|[1-9][0-9]{0,8}", word)
    return word if plain else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _line(root: Path, *words: str) -> str | None:
    """None if a word holds a control character, which a terminal would act on however it is quoted."""
    if re.search(r"[\x00-\x1f\x7f-\x9f]", "".join([str(root), *words])):
        return None
    home = Path(os.path.expanduser("~"))
    at_home = not _POWERSHELL and home in root.parents
    folder = f"~/{_quoted(str(root.relative_to(home)))}" if at_home else _quoted(str(root))
    # With the base named, the line does the same in whichever folder it is pasted.
    return " ".join(["cortex", "-C", folder, *map(_quoted, words)])


def restore(root: Path, node: str, version: int | str) -> str | None:
    return _restore(root, node, "--version", str(version))


def restore_at(root: Path, node: str, time: str) -> str | None:
    return _restore(root, node, "--at", time)


def _restore(root: Path, node: str, *option: str) -> str | None:
    return _line(root, "restore", *((*option, "--", node) if node.startswith("-") else (node, *option)))


def undo(root: Path, commit: str | None, run: str | None, writer: str | None) -> str | None:
    if commit:
        return _line(root, "undo", commit[:12])
    return _line(root, "undo", "--run", run, *(("--by", writer) if writer else ())) if run else None
