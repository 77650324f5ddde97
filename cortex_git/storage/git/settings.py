"""Git's settings, as git itself reads them: with every include, and with what the environment adds."""

from __future__ import annotations

import os
import re
import time

from cortex_git.errors import StorageError
from cortex_git.storage.git.process import Git
from cortex_git.storage.location import Location

# Git does not name a file of settings that does not exist yet, so a new one is noticed only after this long.
TRUSTED_SECONDS = 2.0
_ENVIRONMENT = (
    *("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"),
)
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "": False}


class GitSettings:
    """The settings of one repository. Git is asked again when one of their files has changed.

    A name has the form `section.key`, in any letter case.
    """

    def __init__(self, location: Location, git: Git) -> None:
        self._location = location
        self._git = git
        self._values: dict[str, str] = {}
        self._files: list[str] = []
        self._state: list[object] = []
        self._expires = 0.0

    def get(self, name: str) -> str | None:
        """Return a setting's text, or None if it is not set."""
        return self.all().get(name.lower())

    def flag(self, name: str) -> bool | None:
        """Return a yes-or-no setting, or None if it is not set."""
        if (value := self.get(name)) is None:
            return None
        if re.fullmatch(r"[-+]?\d+[kmgKMG]?", value):
            return bool(re.search("[1-9]", value))
        if value.lower() not in _WORDS:
            raise StorageError(f"git's setting {name} is {value!r}", "set it to true or false")
        return _WORDS[value.lower()]

    def all(self) -> dict[str, str]:
        """Return the last value of each setting. The same object is returned until git is asked again."""
        if time.monotonic() > self._expires or self._state != self._current_state():
            self._read()
        return self._values

    def _read(self) -> None:
        fields = self._git.entries("config", "--list", "--show-origin", "-z")
        home = os.environ.get("HOME") or os.path.expanduser("~")
        files = {
            os.environ.get("GIT_CONFIG_GLOBAL") or os.path.join(home, ".gitconfig"),
            os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "git", "config"),
            os.path.join(self._location.git_dir, "config.worktree"),
        }
        self._values = {}
        for origin, setting in zip(fields[::2], fields[1::2], strict=False):
            name, value = _name_and_value(setting)
            self._values[name] = value
            if origin.startswith("file:"):
                files.add(os.path.join(self._location.work, origin.removeprefix("file:")))
        if any(name.startswith("includeif.onbranch:") for name in self._values):
            files |= {os.path.join(self._location.git_dir, name) for name in ("HEAD", "reftable/tables.list")}
        self._files = list(files)
        self._state, self._expires = self._current_state(), time.monotonic() + TRUSTED_SECONDS

    def _current_state(self) -> list[object]:
        return [*map(os.environ.get, _ENVIRONMENT), *map(file_state, self._files)]


def listed(git: Git, *options: str) -> list[tuple[str, str]]:
    """Return each name and value that `git config --list` gives with these options, in order."""
    return list(map(_name_and_value, git.entries("config", *options, "--list", "-z")))


def _name_and_value(entry: str) -> tuple[str, str]:
    name, has_value, value = entry.partition("\n")
    return name, value if has_value else "true"


def file_state(file: str) -> tuple[int, int, int] | None:
    """What changes when a file does. It follows a symlink, which files of settings often are."""
    try:
        facts = os.stat(file)
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns
