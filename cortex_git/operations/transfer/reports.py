"""What an import or an export says that it did."""

from typing import NamedTuple


class Remark(NamedTuple):
    """A table, column, file or node of the source, and what became of it."""

    item: str
    message: str


class ImportReport(NamedTuple):
    """What an import added, or would add. `run` is None if nothing was written.

    `skipped` counts rows that change nothing, and `present` the versions that the base had already. `kept`
    lists what the base has its own state of, `left_out` what was not understood, and `adjusted` what came in
    under another name or time.
    """

    source: str
    kind: str
    run: str | None
    nodes: int
    versions: int
    links: int
    attachments: int
    skipped: int
    present: int
    kept: list[Remark]
    left_out: list[Remark]
    adjusted: list[Remark]


class ExportReport(NamedTuple):
    """What an export wrote. `at` is the moment as people read it, and `adjusted` lists suffixed files."""

    destination: str
    format: str
    at: str
    nodes: int
    versions: int
    attachments: int
    adjusted: list[Remark]
