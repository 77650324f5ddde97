"""The shapes of base that break designs, each at its full size and at a tenth of it."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.bases import START, Prose, commit
from benchmarks.timing import Figure, cost, median_ms, once_ms
from benchmarks.timing import run as process
from cortex_git import Cortex

# What a shape measured, in ms, given a folder and its size.
Times = dict[str, float]
_serial = count()
_MEMORY = "peak memory"


def run(quick: bool) -> Iterator[Figure]:
    for shape, (label, full) in _SHAPES.items():
        size = full // 10 if quick else full
        small, large = (_apart(shape, each) for each in (size // 10, size))
        for name, value in large.items():
            unit = "MB" if name == _MEMORY else "ms"
            yield (
                f"{label.format(size)}: {name}",
                value,
                f"{unit} ({value / small[name]:.1f} times that at a tenth)",
            )


def _apart(shape: Callable[[Path, int], Times], size: int) -> Times:
    """Measure in a process of its own, whose peak memory is then this shape's."""
    generated = set(bases.CACHE.glob("*.git"))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        _, memory = cost(sys.executable, "-m", __name__, shape.__name__, scratch, size)
        times = json.loads(Path(scratch, "times").read_text()) | {_MEMORY: memory}
    # Generating the base takes memory too.
    return times if generated == set(bases.CACHE.glob("*.git")) else _apart(shape, size)


def _open(scratch: Path, name: str, commits: Iterator[bytes]) -> Cortex:
    return Cortex.open(bases.clone(bases.repository(name, commits), scratch, name))


def _notes(size: int, folder: Callable[[int], str], extra: str = "") -> dict[str, str]:
    prose = Prose()
    return {
        f"{folder(number)}/note-{number}.md": "".join(prose.note(number)) + extra for number in range(size)
    }


def _sharded(number: int) -> str:
    return f"nodes/{number // 500}"


@contextmanager
def _same_index(kb: Cortex) -> Iterator[None]:
    """An index that was made again would be another file."""
    file = kb.root / ".git/cortex/index.sqlite"
    # The second name keeps its inode from being used again.
    (held := file.with_name("held")).hardlink_to(file)
    yield
    assert held.samefile(file)
    held.unlink()


def _everyday(kb: Cortex, node: str) -> Times:
    word = bases.vocabulary()[400]

    def append_and_find() -> None:
        with _same_index(kb):
            kb.update_node(node, append=(marker := f"marker{next(_serial)}"))
            assert len(kb.query(marker)) == 1

    return {
        "first index": once_ms(partial(kb.query, word)),
        "append": median_ms(lambda: kb.update_node(node, append=f"Line {next(_serial)}.")),
        "append, then find it": median_ms(append_and_find, 5),
        "history": median_ms(partial(kb.get_node_history, node), 5),
        "diff": median_ms(partial(kb.diff_versions, node), 3),
    }


def flat(scratch: Path, size: int) -> Times:
    with _open(scratch, f"flat-{size}", (commit(START, _notes(size, lambda _: "all")) for _ in [0])) as kb:
        return _everyday(kb, "n0000000")


def journal(scratch: Path, size: int) -> Times:
    def appends() -> Iterator[bytes]:
        prose, text = Prose(), ""
        for number in range(size):
            text += prose.line()
            yield commit(START + number, {"journal.md": text})

    with _open(scratch, f"journal-{size}", appends()) as kb:
        times = _everyday(kb, "journal")
        assert kb.get_node("journal", version=size).content.count("\n") == size
        return times


def large_note(scratch: Path, size: int) -> Times:
    def note() -> Iterator[bytes]:
        prose = Prose()
        yield commit(START, {"large.md": "".join(prose.line() for _ in range(size * 12))[: size * 1000]})

    with _open(scratch, f"large-{size}", note()) as kb:
        return _everyday(kb, "large")


def merges(scratch: Path, size: int) -> Times:
    def branches() -> Iterator[bytes]:
        notes = _notes(500, _sharded)
        yield commit(START, notes)
        paths = list(notes)
        for number in range(size):
            ours, theirs = paths[number * 2 % 500], paths[(number * 2 + 1) % 500]
            side = {theirs: f"{notes[theirs]}Edit {number}.\n"}
            yield commit(START + number * 3 + 1, side, "side", start="main")
            yield commit(START + number * 3 + 2, {ours: f"{notes[ours]}Edit {number}.\n"})
            yield commit(START + number * 3 + 3, side, merge="side")

    with _open(scratch, f"merges-{size}", branches()) as kb:
        return _everyday(kb, "n0000000")


def _catch_up(kb: Cortex, *git: str) -> Times:
    """The first read and the first search after git has moved HEAD."""
    kb.query("warm")
    process("git", *git, cwd=kb.root)
    with _same_index(kb):
        return {
            "next read": once_ms(partial(kb.get_node, "n0000000")),
            "next search": once_ms(partial(kb.query, "warm")),
        }


def renames(scratch: Path, size: int) -> Times:
    def moved() -> Iterator[bytes]:
        notes = _notes(size, _sharded)
        yield commit(START, notes)
        after = {f"moved/{path}": text for path, text in notes.items()}
        yield commit(START + 1, dict.fromkeys(notes) | after, "side", start="main")

    source = bases.repository(f"renames-{size}", moved())
    with Cortex.open(bases.clone(source, scratch, "renames")) as kb:
        times = _catch_up(kb, "pull", "--quiet", "--ff-only", str(source), "side")
        assert kb.get_node("n0000001").change == "renamed"
        return times


def _ahead(size: int) -> Path:
    """10,000 notes, and a branch that is `size` commits ahead."""

    def commits() -> Iterator[bytes]:
        notes = _notes(10_000, _sharded)
        yield commit(START, notes)
        for number, path in enumerate(list(notes)[:size]):
            yield commit(
                START + 1 + number, {path: f"{notes[path]}More.\n"}, "side", start="" if number else "main"
            )

    return bases.repository(f"ahead-{size}", commits())


def pull(scratch: Path, size: int) -> Times:
    with Cortex.open(bases.clone(_ahead(size), scratch, "pull")) as kb:
        pulled = _catch_up(kb, "pull", "--quiet", "--ff-only", str(_ahead(size)), "side")
        assert kb.get_node("n0000000").version == 2
        switched = _catch_up(kb, "switch", "--quiet", "--create", "before", "ORIG_HEAD")
        assert kb.get_node("n0000000").version == 1
        return pulled | {f"switch back, {name}": time for name, time in switched.items()}


def common_word(scratch: Path, size: int) -> Times:
    with _open(
        scratch, f"common-{size}", (commit(START, _notes(size, _sharded, "Everywhere.\n")) for _ in [0])
    ) as kb:
        assert len(kb.query("everywhere", limit=0)) == size
        return {"search": median_ms(partial(kb.query, "everywhere"))}


_SHAPES: dict[Callable[[Path, int], Times], tuple[str, int]] = {
    flat: ("{:,} notes in one folder", 20_000),
    journal: ("a journal with {:,} appends", 5000),
    large_note: ("a note of {:,} KB", 5000),
    merges: ("{:,} merges", 2000),
    renames: ("a commit that renames {:,} files", 10_000),
    common_word: ("a word in all of {:,} notes", 10_000),
    pull: ("a pull of {:,} commits", 1000),
}


if __name__ == "__main__":
    name, folder, size = sys.argv[1:]
    Path(folder, "times").write_text(json.dumps(globals()[name](Path(folder), int(size))))
