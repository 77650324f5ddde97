"""qmd's keyword search as an answerer of labelled questions. It needs no model for this."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.labelled import Part
from benchmarks.peers import Qmd
from cortex_git.notes.language_table import LANGUAGES
from cortex_git.notes.languages import stop_words
from cortex_git.notes.words import STOP_WORDS, words


@contextmanager
def answerer(part: Part) -> Iterator[Callable[[str], list[str]]]:
    """Gives the names of qmd's ten best notes, or for a quoted part those notes whole."""
    with tempfile.TemporaryDirectory() as home:
        qmd = Qmd(Path(home))
        qmd.index(part.root)
        with qmd.start() as server:

            def answer(text: str) -> list[str]:
                # It refuses a line break, and a quotation mark without its partner.
                reply = qmd.search(server, " ".join(text.replace('"', " ").split()))
                names = re.findall(r"(?m)^#\w+ \d+% notes/(\S+)\.md", reply)
                if not part.quoted:
                    return names
                return [
                    (part.root / f"{name}.md").read_text("utf-8").partition("\n---\n")[2] for name in names
                ]

            yield answer


def without_stop_words(answer: Callable[[str], list[str]], text: str) -> list[str]:
    """qmd requires every word, so this asks it as someone would who knows that: by the words that tell."""
    stops = max(
        [STOP_WORDS, *map(stop_words, LANGUAGES)], key=lambda each: len(each.intersection(words(text)))
    )
    return answer(" ".join(word for word in text.split() if not stops.issuperset(words(word))) or text)
