"""The bases to measure on: real ones, and large ones generated from a seed."""

import os
import random
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate
from pathlib import Path

from benchmarks.timing import run
from cortex_git import Cortex

CACHE = Path(os.environ.get("CORTEX_BENCH_CACHE") or Path(tempfile.gettempdir(), "cortex-benchmarks"))
START = 1_577_836_800  # 2020-01-01
YEARS = 4
_GRAMMAR = "the of and to a in is that for it with as on be we this are by at from or not what did how"


class Unavailable(Exception):
    """Something that a benchmark needs is not here."""


def corpus(name: str, into: Path) -> Path:
    """A real knowledge base, cloned and made a base."""
    folder = clone_corpus(name, into)
    Cortex.prepare(folder)
    return folder


def clone_corpus(name: str, into: Path) -> Path:
    if not (data := os.environ.get("CORTEX_TEST_DATA")):
        raise Unavailable("CORTEX_TEST_DATA is not set, so the real corpora are not available")
    return clone(Path(data, "corpora", f"{name}.bundle"), into, name)


def clone(source: Path, into: Path, name: str) -> Path:
    """A new clone in a folder of its own beneath `into`."""
    Path(into).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=into))
    run("git", "clone", "--quiet", source, folder)
    run("git", "remote", "remove", "origin", cwd=folder)
    return folder


@cache
def vocabulary() -> list[str]:
    """Words by falling frequency: English's commonest, then 50,000 made-up ones."""
    chance = random.Random(0)
    syllables = [start + vowel for start in "bdfgklmnprtvz" for vowel in "aeiou"]
    made = ("".join(chance.choices(syllables, k=chance.randint(2, 4))) + "n" for _ in range(70_000))
    return [*_GRAMMAR.split(), *list(dict.fromkeys(made))[:50_000]]


def queries() -> list[str]:
    """A fixed mix for generated bases: rare words, middling and common words, and whole questions."""
    word = vocabulary()
    questions = [
        f"what did we {word[a]} for the {word[b]} {word[c]}?"
        for a, b, c in ((90, 700, 4000), (60, 1500, 9000), (300, 2500, 800))
    ]
    return [word[20_000], word[9000], word[5000], word[1200], word[400], word[40], *questions]


class Prose:
    """Text whose words follow Zipf's law."""

    def __init__(self, seed: int = 1) -> None:
        self.random = random.Random(seed)
        self._weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary()) + 1)))

    def words(self, count: int) -> str:
        return " ".join(self.random.choices(vocabulary(), cum_weights=self._weights, k=count))

    def line(self) -> str:
        return f"{self.words(14).capitalize()}.\n"

    def note(self, number: int) -> list[str]:
        """A note of about 1.5 KB, as its header and then its lines."""
        title = " ".join(self.random.choices(vocabulary()[100:], k=3)).capitalize()
        tags = f"topic{self.random.randrange(50)}, area{self.random.randrange(8)}"
        header = f"---\nid: n{number:07}\ntitle: {title}\nstatus: active\ntags: [{tags}]\n---\n"
        links = " and ".join(f"[[n{self.random.randrange(number + 1):07}]]" for _ in range(2))
        return [header, f"See {links}.\n", *(self.line() for _ in range(15))]

    def page(self, number: int) -> list[str]:
        """A page of about 600 bytes with no frontmatter, as a manual has them."""
        return [f"# {self.words(2)} {number}\n", "\n", *(self.line() for _ in range(7))]


def commit(
    time: int, files: Mapping[str, str | None], branch: str = "main", *, start: str = "", merge: str = ""
) -> bytes:
    """One commit in the language of `git fast-import`."""
    parts = [
        f"commit refs/heads/{branch}\ncommitter Bench <bench@example.org> {time} +0000\ndata 6\nChange\n"
    ]
    parts += [f"{verb} refs/heads/{other}\n" for verb, other in (("from", start), ("merge", merge)) if other]
    for path, text in files.items():
        parts.append(f"D {path}\n" if text is None else f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    return "".join(parts).encode()


def repository(name: str, commits: Iterable[bytes]) -> Path:
    """A bare repository with these commits after the marker's. It is made once, and kept."""
    folder = CACHE / f"{name}.git"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        fresh = Path(tempfile.mkdtemp(dir=CACHE))
        run("git", "init", "--quiet", "--bare", "--initial-branch=main", fresh)
        with subprocess.Popen(
            ["git", "fast-import", "--quiet", "--force"], cwd=fresh, stdin=subprocess.PIPE
        ) as git:
            git.stdin.write(commit(START, {".cortex.toml": "format = 1\n"}))
            git.stdin.writelines(commits)
        assert git.returncode == 0
        # fast-import stores each version against whatever came before it, and so hardly compresses.
        run("git", "repack", "-adfq", cwd=fresh)
        fresh.rename(folder)
    return folder


def _note(prose: Prose, number: int) -> tuple[list[str], str]:
    return prose.note(number), f"nodes/{number // 500:03}/note-{number}.md"


def _page(prose: Prose, number: int) -> tuple[list[str], str]:
    """In one of a hundred folders, of which the largest holds a tenth."""
    return prose.page(number), f"pages/{int(50.5 ** prose.random.random() * 2) - 2:02}/note-{number}.md"


def _history(nodes: int, versions: int, per_commit: int, pages: bool) -> Iterator[bytes]:
    prose = Prose()
    chance = prose.random
    notes: dict[int, list[str]] = {}
    paths: dict[int, str] = {}
    steps = nodes * versions // per_commit
    for step in range(steps):
        time = START + 1 + step * YEARS * 365 * 86_400 // steps
        files: dict[str, str | None] = {}
        while len(files) < per_commit and len(notes) < nodes * (step + 1) // steps:
            number = len(notes)
            notes[number], paths[number] = (_page if pages else _note)(prose, number)
            files[paths[number]] = "".join(notes[number])
        for number in chance.sample(range(len(notes)), min(per_commit - len(files), len(notes))):
            roll = chance.random()
            notes[number][chance.randrange(2, len(notes[number]))] = prose.line()
            if roll < 0.005 and paths[number] not in files:
                files[paths[number]] = None
                paths[number] = f"moved/{number // 500:03}/note-{number}-{step}.md"
            # A deleted note comes back with its next change.
            files[paths[number]] = None if roll > 0.998 and number else "".join(notes[number])
        if versions > 1 and step % 30 == 29:
            yield commit(time, files, "side", start="main")
            yield commit(time + 1, files, merge="side")
        else:
            yield commit(time, files)


def generated(nodes: int, versions: int = 1, commits: int = 5000, *, pages: bool = False) -> Path:
    """A history with about `versions` for each node, with renames, deletions and merges, in at most so many commits."""
    per_commit = max(nodes * versions // commits, versions)
    name = f"{'pages' if pages else 'generated'}-{nodes}-{versions}-{commits}"
    return repository(name, _history(nodes, versions, per_commit, pages))


def generate(into: Path, nodes: int, versions: int = 1) -> Path:
    """A generated base with its index built. Its ids are n0000000, n0000001 and so on."""
    folder = clone(generated(nodes, versions), into, f"generated-{nodes}")
    Cortex.prepare(folder)
    return folder
