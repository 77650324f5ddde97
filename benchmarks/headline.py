"""cortex beside its peers and plain git, in under ten minutes. These are the chief rows of the other suites."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases, core, exact, history, mcp, team
from benchmarks.tables import Row, table
from benchmarks.timing import Figure
from cortex_git import Cortex

# Basic Memory alone would take five minutes.
_PEERS = ("qmd", "palinode", "reference")
_COLUMNS = {"command": "cortex", "plain git": "git"}


def run(quick: bool) -> Iterator[Figure | str]:
    nodes = 1000 if quick else 10_000
    yield from mcp.compare(_PEERS, nodes, rounds=1 if quick else 3)
    with TemporaryDirectory() as scratch:
        yield from _beside_git(Path(scratch), *((3843, 2346) if quick else (38_430, 23_462)))
        yield from core.price_of_history(Path(scratch), 200 if quick else 1000)
        yield from team.proposed_in_company(bases.generate(Path(scratch), nodes), f"{nodes:,} nodes")


def _beside_git(scratch: Path, nodes: int, commits: int) -> Iterator[Figure | str]:
    """The commands beside plain git in a table, and then what each index took to build."""
    base = bases.clone(bases.generated(nodes, 3, commits), scratch, "notes")
    figures = list(history.measure(base))
    with Cortex.open(base) as kb:
        figures += exact.measure(base, kb)
    times = {what: value for what, value, _ in figures}
    jobs = [what.removesuffix(": command") for what in times if what.endswith(": command")]
    rows = [Row(job, {name: times[f"{job}: {key}"] for key, name in _COLUMNS.items()}, "ms") for job in jobs]
    yield table(f"on {nodes:,} notes with {commits:,} commits", rows) + "\n"
    yield from (figure for figure in figures if ":" not in figure[0])
