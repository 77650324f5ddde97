"""Nothing in the package needs a later Python or SQLite than the README says."""

import ast
import re
import sqlite3
from pathlib import Path

import pytest

import cortex_git
from cortex_git import Cortex, StorageError

# After a group, or after a placeholder that may be filled with one.
POSSESSIVE = r"(?:(?<!\\)\)|%[bs]|\{\}|\0)(?:[*+?]|\{[\d,]+\})\+"


def possessive_groups(source):
    """Yield the line of each string that repeats a group possessively."""
    for node in ast.walk(ast.parse(source)):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        values = [getattr(part, "value", None) for part in parts]
        texts = (each.decode("latin-1") if isinstance(each, bytes) else each for each in values)
        if re.search(POSSESSIVE, "".join(each if isinstance(each, str) else "\0" for each in texts)):
            yield node.lineno


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, as on Debian 12, `(?:ab?c)*+` matches "a". Write `(?>(?:ab?c)*)`, which is sound there."""
    files = Path(cortex_git.__file__).parent.rglob("*.py")
    assert [f"{file}:{line}" for file in files for line in possessive_groups(file.read_bytes())] == []


def test_the_search_for_them_finds_them():
    wrong = ['r"(?:ab)*+"', 'rb"(a|b){1,3}+"', 'r"(?:a)" r"?+"', 'rf"{WORD}++"', 'rb"%b*+" % WORD']
    right = [r'r"\)*+"', 'r"[a-z]++"', 'r"(?>(?:ab)*)"', 'rf"(?:{WORD})+"']
    assert [source for source in wrong + right if any(possessive_groups(source))] == wrong


def test_an_older_sqlite_is_named(kb, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with Cortex.open(kb.root) as opened, pytest.raises(StorageError, match=r"needs 3\.32"):
        opened.list_nodes()
