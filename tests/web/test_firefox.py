"""The page's main path in Firefox. Playwright drives only its own build, so this uses Mozilla's driver."""

import shutil
import socket

import pytest

from cortex_git import Cortex
from tests.support import commit

# Debian's `firefox` is a script, and the driver needs the program itself.
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    if not FIREFOX:
        pytest.skip("no firefox or firefox-esr is on PATH")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with monkeypatch.context() as started_in:
        started_in.setenv("TZ", "Asia/Tokyo")
        driver = Marionette(bin=FIREFOX, port=port, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    try:
        driver.start_session()
        driver.set_window_rect(width=1400, height=900)
        yield driver
    finally:
        driver.cleanup()
        # Or it would clean up again while Python shuts down.
        driver.instance = None


def test_reading_searching_and_restoring(story, serve, firefox):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def sees(selector, wanted, name="textContent"):
        script = """
            const [selector, name] = arguments;
            return document.body.ariaBusy === "true" ? "" : String(document.querySelector(selector)?.[name]);
        """
        Wait(firefox, timeout=30).until(
            lambda _: wanted in firefox.execute_script(script, [selector, name]),
            message=f"{selector} lacks {wanted}",
        )
        return firefox.find_element("css selector", selector)

    commit(story, {"sums.md": "> [!tip] Try\n> $x^2$\n\n![[keys]]\n"}, at="2024-05-10T12:00:00Z")
    Cortex.init(story).close()
    firefox.navigate(serve(story, writes=True) + "?node=sums")
    sees(".callout math", "x2")
    sees(".embedded", "Rotated monthly.")
    sees("#search", "").send_keys("authent")
    sees("#list .count", "1 hit")
    sees("#list .item", "Authentication").click()
    sees(".prose", "They last an hour")
    # The agent wrote at 21:00 in Tokyo.
    sees("#date", "").click()
    sees("#date", "").send_keys("2024-03-10 20:00", Keys.ENTER)
    sees(".prose", "cookies")
    sees(".prose img", "20", "naturalWidth")
    sees("#slider", "").send_keys(Keys.ARROW_LEFT)
    sees(".prose img", "10", "naturalWidth")
    sees(".command .buttons button", "Restore").click()
    sees("dialog .diff", "cookies")
    sees("dialog .primary", "Restore").click()
    sees("#date", "now", "value")
    with Cortex.open(story) as kb:
        assert "cookies" in kb.get_node("auth").content
