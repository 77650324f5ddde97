"""What a purge makes of each file and message: one kind for a text, and one for a node."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq

from cortex_git.errors import InvalidInput
from cortex_git.index import lineages, names
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.merge import is_text
from cortex_git.notes.paths import key, stem
from cortex_git.notes.spellings import SHORTEST, WORD, Spellings
from cortex_git.operations.purge import forms
from cortex_git.operations.purge.forms import SHORTEST_CUT
from cortex_git.operations.write import one_line
from cortex_git.storage.git import trailers
from cortex_git.storage.git.process import raw, text

# No subject of ours is cut sooner.
_SUBJECT_CUT = 100
# A file's stem where it ends a path or a wikilink's target.
_AS_NAME = rb"(?<![\w-])(?:%b)(?=\.(?i:md|mdx|markdown)\b|(?:[|#][^\[\]\n]*)?\]\])"
_TRAILER = (
    rb"(?im)^((?:Created-By|Cortex-Run): |Cortex-(?:Time|Node|Change|Recorded): \S+ ?)([^\r\n]*)(\r?\n|\Z)"
)

File = tuple[str, str | None]


class Eraser(ABC):
    """Says what a purge makes of each file and message."""

    @abstractmethod
    def file(self, commit: str | None, path: str, blob: str | None) -> File:
        """Return the new path and blob of a file in a commit, or with None in git's index. No blob means no file."""

    @abstractmethod
    def words(self, data: bytes) -> bytes:
        """Return a message's own words, cleaned."""

    def label(self, data: bytes) -> bytes:
        """Return the name of a writer, a run or an author, cleaned."""
        return data

    def message(self, data: bytes, files: Mapping[str, File], *, gone: Collection[str] = ()) -> bytes:
        """Return a whole message, whose trailers keep their times and follow their files."""
        first, *parts = re.split(_TRAILER, data)
        cleaned = [self.words(first)]
        for start, value, end, between in zip(*[iter(parts)] * 4, strict=True):
            if start.lower().startswith((b"created-by", b"cortex-run")):
                cleaned += (start, self.label(value), end)
            elif (path := _unquoted(text(value))) not in gone:
                new = files[path][0] if path in files else text(self.label(raw(path)))
                cleaned += (start, value if new == path else json.dumps(new).encode(), end)
            cleaned.append(self.words(between))
        return b"".join(cleaned)


def _unquoted(path: str) -> str:
    try:
        return str(json.loads(path)) if path.startswith('"') else path
    except ValueError:
        return path


class TextEraser(Eraser):
    """Replaces a text. `blobs` is for the caller to fill with the new id of each blob that holds it."""

    def __init__(self, secret: str, paths: Collection[str], titled: Iterable[tuple[str, str]]) -> None:
        """`paths` are all that files have had, and `titled` those of nodes with their titles."""
        if len(secret.strip()) < SHORTEST or secret in WORD:
            raise InvalidInput(
                "that text is too short to purge",
                f"give {SHORTEST} or more characters that are not part of {WORD}",
            )
        self._spellings = [Spellings(reading) for reading in sorted(forms.readings(secret))]
        self._subject = raw(one_line(secret))
        self._is_respelled = self._subject != raw(secret.strip()) and len(self._subject) >= SHORTEST
        self._encoded = forms.encoded(secret)
        spelled = {*forms.spelled(secret), *map(raw, forms.long_in_names(secret, paths))}
        self._forms = sorted({*spelled, *self._encoded}, key=lambda form: (-len(form), form))
        self._escaped = forms.Escaped(secret)
        self.longest = max(len(self._forms[0]), self._escaped.longest)
        # A short slug may be an everyday word, so it goes only from its files' names, and from links to those.
        self._slugs = {raw(name): raw(slug) for name, slug in forms.short_in_names(secret, titled).items()}
        self._stems = re.compile(_AS_NAME % b"|".join(map(re.escape, self._slugs))) if self._slugs else None
        self.blobs: dict[str, str] = {}
        held = [path for path in paths if self.finds(raw(path))]
        taken = set(map(key, paths))
        # An earlier purge may have given its word to a file that would now get the same name.
        for number in ("", *range(2, 1000)):
            self._word = f"{WORD}{number}".encode()
            new = {self.path(path) for path in held}
            if len(new) == len(held) and taken.isdisjoint(map(key, new)):
                return
        raise InvalidInput("two files would get one name", "purge one of the two nodes first")

    def finds(self, data: bytes) -> bool:
        return (
            any(form in data for form in self._forms)
            or self._escaped.finds(data)
            or any(each.spans(data) for each in self._spellings)
            or bool(self._stems and self._stems.search(data))
        )

    def finds_packed(self, data: bytes) -> bool:
        """Whether the text is compressed in a file, where it cannot be replaced."""
        return any(map(self.finds, forms.unpacked(data)))

    def words(self, data: bytes) -> bytes:
        return self._replaced(data, lambda length: self._word)

    def _replaced(self, data: bytes, blank: Callable[[int], bytes]) -> bytes:
        """Return the bytes without any form of the text. `blank` gives what stands for one of a length."""
        for form in self._forms:
            data = data.replace(form, self._encoded.get(form) or blank(len(form)))
        data = self._escaped.replaced(data, blank)

        def renamed(name: re.Match[bytes]) -> bytes:
            slug = self._slugs[name[0]]
            return name[0].replace(slug, blank(len(slug)))

        return self._stems.sub(renamed, data) if self._stems else data

    label = words

    def message(self, data: bytes, files: Mapping[str, File], *, gone: Collection[str] = ()) -> bytes:
        """Clean a message, and what its subject has made of the text.

        A subject has a title on one line, and a long one cut short, perhaps in the middle of the text.
        """
        subject, newline, rest = data.partition(b"\n")
        start = subject.rfind(self._subject[:SHORTEST_CUT])
        if start >= 0 and not self.finds(subject[start:]):
            end = start + sum(takewhile(bool, map(eq, subject[start:], self._subject)))
            if end >= _SUBJECT_CUT and end - start >= SHORTEST_CUT:
                subject = subject[:start] + self._word + subject[end:]
        if self._is_respelled:
            subject = subject.replace(self._subject, self._word)
        return super().message(subject + newline + rest, files, gone=gone)

    def path(self, path: str) -> str:
        cleaned = text(self.words(raw(path)))
        # A node must stay one, even if the text took in the end of its name.
        ending = re.search(r"(?i)\.(mdx?|markdown)\Z", path)
        return cleaned + ending[0] if ending and not cleaned.endswith(ending[0]) else cleaned

    def data(self, data: bytes) -> bytes:
        """Return a file's bytes, cleaned. One that is no text keeps its length, on which its format may depend."""
        keeps_length = not is_text(data)

        def blank(length: int) -> bytes:
            return b"X" * length if keeps_length else self._word

        for spellings in self._spellings:
            for start, end in reversed(spellings.spans(data)):
                data = data[:start] + blank(end - start) + data[end:]
        return self._replaced(data, blank)

    def file(self, commit: str | None, path: str, blob: str | None) -> File:
        return self.path(path), blob and self.blobs.get(blob, blob)


class NodeEraser(Eraser):
    """Removes the node of the version `last`, from the commits in which it has a path and no others.

    The index must know them all.
    """

    def __init__(self, view: View, last: Row) -> None:
        self._view = view
        self.last = last
        rows = lineages.events_everywhere(view, last)
        # Each lineage's events, the latest first, after the lowest `seq` up to each.
        self._events: dict[int, list[tuple[int, int, File | None]]] = {}
        for lineage, seq, live, path, blob, _ in rows:
            events = self._events.setdefault(lineage, [])
            events.append((min(seq, events[-1][0]) if events else seq, seq, (path, blob) if live else None))
        self._files = {(row.path, row.blob) for row in rows}
        self.blobs = {blob for _, blob in self._files}
        self.paths = {path for path, _ in self._files}
        self._own_now = {
            path for path in self.paths if all(row.node == last.node for row in names.at_path(view, path))
        }
        self._names = _any_of({*self.paths, *(row.title or stem(row.path) for row in rows)})

    def file(self, commit: str | None, path: str, blob: str | None) -> File:
        if commit is None:
            return path, None if path in self._own_now else blob
        # Another node may have had the same path and bytes, as every new note in Obsidian does.
        if (path, blob) in self._files and (path, blob) in self._files_in(commit):
            return path, None
        return path, blob

    def _files_in(self, commit: str) -> Iterator[File | None]:
        reached = self._view.index_commits(commit)
        own = max((last for _, last in reached.ranges()), default=0)
        for events in self._events.values():
            # Stepping past all the later events, for each commit, would make a long history quadratic.
            start = bisect_left(events, -own, key=lambda event: -event[0])
            earlier = (events[place] for place in range(start, len(events)))
            yield next((file for _, seq, file in earlier if seq in reached), None)

    def words(self, data: bytes) -> bytes:
        return self._names.sub(WORD.encode(), data)


def _any_of(texts: Iterable[str]) -> re.Pattern[bytes]:
    longest_first = sorted(map(raw, texts), key=len, reverse=True)
    return re.compile(rb"(?<![\w/-])(?:%b)(?![\w-])" % b"|".join(map(re.escape, longest_first)))


def pinned(message: bytes, nodes: Mapping[str, str], *, is_merge: bool) -> bytes:
    """Return a message that also says which node is at each of these paths, and otherwise means what it did."""
    was = trailers.parse(message.decode(errors="replace"))
    if not (nodes := {path: node for path, node in nodes.items() if path not in was.nodes}):
        return message
    wanted = was._replace(nodes={**was.nodes, **nodes})
    lines = "".join(f"Cortex-Node: {node} {json.dumps(path)}\n" for path, node in sorted(nodes.items()))
    longer = message.rstrip() + (b"\n" if was.created_by else b"\n\n") + lines.encode()
    if trailers.parse(longer.decode(errors="replace")) == wanted:
        return longer
    # The trailers of a squash are ignored, unless those that it quotes are escaped.
    writer = was.created_by or ("merge" if is_merge else "user")
    return trailers.render(wanted._replace(text=was.text or "(no message)", created_by=writer)).encode()
