"""How well search finds what was meant: LoCoMo's questions, and real notes sought by their own words.

`python -m benchmarks.quality --held-out` also repeats the choice of the ranking's constants.
"""

import json
import os
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks import bases, timing
from benchmarks.timing import Figure
from cortex_git import Cortex

# The constants that were fitted, and the values tried for each.
_WORDS_GRID = {
    "search.bm25._B": (0.5, 0.75),
    "search.ranking._LINK_SHARE": (0.55, 0.85),
    "search.ranking._DATE_GAIN": (0.5, 1.0),
}
_MODEL_GRID = {"search.ranking._MEANING_WEIGHT": (1.0, 1.5, 2.0)}

Conversation = tuple[Cortex, list[dict]]


def conversations(into: Path, stack: ExitStack) -> Iterator[Conversation]:
    """A base for each conversation, with a node for each turn, and its questions."""
    files = sorted(Path(os.environ.get("CORTEX_TEST_DATA", ""), "locomo").glob("*.json"))
    if not files:
        raise bases.Unavailable("there is no folder locomo in CORTEX_TEST_DATA")
    for file in files:
        data = json.loads(file.read_bytes())
        folder = into / f"locomo-{file.stem}"
        timing.run("git", "init", "--quiet", folder)
        kb = stack.enter_context(Cortex.init(folder))
        for turn in data["turns"]:
            header = f'---\nfollows: "[[{turn["follows"]}]]"\n---\n' if turn["follows"] else ""
            (folder / f"{turn['name']}.md").write_bytes(f"{header}{turn['text']}\n".encode())
        _commit_by_time(folder, data["turns"])
        assert len(kb.list_nodes()) == len(data["turns"])
        yield kb, data["questions"]


def _commit_by_time(folder: Path, turns: list[dict]) -> None:
    git = "git", "-c", "user.name=Bench", "-c", "user.email=bench@example.org"
    for time in sorted({turn["time"] for turn in turns}, key=datetime.fromisoformat):
        timing.run(*git, "add", *(f"{turn['name']}.md" for turn in turns if turn["time"] == time), cwd=folder)
        timing.run(*git, "commit", "--quiet", "--message=Add turns", f"--date={time}", cwd=folder)


def recalls(conversation: Conversation) -> list[float]:
    """For each question, the percentage of its evidence among the first ten hits."""
    kb, questions = conversation
    found = [{Path(hit.path).stem for hit in kb.query(each["question"])} for each in questions]
    return [
        100 * len(names & set(each["evidence"])) / len(set(each["evidence"]))
        for names, each in zip(found, questions, strict=True)
    ]


def held_out(talks: list[Conversation], grid: dict[str, tuple[float, ...]]) -> float:
    """Recall when each conversation is scored with the constants that did best on the others."""
    results = {}
    for values in product(*grid.values()):
        with ExitStack() as stack:
            for name, value in zip(grid, values, strict=True):
                stack.enter_context(patch(f"cortex_git.index.{name}", value))
            results[values] = [recalls(talk) for talk in talks]
        print(values, f"{mean(x for talk in results[values] for x in talk):.1f}", file=sys.stderr)
    scored: list[float] = []
    for left_out in range(len(talks)):
        best = max(results.values(), key=lambda each: sum(map(sum, each)) - sum(each[left_out]))
        scored += best[left_out]
    return mean(scored)


def known_items(kb: Cortex, count: int) -> dict[str, list[tuple[str, str]]]:
    """Queries made from notes chosen at random, each with the path that it should find."""
    chance = random.Random(8)
    nodes = kb.list_nodes()
    asked: dict[str, list[tuple[str, str]]] = {"title's words": [], "sentence": [], "three words": []}
    for node in chance.sample(nodes, min(count, len(nodes))):
        # Shuffled, since a title as it stands is looked up by name.
        title = re.findall(r"\w+", node.title.lower())
        asked["title's words"].append((" ".join(chance.sample(title, len(title))), node.path))
        prose = " ".join(re.sub(r"(?s)```.*?```", "", node.content).split())
        if sentences := re.findall(r"\b[A-Z][a-z']*(?:,? [A-Za-z'-]+){7,30}\.", prose):
            sentence = chance.choice(sentences)
            asked["sentence"].append((sentence, node.path))
            if len(long := re.findall(r"\w{5,}", sentence)) >= 3:
                asked["three words"].append((" ".join(chance.sample(long, 3)), node.path))
    return asked


def _finding(name: str, kb: Cortex, count: int, mode: str) -> Iterator[Figure]:
    for kind, asked in known_items(kb, count).items():
        ranks = [[hit.path for hit in kb.query(text)] for text, _ in asked]
        reciprocal = [
            1 / (paths.index(path) + 1) if path in paths else 0
            for paths, (_, path) in zip(ranks, asked, strict=True)
        ]
        yield f"{name}, a note from its {kind}, {mode}: MRR@10 of {len(asked)}", 100 * mean(reciprocal), "%"


def run(quick: bool, fit: bool = False) -> list[Figure]:
    """A quick run leaves out the model, which is fetched from the hub and takes minutes."""
    figures: list[Figure] = []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        talks = list(conversations(Path(folder), stack))
        real = {
            name: stack.enter_context(Cortex.open(bases.corpus(name, Path(folder))))
            for name in ("til", "dendron")
        }
        for mode, grid in (("words", _WORDS_GRID), ("model", _MODEL_GRID)):
            if mode == "model":
                if quick or not find_spec("onnxruntime"):
                    break
                for kb in (*(kb for kb, _ in talks), *real.values()):
                    kb.semantic_on()
            figures.append((f"LoCoMo, {mode}: recall@10", mean(x for t in talks for x in recalls(t)), "%"))
            if fit:
                figures.append((f"LoCoMo, {mode}: recall@10, held out", held_out(talks, grid), "%"))
            for name, kb in real.items():
                figures += _finding(name, kb, 100 if quick else 500, mode)
    return figures


if __name__ == "__main__":
    for what, value, unit in run(quick="--quick" in sys.argv, fit="--held-out" in sys.argv):
        print(f"{what}: {value:.1f} {unit}")
