"""Finding exact text in a file: the lines that match a pattern, and a passage however it is wrapped."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from cortex_git.errors import InvalidInput, LimitExceeded
from cortex_git.limits import QUERY_BYTES
from cortex_git.notes.parse import BOM, as_utf8, decode

_SPECIAL = frozenset(r"\.^$*+?()[]{}|")
SIGNS = r"!=|[<>=≤≥≠%$€£]|&&|\|\||(?<![\w-])[-+](?=\d)"
_QUOTE_MARKS = r"\n[ \t]*+(?:>[ \t]*+)+"


def _encoded(text: str) -> bytes:
    if not text:
        raise InvalidInput("the text to find is empty", "give some text")
    if len(data := text.encode()) > QUERY_BYTES:
        raise LimitExceeded(
            f"the text to find is over the limit of {QUERY_BYTES // 1024} KB", "give a part of it"
        )
    return data


class LinePattern:
    """A regular expression, or with `fixed` a literal. RE2 runs it, whose time grows only with the file's length.

    `literal` is the text that every matching line holds, if the pattern is no more than that.
    """

    def __init__(self, pattern: str, *, fixed: bool, ignore_case: bool) -> None:
        self._sought = _encoded(pattern)
        if "\n" in pattern:
            raise InvalidInput("a pattern matches within one line", "leave out the line break")
        self.literal = pattern if fixed or _SPECIAL.isdisjoint(pattern) else None
        self._regex = None
        if ignore_case or not self.literal:
            import re2

            options = re2.Options()
            options.literal, options.case_sensitive = bool(self.literal), not ignore_case
            options.never_nl, options.never_capture, options.log_errors = True, True, False
            try:
                self._regex = re2.compile(self._sought, options)
                if not self.literal:
                    self._regex = re2.compile(b"(?m)" + self._sought, options)
            except re2.error as error:
                raise InvalidInput(
                    f"the pattern is no regular expression: {decode(error.args[0])}",
                    "write \\ before a special character, or search for fixed text; "
                    "back-references and look-arounds are not supported",
                ) from None

    def lines(self, data: bytes) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each matching line. Lines count from 1, frontmatter included."""
        data = as_utf8(data).removeprefix(BOM).replace(b"\r\n", b"\n")
        number, counted, position = 1, 0, 0
        while position < len(data) and (found := self._find(data, position)) >= 0:
            start, end = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found)
            if start == len(data):
                return
            position = len(data) + 1 if end < 0 else end + 1
            number, counted = number + data.count(b"\n", counted, start), start
            yield number, decode(data[start : position - 1])

    def _find(self, data: bytes, position: int) -> int:
        if self._regex is None:
            return data.find(self._sought, position)
        match = self._regex.search(data, position)
        return int(match.start()) if match else -1


class Passage:
    """Text that is found wherever its lines are broken, in a block quote too."""

    def __init__(self, text: str, *, ignore_case: bool) -> None:
        _encoded(text.strip())
        self._ignore_case = ignore_case
        self._sought = self._flowed(text)

    def is_in(self, data: bytes) -> bool:
        text = decode(data)
        # Most often the text stands on one line, and finding it there is many times quicker.
        if self._sought in text or self._sought in self._flowed(text):
            return True
        return ">" in text and self._sought in self._flowed(re.sub(_QUOTE_MARKS, " ", text))

    def _flowed(self, text: str) -> str:
        return " ".join((text.casefold() if self._ignore_case else text).split())


def with_signs(text: str) -> str:
    """Return a text's letters, digits and the signs that change what it says, without letter case or accents.

    A search knows only words, so this is how a phrase tells `replicas <= 3` from `replicas >= 3`.
    """
    text = unicodedata.normalize("NFKD", re.sub(_QUOTE_MARKS, " ", text).replace("≠", "!=").casefold())
    return "".join(re.findall(rf"{SIGNS}|[^\W_]+", text))
