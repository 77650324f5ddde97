"""Where a base lies: its folder, the repository around it, and the settings in its config file."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from cortex_git.errors import BaseNotFound, InvalidPath, StorageError
from cortex_git.hints import Command, Hint

CONFIG_FILE = ".cortex.toml"
FORMAT = 1


class Settings(NamedTuple):
    """What the config file says about new nodes."""

    folder: str = "nodes/%Y-%m"
    names: str = "slug"

    def render(self) -> bytes:
        return (
            f"format = {FORMAT}\n\n"
            "# Where new nodes go; %Y, %m and %d stand for the date.\n"
            f'folder = "{self.folder}"\n'
            '# How their files are named: "slug" (key-rotation.md) or "title" (Key Rotation.md).\n'
            f'names = "{self.names}"\n'
        ).encode()


class Location(NamedTuple):
    """A base's folder `root`, at or below the top of the work tree `work`.

    With a `scope`, such as "agents/", only the files beneath that folder of the base are ever seen.
    """

    root: Path
    work: Path
    git_dir: Path
    scope: str = ""

    @property
    def prefix(self) -> str:
        """What turns a path in the base into a path in the repository."""
        return "".join(f"{part}/" for part in self.root.parts[len(self.work.parts) :])

    @property
    def common_dir(self) -> Path:
        """The git directory that all linked work trees share."""
        pointer = self.git_dir / "commondir"
        return _follow(pointer, "") if pointer.exists() else self.git_dir

    @property
    def state_dir(self) -> Path:
        return self.git_dir / "cortex"

    @property
    def trial_file(self) -> Path:
        """The journal that lists the files which are changed only for a hook to see."""
        return self.git_dir / "cortex-trial"

    def narrowed(self, folder: str | None) -> Location:
        """Return the same base, with `folder` as its scope. A name that is often built from user input must not
        widen it, so an empty one and `..` are refused.
        """
        if folder is None:
            return self._replace(scope="")
        hint = "give a folder in the base, such as agents, or none to open it all"
        if ".." in Path(folder).parts or os.path.basename(folder) == "." or "\0" in str(folder):
            raise InvalidPath(f"{folder!r} leads out of the folder that it names", hint)
        inside = self.relative(self.root / folder)
        if os.path.isabs(inside):
            raise InvalidPath(f"{folder} is outside the base", hint)
        if inside == "." or not inside.strip():
            raise InvalidPath(f"{folder!r} names no folder in the base", hint)
        return self._replace(scope=f"{inside}/")

    def relative(self, typed: str | os.PathLike[str]) -> str:
        """Return a typed path with forward slashes, and relative to the base if it is absolute and leads into it."""
        path = Path(os.path.normpath(typed))
        if path.is_absolute() and "\0" not in str(path):
            # The way to the base may pass through symlinks, though nothing in the base may.
            for above in reversed((path, *path.parents)):
                if (real := Path(os.path.realpath(above))).is_relative_to(self.root):
                    return (real / path.relative_to(above)).relative_to(self.root).as_posix()
        return path.as_posix()

    def config(self) -> dict[str, Any]:
        """Return the keys of the base's config file, or none in a repository that is no base."""
        file = self.root / CONFIG_FILE
        try:
            keys = dict(parse_config(file.read_bytes()))
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise StorageError(f"{file} cannot be read: {error}", "mend it in an editor") from error
        version = keys.get("format")
        if type(version) is not int or version < 1:
            raise StorageError(f"{file} names no format", f"add the line `format = {FORMAT}`")
        if version > FORMAT:
            raise StorageError(
                f"this base has format {version}, and this release reads format {FORMAT}", "upgrade cortex"
            )
        return keys

    def settings(self) -> Settings:
        keys = self.config()
        settings = Settings(**{name: keys[name] for name in Settings._fields if name in keys})
        if not isinstance(settings.folder, str) or settings.names not in ("slug", "title"):
            raise StorageError(
                f"{self.root / CONFIG_FILE} has a setting that cannot be used",
                '`folder` is a path in quotes, and `names` is "slug" or "title"',
            )
        return settings


@lru_cache(maxsize=1)
def parse_config(data: bytes) -> dict[str, Any]:
    """Return the keys in a config file's bytes, which must not be changed. Raises ValueError if they are no TOML."""
    import tomllib

    return tomllib.loads(data.decode("utf-8-sig"))


def absolute(path: str | os.PathLike[str]) -> Path:
    """Return a typed path, which need not be in a base, with `~` and symlinks resolved."""
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise InvalidPath(f"{os.fspath(path)!r} is no path", "name a file or a folder")
    return Path(os.path.realpath(os.path.expanduser(path)))


def default_root() -> Path:
    """Return the folder of the base that is used where none is named or found."""
    return Path.home() / "cortex-notes"


def chosen_folder(named: str | os.PathLike[str] | None) -> Path | None:
    """The folder that the caller, the environment or a config file above us points to."""
    named = named or os.environ.get("CORTEX_REPO")
    if named:
        folder = Path(os.path.realpath(os.path.expanduser(named)))
        # A project's other work trees have no folder of their own for a base that is on its own branch.
        if not os.path.exists(folder) and (project := in_repository(folder)):
            git_dir, home = own_branch_places(project)
            return home if os.path.exists(git_dir) else folder
        return folder
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / CONFIG_FILE).exists()), None)


def in_repository(folder: Path) -> Location | None:
    """Take `folder` itself as a base's root, if some work tree holds it."""
    for work in (folder, *folder.parents):
        entry = work / ".git"
        git_dir = _follow(entry, "gitdir:") if entry.is_file() else entry
        if (git_dir / "HEAD").exists():
            return Location(folder, work, git_dir)
        if entry.is_file():
            raise StorageError(f"{entry} points to {git_dir}, which is no repository", "mend that path")
    return None


def own_branch_places(project: Location) -> tuple[Path, Path]:
    """Return the git directory and the folder that `init --branch` gives a folder in any of a project's work trees."""
    common, name = project.common_dir, project.prefix.rstrip("/").replace("%", "%25").replace("/", "%2F")
    git_dir = common / "cortex-bases" / f"{name}.git"
    if project.git_dir == common:
        return git_dir, project.root
    # A bare repository has no first work tree, and any other may be removed.
    return git_dir, common.parent / project.prefix if common.name == ".git" else git_dir.with_name(name)


def locate(folder: Path) -> Location:
    """The base that `folder` is in, or else `folder` as a base that can only be read."""
    if not folder.is_dir():
        raise BaseNotFound(
            f"there is no folder {folder}", Hint("check the path, or make a base with ", Command("init"))
        )
    found = in_repository(folder)
    if found is None:
        raise BaseNotFound(f"{folder} is not in a git repository", Hint("run ", Command("init"), " there"))
    above = (each for each in (folder, *folder.parents) if each.is_relative_to(found.work))
    location = found._replace(root=next((each for each in above if (each / CONFIG_FILE).exists()), folder))
    location.config()
    return location


def _follow(pointer: Path, label: str) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix(label).strip()).resolve()
