"""Importing a database with five versions of each node, at two sizes, and the corpora's round trips."""

import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.timing import CORTEX, Figure, cost
from cortex_git import Cortex

VERSIONS = 5
_START = 1_600_000_000
_YEAR = 365 * 86_400


def run(quick: bool) -> Iterator[Figure]:
    times = []
    for nodes in (1000, 10_000) if quick else (10_000, 100_000):
        with TemporaryDirectory() as scratch:
            figures = list(measure(Path(scratch), nodes))
        times.append(figures[0][1])
        yield from figures
    yield "import: ten times the size takes", times[1] / times[0], "times"
    for name in ("kepano",) if quick else ("kepano", "til", "dendron"):
        with TemporaryDirectory() as scratch:
            yield from round_trips(Path(scratch), name)


def round_trips(scratch: Path, name: str) -> Iterator[Figure]:
    source = bases.corpus(name, scratch)
    for file in (scratch / "all.jsonl", scratch / "all.sqlite"):
        Cortex.prepare(base := scratch / file.suffix[1:])
        yield f"{name}: export as {base.name}", cost(CORTEX, "-C", source, "export", file)[0] / 1000, "s"
        yield f"{name}: import from {base.name}", cost(CORTEX, "-C", base, "import", file)[0] / 1000, "s"
        assert _timeline(base) == _timeline(source)


def _timeline(base: Path) -> list[object]:
    with Cortex.open(base) as kb:
        return sorted((v.valid_from, v.id, v.version, v.created_by, hash(v.raw)) for v in kb.log(limit=0))


def measure(scratch: Path, nodes: int) -> Iterator[Figure]:
    source, base, copy = scratch / "memory.db", scratch / "base", scratch / "copy.db"
    database(source, nodes)
    Cortex.prepare(base)
    size = f"{nodes:,} nodes with {nodes * VERSIONS:,} versions"
    for verb, file in (("import", source), ("export", copy)):
        took, peak = cost(CORTEX, "-C", base, verb, file)
        yield f"{verb} {size}", took / 1000, "s"
        yield f"{verb} {size}: peak memory", peak, "MB"
    with closing(sqlite3.connect(source)) as db:
        db.execute("ATTACH ? AS copy", (str(copy),))
        (same,) = db.execute(
            "SELECT count(*) FROM main.node_versions a JOIN copy.node_versions b "
            "USING (node_id, version, title, content, status, tags, metadata, created_by) "
            "WHERE a.valid_from = CAST(strftime('%s', b.valid_from) AS INTEGER)"
        ).fetchone()
    assert same == nodes * VERSIONS


def database(file: Path, nodes: int) -> None:
    """Nodes of about 1.5 KB that were made over three years, and changed by three writers in the year after."""
    chance, words = random.Random(0), bases.vocabulary()[:5000]
    with closing(sqlite3.connect(file)) as db, db:
        db.executescript(
            "CREATE TABLE nodes (id, title, content, status, tags, metadata, created_at);"
            "CREATE TABLE node_versions (id INTEGER PRIMARY KEY, node_id, version, title, content, status, tags,"
            " metadata, valid_from, valid_until, created_by)"
        )
        for number in range(nodes):
            node, title = f"n{number:07}", " ".join(chance.choices(words, k=3))
            content, tags = (
                " ".join(chance.choices(words, k=160)),
                json.dumps(chance.sample(words[100:150], 2)),
            )
            created = _START + chance.randrange(3 * _YEAR)
            times = [created, *sorted(chance.sample(range(created + 1, created + _YEAR), VERSIONS - 1)), None]
            for version in range(1, VERSIONS + 1):
                content += "\n" + " ".join(chance.choices(words, k=10))
                metadata = json.dumps({"confidence": round(chance.random(), 4)})
                fields = (title, content, chance.choice(["draft", "active"]), tags, metadata)
                writer = chance.choice(["user", "auto-capture", "agent:editor"])
                db.execute(
                    "INSERT INTO node_versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (node, version, *fields, times[version - 1], times[version], writer),
                )
            db.execute("INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?)", (node, *fields, created))
