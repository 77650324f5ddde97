"""Guessing when a note without a history was made."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cortex_git import when
from cortex_git.notes.tools import CREATION_KEYS


def made_at(file: Path, metadata: Mapping[str, Any]) -> int:
    """Return what its frontmatter says, or else when its file was last saved. Never in the future."""
    fields = {re.sub("[-_ ]", "", name.lower()): value for name, value in metadata.items()}
    if isinstance(fields.get("date"), dict):
        # MkDocs' blog posts have their dates under one key.
        fields["date"] = fields["date"].get("created")
    stated = (when.guess(fields.get(name)) for name in CREATION_KEYS)
    now = when.now()
    saved = min(os.stat(file).st_mtime_ns // 1000, now)
    return next((time for time in stated if time is not None and time <= now), saved)
