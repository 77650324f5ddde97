"""What the page may ask, one function for each address under `api/`. Every argument is text from the address."""

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

from cortex_git import Cortex
from cortex_git.errors import InvalidInput
from cortex_git.model import NodeVersion, to_json
from cortex_git.notes import parse, query
from cortex_git.notes.snippet import matches
from cortex_git.web import diffs, rendering, shell
from cortex_git.when import are_apart

Answer = dict[str, Any]

_BARS = 120
_PAGE = 20
_MOST_LINES = 10_000
_MOST_LINES_IN_RUN = 300


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise InvalidInput(f'"{text}" is no count', "check the address")
    return int(text)


def _part(record: object, *names: str) -> Answer:
    return {name: getattr(record, name) for name in names}


def _label(version: NodeVersion) -> Answer:
    return _part(version, "id", "title", "path")


def _recorded(version: NodeVersion) -> Answer:
    """When a version was written down, or None if that is when it took effect."""
    return {
        "recorded_at": version.recorded_at if are_apart(version.recorded_at, version.valid_from) else None
    }


def timeline(kb: Cortex) -> Answer:
    return {"name": kb.root.name, "width": _BARS, "bars": kb.histogram(_BARS)}


def position(kb: Cortex, at: str | None = None) -> Answer:
    return kb.position(at)._asdict()


def nodes(kb: Cortex, at: str | None = None, q: str = "", page: str = "0") -> Answer:
    """A page of the moment's nodes, or of its hits for `q`."""
    size = _PAGE if q.strip() else 3 * _PAGE
    offset = size * _number(page)
    if not q.strip():
        items = list(map(_label, kb.list_nodes(at=at, limit=size + 1, offset=offset)))
    else:
        hits, terms = kb.query(q, at=at, limit=size + 1, offset=offset), query.parse(q)
        items = []
        for hit in hits:
            edges = [0, *(edge for span in matches(hit.snippet, terms) for edge in span), len(hit.snippet)]
            runs = [(hit.snippet[start:end], bool(n % 2)) for n, (start, end) in enumerate(pairwise(edges))]
            via = hit.via and next((each.title for each in hits if each.id == hit.via), "another hit")
            items.append({**_label(hit), "snippet": runs, "via": via})
    return {"items": items[:size], "more": len(items) > size}


def recent(kb: Cortex, at: str | None = None) -> Answer:
    """The nodes that changed last before a moment."""
    latest: dict[str, NodeVersion] = {}
    position = kb.position(at)
    instant = position.instant
    for each in kb.log(until=at, limit=5 * _PAGE):
        # The log also has what was written by then and landed later.
        if instant is None or each.valid_from <= instant or position.commit:
            latest.setdefault(each.id, each)
    shown = "change", "created_by", "author", "valid_from"
    return {"items": [_label(each) | _part(each, *shown) for each in latest.values()][:_PAGE]}


def note(kb: Cortex, node: str, at: str | None = None) -> Answer:
    """The node at a moment; `version` is None if it did not exist then."""
    lasting = kb.lasting_id(node, at=at)
    if (found := kb.get_node_at_time(lasting, at or "now")) is None:
        return {"id": lasting, "version": None}
    (last,) = kb.get_node_history(lasting, limit=1)
    is_old = (found.version, found.commit) != (last.version, last.commit)
    # A version on a branch that HEAD does not reach has no number of its own.
    handle = found.version if found.valid_until else found.commit or found.version
    restore = shell.restore(kb.root, lasting, handle) if is_old else None
    if found.blend:
        # No version has a blend's text, so only its time names it.
        restore = None if found.conflict else shell.restore_at(kb.root, lasting, to_json(found.valid_from))
    targets = kb.link_targets(lasting, at=at)
    return {
        "id": lasting,
        "version": _part(found, "id", "title", "path", "status", "tags", "version", "valid_from", "conflict")
        | _part(found, "created_by", "author", "run", "commit", "metadata", "blend")
        | _recorded(found),
        "handle": handle,
        "html": rendering.render(found.raw, tuple(targets)),
        "problem": parse.parse(found.raw).problem,
        "is_cut": len(found.raw) > rendering.MOST_BYTES,
        "restore": restore,
    }


def history(kb: Cortex, node: str) -> Answer:
    versions = kb.get_node_history(node)
    last = versions[0]
    shown = "version", "valid_from", "created_by", "author", "change", "commit"
    return {
        **_label(last),
        "versions": [
            _part(each, *shown) | _recorded(each) | {"message": each.message.partition("\n")[0]}
            for each in versions
        ],
        "restore": shell.restore(kb.root, node, last.made_from)
        if last.change == "deleted" and last.made_from
        else None,
    }


def graph(kb: Cortex, node: str, at: str | None = None) -> Answer:
    if (centre := kb.get_node_at_time(node, at or "now")) is None:
        return {"centre": None, "nodes": [], "links": []}
    found = kb.graph(node, at=at)
    links = dict.fromkeys(
        (link.source, link.target, link.relation, None if link.target else link.text)
        for link in found.links
        if link.target or link.source == centre.id
    )
    return {"centre": centre.id, "nodes": list(map(_label, found.nodes)), "links": list(links)}


def diff(kb: Cortex, node: str, v2: str, v1: str | None = None) -> Answer:
    return diffs.drawn(kb.diff_versions(node, v1, v2), _MOST_LINES)


def blame(kb: Cortex, node: str, at: str | None = None) -> Answer:
    lines = kb.blame(node, at=at)
    stretches = (list(group) for _, group in groupby(lines[:_MOST_LINES], key=lambda line: line.version))
    shown = "line", "version", "valid_from", "created_by", "author"
    return {
        "stretches": [_part(each[0], *shown) | {"lines": [line.text for line in each]} for each in stretches],
        "left_out": len(lines[_MOST_LINES:]),
    }


def runs(kb: Cortex, at: str | None = None, by: str | None = None, page: str = "0") -> Answer:
    size = 2 * _PAGE
    found = kb.runs(at=at, created_by=by, limit=size + 1, offset=size * _number(page))
    return {"items": found[:size], "more": len(found) > size}


def changes(
    kb: Cortex, commit: str | None = None, run: str | None = None, writer: str | None = None, page: str = "0"
) -> Answer:
    """What a commit or a run did, and the line that takes it back. With neither, the pending hand edits."""
    start = _PAGE * _number(page)
    if commit or run:
        found = kb.diff_changes(commit, of_run=run, of_writer=writer)
        shown, count = found[start : start + _PAGE], len(found)
    else:
        pending = kb.status().pending
        shown = [kb.diff_versions(each.id, v2=each.version) for each in pending[start : start + _PAGE]]
        count = len(pending)
    return {
        "items": [diffs.drawn(each, _MOST_LINES_IN_RUN) for each in shown],
        "count": count,
        "more": count > start + _PAGE,
        "undo": shell.undo(kb.root, commit, run, writer),
    }


BY_NAME: dict[str, Callable[..., Answer]] = {
    each.__name__: each
    for each in (timeline, position, nodes, recent, note, history, graph, diff, blame, runs, changes)
}
