"""The page, as a person uses it in Chromium."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support import commit, git
from tests.web.driving import settled


def type_date(page, text):
    page.fill("#date", text)
    page.press("#date", "Enter")


def test_the_slider_governs_search_note_image_links_and_graph(story, serve, page):
    page.goto(serve(story) + "?node=auth&q=cookies")
    expect(page.locator("#list")).to_have_text("Nothing matches.")
    expect(page.locator(".prose")).to_contain_text("They last an hour")
    expect(page.locator(".command")).to_have_count(0)

    page.press("#slider", "ArrowLeft")
    expect(page.locator(".prose")).to_have_text("We use tokens and keys.")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".prose")).to_have_text("We use cookies and sessions.")
    expect(page.locator("#list mark").first).to_have_text("cookies")
    expect(page.locator("#graph a.appeared text")).to_have_text("+ Sessions")
    expect(page.locator("#graph a.vanished text")).to_have_text("− Keys")
    expect(page.locator("#links .appeared a")).to_have_text("Sessions")
    expect(page.locator(".command code")).to_contain_text("--version 1")
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 20)
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 10)

    page.hover(".prose a")
    assert "at=2024-01-10" in page.get_attribute(".prose a", "href")
    page.click(".prose a")
    expect(page.locator(".prose")).to_have_text("Rows in a table.")
    page.press("#slider", "End")
    expect(page.locator("h1")).to_have_text("“Sessions” was deleted")
    expect(page.locator(".command code")).to_contain_text("--version 1")
    page.keyboard.press("Home")
    expect(page.locator("h1")).to_have_text("“Sessions” did not exist yet")
    page.click("text=Go to its first version")
    expect(page.locator(".prose")).to_have_text("Rows in a table.")


def test_a_drag_is_one_step_back_and_every_view_has_an_address(story, serve, page):
    page.goto(serve(story) + "?node=auth")
    settled(page)
    box = page.locator("#slider").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.1, box["y"] + 20, steps=12)
    page.mouse.up()
    expect(page.locator(".prose")).to_contain_text("cookies")
    page.click("text=Blame")
    expect(page.locator(".blame")).to_contain_text("cookies")
    page.reload()
    expect(page.locator(".blame")).to_contain_text("cookies")
    expect(page.locator("#graph a.vanished text")).to_have_text("− Keys")
    page.go_back()
    expect(page.locator(".prose")).to_contain_text("cookies")
    page.go_back()
    expect(page.locator(".prose")).to_contain_text("They last an hour")
    expect(page.locator("#date")).to_have_value("now")


def test_typing_a_date_or_a_tag(story, serve, page):
    git(story, "tag", "tokens", "HEAD~1")
    page.goto(serve(story) + "?node=auth")
    settled(page)
    type_date(page, "15 Jan 2024")
    expect(page.locator(".prose")).to_contain_text("cookies")
    type_date(page, "banana")
    expect(page.locator("#date-error")).to_contain_text('"banana" is no time')
    type_date(page, "tokens")
    expect(page.locator(".prose")).to_have_text("We use tokens and keys.")
    expect(page.locator("#date-error")).to_be_hidden()
    page.press("#slider", "]")
    expect(page.locator(".prose")).to_contain_text("They last an hour")


def test_the_date_field_gives_the_keys_back_and_escape_drops_what_was_typed(story, serve, page):
    page.goto(serve(story) + "?node=auth")
    settled(page)
    page.keyboard.type("t2024-03-20\n")
    expect(page.locator("#slider")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#date")).to_have_value("2024-02-10 12:00:00")
    page.keyboard.type("t2020")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#date")).to_have_value("2024-01-10 12:00:00")


def test_a_diff_has_a_row_for_each_line_that_changed(kb, serve, page):
    kb.create_node("List", "one\ntwo")
    kb.update_node("List", append="three\n\nfour")
    page.goto(serve(kb.root) + "?node=List&view=diff")
    expect(page.locator(".diff .new")).to_have_text(["three", "", "four"])
    expect(page.locator(".diff .same")).to_have_text(["one", "two"])
    expect(page.locator(".diff .old")).to_have_count(0)


def test_a_note_that_is_only_fields_shows_them_or_says_why_not(repo, serve, page):
    commit(repo, {"film.md": "---\nyear: 1982\n---\n", "bad.md": "---\na: [\n---\n"})
    url = serve(repo)
    page.goto(f"{url}?node=film")
    expect(page.locator(".fields dd")).to_be_visible()
    page.goto(f"{url}?node=bad")
    expect(page.locator("#lead")).to_contain_text("cannot be fully read")


def test_a_failure_is_not_hidden_beneath_the_list_in_a_narrow_window(repo, serve, page):
    commit(repo, {f"{number}.md": "text" for number in range(40)})
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(serve(repo) + "?node=nonesuch")
    expect(page.locator("h1")).to_be_in_viewport()


def test_a_diff_of_two_versions_and_blame_by_keyboard(story, serve, page):
    page.goto(serve(story))
    settled(page)
    page.keyboard.press("/")
    page.keyboard.type("hour")
    expect(page.locator("#list mark")).to_have_text("hour")
    settled(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Authentication")
    expect(page.locator("#list [aria-current]")).to_be_focused()
    for number in (3, 1):
        page.get_by_label(f"Compare version {number}").press("Space")
    expect(page.locator(".diff del")).to_have_text(["cookies", "sessions"])
    expect(page.locator(".diff ins")).to_have_text(["tokens", "keys"])
    page.get_by_role("link", name="Blame").press("Enter")
    expect(page.locator(".stretch", has_text="We use tokens").locator(".writer")).to_have_text("agent:test")


def test_the_morning_review(story, serve, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(serve(story))
    page.click("#legend >> text=agent:test")
    expect(page.locator("#list .item strong")).to_have_text(["Run night"])
    expect(page.locator(".changed h2 a")).to_have_text(["Authentication", "Keys", "Sessions"])
    page.click("text=Copy")
    expect(page.locator(".command button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").endswith(" undo --run night")
    page.click("text=Show all writers")
    expect(page.locator("#list .item")).to_have_count(4)
    type_date(page, "2024-02-20")
    expect(page.locator("#list .item")).to_have_count(2)
    expect(page.locator(".changed h2 a")).to_have_text(["other"])


def test_an_empty_base_explains_itself_and_follows_writes(kb, serve, page):
    url = serve(kb.root)
    page.goto(url)
    expect(page.locator("h1")).to_have_text("This base is empty")
    kb.create_node("First", "Hello.")
    expect(page.locator("#list .item strong")).to_have_text("First")
    page.press("#slider", "ArrowLeft")
    expect(page.locator("h1")).to_have_text("Nothing had been written yet")
    page.goto(url + "?node=frist")
    expect(page.locator("h1")).to_have_text('No node is named "frist"')


def test_a_link_to_a_heading_scrolls_and_back_returns(repo, serve, page):
    commit(repo, {"long.md": "[[#Far down]]\n\n" + "text\n\n" * 80 + "## Far down\n"})
    page.goto(serve(repo) + "?node=long")
    page.click(".prose a")
    expect(page.locator(".prose h2")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".prose a")).to_be_in_viewport()


def test_narrow_and_dark(story, serve, page):
    commit(story, {"wide.md": f"{'x' * 300}\n\n```\n{'y ' * 200}\n```\n\n{'|a' * 60}|\n{'|-' * 60}|\n"})
    url = serve(story)
    page.set_viewport_size({"width": 360, "height": 700})
    for view in (
        "",
        "node=wide",
        "node=wide&view=diff",
        "node=auth&view=blame&at=2024-03-20",
        "view=activity",
    ):
        page.goto(f"{url}?{view}")
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
    expect(page.locator("body")).to_have_css("background-color", "rgb(253, 252, 250)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(25, 27, 30)")


def test_a_note_runs_nothing_and_fetches_nothing(repo, serve, page):
    (repo / "other").mkdir()
    git(repo / "other", "init", "-q")
    # Another origin, which is ours too.
    elsewhere = f"http://{urlsplit(serve(repo / 'other')).netloc}"
    run = "document.title='ran'"
    tag = f'<img src=x onerror="{run}">'
    text = f"""---
title: >-
  {tag}
tags: ["<script>alert(1)</script>"]
---
<script>{run}</script>

{tag} <svg onload="{run}"><image href="{elsewhere}/a"/></svg> <iframe src="{elsewhere}/b"></iframe>
<link rel="stylesheet" href="{elsewhere}/c"><style>@import "{elsewhere}/d";</style>
<meta http-equiv="refresh" content="0;url={elsewhere}/e"><base href="{elsewhere}">
<div id="slider" style="background:url({elsewhere}/f)">covered</div>

[one](javascript:{run}) <a href="data:text/html,x">two</a> ![far]({elsewhere}/g) ![](evil.svg) [page](evil.html)
[[<b>three</b>]]
"""
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><script>{run}</script>'
    svg += f'<image href="{elsewhere}/h"/></svg>'
    files = {"evil.md": text, "evil.svg": svg, "evil.html": f"<script>{run}</script>"}
    (repo / ".gitignore").write_text("other/\n")
    commit(repo, files, message=f"{tag}\n\nCreated-By: {tag}")
    url, asked = serve(repo), []
    page.context.on("request", lambda request: asked.append(request.url))

    page.goto(f"{url}?node=evil")
    expect(page.locator("h1")).to_have_text(tag)
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 7)
    expect(page.locator(".prose a.withheld")).to_have_text("Remote image, not loaded: far")
    for word in ("one", "two"):
        page.click(f".prose a:text-is('{word}')")
    with page.expect_download():
        page.click(".prose a:text-is('page')")
    assert page.title().endswith("cortex")
    for view in ("node=evil&view=diff", "node=evil&view=blame", "q=onerror", "view=activity"):
        page.goto(f"{url}?{view}")
        expect(page.locator("#panes")).to_contain_text("onerror")
        expect(page.locator("body :is(img, script, iframe)")).to_have_count(0)
    assert [each for each in asked if not each.startswith(url)] == []
