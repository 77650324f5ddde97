"""The commands that search: query, related and semantic."""

import re
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.hits import hit_lines
from cortex_git.cli.output.terminal import counted, report
from cortex_git.cli.output.versions import as_of

_words = click.option("--words", is_flag=True, help="Leave out the model that `cortex semantic on` set up.")


@click.command(
    # People search for `--no-verify` and `-march`, so a word that is no option of ours is part of the query.
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    epilog=options.examples(
        "cortex query how long do tokens last",
        "cortex query '\"session cookie\" deploy*' --at 2024-03",
        "cortex query cookies --ever --tag security",
    ),
)
@click.argument("typed", metavar="TEXT", nargs=-1, required=True)
@options.at
@click.option("--ever", is_flag=True, help="Search every version there has been.")
@_words
@options.filters(default_limit=10)
@options.as_json
@click.pass_context
def query(
    ctx: click.Context, /, typed: tuple[str, ...], at: str | None, ever: bool, as_json: bool, **more: Any
) -> None:
    """Search the nodes, as they are or as they were.

    Words are stemmed and optional, and nodes that have them all come first. A "quoted phrase" is required,
    and word* is a prefix. Links between nodes, and dates named in the text, count too.
    """
    if typed == ("-h",):
        click.echo(ctx.get_help())
        return
    if len(typed) > 1 and (stray := next((word for word in typed if re.fullmatch(r"--\w\S*", word)), None)):
        ctx.fail(f"No such option '{stray}'. To search for it, put the whole query in quotes.")
    options.at_most_one({"--at": at, "--ever": ever})
    kb, text = open_base(), " ".join(typed)
    hits = kb.query(text, at=at, ever=ever, **more)
    empty = "Nothing matches." if ever else "Nothing matches. With --ever, every version is searched."
    report(hits, as_json, as_of(kb, at, hit_lines(hits, text)), empty=empty)


@click.command(epilog=options.examples("cortex related authentication", "cortex related k3f9a2 --at 2024-03"))
@options.node()
@options.at
@_words
@options.filters(default_limit=10)
@options.as_json
def related(node: str, at: str | None, as_json: bool, **more: Any) -> None:
    """List the nodes that say most nearly the same as one."""
    kb = open_base()
    hits = kb.related(node, at=at, **more)
    report(hits, as_json, as_of(kb, at, hit_lines(hits)), empty="No other node is like it.")


@click.command(
    epilog=options.examples("cortex semantic on", "cortex semantic on ~/models/minilm", "cortex semantic off")
)
@click.argument("state", type=click.Choice(["on", "off", "status"]), default="status")
@click.argument("model", required=False)
@click.option("--model", "named", metavar="MODEL", help="The same as the argument.")
@click.option("--history", is_flag=True, help="Embed past versions now, and not when first searched.")
@options.as_json
@click.pass_context
def semantic(
    ctx: click.Context, state: str, model: str | None, named: str | None, history: bool, as_json: bool
) -> None:
    """Search by meaning too, with a model on this machine.

    `on` embeds the nodes, and goes on where it was interrupted. MODEL is a folder, or a name to fetch from the
    Hugging Face hub. The setting belongs to this clone, and is not synced.
    """
    options.at_most_one({"MODEL": model, "--model": named})
    if state != "on" and (model or named or history):
        ctx.fail("A model and --history go with `semantic on`.")
    kb = open_base()
    if state == "on":
        now = kb.semantic_on(model or named, history=history)
    else:
        now = kb.semantic_off() if state == "off" else kb.semantic_status()
    line = "Searching by words alone."
    if now.model:
        done = f"{now.nodes - now.waiting:,} of {counted(now.nodes, 'node')}"
        line = f"Searching by words and meaning, with {now.model}: {done} embedded."
    report(now, as_json, [[line]])
