"""What each tool asks of the library. Parameters are named as the tools' arguments are."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cortex_git import Cortex, limits
from cortex_git.errors import InvalidInput, LimitExceeded, StaleVersion
from cortex_git.mcp import replies, wording
from cortex_git.mcp.replies import Reply
from cortex_git.mcp.seen import Seen
from cortex_git.model import Node, NodeVersion
from cortex_git.when import When

_OTHER_WORDS = "try other words in `also`; memory_query with ever=true searches past and deleted text too"


def _page(
    fetch: Callable[..., Sequence[object]], words: replies.Words, limit: int, offset: int, empty: str
) -> Reply:
    limit = min(limit, replies.MOST_ITEMS)
    # One more than is shown tells whether there are more.
    return replies.items(
        fetch(limit=limit + 1, offset=offset), words, limit=limit, offset=offset, empty=empty
    )


class Calls(NamedTuple):
    """The tools, for one call by one agent. `run` and `message` label what it writes."""

    kb: Cortex
    created_by: str
    run: str
    message: str | None
    seen: Seen

    @property
    def _writer(self) -> dict[str, Any]:
        return {"created_by": self.created_by, "run": self.run, "message": self.message}

    def _as_of(self, reply: Reply, at: When | None, true_at: When | None = None) -> Reply:
        """Say which instants the typed times were taken for."""
        times = {"as of": at, "true at": true_at}
        return reply.noting(
            *(f"{name} {self.kb.describe_time(time)}" for name, time in times.items() if time)
        )

    def _shown(self, id: str, **moment: Any) -> Node:
        node = self.kb.get_node(id, **moment)
        # A section is not all that `content` would replace.
        if "#" in id and node.content != self.kb.get_node(node.id, version=node.version).content:
            self.seen.listed(node)
            return node
        return self.seen.read(node)

    def brief(self, budget: int = limits.BUDGET_CHARACTERS) -> Reply:
        def fetch(allowed: int) -> Reply:
            found = self.kb.brief(budget=allowed)
            for each in found.pinned:
                self.seen.listed(self.kb.get_node(each.id, version=each.version))
            return replies.briefing(found)

        return replies.within_budget(budget, fetch)

    def recall(
        self, question: str, also: Sequence[str] = (), budget: int = limits.BUDGET_CHARACTERS, **only: Any
    ) -> Reply:
        def fetch(allowed: int) -> Reply:
            found = self.kb.recall([question, *also], budget=allowed, **only)
            for each in found:
                self.seen.listed(each)
            return replies.passages(found).noting(*[] if found else [_OTHER_WORDS])

        return self._as_of(replies.within_budget(budget, fetch), only.get("at"), only.get("true_at"))

    def history(self, id: str, limit: int = 20, offset: int = 0) -> Reply:
        return _page(lambda **page: self.kb.get_node_history(id, **page), wording.change, limit, offset, "")

    def show_at(self, id: str, timestamp: When, true_at: When | None = None, offset: int = 0) -> Reply:
        node = self._shown(id, at=timestamp, true_at=true_at)
        return self._as_of(replies.node(node, offset), timestamp, true_at)

    def diff(
        self,
        id: str,
        v1: int | str | None = None,
        v2: int | str | None = None,
        from_time: When | None = None,
        to_time: When | None = None,
        offset: int = 0,
    ) -> Reply:
        if from_time is None and to_time is None:
            return replies.diff(self.kb.diff_versions(id, v1, v2), offset)
        if v1 is not None or v2 is not None:
            raise InvalidInput("versions and times were both given", "give v1 and v2, or the two times")
        if from_time is None:
            raise InvalidInput("to_time was given without from_time", "give from_time too")
        return replies.diff(self.kb.diff_times(id, from_time, to_time), offset)

    def show(
        self,
        id: str,
        version: int | str | None = None,
        true_at: When | None = None,
        offset: int = 0,
        raw: bool = False,
    ) -> Reply:
        node = self._shown(id, version=version, true_at=true_at)
        return self._as_of(replies.node(node, offset, raw=raw), None, true_at)

    def query(
        self,
        query: str = "",
        also: Sequence[str] = (),
        exact: bool = False,
        regex: bool = False,
        ever: bool = False,
        sort: str | None = None,
        limit: int = 10,
        offset: int = 0,
        **only: Any,
    ) -> Reply:
        is_grep = bool(query and (exact or regex))
        # Models write "*" for everything.
        wordings = [each for each in (query, *also) if is_grep or each.strip() not in ("", "*")]
        if ever and not wordings:
            raise InvalidInput("ever needs a query", "give words to search for; memory_log lists all changes")
        if is_grep and sort:
            raise InvalidInput("lines cannot be sorted by a field", "leave out sort, or exact and regex")

        def lines(limit: int, offset: int) -> Sequence[object]:
            pattern = "|".join(wordings if regex else map(re.escape, wordings)) if also else query
            fixed = not (regex or also)
            return self.kb.grep(pattern, fixed=fixed, ever=ever, limit=offset + limit, **only)[offset:]

        def nodes(**page: Any) -> Sequence[object]:
            order: dict[str, Any] = (
                {"sort": sort.removeprefix("-"), "reverse": sort[0] == "-"} if sort else {}
            )
            found: Sequence[NodeVersion] = (
                self.kb.query(wordings, ever=ever, **order, **only, **page)
                if wordings
                else self.kb.list_nodes(**order, **only, **page)
            )
            for each in found:
                self.seen.listed(each)
            return found

        fetch, words = (lines, wording.line) if is_grep else (nodes, wording.listed)
        reply = _page(fetch, words, limit, offset, "Nothing matches.")
        hits = (reply.data or {})["items"]
        if wordings and not (ever or offset or hits):
            instead = "".join(f" in place of {name}" for name in ("at", "true_at") if name in only)
            reply = reply.noting(f"with ever=true{instead}, past and deleted text is searched too")
        if ever and any(is_grep or hit["valid_until"] for hit in hits):
            reply = reply.noting(
                "a hit may be in a past version, and its node may have changed or gone; "
                "give memory_show its version to read it"
            )
        return self._as_of(reply, only.get("at"), only.get("true_at"))

    def when(
        self, text: str | None = None, id: str | None = None, limit: int = 10, offset: int = 0, **only: Any
    ) -> Reply:
        def fetch(limit: int, offset: int) -> Sequence[object]:
            return self.kb.when(text, node=id, limit=offset + limit, **only)[offset:]

        return _page(fetch, wording.stretch, limit, offset, "No node has ever held that.")

    def links(
        self, id: str, at: When | None = None, true_at: When | None = None, depth: int = 1, offset: int = 0
    ) -> Reply:
        found = self.kb.links(id, at=at, true_at=true_at, depth=depth)
        return self._as_of(replies.links(found.outgoing, found.incoming, offset), at, true_at)

    def log(self, limit: int = 20, offset: int = 0, **only: Any) -> Reply:
        return _page(lambda **page: self.kb.log(**only, **page), wording.change, limit, offset, "No changes.")

    def add(self, metadata: Mapping[str, Any] = {}, **given: Any) -> Reply:
        fields = {key: value for key, value in metadata.items() if value is not None}
        return replies.written(self.seen.read(self.kb.create_node(**given, metadata=fields, **self._writer)))

    def update(self, id: str, expected_version: int | str | None = None, **given: Any) -> Reply:
        change, ignored = _change(given)
        if "content" in change and not replies.is_whole(node := self.kb.get_node(id)):
            raise LimitExceeded(
                f'"{node.title}" is too long for one reply, so replacing its content could drop text unseen',
                "add to it with append, or change a passage with old_text and new_text",
            )
        try:
            if "content" in change and expected_version is None:
                if self.seen.is_stale(node):
                    cause = f'"{node.title}" has changed since you were given it, and content would replace that change'
                    raise StaleVersion(cause, "", node.version)
                expected_version = node.version
            made = self.kb.update_node(id, **change, expected_version=expected_version, **self._writer)
        except StaleVersion as error:
            now = self.seen.read(self.kb.get_node(id))
            error.hint = (
                f"nothing was changed; the current version follows: retry with expected_version={now.version}"
            )
            return replies.failure(error, replies.node(now, again="memory_show"))
        notes = [f"the empty {name} was ignored; send it alone to clear the {name}" for name in ignored]
        if change.get("content") and node.content.strip() and not made.content.strip():
            notes.append("the content held only frontmatter, so the text is gone; memory_undo brings it back")
        if not self.seen.was_given_source(made):
            # The text of a write's reply has no content, and from now on this counts as seen.
            notes.append("someone else had changed it since you were given it, so this is how it reads now")
            return replies.node(self.seen.read(made), again="memory_show").noting(*notes)
        return replies.written(self.seen.read(made)).noting(*notes)

    def move(self, id: str, to: str | None = None, into: str | None = None) -> Reply:
        made: Sequence[NodeVersion]
        if into and not to:
            made = self.kb.merge_nodes(id, into, **self._writer)
        elif to and not into:
            is_folder = self.kb.is_folder(id)
            made = (
                self.kb.move_folder(id, to, **self._writer)
                if is_folder
                else [self.kb.move_node(id, to, **self._writer)]
            )
        else:
            raise InvalidInput(
                "a move needs either to or into", "to is a new path, and into a node to merge with"
            )
        return self._changes(made)

    def delete(self, id: str) -> Reply:
        gone = self.kb.delete_node(id, **self._writer)
        return replies.version(gone).noting("its history stays, and memory_restore brings it back")

    def restore(self, id: str, version: int | str | None = None, at: When | None = None) -> Reply:
        return replies.written(self.seen.read(self.kb.restore_node(id, version, at=at, **self._writer)))

    def undo(self, commit: str) -> Reply:
        return self._changes(self.kb.undo(commit, **self._writer))

    def _changes(self, made: Sequence[NodeVersion]) -> Reply:
        rest = f"call memory_log with run={self.run}"
        return replies.items(
            made, wording.change, limit=len(made), offset=0, empty="Nothing changed.", rest=rest
        )


def _change(given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """An update as the library takes it, and the empty arguments that were left out.

    Some models fill every argument that they do not need with "", which must not wipe a node.
    """
    old, new = given.pop("old_text", ""), given.pop("new_text", None)
    if (old and new is None) or (new and not old):
        raise InvalidInput(
            "old_text and new_text go together", 'give both; a new_text of "" deletes the passage'
        )
    metadata = given.pop("metadata", {})
    given["replace"] = (old, new) if old else None
    given["metadata"] = {key: value for key, value in metadata.items() if value is not None}
    given["unset"] = [key for key, value in metadata.items() if value is None]
    change = {name: value for name, value in given.items() if value}
    emptied = [name for name in ("content", "status") if given.get(name) == ""]
    if change:
        return change, emptied
    if len(emptied) != 1:
        raise InvalidInput(
            "no change was given",
            "give append, old_text and new_text, content, title, add_tags, remove_tags, status, metadata, "
            "true_from or true_until",
        )
    return {emptied[0]: ""}, []
