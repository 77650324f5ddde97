"""Embedding notes and questions. The model never runs inside a read, where a write would have to wait for it."""

from __future__ import annotations

import math
import os
import time
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from cortex_git.errors import StorageError
from cortex_git.hints import Command, Hint
from cortex_git.index.moment import PRESENT, Moment
from cortex_git.index.search.corpus import Corpus, event_of
from cortex_git.index.search.encoder import Encoder, Vector
from cortex_git.index.search.vectors import Closeness, Layout, Vectors, digest
from cortex_git.index.view import View
from cortex_git.notes import passages
from cortex_git.notes.query import telling_words
from cortex_git.store import Store

Result = TypeVar("Result")
_Map = Callable[[Callable[[str], Vector], Iterable[str]], Iterator[Vector]]

# How long a search spends on notes that are new since the last one.
_PATIENCE_SECONDS = 2.0
_BATCH_NOTES = 500
_IDLE_NOTES = 40
_BATCH_CHARACTERS = 1_000_000
_SAVE_SECONDS = 2.0


class _Backlog(NamedTuple):
    """The passages of some texts that have no vectors, by key, and how many such texts there are."""

    texts: dict[str, list[str]]
    total: int


class Embedder:
    """A loaded model, with the file in which its vectors are kept."""

    def __init__(self, name: str, folder: Path, file: Path) -> None:
        self.name = name
        self.folder = folder
        self._encoder = Encoder(folder)
        model = zlib.crc32(f"{self._encoder.stamp}:{passages.VERSION}".encode(errors="replace"))
        self.vectors = Vectors(file.with_name(f"{file.name}-{model:08x}.sqlite"))

    def waiting(self, view: View) -> int:
        """Count the current nodes that have no vectors yet."""
        return self.vectors.layout(Corpus(view, PRESENT)).waiting

    def embed_all(self, store: Store, moment: Moment) -> None:
        """Embed every version of a moment that has no vectors yet."""

        def backlog(view: View) -> _Backlog:
            corpus = Corpus(view, moment)
            return _backlog(corpus, self.vectors.layout(corpus))

        total = 0
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            while (left := store.read(backlog)).texts:
                total = max(total, left.total)
                for done in self._embed(left, math.inf, pool.map):
                    store.progress("embedding notes", total - left.total + done, total)
        finally:
            pool.shutdown(cancel_futures=True)

    def embed_some(self, store: Store, seconds: float) -> bool:
        """Embed current notes for about so long, and at least one passage. Returns whether any may be left."""

        def backlog(view: View) -> _Backlog:
            corpus = Corpus(view, PRESENT)
            return _backlog(corpus, self.vectors.layout(corpus), _IDLE_NOTES)

        if not (left := store.read(backlog)).texts:
            return False
        deadline = time.monotonic() + seconds
        with closing(self._embed(left, math.inf)) as steps:
            stopped = any(time.monotonic() > deadline for _ in steps)
        return stopped or left.total > len(left.texts)

    def ask(
        self,
        store: Store,
        texts: Sequence[str],
        moment: Callable[[View], Moment],
        answer: Callable[[Corpus, Sequence[Closeness]], Result],
    ) -> Result:
        """Answer with each version's closeness to each text, after a short while spent on those not embedded."""
        questions = [(self._encoder.encode(text), self._understands(text)) for text in texts]

        def attempt(patient: bool, view: View) -> _Backlog | list[Result]:
            corpus = Corpus(view, moment(view))
            layout = self.vectors.layout(corpus)
            if layout.missing and patient:
                view.notices.clear()
                return _backlog(corpus, layout)
            if layout.missing:
                command = Command("semantic", "on" if corpus.moment is PRESENT else "on --history")
                view.notices.append(
                    Hint(
                        f"notes found only by their words for now: {layout.waiting:,}; ",
                        command,
                        " embeds them",
                    )
                )
            unrelated = self._encoder.unrelated
            meanings = [
                Closeness(self.vectors, layout, vector, unrelated, sure) for vector, sure in questions
            ]
            return [answer(corpus, meanings)]

        result = store.read(partial(attempt, True))
        while isinstance(result, _Backlog):
            try:
                list(self._embed(result, time.monotonic() + _PATIENCE_SECONDS))
            except StorageError as error:
                store.notify(error.message)
            result = store.read(partial(attempt, False))
        return result[0]

    def _understands(self, text: str) -> bool:
        """Whether the model knows any of the words. It finds gibberish, or an id, close to any other."""
        return any(
            self._encoder.token_count(word) <= 1 + len(word.encode()) // 4 for word in telling_words(text)
        )

    def _embed(self, backlog: _Backlog, deadline: float, mapped: _Map = map) -> Generator[int, None, None]:
        """Embed until the deadline, saving often. Says after each passage how many texts are done.

        `mapped` runs the model on the passages, and may work ahead on other cores.
        """
        digests = {key: list(map(digest, texts)) for key, texts in backlog.texts.items()}
        have = self.vectors.stored([each for some in digests.values() for each in some])
        wanted = {
            each: text
            for key, texts in backlog.texts.items()
            for each, text in zip(digests[key], texts, strict=True)
            if each not in have
        }
        vectors = mapped(self._encoder.encode, wanted.values())
        new: dict[int, Vector] = {}
        done: dict[str, list[int]] = {}
        due = time.monotonic() + _SAVE_SECONDS
        try:
            for count, key in enumerate(backlog.texts):
                for each in digests[key]:
                    if each in have:
                        continue
                    if (now := time.monotonic()) > deadline:
                        return
                    if now > due:
                        self.vectors.store(new, done)
                        new, done, due = {}, {}, now + _SAVE_SECONDS
                    new[each] = next(vectors)
                    have.add(each)
                    yield count
                done[key] = digests[key]
        finally:
            self.vectors.store(new, done)


def _backlog(corpus: Corpus, layout: Layout, most: int = _BATCH_NOTES) -> _Backlog:
    """Return the newest texts that are missing, the shortest first, so that a huge one holds up no other."""
    view = corpus.view
    newest = sorted(layout.missing, key=layout.missing.__getitem__, reverse=True)[:most]
    rows = view.rows([event_of(layout.missing[key]) for key in newest], corpus.moment)
    texts, size = {}, 0
    for key, row in zip(newest, rows, strict=True):
        texts[key] = passages.embedded(row.title, view.content(row))
        if (size := size + sum(map(len, texts[key]))) > _BATCH_CHARACTERS:
            break
    return _Backlog(dict(sorted(texts.items(), key=lambda each: len(each[1]))), len(layout.missing))
