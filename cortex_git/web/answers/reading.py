"""The answers about one node: its text, versions, links, changes and blame."""

from itertools import groupby
from urllib.parse import parse_qs, unquote, urlsplit

from cortex_git import Cortex
from cortex_git.model import Node, to_json
from cortex_git.notes import parse
from cortex_git.reports import LinkTarget
from cortex_git.web import conflicts, diffs, rendering, shell
from cortex_git.web.answers.parts import MOST_LINES, Answer, label, origin, part

_MOST_EMBEDS = 50


def note(kb: Cortex, node: str, at: str | None = None) -> Answer:
    """The node at a moment; `version` is None if it did not exist then."""
    lasting = kb.lasting_id(node, at=at)
    if (found := kb.get_node_at_time(lasting, at or "now")) is None:
        return {"id": lasting, "version": None}
    (last,) = kb.get_node_history(lasting, limit=1)
    is_old = (found.version, found.commit) != (last.version, last.commit)
    restore = shell.restore(kb.root, lasting, commit=found.commit) if is_old and found.commit else None
    if found.blend:
        # No version has a blend's text, so only its time names it.
        restore = None if found.conflict else shell.restore(kb.root, lasting, at=to_json(found.valid_from))
    targets = tuple(kb.link_targets(lasting, at=at))
    text = rendering.render(found.raw, targets)
    embeds, attachments = _embedded(kb, found, targets, text, at)
    return {
        "id": lasting,
        "version": label(found) | origin(found) | part(found, "status", "tags", "run", "metadata", "blend"),
        # A version on a branch that HEAD does not reach has no number of its own.
        "handle": found.version if found.valid_until else found.commit or found.version,
        "html": text.html,
        "embeds": embeds,
        "field_links": rendering.field_links(found.raw, targets),
        "attachments": sorted(attachments),
        "problem": parse.parse(found.raw).problem,
        "is_cut": len(found.raw) > rendering.MOST_BYTES,
        "restore": restore,
        "conflicts": conflicts.described(kb, lasting, found) if found.conflict else None,
        "resolve": shell.resolve(kb.root, lasting)
        if found.conflict and not (is_old or found.blend)
        else None,
    }


def _embedded(
    kb: Cortex, note: Node, targets: tuple[LinkTarget, ...], text: rendering.Rendered, at: str | None
) -> tuple[dict[str, str], set[str]]:
    """The HTML of what a note embeds at a moment, and of what that embeds, by address; and all their attachments."""
    embeds: dict[str, str] = {}
    attachments = {link.path for link in targets if link.path and not link.id}
    sources = {note.id: (note.raw, targets)}
    waiting, room = list(text.embeds), rendering.MOST_BYTES
    while waiting and len(embeds) < _MOST_EMBEDS and room > 0:
        if (address := waiting.pop(0)) in embeds:
            continue
        parts = urlsplit(address)
        if (name := parse_qs(parts.query).get("node", [note.id])[0]) not in sources:
            sources[name] = kb.get_node(name, at=at).raw, tuple(kb.link_targets(name, at=at))
        inner = rendering.render(*sources[name], unquote(parts.fragment), "" if name == note.id else name)
        embeds[address] = inner.html
        attachments |= inner.attachments
        waiting += inner.embeds
        room -= len(inner.html)
    return embeds, attachments


def history(kb: Cortex, node: str) -> Answer:
    """A node's versions. Each deletion has the offer to restore the text that it deleted."""
    versions = kb.get_node_history(node)
    commits = {each.version: each.commit for each in versions}
    items = []
    for each in versions:
        items.append(origin(each) | {"message": each.message.partition("\n")[0]})
        if each.change == "deleted" and (commit := commits.get(each.made_from or 0)):
            items[-1] |= {"made_from": each.made_from, "restore": shell.restore(kb.root, node, commit=commit)}
    return {**label(versions[0]), "versions": items}


def graph(kb: Cortex, node: str, at: str | None = None) -> Answer:
    """A node's neighbours at a moment, and the links among them."""
    if (centre := kb.get_node_at_time(node, at or "now")) is None:
        return {"centre": None, "nodes": [], "links": []}
    found = kb.graph(node, at=at)
    links = dict.fromkeys(
        (link.source, link.target, link.relation, None if link.target else link.text)
        for link in found.links
        if link.target or link.source == centre.id
    )
    return {"centre": centre.id, "nodes": list(map(label, found.nodes)), "links": list(links)}


def diff(kb: Cortex, node: str, v2: str, v1: str | None = None) -> Answer:
    """How two versions of a node differ; without `v1`, what `v2` changed."""
    return diffs.drawn(kb.diff_versions(node, v1, v2), MOST_LINES)


def blame(kb: Cortex, node: str, at: str | None = None) -> Answer:
    """A node's lines, in stretches that one version wrote."""
    lines = kb.blame(node, at=at)
    stretches = (list(group) for _, group in groupby(lines[:MOST_LINES], key=lambda line: line.version))
    shown = "line", "version", "valid_from", "created_by", "author", "commit"
    return {
        "stretches": [part(each[0], *shown) | {"lines": [line.text for line in each]} for each in stretches],
        "left_out": len(lines[MOST_LINES:]),
    }
