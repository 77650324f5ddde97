"""How well search finds what was meant: public sets of labelled questions, and real notes sought by their own words.

`python -m benchmarks.quality --held-out` also repeats the choice of the ranking's constants. qmd is installed, and its
keyword search measured too.
"""

import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import chain, product
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from benchmarks import bases, labelled, peers, qmd_quality, textbook
from benchmarks.labelled import Part
from benchmarks.timing import Figure
from cortex_git import Cortex

# The bases are kept between runs, with their vectors.
_KEPT = bases.CACHE / "labelled"

Grid = Mapping[str, tuple[float, ...]]
Answerer = Callable[[str], list[str]]


class Measure(NamedTuple):
    """`grid` has the constants that were fitted to it, with the values to choose from."""

    parts: Callable[[Path], Iterator[Part]]
    grid: Grid
    with_model: bool = True


MEASURES = {
    "LoCoMo, evidence in 4,000 characters": Measure(
        labelled.days,
        {"passage_scores._EARLY_GAIN": (1.0, 2.0, 3.0), "passage_scores._NOTE_WEIGHT": (0.5, 0.8)},
    ),
    "LoCoMo, recall@10": Measure(
        labelled.turns,
        {
            "ranking._LINK_SHARE": (0.85, 0.95),
            "ranking._DATE_GAIN": (1.0, 2.0),
            "ranking._EARLY_GAIN": (0.5, 1.0),
        },
    ),
    "Cranfield, nDCG@10": Measure(
        labelled.cranfield, {"ranking._EARLY_GAIN": (0.5, 1.0), "ranking._LIKENESS_GAIN": (0.0, 1.0, 2.0)}
    ),
    "XQuAD en, nDCG@10 of the article": Measure(labelled.articles, {}),
    **{
        f"XQuAD {language}, first hit": Measure(
            partial(labelled.xquad, language=language), {}, language == "en"
        )
        for language in labelled.LANGUAGES
    },
}


@contextmanager
def _cortex(part: Part, *, model: bool) -> Iterator[Answerer]:
    with Cortex.open(part.root) as kb:
        if model:
            kb.semantic_on()
        if part.quoted:
            yield lambda text: [
                each.text for each in kb.recall(text, budget=labelled.BUDGET, words=not model)
            ]
        else:
            yield lambda text: [Path(hit.path).stem for hit in kb.query(text, words=not model)]


def marks(parts: Sequence[Part], answerers: Sequence[Answerer]) -> list[list[float]]:
    """For each part, the percentage that each of its questions scores."""
    return [
        [100 * score(answer(text)) for text, score in part.questions]
        for part, answer in zip(parts, answerers, strict=True)
    ]


def held_out(parts: Sequence[Part], answerers: Sequence[Answerer], grid: Grid) -> float:
    """The score when each part is answered with the constants that did best on the others."""
    results = []
    for values in product(*grid.values()):
        with ExitStack() as stack:
            for name, value in zip(grid, values, strict=True):
                stack.enter_context(patch(f"cortex_git.index.search.{name}", value))
            results.append(marks(parts, answerers))
        print(values, f"{mean(chain(*results[-1])):.1f}", file=sys.stderr)
    scored: list[float] = []
    for left_out in range(len(parts)):
        best = max(results, key=lambda each: sum(map(sum, each)) - sum(each[left_out]))
        scored += best[left_out]
    return mean(scored)


def measured(name: str, modes: Sequence[str], fit: bool) -> Iterator[Figure]:
    """One measure in each of these modes."""
    measure = MEASURES[name]
    parts = list(measure.parts(_KEPT))
    for mode in modes:
        if mode == "model" and not measure.with_model:
            continue
        start = qmd_quality.answerer if mode == "qmd" else partial(_cortex, model=mode == "model")
        with ExitStack() as stack:
            answerers = [stack.enter_context(start(part)) for part in parts]
            yield f"{name}, {mode}", mean(chain(*marks(parts, answerers))), "%"
            if mode == "qmd":
                shortened = [partial(qmd_quality.without_stop_words, each) for each in answerers]
                yield f"{name}, qmd, without stop words", mean(chain(*marks(parts, shortened))), "%"
            elif fit and measure.grid:
                yield f"{name}, {mode}, held out", held_out(parts, answerers, measure.grid), "%"


def by_textbook() -> Iterator[Figure]:
    for language in textbook.STEMMERS:
        (part,) = labelled.xquad(_KEPT, language)
        (scored,) = marks([part], [textbook.answerer(part.root, language)])
        yield f"XQuAD {language}, first hit, Snowball BM25", mean(scored), "%"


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


def finding(name: str, kb: Cortex, count: int) -> Iterator[Figure]:
    for kind, asked in known_items(kb, count).items():
        ranks = [[hit.path for hit in kb.query(text)] for text, _ in asked]
        reciprocal = [
            1 / (paths.index(path) + 1) if path in paths else 0
            for paths, (_, path) in zip(ranks, asked, strict=True)
        ]
        yield f"{name}, a note from its {kind}: MRR@10 of {len(asked)}", 100 * mean(reciprocal), "%"


def run(quick: bool, fit: bool = False) -> Iterator[Figure]:
    """A quick run leaves out qmd and the model, which is fetched from the hub and takes minutes."""
    modes = ["words", "model"] if find_spec("onnxruntime") and not quick else ["words"]
    if not quick:
        try:
            peers.install("qmd")
            modes.append("qmd")
        except bases.Unavailable as reason:
            yield f"qmd NOT INSTALLED ({reason})", 0, ""
    for name in MEASURES:
        yield from measured(name, modes, fit)
    yield from by_textbook()
    with tempfile.TemporaryDirectory() as folder:
        for name in ("til", "dendron"):
            with Cortex.open(bases.corpus(name, Path(folder))) as kb:
                yield from finding(name, kb, 100 if quick else 500)


if __name__ == "__main__":
    for what, value, unit in run(quick="--quick" in sys.argv, fit="--held-out" in sys.argv):
        print(f"{what}: {value:.1f} {unit}", flush=True)
