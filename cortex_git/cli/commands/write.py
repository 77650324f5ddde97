"""The commands that change nodes by name: add, today, update, edit, delete and restore."""

import shlex
import sys
from typing import Any

import click

from cortex_git.cli import content, options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.commits import report_commit
from cortex_git.cli.output.terminal import report, split_lines
from cortex_git.cli.output.versions import as_of, written
from cortex_git.errors import InvalidInput
from cortex_git.notes.edit import typed


def _typed_pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    return {key: typed(text) for key, text in options.pairs(ctx, param, values).items()}


def _given_text(text: str | None, file: str | None) -> str | None:
    options.at_most_one({"-c": text, "--file": file})
    return text if file is None else content.read(file)


_text = options.together(
    click.option("-c", "--content", "text", metavar="TEXT", help="The whole content."),
    click.option(
        "--file",
        metavar="F",
        type=click.Path(allow_dash=True),
        help="Read the content from F; - for standard input.",
    ),
)
_fields = options.together(
    click.option("--status", metavar="S", help="Set the status."),
    click.option(
        "--set",
        "metadata",
        metavar="K=V",
        multiple=True,
        callback=_typed_pairs,
        help="Set a field. Repeatable.",
    ),
)
_date = click.option("--date", metavar="T", help="Backdate the write to the start of T.")
_truth = options.together(
    click.option("--true-from", metavar="T", help="The fact is true from the start of T, past or future."),
    click.option("--true-until", metavar="T", help="The fact stops being true at the start of T."),
)
_expect = click.option(
    "--expect-version", "expected_version", metavar="V", help="Refuse if the node is no longer at version V."
)


@click.command(
    cls=options.TakesText,
    epilog=options.examples(
        'cortex add "Authentication" -c "We use cookies." --tag security --set owner=platform',
        'git log -5 | cortex add "Release notes" --folder releases',
    ),
)
@click.argument("title")
@_text
@click.option("--tag", "tags", metavar="X", multiple=True, help="Add a tag. Repeatable.")
@_fields
@click.option("--path", callback=options.path_here, metavar="P", help="The file's path in the base.")
@click.option(
    "--folder",
    metavar="DIR",
    callback=options.path_here,
    help="The folder in the base, where cortex names the file.",
)
@_date
@_truth
@options.writing()
@options.as_json
def add(title: str, text: str | None, file: str | None, as_json: bool, **given: Any) -> None:
    """Create a node.

    Without -c or --file, the content comes from your editor on a terminal, and otherwise from standard input.
    """
    options.at_most_one({"--path": given["path"], "--folder": given["folder"]})
    text = _given_text(text, file)
    kb = open_base(create=True)
    if text is None and sys.stdin.isatty():
        with content.editor() as edit:
            text = content.decode(edit(b""), "what the editor saved")
            if not text.strip():
                raise InvalidInput(
                    "nothing was written, so nothing was added", 'for an empty node, use -c ""'
                )
            node = kb.create_node(title, text, **given)
    else:
        node = kb.create_node(title, content.read("-") if text is None else text, **given)
    report(node, as_json, [written(node)])


@click.command(
    epilog=options.examples(
        'cortex update authentication --replace "cookies" "JWTs" -m "The app has no cookie jar"',
        'cortex update authentication --append "Tokens last 15 minutes." --expect-version 2',
        "cortex update authentication --status active --tag backend --unset owner",
        "cortex update --all --where owner=ada --folder runbooks --set owner=bo --dry-run",
    )
)
@options.node(required=False)
@click.option("--all", "every", is_flag=True, help="Change every node that --where and --folder select.")
@options.where
@options.folder
@options.dry_run
@click.option("--title", metavar="X", help="Set the title.")
@_text
@click.option("--append", metavar="TEXT", help="Add text at the end; - for standard input.")
@click.option("--replace", metavar="OLD NEW", nargs=2, help="Replace text that occurs once.")
@click.option("--tag", "add_tags", metavar="X", multiple=True, help="Add a tag. Repeatable.")
@click.option("--untag", "remove_tags", metavar="X", multiple=True, help="Remove a tag. Repeatable.")
@_fields
@click.option("--unset", metavar="K", multiple=True, help="Remove a field. Repeatable.")
@_expect
@_date
@_truth
@options.writing()
@options.as_json
def update(
    node: str | None, every: bool, text: str | None, file: str | None, as_json: bool, **given: Any
) -> None:
    """Change a node's content or fields, and nothing else in its file.

    With --all, only --where and --folder select: --tag and --status set, as they do for one node.
    """
    fail = click.get_current_context().fail
    selection = {name: given.pop(name) for name in ("where", "folder", "dry_run")}
    own = {name: given.pop(name) for name in ("title", "expected_version")}
    if every:
        for_one = {"NODE": node, "-c": text, "--file": file, "--title": own["title"]}
        for name, value in (for_one | {"--expect-version": own["expected_version"]}).items():
            options.at_most_one({"--all": every, name: value})
        if not (selection["where"] or selection["folder"]):
            fail("--all needs --where or --folder, which alone select. `--folder .` is the whole base.")
    elif node is None:
        fail("Name a NODE, or give --all with --where or --folder.")
    elif any(selection.values()):
        fail("--where, --folder and --dry-run need --all.")
    options.at_most_one({"--file -": file == "-", "--append -": given["append"] == "-"})
    text = _given_text(text, file)
    if given["append"] == "-":
        given["append"] = content.read("-")
    if node is None:
        report_commit(open_base().update_nodes(**selection, **given), as_json)
        return
    updated = open_base().update_node(node, content=text, **own, **given)
    report(updated, as_json, [written(updated)])


@click.command(
    cls=options.TakesText,
    epilog=options.examples(
        'cortex today "Moved the last table to Postgres."', "git log -3 | cortex today -"
    ),
)
@click.argument("text", default="")
@options.dry_run
@options.writing()
@options.as_json
def today(text: str, as_json: bool, **given: Any) -> None:
    """Add to the day's note, or make it.

    It lies where Obsidian's or Logseq's settings put it, and starts from their template. TEXT may be - for
    standard input. Without TEXT, the note is shown.
    """
    node = open_base(create=not given["dry_run"]).today(content.read("-") if text == "-" else text, **given)
    if given["dry_run"] and not as_json:
        report_commit([node], as_json)
    else:
        report(
            node, as_json, [written(node), *([line] for line in split_lines("" if text else node.content))]
        )


@click.command(
    epilog=options.examples("cortex edit authentication", 'EDITOR="code --wait" cortex edit roadmap')
)
@options.node()
@options.writing()
@options.as_json
def edit(node: str, as_json: bool, **write: Any) -> None:
    """Open a node in $VISUAL or $EDITOR, and commit what you save."""
    kb = open_base()
    with content.editor() as editor:
        edited = kb.edit_node(node, editor, **write)
    report(edited, as_json, [written(edited)])


@click.command(epilog=options.examples('cortex delete "old runbook" -m "The server is gone"'))
@options.node()
@_expect
@options.writing()
@options.as_json
def delete(node: str, as_json: bool, **given: Any) -> None:
    """Delete a node, keeping its history."""
    gone = open_base().delete_node(node, **given)
    way_back = f"`cortex restore {shlex.quote(gone.id)}` brings it back."
    report(gone, as_json, [written(gone), [way_back]])


@click.command(
    epilog=options.examples(
        "cortex restore authentication --version 3",
        "cortex restore roadmap --at yesterday",
        'cortex restore --folder runbooks --at "last friday" --dry-run',
    )
)
@options.node(required=False)
@options.folder
@options.dry_run
@click.option("--version", metavar="V", help="The version to bring back.")
@click.option("--at", metavar="T", help="Bring back the version of this time, commit or tag.")
@options.writing()
@options.as_json
def restore(
    node: str | None,
    folder: str | None,
    dry_run: bool,
    version: str | None,
    at: str | None,
    as_json: bool,
    **write: Any,
) -> None:
    """Bring back an old version, or a deleted node, as a new version.

    A deleted node needs neither --version nor --at. With --folder, all of it becomes what it was --at a time, so
    the nodes that were made there since are deleted.
    """
    fail = click.get_current_context().fail
    options.at_most_one({"--version": version, "--at": at})
    options.at_most_one({"NODE": node, "--folder": folder})
    if node is None:
        if folder is None or at is None:
            fail("Name a NODE, or give --folder and --at.")
        report_commit(open_base().restore_folder(folder, at=at, dry_run=dry_run, **write), as_json)
        return
    if dry_run:
        fail("--dry-run needs --folder; `cortex diff` compares a node's versions.")
    kb = open_base()
    # Described first, because the write moves what HEAD~1 and a branch's name mean.
    heading = list(as_of(kb, at, []))
    restored = kb.restore_node(node, version, at=at, **write)
    report(restored, as_json, [*heading, written(restored)])
