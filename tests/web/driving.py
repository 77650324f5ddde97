"""Serving a base and starting Chromium, for the tests and the benchmark."""

import shutil
import threading
from contextlib import contextmanager

from cortex_git import Cortex
from cortex_git.web import address
from cortex_git.web.app import hear
from cortex_git.web.server import Server

NO_CHROMIUM = "no chromium, chromium-browser or google-chrome is on PATH, so the page cannot be driven"
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def serving(root, *, writes=False, at=None):
    """The address of the base's page, which is a new one unless it is given `at`."""
    with Cortex.open(root, read_only=not writes, notify=hear) as kb:
        server = Server(kb, at or address.fresh(), writes=writes)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        yield browser
        browser.close()


def settled(page):
    page.wait_for_selector("body[aria-busy=false]", state="attached")
