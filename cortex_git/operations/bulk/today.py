"""`today`: adding a text to the day's note, which is made first if it does not exist."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Unpack

from cortex_git import when
from cortex_git.errors import InvalidPath
from cortex_git.hints import Command, Hint
from cortex_git.index import names
from cortex_git.index.moment import PRESENT
from cortex_git.index.view import View
from cortex_git.model import Node
from cortex_git.notes import relink
from cortex_git.notes.daily import Daily, outline_template
from cortex_git.notes.edit import Edit, apply
from cortex_git.notes.parse import decode
from cortex_git.notes.paths import check_path, is_node, stem
from cortex_git.operations.bulk.changes import Changes, Step, check_dry_run, preview
from cortex_git.operations.edit import titled, write_node
from cortex_git.operations.exact import grep
from cortex_git.operations.placing import is_taken
from cortex_git.operations.recording.pending import waiting_at
from cortex_git.operations.write import Plan, Write, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.reports import PlannedNode
from cortex_git.storage.daily_settings import daily_settings
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.tool_signs import tool_names
from cortex_git.store import Store

# So many earlier days' notes show where they are kept.
_LATEST = 20


def today(store: Store, text: str = "", *, dry_run: bool = False, **options: Unpack[WriteOptions]) -> Node:
    """Append a text to the day's note. If there is none, make it where Obsidian's or Logseq's settings put it, from
    their template.
    """
    message, day = labelled(**options), when.to_datetime(when.now()).astimezone()

    def planned(view: View) -> tuple[str, Plan]:
        changes = _changes(view, store, day, text, message)
        return changes.steps[0].path, changes.plan

    def previewed(write: Write) -> Node:
        changes = write.ask(lambda view: _changes(view, store, day, text, message))
        check_dry_run(write, changes.plan)
        return write.ask(lambda view: preview(view, changes.steps[0], changes.message, PlannedNode))

    if dry_run:
        return run_write(store, previewed)
    if not text.strip():
        # Only looking at the note is a read.
        def existing(view: View) -> Node | None:
            rows = names.at_path(view, _place(view, store, day)[1])
            return view.record(rows[0], Node) if rows else None

        if node := store.read(existing):
            return node
    return write_node(store, planned)


def _changes(view: View, store: Store, day: datetime, text: str, message: Message) -> Changes:
    daily, path = _place(view, store, day)
    row = next(iter(names.at_path(view, path)), None)
    if not row:
        check_path(path)
        if is_taken(view, store, path):
            raise InvalidPath(
                f"{path} exists, and is no node", "see whether git ignores it, or it is too large"
            )
    # A new note gets no id, so that two machines' copies of it are one node.
    data = view.data(row) if row else daily.filled(_template(view, store, daily), day).encode()
    # A template may be someone else's, so its links give no leave to record a file.
    exact = not row and bool(relink.references(data))
    if daily.outline and data.strip() == b"-":
        data = b""
    if text.strip():
        data = apply(data, Edit(append=daily.entry(text)))
    label = titled(message, "Update" if row else "Add", row.title if row else stem(path))
    return Changes([Step(row, row.path if row else path, data)], label, exact=exact)


def _place(view: View, store: Store, day: datetime) -> tuple[Daily, str]:
    """Return the settings that hold, and the path of the day's note."""
    if not (daily := daily_settings(store.location)):
        # A vault's settings are seldom committed, so a clone goes by the notes that are there.
        usual = "" if "obsidian" in tool_names(store.location) else "daily"
        folder = _last_folder(view, day)
        daily = Daily(store.location.scope + usual if folder is None else folder)
    return daily, posixpath.normpath(daily.path(day))


def _last_folder(view: View, day: datetime) -> str | None:
    """Return the folder that has most of the latest notes named for a day, with this year and month for theirs."""
    days = [name for name in names.completions(view, "20") if re.fullmatch(r"\d{4}-\d\d-\d\d", name)]
    folders = Counter[str]()
    for name in reversed([name for name in days if name <= f"{day:%Y-%m-%d}"][-_LATEST:]):
        periods = {name[:4]: f"{day:%Y}", name[:7]: f"{day:%Y-%m}", name[5:7]: f"{day:%m}"}
        for path in sorted(row.path for row in view.at(names.Name(view, name).lineages, PRESENT)):
            if stem(path) == name:
                folders["/".join(periods.get(part, part) for part in path.split("/")[:-1])] += 1
    return folders.most_common(1)[0][0] if folders else None


def _template(view: View, store: Store, daily: Daily) -> str:
    """Return the text of the template, which is empty if the settings name none."""
    if not daily.template:
        return ""
    path, text = next(_templates(view, daily), (None, ""))
    if path is None:
        view.notices.append(f'the settings name the template "{daily.template}", which is not in the base')
    # The settings may be someone else's, and must not get a private note's text committed under another name.
    elif waiting_at(view, store, [path]):
        view.notices.append(
            Hint(f"the template {path} waits, and was not used; ", Command("status"), " says why")
        )
        return ""
    return text


def _templates(view: View, daily: Daily) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each template that has the name in the settings, the likeliest first."""
    name = daily.template
    if daily.outline:
        for found in grep(view, "template::", fixed=True, first_only=True):
            page = view.data(names.existing(view, f"./{found.path}"))
            if (blocks := outline_template(decode(page), name)) is not None:
                yield found.path, blocks
        return
    path = name.strip("/") if is_node(name) else f"{name.strip('/')}.md"
    for row in names.at_path(view, path) or view.at(names.Name(view, stem(path)).lineages, PRESENT):
        if f"/{row.path}".lower().endswith(f"/{path}".lower()):
            yield row.path, decode(view.data(row))
