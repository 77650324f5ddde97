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

BUDGET = 4000
LANGUAGES = "en", "de", "ru", "ar", "zh"


class Question(NamedTuple):
    """`score` gives an answer a mark from 0 to 1."""

    text: str
    score: Callable[[list[str]], float]


class Part(NamedTuple):
    """A base and its questions. An answer is the names of ten notes, or if the part is `quoted`, some texts."""

    root: Path
    questions: list[Question]
    quoted: bool = False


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


def _questions(asked: list[dict], score: Callable[[dict, list[str]], float]) -> list[Question]:
    return [Question(each["question"], partial(score, each)) for each in asked]


def _ndcg(asked: dict, found: list[str]) -> float:
    gains = [1 / math.log2(place + 2) for place in range(10)]
    gained = sum(gain for gain, name in zip(gains, found, strict=False) if name in asked["relevant"])
    return gained / sum(gains[: len(asked["relevant"])])


def turns(into: Path) -> Iterator[Part]:
    """LoCoMo with a node for each turn, linked to the one before: the share of the evidence in ten hits."""

    def score(asked: dict, found: list[str]) -> float:
        evidence = set(asked["evidence"])
        return len(evidence.intersection(found)) / len(evidence)

    for file in _files("locomo/*.json"):
        data, notes = json.loads(file.read_bytes()), {}
        for turn in data["turns"]:
            header = f'---\nfollows: "[[{turn["follows"]}]]"\n---\n' if turn["follows"] else ""
            notes.setdefault(turn["time"], {})[turn["name"]] = header + turn["text"]
        yield Part(_base(into / f"turns-{file.stem}", notes), _questions(data["questions"], score))


def days(into: Path) -> Iterator[Part]:
    """LoCoMo with a node for each day: the share of the evidence that stands whole in what `recall` gives."""

    def score(said: dict[str, str], asked: dict, texts: list[str]) -> float:
        text = "\n\n".join(texts)[:BUDGET]
        evidence = set(asked["evidence"])
        return sum(name in said and said[name] in text for name in evidence) / len(evidence)

    for file in _files("locomo/*.json"):
        data, notes = json.loads(file.read_bytes()), {}
        said = {turn["name"]: " ".join(turn["text"].split()) for turn in data["turns"]}
        for day, group in groupby(data["turns"], lambda turn: turn["name"].partition("-")[0]):
            chat = list(group)
            text = "\n\n".join(said[turn["name"]] for turn in chat)
            notes.setdefault(chat[0]["time"], {})[day] = f"---\ncreated: {chat[0]['time']}\n---\n{text}"
        questions = _questions(data["questions"], partial(score, said))
        yield Part(_base(into / f"days-{file.stem}", notes), questions, quoted=True)


def _paragraphs(into: Path, language: str) -> tuple[Path, list[dict]]:
    """XQuAD with a node for each paragraph, and its questions. The `relevant` paragraphs are those of one article."""
    notes, asked = {}, []
    for article in json.loads(_files(f"xquad/{language}.json")[0].read_bytes()):
        names = [f"p{len(notes) + number}" for number in range(len(article))]
        for name, each in zip(names, article, strict=True):
            notes[name] = each["text"]
            asked += [{"question": q["question"], "own": name, "relevant": names} for q in each["questions"]]
    # The other half of the questions is for trying out changes.
    return _base(into / f"xquad-{language}", {"2024-01-01T12:00Z": notes}), asked[::2]


def xquad(into: Path, language: str) -> Iterator[Part]:
    """Whether a question's own paragraph is the first hit."""
    root, asked = _paragraphs(into, language)
    yield Part(root, _questions(asked, lambda each, found: found[:1] == [each["own"]]))


def articles(into: Path) -> Iterator[Part]:
    """nDCG@10 in English XQuAD, where all five paragraphs of a question's article count."""
    root, asked = _paragraphs(into, "en")
    yield Part(root, _questions(asked, _ndcg))


def cranfield(into: Path) -> Iterator[Part]:
    """Cranfield with a node for each abstract: nDCG@10. The questions are in two parts, to hold one out."""
    documents, asked = (
        json.loads(_files(f"cranfield/{name}.json")[0].read_bytes()) for name in ("documents", "questions")
    )
    notes = {name: f"# {each['title']}\n\n{each['text']}" for name, each in documents.items()}
    root = _base(into / "cranfield", {"2024-01-01T12:00Z": notes})
    for half in (0, 1):
        yield Part(root, _questions(asked[half::2], _ndcg))
