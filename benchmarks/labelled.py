"""Bases made from public sets of labelled questions, and how each set scores an answer."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks import bases, timing
from cortex_git import Cortex

_BUDGET = 4000


class Part(NamedTuple):
    """A base, and for each of its questions a function that asks it and gives a score from 0 to 1."""

    root: Path
    questions: list[Callable[[Cortex], float]]


def _files(pattern: str) -> list[Path]:
    if not (files := sorted(Path(os.environ.get("CORTEX_TEST_DATA", "")).glob(pattern))):
        raise bases.Unavailable(f"there is no {pattern} in CORTEX_TEST_DATA")
    return files


def _base(folder: Path, by_time: Mapping[str, Mapping[str, str]]) -> Path:
    """Commit these notes at these times, unless an earlier run has."""
    if not folder.exists():
        timing.run("git", "init", "--quiet", folder)
        Cortex.prepare(folder)
        git = "git", "-c", "user.name=Bench", "-c", "user.email=bench@example.org"
        for time in sorted(by_time, key=datetime.fromisoformat):
            for name, text in by_time[time].items():
                (folder / f"{name}.md").write_bytes(f"{text}\n".encode())
            timing.run(*git, "add", ".", cwd=folder)
            timing.run(*git, "commit", "--quiet", "--message=Add notes", f"--date={time}", cwd=folder)
    return folder


def _found(kb: Cortex, question: str) -> list[str]:
    return [Path(hit.path).stem for hit in kb.query(question)]


def turns(into: Path) -> Iterator[Part]:
    """LoCoMo with a node for each turn, linked to the one before: the share of the evidence in ten hits."""

    def score(asked: dict, kb: Cortex) -> float:
        evidence = set(asked["evidence"])
        return len(evidence.intersection(_found(kb, asked["question"]))) / len(evidence)

    for file in _files("locomo/*.json"):
        data, notes = json.loads(file.read_bytes()), {}
        for turn in data["turns"]:
            header = f'---\nfollows: "[[{turn["follows"]}]]"\n---\n' if turn["follows"] else ""
            notes.setdefault(turn["time"], {})[turn["name"]] = header + turn["text"]
        yield Part(_base(into / f"turns-{file.stem}", notes), [partial(score, q) for q in data["questions"]])


def days(into: Path) -> Iterator[Part]:
    """LoCoMo with a node for each day: the share of the evidence that stands whole in what `recall` gives."""

    def score(said: dict[str, str], asked: dict, kb: Cortex) -> float:
        text = "\n\n".join(each.text for each in kb.recall(asked["question"], budget=_BUDGET))[:_BUDGET]
        evidence = set(asked["evidence"])
        return sum(name in said and said[name] in text for name in evidence) / len(evidence)

    for file in _files("locomo/*.json"):
        data, notes = json.loads(file.read_bytes()), {}
        said = {turn["name"]: " ".join(turn["text"].split()) for turn in data["turns"]}
        for day, group in groupby(data["turns"], lambda turn: turn["name"].partition("-")[0]):
            chat = list(group)
            text = "\n\n".join(said[turn["name"]] for turn in chat)
            notes.setdefault(chat[0]["time"], {})[day] = f"---\ncreated: {chat[0]['time']}\n---\n{text}"
        questions = [partial(score, said, each) for each in data["questions"]]
        yield Part(_base(into / f"days-{file.stem}", notes), questions)


def xquad(into: Path, language: str, first: int = 0) -> Iterator[Part]:
    """XQuAD with a node for each paragraph, and every other question from the `first`: whether that is the top hit."""

    def score(question: str, name: str, kb: Cortex) -> float:
        return _found(kb, question)[:1] == [name]

    articles = json.loads(_files(f"xquad/{language}.json")[0].read_bytes())
    paragraphs = {f"p{n}": each for n, each in enumerate(each for article in articles for each in article)}
    notes = {"2024-01-01T12:00Z": {name: each["text"] for name, each in paragraphs.items()}}
    questions = [
        partial(score, q["question"], name) for name, each in paragraphs.items() for q in each["questions"]
    ]
    yield Part(_base(into / f"xquad-{language}", notes), questions[first::2])


def cranfield(into: Path) -> Iterator[Part]:
    """Cranfield with a node for each abstract: nDCG@10. The questions are in two parts, to hold one out."""

    def score(asked: dict, kb: Cortex) -> float:
        gains = [1 / math.log2(place + 2) for place in range(10)]
        found = zip(gains, _found(kb, asked["question"]), strict=False)
        return sum(gain for gain, name in found if name in asked["relevant"]) / sum(
            gains[: len(asked["relevant"])]
        )

    documents, asked = (
        json.loads(_files(f"cranfield/{name}.json")[0].read_bytes()) for name in ("documents", "questions")
    )
    notes = {name: f"# {each['title']}\n\n{each['text']}" for name, each in documents.items()}
    root = _base(into / "cranfield", {"2024-01-01T12:00Z": notes})
    for half in (0, 1):
        yield Part(root, [partial(score, each) for each in asked[half::2]])
