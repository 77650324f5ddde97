"""Guessing when a note without a history was made."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cortex_git import when

_KEYS = ("created", "created_at", "date")


def made_at(file: Path, metadata: Mapping[str, Any]) -> int:
    """What its frontmatter says, or else when its file was last saved. Never in the future."""
    fields = {name.lower(): value for name, value in metadata.items()}
    stated = (when.guess(fields.get(name)) for name in _KEYS)
    now = when.now()
    saved = min(os.stat(file).st_mtime_ns // 1000, now)
    return next((time for time in stated if time is not None and time <= now), saved)
