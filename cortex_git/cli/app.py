"""The top-level command, which loads only the subcommand that is asked for."""

import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import Any, NoReturn

import click

from cortex_git.cli import commands
from cortex_git.cli.options import examples
from cortex_git.cli.output.failures import report_failure

# What other tools call our commands.
_ELSEWHERE = {
    "search": "query", "find": "query", "ls": "list", "cat": "show", "get": "show", "new": "add", "create": "add",
    "rm": "delete", "remove": "delete", "move": "mv", "rename": "mv", "revert": "undo", "pull": "sync", "push": "sync",
}  # fmt: skip

_PLACEHOLDERS = [
    ("NODE", "An id, path, file stem, title or alias, in any letter case."),
    ("T", 'A time (2024-01-15, "3 days ago", "last month"), a commit or a tag.'),
    ("V", "A version number or a commit id."),
]


class _Cortex(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(commands.MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in commands.MODULES:
            return None
        module = import_module(f"{commands.__name__}.{commands.MODULES[cmd_name]}")
        defined = (each for each in vars(module).values() if isinstance(each, click.Command))
        return next(each for each in defined if each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in commands.MODULES and not ctx.resilient_parsing:
            # Click suggests only commands that are already loaded.
            from difflib import get_close_matches

            known = _ELSEWHERE | {name: name for name in commands.MODULES}
            guess = "".join(
                f" Did you mean '{known[name]}'?" for name in get_close_matches(args[0], known, 1)
            )
            ctx.fail(f"No such command '{args[0]}'.{guess}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = dict(commands.SECTIONS)
        everyday = {name: self.get_command(ctx, name) for name in others.pop("Everyday")}
        with formatter.section("Everyday commands"):
            formatter.write_dl(
                [(name, each.get_short_help_str(80)) for name, each in everyday.items() if each]
            )
        with formatter.section("More commands (`cortex COMMAND --help` explains each)"):
            formatter.write_dl([(section, ", ".join(names)) for section, names in others.items()])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands before the options, where click would list them after."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("In the help of a command"):
            formatter.write_dl(_PLACEHOLDERS)
        super().format_epilog(ctx, formatter)

    def main(self, args: Sequence[str] | None = None, *rest: Any, **extra: Any) -> NoReturn:
        args = sys.argv[1:] if args is None else args
        try:
            status = super().main(args, *rest, **{**extra, "standalone_mode": False})
        except Exception as error:
            # Read from the words as typed, since wrong usage stops the parser before it reaches --json.
            status = report_failure(error, as_json="--json" in takewhile("--".__ne__, args))
        sys.exit(status or 0)


@click.group(
    cls=_Cortex,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "cortex init notes && cd notes",
        'cortex add "Authentication" -c "We use cookies." --tag security',
        'cortex update authentication -c "We use JWTs."',
        "cortex query cookies --ever",
        'cortex list --at "last month"',
    ),
)
@click.option(
    "-C",
    "base",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="The base to use. Default: $CORTEX_REPO, the base around this folder, or ~/cortex-notes.",
)
@click.version_option(package_name="cortex-git", message="cortex %(version)s")
@click.pass_context
def cortex(ctx: click.Context, base: str | None) -> None:
    """A knowledge base that remembers every state it has been in.

    A base is a folder of markdown files in git, and a node is one note in it.
    """
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())
