"""The arguments and options that several commands share, named as the library's keywords are."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from cortex_git import Cortex
from cortex_git.cli.opening import from_here, named_folder
from cortex_git.errors import CortexError

F = TypeVar("F", bound=Callable[..., Any])


def examples(*lines: str) -> str:
    """The `epilog` of a command's help."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """One decorator that adds several options, in the order given."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def at_most_one(given: dict[str, object]) -> None:
    """Refuse options that exclude each other, given as `{"--name": value}`."""
    used = [name for name, value in given.items() if value is not None and value is not False]
    if len(used) > 1:
        click.get_current_context().fail(f"{' and '.join(used)} cannot be used together.")


def pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """The callback of a repeatable KEY=VALUE option."""
    found = {}
    for each in values:
        key, equals, value = each.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"'{each}' is not KEY=VALUE.")
        found[key] = value
    return found


def _complete_node(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    import shlex

    try:
        with Cortex.open(named_folder(ctx)) as kb:
            names = [name for name in kb.complete(prefix) if name.isprintable()]
    except CortexError:
        return []
    # Bash inserts a candidate as it is; the other shells quote it themselves.
    return list(map(shlex.quote, names)) if os.environ.get("_CORTEX_COMPLETE") == "bash_complete" else names


def path_here(ctx: click.Context, param: click.Parameter, typed: str | None) -> str | None:
    """The callback of a node or a path that may start in the current folder."""
    # At the top of the base, the library reads any path that does not pass through the folder above.
    if typed and (found := from_here(ctx, typed)) and (found[0] != Path.cwd() or ".." in Path(typed).parts):
        return str(found[1]) + os.sep * typed.endswith(("/", os.sep))
    return typed


def _folder_here(ctx: click.Context, param: click.Parameter, typed: str | None) -> str | None:
    found = from_here(ctx, typed)
    return found[1].relative_to(found[0]).as_posix() if found else typed


def node(name: str = "node", *, required: bool = True) -> Callable[[F], F]:
    """A NODE argument, which the shell completes."""
    return click.argument(name, required=required, callback=path_here, shell_complete=_complete_node)


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
at = click.option("--at", metavar="T", help="As things stood at this time, commit or tag.")


def limit(default: int) -> Callable[[F], F]:
    """Passes `limit`, where 0 means all."""
    return click.option(
        "--limit",
        metavar="N",
        type=click.IntRange(min=0),
        default=default,
        help=f"Show at most N; 0 for all. Default: {default or 'all'}.",
    )


def filters(*, default_limit: int) -> Callable[[F], F]:
    """Passes `tags`, `status`, `where`, `folder` and `limit`."""
    return together(
        click.option("--tag", "tags", metavar="X", multiple=True, help="Only with this tag. Repeatable."),
        click.option("--status", metavar="S", help="Only with this status."),
        click.option(
            "--where",
            metavar="KEY=VALUE",
            multiple=True,
            callback=pairs,
            help="Only with this field. Repeatable.",
        ),
        click.option(
            "--folder", metavar="DIR", callback=_folder_here, help="Only beneath this folder of the base."
        ),
        limit(default_limit),
    )


# Passes `no_verify` and `allow_secret`.
waivers = together(
    click.option("--no-verify", is_flag=True, help="Skip git's pre-commit and commit-msg hooks."),
    click.option("--allow-secret", is_flag=True, help="Commit text that looks like a credential."),
)


def writing(*, by: str = "user") -> Callable[[F], F]:
    """Passes the keys of `WriteOptions`."""
    return together(
        click.option(
            "--by",
            "created_by",
            metavar="LABEL",
            envvar="CORTEX_BY",
            default=by,
            help=f"Who is writing. Default: $CORTEX_BY, or {by}.",
        ),
        click.option(
            "--run",
            metavar="LABEL",
            envvar="CORTEX_RUN",
            help="Group this write with others. Default: $CORTEX_RUN.",
        ),
        click.option("-m", "--message", metavar="MESSAGE", help="Why, for the history."),
        waivers,
    )
