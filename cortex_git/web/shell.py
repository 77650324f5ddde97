"""What the page offers to do: a command line to copy, and the same as an action for `--write`."""

import os
import re
import shlex
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

from cortex_git.reports import Run

_POWERSHELL = os.name == "nt"
_UNDO_OPTIONS = {
    "of_run": "--run",
    "of_writer": "--by",
    "author": "--author",
    "since": "--since",
    "until": "--until",
}


class Offer(NamedTuple):
    """A line to copy, if one can be written, and the arguments of the action of the same name."""

    line: str | None
    arguments: dict[str, str | None]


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


def _about(root: Path, command: str, node: str, *option: str) -> str | None:
    return _line(root, command, *((*option, "--", node) if node.startswith("-") else (node, *option)))


def restore(root: Path, node: str, *, commit: str | None = None, at: str = "") -> Offer:
    """By commit or else by time, and never by number, which a sync can give to another version."""
    option = ("--version", commit[:12]) if commit else ("--at", at)
    return Offer(_about(root, "restore", node, *option), {"node": node, "commit": commit, "at": at})


def resolve(root: Path, node: str) -> Offer:
    """The line keeps both readings, which loses no text."""
    return Offer(_about(root, "resolve", node, "--keep", "both"), {"node": node})


def decide(root: Path, command: str, proposal: str, tip: str | None) -> Offer:
    """The line names the `tip` that was shown, so it refuses whatever an agent adds before it is pasted."""
    option = ("--expect-commit", tip[:12]) if tip else ()
    return Offer(_about(root, command, proposal, *option), {"name": proposal})


def choice(run: Run) -> dict[str, Any]:
    """The arguments with which `undo` and its kin choose just this run."""
    if run.run is None:
        return {"commit": run.commit}
    if not run.shared:
        return {"of_run": run.run}
    since, until = (f"{each.astimezone(UTC):%Y-%m-%dT%H:%MZ}" for each in run.written)
    chosen = {
        "of_run": run.run,
        "of_writer": run.created_by,
        "author": run.author,
        "since": since,
        "until": until,
    }
    return {name: value for name, value in chosen.items() if value is not None}


def undo(root: Path, run: Run) -> Offer | None:
    """None for the pending hand edits, which no commit has."""
    if run.first_commit is None:
        return None
    if run.run is None:
        words = [run.first_commit[:12]]
    else:
        words = [word for name, value in choice(run).items() for word in (_UNDO_OPTIONS[name], value)]
    return Offer(_line(root, "undo", *words), {"commit": run.first_commit})
