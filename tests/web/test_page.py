"""The page, as a person uses it in Chromium."""

import struct
import zlib
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import expect

from cortex_git import Cortex
from cortex_git.web.address import Address
from tests.support import commit, git, write
from tests.web.driving import serving, settled


def type_date(page, text):
    page.fill("#date", text)
    page.press("#date", "Enter")


def test_the_slider_governs_search_note_image_links_and_graph(story, serve, page):
    first = git(story, "rev-parse", "HEAD~3")[:12]
    page.goto(serve(story) + "?node=auth&q=cookies")
    expect(page.locator("#list")).to_contain_text("Nothing matches.")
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
    expect(page.locator(".command code")).to_contain_text(f"--version {first}")
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 20)
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 10)

    page.hover(".prose a")
    assert "at=2024-01-10" in page.get_attribute(".prose a", "href")
    page.click(".prose a")
    expect(page.locator(".prose")).to_have_text("Rows in a table.")
    page.press("#slider", "End")
    expect(page.locator("h1")).to_have_text("“Sessions” was deleted")
    expect(page.locator(".command code")).to_contain_text(f"--version {first}")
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


def test_a_link_to_a_heading_scrolls_once_and_back_returns(repo, serve, page):
    commit(repo, {"long.md": "[[#Far down]]\n\n" + "text\n\n" * 80 + "## Far down\n"})
    page.goto(serve(repo) + "?node=long")
    page.click(".prose a")
    expect(page.locator(".prose h2")).to_be_in_viewport()
    page.evaluate("document.getElementById('main').scrollTop = 0")
    commit(repo, {"other.md": "A write elsewhere."})
    expect(page.locator("#list .item")).to_have_count(2)
    expect(page.locator(".prose a")).to_be_in_viewport()
    page.click(".prose a")
    expect(page.locator(".prose h2")).to_be_in_viewport()
    page.go_back()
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
    expect(page.locator(".prose img").last).to_have_js_property("naturalWidth", 7)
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
    assert [each for each in asked if not each.startswith(urljoin(url, "/"))] == []


def png(width):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    head, pixels = struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0), zlib.compress(bytes(width + 1))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + head) + chunk(b"IDAT" + pixels) + chunk(b"IEND")


def test_a_note_reads_as_in_obsidian_with_its_embeds_and_attachments_of_that_moment(repo, serve, page):
    filler = "text\n\n" * 60
    part = (
        "## Setup\n\n{} ![[shot.png]] ![[main]]\n\n## Rest\n\n"
        + f"### Linux\n\n{filler}A block. ^b1\n\n{filler}"
    )
    main = """---
see: ["[[part|the part]]"]
---
Press ![[icon.svg]] and see ![[shot.png|120]] [[part#^b1|block]] [[part#Late#Linux|deep]] [[paper.pdf]] #idea

![[part#Setup]]

> [!tip]- Folded
> Hidden at first.

- שלום עולם
"""
    files = {"main.md": main, "paper.pdf": "%PDF", "shot.png": png(40)}
    files["icon.svg"] = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"/>'
    late = f"## Late\n\n### Linux\n\nThe second.\n\n{filler}"
    commit(repo, files | {"part.md": part.format("Old") + late}, at="2024-01-10T12:00:00Z")
    commit(repo, {"part.md": part.format("New") + late, "shot.png": png(50)}, at="2024-02-10T12:00:00Z")
    page.goto(serve(repo) + "?node=main&at=2024-01-20")
    embedded = page.locator(".embedded")
    expect(embedded).to_have_text("part › Setup Setup Old main", use_inner_text=True)
    expect(embedded.locator("img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".prose img[width]")).to_have_css("width", "120px")
    assert page.locator(".prose img").first.bounding_box()["height"] < 25
    expect(page.get_by_text("Hidden at first.")).to_be_hidden()
    expect(page.locator(".prose ul")).to_have_css("direction", "rtl")
    with page.expect_download() as download:
        page.click(".prose >> text=paper.pdf")
    assert download.value.path().read_text() == "%PDF"
    page.press("#slider", "End")
    expect(embedded).to_contain_text("New")
    expect(embedded.locator("img")).to_have_js_property("naturalWidth", 50)
    for link, text in (("block", "A block."), ("deep", "The second.")):
        page.click(f".prose a:text-is('{link}')")
        expect(page.get_by_text(text)).to_be_in_viewport()
        page.go_back()
    page.click("#lead summary")
    page.click(".fields a:text-is('the part')")
    expect(page.locator("h1")).to_have_text("part")


def test_a_copied_address_has_no_token_and_outlasts_the_server_and_times_are_the_browsers(story, new_page):
    page, stranger = new_page("Asia/Tokyo"), new_page()
    with serving(story) as url:
        page.goto(url + "?node=auth")
        settled(page)
        # The agent wrote at 21:00 in Tokyo.
        type_date(page, "2024-03-10 20:00")
        expect(page.locator("#date")).to_have_value("2024-03-10 20:00:59")
        expect(page.locator(".prose")).to_contain_text("cookies")
        page.hover(".prose a")
        copied, token = page.url, urlsplit(url).path.strip("/")
        assert "at=2024-03-10T11:00:59" in copied and token not in copied + page.content()
    with serving(story, at=Address(urlsplit(url).port, token)):
        page.goto(copied)
        expect(page.locator(".prose")).to_contain_text("cookies")
        stranger.goto(copied)
        expect(stranger.locator("h1")).to_contain_text("does not have the base’s token")


def test_finding_by_tree_tag_and_among_the_deleted(story, serve, page):
    commit(
        story,
        {f"ops/{n}.md": f"---\nrank: {n}\n---\nRunbook #ops\n" for n in range(25)},
        at="2024-05-10T12:00:00Z",
    )
    page.goto(serve(story))
    items = page.locator("#list .item")
    expect(items).to_have_text(["ops25", "Authentication", "Keys", "other"])
    items.first.click()
    expect(items).to_have_count(29)
    page.click("#ways >> text=Tags")
    page.click("#list >> text=#ops")
    expect(page.locator(".count")).to_have_text("25 nodes")
    page.press("#slider", "ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".count")).to_have_text("No node passes the filters at this moment.")
    page.click("#now")
    page.click("#active a")
    page.click("#ways >> text=Deleted")
    expect(items.locator("strong")).to_have_text(["Sessions"])
    page.fill("#search", "Sessions")
    expect(items.first).to_contain_text("deleted 2024-03-10")
    page.fill("#search", "table")
    page.click("text=Search all time")
    items.first.click()
    expect(page.locator(".prose")).to_have_text("Rows in a table.")

    page.click(".base")
    page.click("#now")
    page.set_viewport_size({"width": 360, "height": 700})
    page.fill("#search", "ru")
    expect(page.locator(".count")).to_have_text("25 hits")
    page.click("text=Next ›")
    expect(items).to_have_count(5)
    assert page.evaluate("scrollY") == 0
    page.set_viewport_size({"width": 700, "height": 340})
    assert page.locator("header").bounding_box()["height"] < 85


def test_filters_by_field_writer_and_person_hold_at_the_moment(repo, serve, page):
    def film(rating):
        return f"---\nrating: {rating}\nplace: Rome, Italy\ntags: [to see]\n---\nA film.\n"

    commit(repo, {"a.md": film(5), "b.md": film(7)}, at="2024-01-10T12:00:00Z")
    commit(repo, {"a.md": film(9)}, at="2024-02-10T12:00:00Z", message="Rate\n\nCreated-By: agent:x")
    commit(repo, {"c.md": "---\ntrue_until: 2024-01-01\n---\nA film.\n"})
    git(
        repo,
        "commit",
        "-q",
        "--amend",
        "--no-edit",
        "--author=Other <o@example.org>",
        "--date=2024-03-10T12:00Z",
    )
    page.goto(serve(repo))
    page.click("#controls summary")
    titles = page.locator("#list strong")
    for name, value, now, then in (
        ("Field", "rating>6, place=Rome, Italy", ["a", "b"], ["b"]),
        ("Writer", "agent", ["a"], []),
        ("Person", "other", ["c"], []),
        ("Tag", "to see", ["a", "b"], ["a", "b"]),
    ):
        page.get_by_label(name, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(titles).to_have_text(now)
        type_date(page, "2024-01-20")
        expect(page.locator("#moment-note")).to_have_text("2 nodes")
        expect(titles).to_have_text(then)
        page.click("#now")
        page.click("#active a")
        expect(titles).to_have_text(["a", "b", "c"])
    expect(page.locator("#list .alert")).to_have_text("no longer true")
    page.click("#legend >> text=Other")
    expect(page.locator("#list .item small")).to_have_text(["c"])


def test_when_draws_a_texts_stretches_on_the_slider(repo, serve, page):
    states = [
        {"a.md": "We use MySQL.", "b.md": "b"},
        {"a.md": "We use Postgres."},
        {"a.md": "Back to mysql."},
    ]
    for day, files in zip(
        (1, 11, 21, 31), [*states, {"b.md": "---\nstatus: old\n---\nMySQL too."}], strict=True
    ):
        commit(repo, files, at=f"2024-01-{day:02}T12:00:00Z")
    page.goto(serve(repo) + "?q=mysql")
    page.click("#ways >> text=When")
    expect(page.locator("#list strong")).to_have_text(["b", "a", "a"])
    expect(page.locator("#list .gone")).to_contain_text("until 2024-01-11")
    track = page.locator("#stretches").bounding_box()

    def thirds(box):
        return [round(3 * (x - track["x"]) / track["width"]) for x in (box["x"], box["x"] + box["width"])]

    assert [thirds(each.bounding_box()) for each in page.locator("#stretches .any").all()] == [[0, 1], [2, 3]]
    page.locator("#list .item").first.click()
    expect(page.locator("#stretches .own")).to_have_count(1)
    page.locator("#list .item").last.click()
    expect(page.locator(".prose")).to_have_text("We use MySQL.")
    page.fill("#search", "")
    expect(page.locator("#stretches rect")).to_have_count(0)
    page.goto(urljoin(page.url, "/?where=status=old&scope=when"))
    expect(page.locator("#list .item")).to_contain_text("from 2024-01-31")


def test_the_open_run_stays_and_shows_all_that_it_wrote(kb, serve, page):
    old, new = ("".join(f"{word} {n}\n" for n in range(400)) for word in ("old", "new"))
    kb.create_node("Long", old)
    kb.update_node("Long", content=new, created_by="agent:x", run="night", message="Rewrite it all")
    note = kb.create_node("Short", "Text.\n", created_by="agent:x", run="night")
    page.goto(serve(kb.root, writes=True) + "?view=activity")
    expect(page.locator(".index a")).to_have_text(["Long", "Short"])
    expect(page.locator(".writes").first).to_contain_text("Rewrite it all")
    expect(page.locator(".diff .new").first).to_have_text("new 0")
    page.click("text=Show 500 more changed lines")
    expect(page.locator(".diff .new")).to_have_count(401)

    write(kb.root, "hand.md", "By hand.\n")
    expect(page.locator("#list strong").first).to_have_text("Edits not recorded yet")
    expect(page.locator("h1")).to_have_text("Run night")
    expect(page.locator(".diff .new")).to_have_count(401)
    page.click("text=Edits not recorded yet")
    expect(page.locator(".diff .new")).to_have_text(["By hand."])
    kb.record()
    expect(page.locator("h1")).to_have_text("Add hand")
    expect(page.locator(".diff .new")).to_have_text(["By hand."])

    page.click("text=Run night")
    page.click("text=Undo…")
    expect(page.locator("dialog h3")).to_have_count(2)
    kb.create_node("Meanwhile", "")
    page.click("dialog .primary")
    expect(page.locator("dialog [role=alert]")).to_contain_text("nothing was written")
    page.click("text=Look again")
    page.click("dialog .primary")
    expect(page.locator("#list .undone strong")).to_have_text("Run night")
    expect(page.locator(".command")).to_have_count(0)
    assert kb.get_node("Long").content == old and not (kb.root / note.path).exists()


def test_conflicts_are_drawn_side_by_side_and_resolved(kb, serve, page, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", git(kb.root, "branch", "--show-current"), "shared.git")
    kb.create_node("Plan", "Ship in May.\n", status="draft")
    kb.create_node("Gone", "Text.\n")
    kb.sync(str(tmp_path / "shared.git"))
    with Cortex.clone(tmp_path / "shared.git", tmp_path / "other") as other:
        other.update_node("Plan", content="Ship in June.\n", status="active", created_by="agent:a")
        other.delete_node("Gone", created_by="agent:a")
        other.sync()
    for title in ("Plan", "Gone"):
        kb.update_node(title, content="Ship in July.\n", status="paused", created_by="agent:b")
    kb.sync()
    page.goto(serve(kb.root, writes=True) + "?node=Gone")
    expect(page.locator("#list .alert")).to_have_count(2)
    for marks in (1, 0):
        page.locator(".branch").first.click()
        expect(page.locator(".branch .alert")).to_have_count(marks)
    expect(page.locator(".conflict .quiet")).to_have_text(["Deleted this note.", "Changed this note."])
    expect(page.locator(".conflict .writer")).to_have_text(["agent:a", "agent:b"])
    page.click("#list >> text=Plan")
    said = ["status: active", "status: paused", "Ship in June.", "Ship in July."]
    expect(page.locator(".conflict p:not(.side)")).to_have_text(said)
    expect(page.locator(".conflict .writer")).to_have_text(["agent:a", "agent:b"] * 2)
    page.click("text=Keep older…")
    expect(page.locator("dialog .diff")).to_contain_text("Ship in July.")
    page.click("dialog .primary")
    expect(page.locator(".prose")).to_have_text("Ship in June.")
    expect(page.locator("#list .alert")).to_have_count(1)
    page.click("#versions li:last-child a")
    page.click("text=Restore…")
    page.click("dialog .primary")
    expect(page.locator("#date")).to_have_value("now")
    assert kb.get_node("Plan").status == "draft"


def test_a_proposal_is_accepted_in_part_and_the_rest_rejected(kb, serve, page):
    with Cortex.open(kb.root, propose="helper") as agent:
        agent.create_node("Good", "Keep.\n", created_by="agent:x", message="Worth knowing")
        agent.create_node("Poor", "Drop.\n", created_by="agent:x")
    page.goto(serve(kb.root) + "?view=proposals")
    expect(page.locator(".writes").first).to_have_text("Worth knowing")
    expect(page.locator("#main button")).to_have_text(["Copy", "Copy"])
    page.goto(serve(kb.root, writes=True) + "?view=proposals")
    page.get_by_text("Accept this note…").first.click()
    page.click("dialog .primary")
    page.click("dialog >> text=Close")
    expect(page.locator("#main .diff .new")).to_have_text(["Drop."])
    page.click("text=Reject…")
    page.get_by_label("Reason").fill("Not true")
    page.click("dialog .primary")
    expect(page.locator("h1")).to_have_text("Nothing waits for review")
    assert [each.title for each in kb.list_nodes()] == ["Good"]
    assert [each.reason for each in kb.rejections()] == ["Not true"]
