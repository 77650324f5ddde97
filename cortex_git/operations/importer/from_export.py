"""Reading a version out of one of our own exports."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from cortex_git.errors import InvalidInput
from cortex_git.notes.parse import decode
from cortex_git.operations.importer import fields
from cortex_git.operations.importer.staging import Staging, State


def exported_version(
    record: Mapping[str, Any], raw: object, staging: Staging, where: str
) -> tuple[State, bytes | None]:
    """Return an exported version and its bytes, which a deletion does not have."""
    labels = ("lineage", "id", "title", "path", "created_by", "author", "message", "commit")
    given = {name: fields.text(record.get(name)) for name in labels}
    if not re.fullmatch("[a-z0-9]{4,40}", lineage := given["lineage"] or ""):
        raise InvalidInput("its lineage is missing, or is not 4 to 40 small letters and digits")
    if given["path"] is None:
        raise InvalidInput("it has no path")
    if record.get("deleted"):
        raw = None
    elif not isinstance(raw, bytes):
        raise InvalidInput("it has no bytes, and is no deletion")
    elif isinstance(content := record.get("content"), str) and not decode(raw).endswith(content):
        staging.leave_out(where, "its content differs from its exact bytes, which are what is imported")
    state = State(
        lineage,
        given["id"],
        given["title"] or "",
        fields.instant(record.get("valid_from"), "valid_from"),
        given["path"],
        (given["created_by"] or "import").strip(),
        author=given["author"],
        message=given["message"],
        commit=given["commit"],
        restores=record.get("change") == "restored",
        exported=True,
    )
    return state, raw
