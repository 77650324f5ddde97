"""qmd's keyword search as an answerer of labelled questions. It is npm's `@tobilu/qmd`, and needs no model for this."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.labelled import Part
from benchmarks.peers import Server, output
from cortex_git.notes.language_table import LANGUAGES
from cortex_git.notes.languages import stop_words
from cortex_git.notes.words import STOP_WORDS, words


@contextmanager
def answerer(part: Part) -> Iterator[Callable[[str], list[str]]]:
    """Gives the names of qmd's ten best notes, or for a quoted part those notes whole."""
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home}
        output("qmd", "collection", "add", part.root, "--name", "notes", env=env)
        with Server("qmd", "mcp", env=env) as server:

            def answer(text: str) -> list[str]:
                # It refuses a line break, and a quotation mark without its partner.
                search = {"type": "lex", "query": " ".join(text.replace('"', " ").split())}
                reply = server.call("query", searches=[search], rerank=False, limit=10)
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
