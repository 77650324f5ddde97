"""The browser: from a move of the slider to the repainted page, on dendron in Chromium."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks import bases
from benchmarks.timing import CORTEX, Figure, once_ms
from cortex_git import Cortex
from tests.web import driving

_NODE = "dendron.topic.lookup"
# From the event until the frame after the one in which every pane was drawn has begun.
_MOVE = """move => new Promise(done => {
    const start = performance.now();
    const watcher = new MutationObserver(() => {
        if (document.body.ariaBusy === "true") return;
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    });
    watcher.observe(document.body, { attributeFilter: ["aria-busy"] });
    const slider = document.getElementById("slider");
    if (move.key) return slider.dispatchEvent(new KeyboardEvent("keydown", { ...move, bubbles: true }));
    slider.value = move.place;
    slider.dispatchEvent(new Event("input"));
})"""


def run(quick: bool) -> list[Figure]:
    if not driving.CHROMIUM:
        raise bases.Unavailable(driving.NO_CHROMIUM)
    steps = range(10 if quick else 30)
    change = [{"key": "ArrowLeft"} for _ in steps]
    bar = [{"key": "PageDown"} for _ in steps]
    # The page fetches one step ahead of the keys. It cannot foresee these, and no place comes twice.
    jumps = [{"place": 10 + 37 * n % 109} for n in steps]
    with tempfile.TemporaryDirectory() as folder:
        base = bases.corpus("dendron", Path(folder))
        with (
            subprocess.Popen([CORTEX, "-C", base, "browse", "--no-open"], stdout=subprocess.PIPE) as server,
            Cortex.open(base) as kb,
            driving.chromium() as browser,
        ):
            try:
                url = f"{server.stdout.readline().decode().strip()}?node={_NODE}"
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                figures = _steps(page, kb, url, "", "by one change, just after the start", change)
                warming = once_ms(lambda: list(kb.index_past()))
                figures.append(
                    ("indexing the rest of the past, which the server does while idle", warming, "ms")
                )
                for words in ("", "lookup"):
                    for name, moves in (
                        ("by one change", change),
                        ("by one bar", bar),
                        ("far, by dragging", jumps),
                    ):
                        figures += _steps(page, kb, f"{url}&at=2022-06-01&q={words}", words, name, moves)
                return figures
            finally:
                server.terminate()


def _steps(page, kb: Cortex, url: str, words: str, name: str, moves: list[dict]) -> list[Figure]:
    page.goto(url)
    driving.settled(page)
    times, shown = [], []
    for move in moves:
        times.append(page.evaluate(_MOVE, move))
        # A person's pace, which also lets the address follow a drag.
        page.wait_for_timeout(150)
        at = page.evaluate("new URLSearchParams(location.search).get('at')")
        node = page.evaluate("new URLSearchParams(location.search).get('node')")
        listed = page.inner_text("#list > ul strong" if words else "#list [aria-current]")
        shown.append((at, node, page.inner_text(".facts span"), listed))
    assert len({at for at, *_ in shown}) == len(moves)
    for at, node, version, first in shown:
        assert version.startswith(f"Version {kb.get_node(node, at=at).version} of")
        assert first == (kb.query(words, at=at) if words else [kb.get_node(node, at=at)])[0].title
    what = f"slider step {name}, with a note{' and a search' if words else ''}"
    return [(f"{what}: median", statistics.median(times), "ms"), (f"{what}: slowest", max(times), "ms")]
