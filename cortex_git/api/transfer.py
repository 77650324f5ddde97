"""The methods that bring a memory in and take it out."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from cortex_git.api.base import OpenBase, resolved
from cortex_git.when import When

if TYPE_CHECKING:
    from cortex_git.operations.transfer.reports import ExportReport, ImportReport


class Transfers(OpenBase):
    def import_from(self, source: str | os.PathLike[str], *, dry_run: bool = False) -> ImportReport:
        """Add what is new in a SQLite database, a JSON Lines file or a folder of markdown, as one run."""
        from cortex_git.operations.transfer import importing

        return importing.run(self._store, resolved(source), dry_run=dry_run)

    def export(
        self,
        destination: str | os.PathLike[str],
        *,
        at: When | None = None,
        format: str | None = None,
        force: bool = False,
    ) -> ExportReport:
        """Write the base as it was `at` a moment: as "markdown", or with its history as "jsonl" or "sqlite".

        Without `format` the name decides. Only `force` overwrites a file.
        """
        from cortex_git.operations.transfer import exporting

        return exporting.run(self._store, resolved(destination), at, format, force)
