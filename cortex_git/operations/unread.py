"""Counts the files that look like notes and are no nodes, so that none is left out in silence."""

from __future__ import annotations

import posixpath
from collections import Counter

from cortex_git.notes.paths import is_hidden
from cortex_git.notes.tools import UNREAD_ENDINGS
from cortex_git.storage.git import mentions
from cortex_git.store import Store


def count(store: Store) -> dict[str, int]:
    """Return how many files that are neither hidden nor ignored have each ending of another markup, such as ".org"."""
    location = store.location
    tracked = mentions.files_ending(store.git, UNREAD_ENDINGS, location.prefix + location.scope)
    paths = {*(path.removeprefix(location.prefix) for path in tracked), *store.scan.dirty}
    found = (path for path in paths if path.lower().endswith(UNREAD_ENDINGS) and not is_hidden(path))
    endings = (posixpath.splitext(path)[1].lower() for path in found if (location.root / path).is_file())
    return dict(sorted(Counter(endings).items()))
