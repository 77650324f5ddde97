"""A small collection for each tool, with what that tool makes of each note."""

from typing import NamedTuple


class Page(NamedTuple):
    """A note's text, and its title, its tags and the files that it links to or embeds, in the order written."""

    text: str
    title: str
    tags: tuple[str, ...] = ()
    links: tuple[str, ...] = ()


OBSIDIAN = {
    ".obsidian/app.json": "{}",
    "Files/shed plan.png": "png",
    "Files/seeds.pdf": "pdf",
    "Compost.md": Page("Rots slowly. #garden/soil, not #2e8b57.\n", "Compost", ("garden/soil",)),
    "Beds/Compost.md": Page(
        '---\n{\n\t"title": "Bed compost",\n\t"tags": ["beds"]\n}\n---\nText\n', "Bed compost", ("beds",)
    ),
    "Beds/Beans.md": Page(
        '---\nfeeds: "[the heap](Compost.md)"\nnear:\n  - "[[Peas]]"\n---\n'
        "[[Compost]] [[Beds/Compost|ours]] [list](seeds.pdf) ![[shed plan.png]]\n\n"
        "| job | with |\n| - | - |\n| sow | [[Peas|the peas]] |\n",
        "Beans",
        links=(
            *("Compost.md", "Rows/Peas.md", "Compost.md", "Beds/Compost.md"),
            *("Files/seeds.pdf", "Files/shed plan.png", "Rows/Peas.md"),
        ),
    ),
    "Rows/Peas.md": Page(
        '[[1]](Beans.md), [[draft] plan](Beds/Beans.md)\n\n<img width=3 src="../Files/shed%20plan.png">\n',
        "Peas",
        links=("Beds/Beans.md", "Beds/Beans.md", "Files/shed plan.png"),
    ),
}
LOGSEQ = {
    "logseq/config.edn": "{:file/name-format :triple-lowbar}",
    "logseq/bak/pages/p1/2024-01-02T10_00_00.000Z.Desktop.md": "title:: Compost heap\n\n- [[Heap]]\n",
    "assets/heap.png": "png",
    "pages/p1.md": Page(
        "title:: Compost heap\nalias:: Heap, [[The pile]]\ntags:: garden, [[slow work]]\n\n- ![](../assets/heap.png)\n",
        "Compost heap",
        ("garden", "slow work"),
        (None, "assets/heap.png"),
    ),
    "pages/garden___beds.md": Page(
        "## Jobs\n\t- Turn the [[Heap]] #[[next week]]\n\t\t- See [why]([[Why%]]) and [[Why rot?]]\n"
        "\t\t  ```\n\t\t  [[code]]\n\t\t  ```\n",
        "garden/beds",
        ("next week",),
        ("pages/p1.md", None, None, "pages/Why rot%3F.md"),
    ),
    "pages/Why rot%3F.md": Page(
        "type:: [[garden/beds]]\n\n- Since [[Jan 2nd, 2024]]\n  id:: 6571e0b8-0000-4000-8000-000000000001\n",
        "Why rot?",
        links=("pages/garden___beds.md", "journals/2024_01_02.md"),
    ),
    "journals/2024_01_02.md": Page(
        "- [[compost heap]] [[the pile]] [a block](((6571e0b8-0000-4000-8000-000000000001)))",
        "Jan 2nd, 2024",
        links=("pages/p1.md", "pages/p1.md"),
    ),
}
ZOLA = {
    "config.toml": 'base_url = "https://example.org"\n',
    "static/gate.png": "png",
    "content/blog/_index.md": Page(
        "+++\n+++\n[Roses](@/blog/roses.md#cut)\n", "_index", links=("content/blog/roses.md",)
    ),
    "content/blog/roses.md": Page(
        '+++\ntitle = "Pruning roses"  # short\ndate = 2021-05-06\n\n# Lists\n[taxonomies]\ntags = ["roses"]\n+++\n'
        "[All](@/blog/_index.md) ![](/gate.png)\n",
        "Pruning roses",
        ("roses",),
        ("content/blog/_index.md", "static/gate.png"),
    ),
}
HUGO = {
    "hugo.toml": "",
    "static/gate.png": "png",
    "content/posts/hedges.md": Page(
        "+++\r\ntitle = 'Hedges'\r\ntags = [\r\n  'privet',\r\n]\r\nkeywords = ['seo']\r\n+++\r\n"
        '[Gates]({{< ref "gates.md#oil" >}}) `{{< ref "code.md" >}}`\r\n',
        "Hedges",
        ("privet",),
        ("content/posts/gates.md",),
    ),
    "content/posts/gates.md": Page(
        '{\n  "title": "Gates",\n  "draft": true\n}\n[Hedges]({{% relref "/posts/hedges" %}})\n'
        '[Again](/posts/hedges/) [All](/posts/) {{< figure alt="A gate" src="/gate.png" >}}\n',
        "Gates",
        links=("content/posts/hedges.md", "content/posts/hedges.md", None, "static/gate.png"),
    ),
    "content/posts/ponds/index.md": Page(
        "+++\ntitle = 'Ponds'\n+++\n[Gates](../gates/) [Hedges](../hedges)\n",
        "Ponds",
        links=("content/posts/gates.md", "content/posts/hedges.md"),
    ),
    "content/about.md": Page(
        '[a](/posts/ponds/) [b](../posts/ponds/#fish) [c]({{< ref "/posts/ponds" >}}) [d]({{< ref "ponds" >}})\n',
        "about",
        links=("content/posts/ponds/index.md",) * 4,
    ),
}
MKDOCS = {
    "mkdocs.yml": "site_name: Garden\n",
    "docs/index.md": Page(
        '# Garden\n\n**Hinges**{ #hinges }\n\n!!! note "Read"\n\n    [Tools](tools.md)\n\n'
        '    === "Spring"\n\n        <a href="caf%C3%A9.md">Rest</a>\n\n'
        "        ```\n        [a](code.md)\n\n        [b](code.md)\n        ```\n\n"
        "???+ tip\n\n    [Rest](caf%C3%A9.md)\n\nCode:\n\n    [c](code.md)\n",
        "Garden",
        links=("docs/tools.md", "docs/café.md", "docs/café.md"),
    ),
    "docs/tools.md": Page(
        "# Tools\n\nSpade\n\n:   Digs.\n\n    See [home](index.md).\n", "Tools", links=("docs/index.md",)
    ),
    "docs/café.md": Page(
        '<!-- <a href="gone.md">old</a> -->\n\n<div class="grid" markdown>\n[Up](index.md)\n</div>\n',
        "café",
        links=("docs/index.md",),
    ),
}
DOCUSAURUS = {
    "docs/intro.mdx": Page(
        "---\ntitle: Intro\nsidebar_position: 1\nkeywords: [seo]\ntags: [start]\n---\n"
        "import Tabs from '@theme/Tabs';\n\n"
        '<Tabs>\n  <TabItem value="a">\n    Read [more](./more.mdx).\n  </TabItem>\n</Tabs>\n\n<img src={picture} />\n',
        "Intro",
        ("start",),
        ("docs/more.mdx",),
    ),
    "docs/more.mdx": Page(
        "# More\n\n[Back](intro) or [up](@site/docs/intro.mdx)\n", "More", links=("docs/intro.mdx",) * 2
    ),
}
FOAM = {
    "compost.md": Page("---\ntags: soil, slow\n---\n# Compost\n", "Compost", ("soil", "slow")),
    "notes/jobs.md": Page(
        "# Jobs\n\nTurn [[compost]].\n\n"
        '[//begin]: # "Definitions"\n[compost]: ../compost.md "Compost"\n[//end]: # "End"\n',
        "Jobs",
        links=("compost.md", "compost.md"),
    ),
}
ZETTLR = {
    "20230412081500 Compost.md": Page(
        "---\ntitle: Compost\nkeywords:\n  - soil\n---\n#slow\n", "Compost", ("soil", "slow")
    ),
    "Jobs 20230413090000.md": Page(
        "# Jobs\n\n[[20230412081500]]\n", "Jobs", links=("20230412081500 Compost.md",)
    ),
    "index.md": Page("[[20230413090000|jobs]]\n", "index", links=("Jobs 20230413090000.md",)),
}
ZK = {
    ".zk/config.toml": "",
    "k3xa-compost.md": Page(
        "---\nkeywords: [soil]\ntags: [slow]\n---\n# Compost\n", "Compost", ("slow", "soil")
    ),
    "wqpz jobs.md": Page("# Jobs\n\n[[k3xa]] [it](k3xa-compost)\n", "Jobs", links=("k3xa-compost.md",) * 2),
}
VAULTS = {
    "obsidian": OBSIDIAN,
    "logseq": LOGSEQ,
    "zola": ZOLA,
    "hugo": HUGO,
    "mkdocs": MKDOCS,
    "docusaurus": DOCUSAURUS,
    "foam": FOAM,
    "zettlr": ZETTLR,
    "zk": ZK,
}


def pages(vault):
    return {path: page for path, page in vault.items() if isinstance(page, Page)}
