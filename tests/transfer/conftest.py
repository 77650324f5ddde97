"""Sources to import, and a way to compare two bases."""

import sqlite3
from contextlib import closing
from itertools import count

import pytest

from cortex_git import Cortex

TABLES = {
    "nodes": "id, title, content, status, tags, metadata, created_at",
    "node_versions": "node_id, version, title, content, status, tags, metadata, valid_from, valid_until, created_by",
    "edges": "source, target, relation",
}


@pytest.fixture
def database(tmp_path):
    """Add rows, given as dictionaries, to one database. Tables and further columns are made as needed."""

    def add(**tables):
        file = tmp_path / "memory.db"
        with closing(sqlite3.connect(file)) as db, db:
            for table, rows in tables.items():
                columns = [*TABLES.get(table, "id").split(", "), *(name for row in rows for name in row)]
                db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(dict.fromkeys(columns))})")
                for row in rows:
                    if table == "nodes":
                        db.execute("DELETE FROM nodes WHERE id = ?", (row["id"],))
                    marks = ", ".join("?" * len(row))
                    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))
        return file

    return add


@pytest.fixture
def empty(tmp_path):
    """Open another empty base."""
    opened, numbers = [], count()

    def make():
        opened.append(Cortex.init(tmp_path / f"empty-{next(numbers)}"))
        return opened[-1]

    yield make
    for base in opened:
        base.close()


@pytest.fixture
def timeline():
    """Everything that a round trip must keep, for every version of a base."""

    def facts(v):
        # A deletion on a branch may name a path that the version before it, on another, had left.
        path = "" if v.change == "deleted" else v.path
        return v.valid_from, v.id, v.version, path, v.valid_until, v.created_by, v.author, v.message, v.raw

    return lambda base: sorted(map(facts, base.log(limit=0)), key=repr)
