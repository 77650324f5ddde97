"""The commands that search: query, recall, related and semantic."""

import re
from typing import Any

import click

from cortex_git import limits
from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.hits import hit_lines, passage_lines
from cortex_git.cli.output.listing import Layout, note_unknown
from cortex_git.cli.output.terminal import counted, note_rest, report
from cortex_git.cli.output.versions import as_of

_words = click.option("--words", is_flag=True, help="Leave out the model that `cortex semantic on` set up.")
_also = click.option("--or", "also", metavar="TEXT", multiple=True, help="Another wording. Repeatable.")
# People search for `--no-verify` and `-march`, so a word that is no option of ours is part of the query.
_ANY_WORDS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _text(ctx: click.Context, typed: tuple[str, ...]) -> str:
    """The words of a query as one text, unless they ask for help or hold a mistyped option."""
    if typed == ("-h",):
        click.echo(ctx.get_help())
        ctx.exit()
    if len(typed) > 1 and (stray := next((word for word in typed if re.fullmatch(r"--\w\S*", word)), None)):
        ctx.fail(f"No such option '{stray}'. To search for it, put the whole query in quotes.")
    return " ".join(typed)


@click.command(
    context_settings=_ANY_WORDS,
    epilog=options.examples(
        "cortex query how long do tokens last",
        "cortex query '\"session cookie\" deploy*' --at 2024-03",
        "cortex query cookies --ever --tag security",
    ),
)
@click.argument("typed", metavar="TEXT", nargs=-1, required=True)
@_also
@options.at
@options.true_at
@click.option("--ever", is_flag=True, help="Search every version there has been.")
@_words
@options.filters(default_limit=10)
@options.layout
@options.as_json
@click.pass_context
def query(
    ctx: click.Context, /, typed: tuple[str, ...], at: str | None, ever: bool, as_json: bool, **more: Any
) -> None:
    """Search the nodes, as they are or as they were.

    Words are stemmed and optional, and nodes that have them all come first. A "quoted phrase" is required,
    and word* is a prefix. Links between nodes, and dates named in the text, count too. tag:X, path:P and
    status:S are filters, where the base has such a one.
    """
    wordings = [_text(ctx, typed), *more.pop("also")]
    options.at_most_one({"--at": at, "--ever": ever})
    options.at_most_one({"--true-at": more["true_at"], "--ever": ever})
    options.one_layout(more, as_json)
    kb, layout = open_base(), Layout.taken_from(more)
    order = {name: more.pop(name) for name in ("sort", "reverse", "limit")}
    hits = kb.query(wordings, at=at, ever=ever, **order, **more)
    empty = "Nothing matches." if ever else "Nothing matches. With --ever, every version is searched."
    if layout.is_plain:
        layout.write_plain(hits)
    else:
        lines = layout.table(hits) if layout.columns else hit_lines(hits)
        report(hits, as_json, as_of(kb, at, lines, more["true_at"]), empty=empty)
    note_unknown(hits, [*layout.columns, order["sort"]])
    # Counting costs a second search, which a program has no use for.
    if hits and len(hits) == order["limit"] and not as_json:
        note_rest(kb.count_hits(wordings, at=at, ever=ever, **more) - len(hits))


@click.command(
    context_settings=_ANY_WORDS,
    epilog=options.examples(
        "cortex recall how long do tokens last",
        'cortex recall "car trouble" --or "engine will not start" --budget 1500',
        "cortex recall what did I learn on 3 March",
    ),
)
@click.argument("typed", metavar="QUESTION", nargs=-1, required=True)
@_also
@click.option(
    "--budget",
    metavar="CHARS",
    type=click.IntRange(min=1),
    default=limits.BUDGET_CHARACTERS,
    help=f"At most so many characters of text. Default: {limits.BUDGET_CHARACTERS}.",
)
@options.at
@options.true_at
@_words
@options.filters(default_limit=0)
@options.as_json
@click.pass_context
def recall(ctx: click.Context, /, typed: tuple[str, ...], at: str | None, as_json: bool, **more: Any) -> None:
    """Quote the passages that answer a question best.

    They come from any node, the best first, each with its heading, line, date and writer. The question is read
    as `cortex query` reads it.
    """
    wordings = [_text(ctx, typed), *more.pop("also")]
    kb = open_base()
    passages = kb.recall(wordings, at=at, **more)
    lines = as_of(kb, at, passage_lines(passages), more["true_at"])
    report(passages, as_json, lines, empty="Nothing matches.")


@click.command(epilog=options.examples("cortex related authentication", "cortex related k3f9a2 --at 2024-03"))
@options.node()
@options.at
@options.true_at
@_words
@options.filters(default_limit=10)
@options.as_json
def related(node: str, at: str | None, as_json: bool, **more: Any) -> None:
    """List the nodes that say most nearly the same as one."""
    kb = open_base()
    hits = kb.related(node, at=at, **more)
    report(hits, as_json, as_of(kb, at, hit_lines(hits), more["true_at"]), empty="No other node is like it.")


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
