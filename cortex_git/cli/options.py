"""The arguments and options that several commands share, named as the library's keywords are."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from cortex_git import Cortex
from cortex_git.cli.opening import from_here, named_folder
from cortex_git.errors import CortexError, InvalidInput
from cortex_git.limits import BUDGET_CHARACTERS
from cortex_git.notes.fields import conditions

F = TypeVar("F", bound=Callable[..., Any])


class TakesText(click.Command):
    """A command whose argument may begin with a dash that begins no option, as in `- [ ]`, `->`, `-5` and `---`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = {name for each in self.params if not getattr(each, "is_flag", True) for name in each.opts}
        for place, word in enumerate([] if "--" in args else args):
            is_value = place > 0 and args[place - 1] in valued
            if word.startswith("-") and re.match(r"---|--?[^-A-Za-z]", word) and not is_value:
                return super().parse_args(ctx, [*args[:place], *args[place + 1 :], "--", word])
        return super().parse_args(ctx, args)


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


def _conditions(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    try:
        conditions(values)
    except InvalidInput as error:
        raise click.BadParameter(f"{error.message}; {error.hint}.") from None
    return values


def _names(ctx: click.Context, param: click.Parameter, typed: str | None) -> list[str]:
    return list(filter(None, map(str.strip, (typed or "").split(","))))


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
true_at = click.option(
    "--true-at", metavar="T", help="What was true at this time, whenever it was written down."
)
ever = click.option("--ever", is_flag=True, help="Search every version there has been.")
budget = click.option(
    "--budget",
    metavar="CHARS",
    type=click.IntRange(min=1),
    default=BUDGET_CHARACTERS,
    help=f"At most so many characters of text. Default: {BUDGET_CHARACTERS}.",
)
dry_run = click.option("--dry-run", is_flag=True, help="Only show what would change.")
where = click.option(
    "--where",
    metavar="COND",
    multiple=True,
    callback=_conditions,
    help="Only where a field is set (K), or passes K=V, K!=V, K<V, K<=V, K>V or K>=V. Repeatable.",
)
folder = click.option(
    "--folder", metavar="DIR", callback=_folder_here, help="Only beneath this folder of the base."
)
author = click.option("--author", metavar="NAME", help="Only what this git author changed.")

# Passes `sort` and `reverse`, and the fields of a `Layout`.
layout = together(
    click.option("--sort", metavar="KEY", help="Order by this field, or by title, path, changed or author."),
    click.option("--reverse", is_flag=True, help="Reverse the order."),
    click.option("--columns", metavar="A,B", callback=_names, help="Show these fields, named as for --sort."),
    click.option("--csv", "as_csv", is_flag=True, help="Print CSV."),
    click.option("--paths", is_flag=True, help="Print only the paths."),
    click.option("-0", "null", is_flag=True, help="Print only the paths, each ended by NUL, for `xargs -0`."),
)


def one_layout(given: dict[str, Any], as_json: bool) -> None:
    """Refuse the options of `layout` that exclude each other."""
    paths = given["paths"] or given["null"]
    at_most_one({"--json": as_json, "--csv": given["as_csv"], "--paths": paths})
    at_most_one({"--columns": given["columns"] or None, "--paths": paths})


def limit(default: int) -> Callable[[F], F]:
    """Passes `limit`, where 0 means all."""
    return click.option(
        "--limit",
        metavar="N",
        type=click.IntRange(min=0),
        default=default,
        help=f"Show at most N; 0 for all. Default: {default or 'all'}.",
    )


def filters(*, default_limit: int | None) -> Callable[[F], F]:
    """Passes the library's `FilterOptions`, and `limit` if it has a default."""
    return together(
        click.option("--tag", "tags", metavar="X", multiple=True, help="Only with this tag. Repeatable."),
        click.option("--status", metavar="S", help="Only with this status."),
        where,
        folder,
        click.option(
            "--not", "without", metavar="WORD", multiple=True, help="Only without this word. Repeatable."
        ),
        click.option("--since", metavar="T", help="Only what was changed from the start of T."),
        click.option("--until", metavar="T", help="Only what was changed up to the end of T."),
        author,
        *([] if default_limit is None else [limit(default_limit)]),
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
