"""What is particular to each tool that people keep notes with.

A file's fields, tags and links are stored by its bytes and path, so they can depend only on signs in those. Where a
link leads and how a new field is written depend on the `Tool`, which the signs in the base's folder choose.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cortex_git.notes.paths import stem


class Tool(NamedTuple):
    """How a base's notes are meant, where that differs from plain markdown."""

    # A link is tried from the top of the base before the linking file's folder.
    top_first: bool = False
    # A wikilink names a page, which needs no file, and whose `title` field replaces its file's name.
    links_name_pages: bool = False
    # A link may give only the first word of a file's name.
    links_by_first_word: bool = False
    # A markdown link may give a page's address on the site, as `addresses.py` has it.
    links_by_address: bool = False
    # A note without a header gets its fields as `key:: value` lines.
    writes_properties: bool = False
    # A note's first tag goes under `taxonomies`.
    writes_taxonomies: bool = False


class Sign(NamedTuple):
    """A file or folder that shows a tool's use, if it is TOML with the top-level `key` and `beside` exists too."""

    path: str
    key: str = ""
    beside: str = ""


PLAIN = Tool()
TOOLS = {
    "docusaurus": Tool(links_by_address=True),
    "hugo": Tool(links_by_address=True),
    "logseq": Tool(links_name_pages=True, writes_properties=True),
    "mkdocs": Tool(links_by_address=True),
    "obsidian": Tool(top_first=True),
    "zk": Tool(links_by_first_word=True),
    "zola": Tool(links_by_address=True, writes_taxonomies=True),
}
# Each tool's name, with what it keeps at the top of the base. Many programs have a `config.toml`, and few a `content`.
SIGNS = (
    *(("docusaurus", Sign(f"docusaurus.config.{ending}")) for ending in ("js", "ts")),
    *(("hugo", Sign(f"hugo.{ending}")) for ending in ("toml", "yaml", "json")),
    *(("hugo", Sign(path, beside="content")) for path in ("archetypes", "config/_default")),
    ("hugo", Sign("config.toml", key="baseURL", beside="content")),
    *(("mkdocs", Sign(f"mkdocs.{ending}")) for ending in ("yml", "yaml")),
    ("logseq", Sign("logseq/config.edn")),
    ("obsidian", Sign(".obsidian")),
    ("zk", Sign(".zk")),
    ("zola", Sign("config.toml", key="base_url", beside="content")),
    ("zola", Sign("zola.toml")),
)
# Where a tool expects new notes and how it names them, as `init` writes it in the config file.
SETTINGS = {"logseq": {"folder": "pages", "names": "title"}, "obsidian": {"names": "title"}}

# Dendron gives every note these keys, and puts a wikilink's label first.
DENDRON_KEYS = frozenset({"desc", "created", "updated"})
ALIAS_KEYS = ("aliases", "alias")
# With one of these keys, a JSON object that opens a file is Hugo's frontmatter.
HUGO_KEYS = ("title", "date", "draft")
# With one of these keys, opening `key:: value` lines are Logseq's page properties whatever follows them.
LOGSEQ_KEYS = ("title", "alias", "tags")
JOURNAL_TITLE = "MMM Do, YYYY"
# Logseq takes a link in any format that its settings offer. Those that could be either of two days are left out.
_JOURNAL_TITLES = (
    *(
        JOURNAL_TITLE,
        "YYYY-MM-DD",
        "YYYY/MM/DD",
        "MMMM Do, YYYY",
        "Do MMM YYYY",
        "Do MMMM YYYY",
    ),
    *("YYYY-MM-DD dddd", "YYYYMMDD", "YYYY年MM月DD日"),
    *(
        f"{day}, {date}"
        for day in ("ddd", "dddd")
        for date in ("DD-MM-YYYY", "DD.MM.YYYY", "MM/DD/YYYY", "YYYY/MM/DD")
    ),
)
# The keys for a note's creation, in small letters alone, the surest first.
CREATION_KEYS = (
    *("created", "createdat", "datecreated", "createddate", "creationdate", "createdon", "createdtime"),
    *("date", "publishdate", "pubdate"),
)
# Notes in markup that is not read, or in markdown under another name.
UNREAD_ENDINGS = (
    *(".org", ".rst", ".adoc", ".asciidoc", ".textile", ".wiki", ".norg", ".tid"),
    *(".qmd", ".rmd", ".mdown", ".mkd", ".mdoc"),
)
# Site generators serve the files in these folders from the top of the site.
STATIC_FOLDERS = ("static", "public")
# A site's `keywords` are for search engines, while those of Zettlr and zk are tags.
_SITE_KEYS = frozenset(
    {"slug", "weight", "draft", "layout", "sidebar_position", "sidebar_label", "taxonomies"}
)
_KEYWORDS = ("keywords", "keyword")
OTHER_TAG_KEYS = ("tag", "taxonomies", *_KEYWORDS)
_ZOLA_KEYS = frozenset({"taxonomies", "extra", "template", "page_template", "sort_by"})
_TAXONOMY = ("taxonomies", "tags")


def combined(names: Iterable[str]) -> Tool:
    """The ways of all these tools together. A name that this release does not know adds nothing."""
    return Tool(*map(any, zip(PLAIN, *(TOOLS.get(name, PLAIN) for name in names), strict=True)))


def tag_fields(fields: Mapping[str, Any], *, is_toml: bool) -> dict[tuple[str, ...], Any]:
    """The values among a header's fields that hold tags, each by the keys that lead to it. `tags` comes first."""
    found: dict[tuple[str, ...], Any] = {("tags",): fields["tags"]} if "tags" in fields else {}
    for name in fields:
        spelled = name.lower()
        if spelled == "tag" or (spelled in _KEYWORDS and not is_toml and _SITE_KEYS.isdisjoint(fields)):
            found[name,] = fields[name]
    if isinstance(taxonomies := fields.get("taxonomies"), dict) and "tags" in taxonomies:
        found[_TAXONOMY] = taxonomies["tags"]
    return {keys: value for keys, value in found.items() if isinstance(value, str | list)}


def field_for_new_tags(fields: Mapping[str, Any], tool: Tool, *, is_toml: bool) -> tuple[str, ...]:
    """The keys that lead to where a note's new tags go. Every tool that reads `keywords` reads `tags` too."""
    is_zolas = tool.writes_taxonomies or (is_toml and not _ZOLA_KEYS.isdisjoint(fields))
    is_zolas = is_zolas or _TAXONOMY in tag_fields(fields, is_toml=is_toml)
    return _TAXONOMY if is_zolas and "tags" not in fields else ("tags",)


def title_of(path: str) -> str:
    """The title of a note that gives itself none: its file's stem, which Logseq encodes in its own two folders."""
    name = stem(path)
    if "_" not in name and "%" not in name:
        return name
    if "/pages/" in f"/{path}":
        from urllib.parse import unquote

        return unquote(name.replace("___", "/")).strip("/") or name
    return next(_journal_titles(path), name)


def _journal_titles(path: str) -> Iterator[str]:
    """Yield the titles by which Logseq knows a journal, the usual one first. Any other file has none."""
    found = "/journals/" in f"/{path}" and re.fullmatch(r"([12][0-9]{3})_([0-9]{2})_([0-9]{2})", stem(path))
    if found:
        from cortex_git.notes.date_formats import formatted

        with suppress(ValueError):
            day = datetime(int(found[1]), int(found[2]), int(found[3]), tzinfo=UTC)
            yield from (formatted(day, each) for each in _JOURNAL_TITLES)


def names_in(path: str) -> list[str]:
    """The names, other than its stem, that a file's name gives a note.

    They are its Logseq page, a journal's other titles, the name without percent-encoding, and a Zettelkasten id.
    """
    name = stem(path)
    names = [title_of(path), *_journal_titles(path)]
    if "%" in name:
        from urllib.parse import unquote

        names.append(unquote(name))
    names += re.findall(r"(?<![0-9])(?:[0-9]{14}|[0-9]{12}|[0-9]{8}T[0-9]{6})(?![0-9])", name)[:1]
    return [each for each in dict.fromkeys(names) if each != name]


def first_word(path: str) -> str:
    """What zk takes for the id in a file's name."""
    return re.split(r"[-_ ]", stem(path), maxsplit=1)[0]
