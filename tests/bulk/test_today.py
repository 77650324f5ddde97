"""`today`: the day's note where its tool would put it, and one note after two machines made it."""

import json
from datetime import date, datetime

import pytest

from cortex_git import Cortex, InvalidPath
from cortex_git.notes.daily import is_daily
from cortex_git.notes.date_formats import formatted, from_java
from tests.support import commit, git, write

DAY = date.today()


@pytest.mark.parametrize(
    ("day", "pattern", "text"),
    [
        ("2024-03-01 15:04", "YYYY/MM-MMMM/[Day] Do ddd, h:mm a", "2024/03-March/Day 1st Fri, 3:04 pm"),
        ("2023-12-31", "gggg-[W]ww GGGG-[W]WW-E DDDD Q", "2024-W01 2023-W52-7 365 4"),
        ("2024-03-22", from_java("EEEE, do MMM yyyy 'day' dd"), "Friday, 22nd Mar 2024 day 22"),
    ],
)
def test_a_date_is_spelled_as_the_tools_spell_it(day, pattern, text):
    assert formatted(datetime.fromisoformat(day), pattern) == text


def test_only_a_note_named_for_a_day_is_daily():
    assert all(map(is_daily, ["2024-03-01.md", "j/2024_03_01.md", "2024/03/01.md", "Fri, Mar 1st 2024.md"]))
    assert not any(map(is_daily, ["a.md", "posts/2024-03-01-hello.md", "2024-03/notes.md", "adr/0001.md"]))


def test_without_settings_the_note_is_made_once_and_added_to(cortex, kb):
    assert cortex.json("today", "Zero.", "--dry-run")["content"] == "Zero.\n" and not kb.list_nodes()
    cortex("today", "One.")
    node = cortex.json("today", "-", stdin="Two.\n")
    assert (node["path"], node["content"], node["version"]) == (f"daily/{DAY}.md", "One.\nTwo.\n", 2)
    assert cortex("today").endswith("One.\nTwo.\n")
    cortex("undo")
    assert kb.today().content == "One.\n"


def test_without_settings_earlier_notes_show_the_place(kb):
    commit(kb.root, {"Log/2023/2023-09-12.md": "", "Log/2023/2023-09-13.md": "", "calls/2024-01-01.md": ""})
    assert kb.today("Text.").path == f"Log/{DAY.year}/{DAY}.md"


def test_obsidians_settings_and_template_are_followed(kb):
    settings = {"folder": "Log/", "format": "YYYY/YYYY-MM-DD", "template": "Templates/Day"}
    write(kb.root, ".obsidian/daily-notes.json", json.dumps(settings))
    write(kb.root, "Templates/Day.md", "---\nday: {{date}}\n---\n# {{title}} {{date:dddd}} <% tp.x %>")
    node = kb.today("Text.")
    assert (node.path, node.metadata) == (f"Log/{DAY.year}/{DAY}.md", {"day": str(DAY)})
    assert node.content == f"# {DAY} {DAY:%A} <% tp.x %>\nText.\n"
    write(kb.root, ".obsidian/daily-notes.json", json.dumps({"folder": "../outside"}))
    with pytest.raises(InvalidPath):
        kb.today("Text.")


def test_logseqs_settings_and_template_are_followed(kb):
    config = '{;; :journals-directory "no"\n :default-templates\n {:journals "Day"}'
    config += '\n :journal/page-title-format "yyyy-MM-dd"}'
    write(kb.root, "logseq/config.edn", config)
    page = "- Other\n- Day\n  template:: day\n  template-including-parent:: false\n"
    page += "\t- On <% today %>\n\t\t- Plan\n- After\n"
    write(kb.root, "pages/templates.md", page)
    node = kb.today("Two\nlines")
    assert node.path == f"journals/{DAY:%Y_%m_%d}.md"
    assert node.content == f"- On [[{DAY}]]\n\t- Plan\n- Two\n  lines\n"


@pytest.mark.parametrize("template", ["", "---\nat: '{{date}} {{time:HH:mm:ss}}'\ntags: [day]\n---\n# Log\n"])
@pytest.mark.parametrize("by_git", [False, True])
def test_two_machines_end_with_one_note_and_both_texts(kb, tmp_path, template, by_git):
    commit(kb.root, {".obsidian/daily-notes.json": '{"template": "t"}', "t.md": template})
    git(tmp_path, "clone", "-q", "--bare", kb.root, "hub.git")
    with Cortex.clone(tmp_path / "hub.git", tmp_path / "one") as one:
        with Cortex.clone(tmp_path / "hub.git", tmp_path / "two") as two:
            two.sync()
            one.today("A\n\nB")
            write(two.root, "t.md", template.replace(":ss", ":[61]"))
            second = two.today("C\n\nD")
            one.sync()
            if by_git:
                git(two.root, "pull", "-q", "--no-rebase", "--no-edit")
            two.sync()
        one.sync()
        node = one.today()
        assert node.content.endswith("A\n\nB\nC\n\nD\n") and node.content.count("# Log") == bool(template)
        assert not node.conflict and one.count_nodes() == 2
        assert one.get_node(node.id, at=second.valid_from).raw == node.raw
