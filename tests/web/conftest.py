"""A small dated base, its server, and a page in real Chromium."""

from contextlib import ExitStack

import pytest

from tests.support import commit
from tests.web import driving


def picture(width):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="10"/>'


@pytest.fixture
def story(repo):
    """Authentication has three versions, and its image changes once without it."""
    first = {
        "auth.md": "# Authentication\n\nWe use cookies and [[sessions]].\n\n![[flow.svg]]\n",
        "sessions.md": "# Sessions\n\nRows in a table.\n",
        "flow.svg": picture(10),
        ".env": "SECRET=1\n",
        "stray.txt": "SECRET\n",
    }
    commit(repo, first, at="2024-01-10T12:00:00Z")
    commit(repo, {"flow.svg": picture(20), "other.md": "Unrelated.\n"}, at="2024-02-10T12:00:00Z")
    second = "# Authentication\n\nWe use tokens and [[keys]].\n\n![[flow.svg]]\n"
    commit(
        repo,
        {"auth.md": second, "keys.md": "# Keys\n\nRotated monthly.\n", "sessions.md": None},
        at="2024-03-10T12:00:00Z",
        message="Move to tokens\n\nCreated-By: agent:test\nCortex-Run: night",
    )
    commit(repo, {"auth.md": f"{second}\nThey last an hour.\n"}, at="2024-04-10T12:00:00Z")
    return repo


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda root, **options: stack.enter_context(driving.serving(root, **options))


@pytest.fixture(scope="module")
def browser():
    if not driving.CHROMIUM:
        pytest.skip(driving.NO_CHROMIUM)
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    with driving.chromium() as started:
        yield started


@pytest.fixture
def new_page(serve, browser):
    """Opens a page, which fails the test if a script throws or the content security policy had anything to stop."""
    contexts, faults = [], []

    def opened(zone="UTC"):
        contexts.append(browser.new_context(timezone_id=zone, viewport={"width": 1400, "height": 900}))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
