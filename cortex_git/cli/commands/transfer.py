"""The commands that bring a memory in and take it out: import and export."""

import tempfile
from collections.abc import Iterator, Sequence

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.terminal import Line, Styled, abridged, counted, report
from cortex_git.errors import BaseNotFound
from cortex_git.reports import ExportReport, ImportReport, Remark


def _remarks(heading: str, remarks: Sequence[Remark]) -> Iterator[Line]:
    if remarks:
        yield []
        yield [Styled(heading, "notable")]
    yield from abridged([[Styled(item, "strong"), ": ", message] for item, message in remarks])


def _counts(**numbers: int) -> str:
    return ", ".join(counted(number, noun) for noun, number in numbers.items() if number)


def _import_lines(done: ImportReport, dry_run: bool) -> Iterator[Line]:
    added = _counts(node=done.nodes, version=done.versions, link=done.links, attachment=done.attachments)
    verb = "Would import" if dry_run else "Imported"
    yield [f"{verb} {added} from " if added else "Nothing new in ", Styled(done.source, "strong"), "."]
    if done.present:
        yield [f"The base has {counted(done.present, 'version')} of it already."]
    if done.skipped:
        yield [f"Skipped {counted(done.skipped, 'row')} that changed nothing."]
    if done.run:
        yield [f"`cortex undo --run {done.run}` takes it back."]
    yield from _remarks("Kept as the base has it", done.kept)
    yield from _remarks("Left out", done.left_out)
    yield from _remarks("Adjusted", done.adjusted)


@click.command(
    "import",
    epilog=options.examples(
        "cortex import memory.db --dry-run", "cortex import memory.jsonl", "cortex import ~/vault"
    ),
)
@click.argument("source", type=click.Path(readable=False))
@click.option("--dry-run", is_flag=True, help="Count what would come in, and change nothing.")
@options.waivers
@options.as_json
def import_(source: str, dry_run: bool, as_json: bool, **waivers: bool) -> None:
    """Bring in an existing memory, with its history.

    SOURCE is a SQLite database with a `nodes` table, the MCP memory server's file, a folder of markdown, or
    an export. It comes in whole or not at all, and a second import adds only what is new.
    """
    try:
        kb = open_base()
    except BaseNotFound:
        if dry_run:
            raise
        # The default base is made only for a source that has proved fit to import.
        with tempfile.TemporaryDirectory() as scratch, Cortex.init(scratch) as empty:
            empty.import_from(source, dry_run=True, **waivers)
        kb = open_base(create=True)
    done = kb.import_from(source, dry_run=dry_run, **waivers)
    report(done, as_json, _import_lines(done, dry_run))


def _export_lines(done: ExportReport) -> Iterator[Line]:
    versions = 0 if done.format == "markdown" else done.versions
    written = _counts(node=done.nodes, version=versions, attachment=done.attachments) or "0 nodes"
    moment = "" if done.at == "now" else f", as of {done.at},"
    yield [f"Exported {written}{moment} to ", Styled(done.destination, "strong"), "."]
    yield from _remarks("Adjusted", done.adjusted)


@click.command(
    epilog=options.examples(
        'cortex export ../last-year --at "last year"',
        "cortex export ../backup.jsonl",
        "cortex export ../notes.db",
    )
)
@click.argument("destination", metavar="DEST", type=click.Path(readable=False))
@options.at
@options.true_at
@click.option(
    "--format",
    type=click.Choice(["markdown", "jsonl", "sqlite"]),
    help="Default: by the name's ending (.jsonl, .db, .sqlite), or else markdown.",
)
@click.option("--force", is_flag=True, help="Overwrite files that are in the way.")
@options.as_json
def export(
    destination: str, at: str | None, true_at: str | None, format: str | None, force: bool, as_json: bool
) -> None:
    """Write the base out as a folder, JSON Lines or SQLite.

    A folder holds one moment. The other two hold every version up to it, and can be imported again.
    """
    done = open_base().export(destination, at=at, true_at=true_at, format=format, force=force)
    report(done, as_json, _export_lines(done))
