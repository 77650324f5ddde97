"""The words that the content tables hold, for finding one by its beginning, its middle or a near spelling.

The list may have words that no document of the moment has, so a caller must look each one up.
"""

from __future__ import annotations

from cortex_git.index.content import token_tables
from cortex_git.index.names import AFTER_ALL
from cortex_git.index.schema import Database

# A word of so many letters may have one slip in it, or two.
_ONE_SLIP = 5
_TWO_SLIPS = 9


def _table(db: Database, tables: str) -> str:
    """SQL to select from, for each `word` of a set of content tables."""
    lists = (f"SELECT word FROM {_list(db, each)}" for each in token_tables(db, tables))
    return f"({' UNION '.join(lists)})"


def _list(db: Database, tables: str) -> str:
    """The list's name. It is filled when first needed, and `Inserter` keeps it up from then on."""
    if not db.value(f"SELECT 1 FROM {tables}_vocabulary LIMIT 1"):
        db.require_writing()
        # The tokens that hold counts begin with "_". The empty word shows that an empty base has been listed.
        db.execute(
            f"""INSERT INTO {tables}_vocabulary SELECT '' UNION ALL SELECT term FROM {tables}_terms WHERE term <= '^'
            UNION ALL SELECT term FROM {tables}_terms WHERE term >= 'a'"""
        )
    return f"{tables}_vocabulary"


def beginning(db: Database, tables: str, start: str) -> list[str]:
    """The words that begin so, the shortest first."""
    sql = f"SELECT word FROM {_table(db, tables)} WHERE word >= ? AND word < ? ORDER BY length(word), word"
    return db.column(sql, start, start + AFTER_ALL)


def holding(db: Database, tables: str, part: str) -> list[str]:
    """The words that have this in them, the shortest first."""
    sql = f"SELECT word FROM {_table(db, tables)} WHERE instr(word, ?) ORDER BY length(word), word"
    return db.column(sql, part)


def near(db: Database, tables: str, word: str) -> list[list[str]]:
    """The words with the same first letter that are one slip away, and for a long word then those that are two."""
    most = (len(word) >= _ONE_SLIP) + (len(word) >= _TWO_SLIPS)
    third = len(word) // 3
    sql = f"""
        SELECT word FROM {_table(db, tables)} WHERE word >= ? AND word < ? AND abs(length(word) - ?) <= ?
        AND (instr(word, ?) OR instr(word, ?) OR instr(word, ?))
    """
    # The slips leave one of the three parts whole.
    parts = word[:third], word[third:-third], word[-third:]
    likely = db.column(sql, word[0], word[0] + AFTER_ALL, len(word), most, *parts) if most else []
    return [[each for each in likely if _within(word, each, slips + 1)] for slips in range(most)]


def _within(one: str, other: str, slips: int) -> bool:
    """Whether so many letters added, dropped, changed or swapped with the next can make one word of the other."""
    if not slips or abs(len(one) - len(other)) > slips:
        return one == other
    same = next((place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    if same is None:
        return True
    one, other = one[same:], other[same:]
    mended = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        mended.append((one[2:], other[2:]))
    return any(_within(*pair, slips - 1) for pair in mended)
