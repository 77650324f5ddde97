"""Each tool's notes read as that tool reads them, and stay so when they are moved."""

import json

import pytest

from cortex_git import Cortex, UnreadableNode
from tests.support import commit, git, write
from tests.vaults.samples import FOAM, LOGSEQ, OBSIDIAN, VAULTS, ZETTLR, ZOLA, Page, pages


def laid_out(root, vault, **options):
    for path, page in vault.items():
        write(root, path, (page.text if isinstance(page, Page) else page).encode())
    Cortex.init(root).close()
    return Cortex.open(root, **options)


def text(kb, path):
    return (kb.root / path).read_bytes().decode()


@pytest.mark.parametrize("vault", VAULTS.values(), ids=VAULTS)
def test_titles_tags_and_links_are_the_tools_own_here_and_in_a_clone(tmp_path, vault):
    with laid_out(tmp_path / "vault", vault) as first:
        git(tmp_path, "clone", "-q", first.root, "clone")
        with Cortex.open(tmp_path / "clone") as second:
            for kb in (first, second):
                assert {node.path for node in kb.list_nodes()} == pages(vault).keys()
                for path, page in pages(vault).items():
                    assert kb.get_node(f"./{path}").title == page.title
                    assert tuple(link.path for link in kb.link_targets(f"./{path}")) == page.links
                    linking = {source for source, each in pages(vault).items() if path in each.links}
                    assert {link.source_path for link in kb.links(f"./{path}").incoming} == linking
                    for tag in page.tags:
                        assert path in [node.path for node in kb.list_nodes(tags=[tag])]
                assert dict(kb.tags()).keys() == {tag for page in pages(vault).values() for tag in page.tags}
                assert (kb.broken_links(), kb.status().problems) == ([], [])


@pytest.mark.parametrize("vault", VAULTS.values(), ids=VAULTS)
def test_moving_every_note_in_turn_breaks_no_link(tmp_path, vault):
    def arrows():
        return [[link.id or link.path for link in kb.link_targets(node.id)] for node in nodes]

    with laid_out(tmp_path, vault) as kb:
        nodes = kb.list_nodes()
        before = arrows()
        for number, node in enumerate(nodes):
            kb.move_node(node.id, f"{node.path.rpartition('/')[0] or 'top'}/new place/né {number}")
            assert arrows() == before
        assert kb.broken_links() == []


def test_obsidian_links_keep_their_note_and_their_style(tmp_path):
    with laid_out(tmp_path, OBSIDIAN) as kb:
        kb.move_node("./Beds/Compost.md", "Beds/Mulch")
        assert "[[Compost]] [[Beds/Mulch|ours]]" in text(kb, "Beds/Beans.md")
        kb.move_node("Beans", "Rows/Runner beans")
        assert "[[1]](Runner%20beans.md), [[draft] plan](Rows/Runner%20beans.md)" in text(kb, "Rows/Peas.md")
        kb.move_node("Mulch", "Peas")
        assert '"[[Rows/Peas]]"' in text(kb, "Rows/Runner beans.md")


def test_a_logseq_link_gives_the_name_of_the_page(tmp_path):
    with laid_out(tmp_path, LOGSEQ) as kb:
        kb.move_node("garden/beds", "pages/plot___raised beds")
        assert text(kb, "pages/Why rot%3F.md").startswith("type:: [[plot/raised beds]]\n")
        kb.move_node("Heap", "pages/Compost heap")
        kb.move_node("Heap", "pages/p2")
        assert text(kb, "journals/2024_01_02.md") == LOGSEQ["journals/2024_01_02.md"].text


def test_logseq_knows_a_page_by_no_heading_and_takes_a_tag_for_a_link(tmp_path):
    files = {
        "logseq/config.edn": "",
        "pages/yard.md": "# Jobs\n",
        "pages/a.md": "tags:: b, yard\n\n- #Yard #yard/shed `#yard`\n- yard\n",
    }
    with laid_out(tmp_path, files) as kb:
        assert kb.link("a", "yard").content.endswith("[[yard]]\n")
        before = text(kb, "pages/a.md")
        kb.move_node("yard", "pages/plot")
        assert text(kb, "pages/a.md") == "tags:: b, plot\n\n- #plot #yard/shed `#yard`\n- yard\n\n[[plot]]\n"
        kb.undo()
        assert text(kb, "pages/a.md") == before
        for name in ("back lot", "side lot"):
            kb.move_node(kb.list_nodes(where={"title": "Jobs"})[0].id, f"pages/{name}")
            assert text(kb, "pages/a.md").startswith(f"tags:: b, {name}\n\n- #[[{name}]] #yard/shed")


def test_a_tag_follows_no_move_outside_logseq_nor_a_page_that_keeps_its_name(tmp_path):
    files = {"pages/yard.md": "- x\n", "pages/p.md": "title:: p\n\n- x\n", "pages/a.md": "- #yard #p\n"}
    with laid_out(tmp_path / "plain", files) as kb:
        kb.move_node("yard", "pages/plot")
        assert text(kb, "pages/a.md") == "- #yard #p\n"
    with laid_out(tmp_path / "graph", files | {"logseq/config.edn": ""}) as kb:
        kb.move_node("p", "pages/q")
        kb.move_node("yard", "pages/old/yard")
        assert text(kb, "pages/a.md") == "- #yard #p\n"


def test_a_link_finds_a_journal_by_any_title_that_logseq_offers_and_that_means_one_day(tmp_path):
    titles = ["2nd January 2024", "Tue, 02.01.2024", "Tuesday, 01/02/2024", "2024-01-02 Tuesday", "20240102"]
    links = " ".join(f"[[{title}]]" for title in (*titles, "01-02-2024"))
    files = {"logseq/config.edn": "", "journals/2024_01_02.md": "", "journals/2024_02_31.md": links}
    with laid_out(tmp_path, files) as kb:
        assert [link.path for link in kb.link_targets("2024_02_31")] == ["journals/2024_01_02.md"] * 5 + [
            None
        ]
        assert len(kb.links("Jan 2nd, 2024").incoming) == 5


@pytest.mark.parametrize(
    ("vault", "old", "new", "source", "wanted"),
    [
        (ZOLA, "roses", "content/roses", "content/blog/_index.md", "(@/roses.md#cut)"),
        (
            FOAM,
            "compost",
            "a/heap",
            "notes/jobs.md",
            '[[heap]].\n\n[//begin]: # "Definitions"\n[heap]: ../a/heap.md "',
        ),
        (ZETTLR, "20230412081500", "a/20230412081500 Heap", "Jobs 20230413090000.md", "[[20230412081500]]"),
        (VAULTS["mkdocs"], "café", "docs/thé", "docs/index.md", '<a href="th%C3%A9.md">'),
        (VAULTS["hugo"], "hedges", "content/yew", "content/posts/gates.md", "(/yew/)"),
        (VAULTS["hugo"], "hedges", "content/yew/index", "content/posts/gates.md", "(/yew/)"),
        (VAULTS["hugo"], "about", "content/a/us", "content/a/us.md", "(../../posts/ponds/#fish)"),
        (
            VAULTS["hugo"],
            "Ponds",
            "content/lakes/index",
            "content/about.md",
            '(/lakes/) [b](../lakes/#fish) [c]({{< ref "/lakes" >}}) [d]({{< ref "lakes" >}})',
        ),
        (VAULTS["hugo"], "gates", "content/posts/a gate", "content/posts/hedges.md", 'ref "a gate.md#oil"'),
    ],
)
def test_a_rewritten_link_is_one_that_the_tool_follows(tmp_path, vault, old, new, source, wanted):
    with laid_out(tmp_path, vault) as kb:
        kb.move_node(old, new)
        assert wanted in text(kb, source)


def test_a_first_field_is_written_where_the_tool_reads_it(tmp_path):
    with laid_out(tmp_path / "graph", LOGSEQ) as kb:
        assert kb.update_node("Jan 2nd, 2024", add_tags=["a"]).raw.startswith(b"tags:: a\n\n- [[compost")
        assert kb.create_node("Leaf mould").path == "pages/Leaf mould.md"
        assert kb.list_nodes(where={"title": "garden/beds"})[0].path == "pages/garden___beds.md"
    with laid_out(tmp_path / "site", ZOLA) as kb:
        assert kb.update_node("_index", add_tags=["a"]).metadata == {"taxonomies": {"tags": ["a"]}}


def test_another_programs_config_is_no_sign_of_zola(tmp_path):
    files = {"config.toml": '[params]\nbase_url = "https://example.org"\n', "content/a.md": "+++\n+++\n"}
    with laid_out(tmp_path, files) as kb:
        assert kb.update_node("a", add_tags=["x"]).raw == b'+++\ntags = ["x"]\n+++\n'


def test_obsidian_embeds_the_picture_at_the_top_and_that_one_is_recorded(tmp_path):
    with laid_out(tmp_path, {".obsidian/app.json": "", "p.png": "1", "a/p.png": "2", "a/n.md": "![[p.png]]"}):
        assert git(tmp_path, "ls-files", "*.png") == "p.png"


def test_notes_in_other_markup_are_counted(repo):
    commit(repo, {"a.org": "", "gone.org": "", "b.RST": "", ".gitignore": "x.org\n", ".hidden/c.org": ""})
    (repo / "gone.org").unlink()
    for path in ("new.org", "x.org"):
        write(repo, path, "")
    assert Cortex.prepare(repo).unread == {".org": 2, ".rst": 1}
    with Cortex.open(repo) as kb:
        assert kb.status().unread == {".org": 2, ".rst": 1}


def test_purge_finds_what_toml_has_escaped(kb):
    commit(kb.root, {"a.md": '+++\nkey = "hunter\\u00e9two"\n+++\n'})
    kb.purge(text="hunterétwo")
    assert kb.get_node("a").metadata == {"key": "REDACTED"}


def test_a_canvas_follows_a_move(kb):
    cards = [
        {"file": "A/Old.md"},
        {"text": 'é "file":"a/old.md"\n[[old|x]] `[[old]]`'},
        {"background": "a/p.png"},
    ]
    commit(
        kb.root, {"a/old.md": "", "a/p.png": "p", "plan.canvas": json.dumps({"nodes": cards}, indent="\t")}
    )
    kb.move_node("old", "a/new")
    kb.move_folder("a", "b")
    cards = [
        {"file": "b/new.md"},
        {"text": 'é "file":"a/old.md"\n[[new|x]] `[[old]]`'},
        {"background": "b/p.png"},
    ]
    assert text(kb, "plan.canvas") == json.dumps({"nodes": cards}, indent="\t", ensure_ascii=False)
    assert git(kb.root, "status", "--porcelain") == ""


def test_the_pictures_on_a_canvas_are_recorded(tmp_path):
    cards = [{"file": "a.png"}, {"text": "![[b.png]] `![[d.png]]`"}, {"background": "c.png"}]
    files = {"plan.canvas": json.dumps({"nodes": cards})} | {f"{name}.png": name for name in "abcd"}
    with laid_out(tmp_path, files):
        assert git(tmp_path, "ls-files", "*.png").split() == ["a.png", "b.png", "c.png"]


def test_a_link_to_a_name_with_a_sharp_is_no_link_to_a_heading(kb):
    commit(kb.root, {"C.md": "", "C#.md": "", "a.md": "[[C#]] [[C#Loops]]"})
    kb.move_node("./C.md", "Old C")
    assert kb.move_node("a", "x/a").content == "[[C#]] [[Old C#Loops]]"
    assert [link.path for link in kb.link_targets("a")] == ["C#.md", "Old C.md"]


def test_what_still_names_the_old_path_is_listed(kb):
    files = {
        "docs/old one.md": "",
        "other/old one.md": "",
        "docs/a.md": "[fine](old%20one.md), the old one\n```\n[stale](old%20one.md)\n```\n"
        "[fine](../other/old%20one.md)",
        "mkdocs.yml": "nav:\n  - docs/old one.md\n  - docs/old one-two.md\n  - https://example.org/docs/old%20one/\n",
    }
    commit(kb.root, files)
    notices = []
    with Cortex.open(kb.root, notify=notices.append) as heard:
        heard.move_node("./docs/old one.md", "docs/sub/old one.md")
        heard.move_folder("other", "rest")
        heard.move_folder("docs", "manual")
    assert notices == [
        "rewrote links in 1 other file",
        "docs/old one.md still seems to be named in docs/a.md:3, mkdocs.yml:2,4",
        "docs still seems to be named in mkdocs.yml:2,3,4",
    ]


def test_links_follow_in_other_encodings_or_nothing_moves(kb):
    commit(kb.root, {"a.md": "", "wide.md": "\ufeffé [[a]]".encode("utf-16-be"), "old.md": b"\xe9 [[a]]"})
    with pytest.raises(UnreadableNode, match=r"old\.md.*not UTF-8"):
        kb.move_node("a", "ü")
    kb.move_node("a", "b")
    assert (kb.root / "wide.md").read_bytes() == "\ufeffé [[b]]".encode("utf-16-be")


def test_a_utf16_note_is_read_and_searched(kb):
    commit(kb.root, {"a.md": "---\r\ntitle: Café\r\n---\r\nTrim the privet. #hedge".encode("utf-16")})
    node = kb.get_node("Café")
    assert (node.content, kb.tags()) == ("Trim the privet. #hedge", [("hedge", 1)])
    assert [hit.path for ever in (False, True) for hit in kb.query("privet", ever=ever)] == ["a.md"] * 2


def test_a_file_that_was_renamed_from_mdx_keeps_the_id_that_it_has_always_had(kb, repo):
    commit(kb.root, {"a.mdx": "One\ntwo\n", "b.md": "Three\n"}, at="2024-01-01T12:00Z")
    commit(
        kb.root,
        {"a.mdx": None, "a.md": "One\ntwo\n", "b.md": None, "b.mdx": "Three\n"},
        at="2024-02-01T12:00Z",
    )
    commit(repo, {"b.md": "Three\n"}, at="2024-01-01T12:00Z")
    commit(repo, {"a.md": "One\ntwo\n"}, at="2024-02-01T12:00Z")
    with Cortex.open(repo) as without:
        assert [kb.get_node(name).id for name in "ab"] == [without.get_node(name).id for name in "ab"]
    assert kb.move_node("b", "c").path == "c.mdx"


@pytest.mark.parametrize(
    "header",
    [
        "---\ndate created: Thursday, May 6th 2021, 12:00:00 pm\ndate: 2023-01-01\n---\n",
        "---\ncreation_date: 2021-05-06\n---\n",
        "---\ndate:\n  created: 2021-05-06\n---\n",
        "+++\ndate = 2021-05-06T12:00:00Z\n+++\n",
        "created-at:: 1620302400000\n\n- ",
    ],
)
def test_each_tools_key_dates_a_note(tmp_path, header):
    with laid_out(tmp_path, {"a.md": f"{header}Sow."}) as kb:
        assert kb.get_node("a").valid_from.strftime("%Y-%m") == "2021-05"
