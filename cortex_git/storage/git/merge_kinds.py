"""Tells from a merge commit's message whether it landed another branch, or joined two copies of one."""

from __future__ import annotations

import re
from enum import IntEnum

from cortex_git.storage.git.trailers import Message

# How the subject of the merge that `accept` makes begins.
ACCEPT_SUBJECT = "Accept proposal "
_REQUEST_SUBJECT = r"""(?x)
    Merge\ pull\ request\ (\#?\d+|'.*'\ \([\#!]\d+\))    # GitHub, Bitbucket Server, Azure; Gitea
    | Merged\ in\ .*\(pull\ request\ \#\d+\)             # Bitbucket
    | Pull\ request\ \#\d+:                              # Bitbucket Server
    | Merged\ PR\ \d+                                    # Azure
    | .*\ \(\#\d+\)$                                     # GitHub, set to use the request's title
"""
# GitLab names the request below a subject in git's own words.
_REQUEST_BODY = r"(?m)^See merge request \S*(!|/merge_requests/)\d+"
_BRANCHES = r"Merge (?:remote-tracking |remote )?branch(?:es)? ('.+?')(?: of \S+)?(?: into '?([^\s']+)'?)?$"
_MAIN = ("main", "master")


class MergeKind(IntEnum):
    """What a merge did. Only a landing delays the commits that it brings; the other kinds join."""

    # A pull or a sync: the same branch, from another machine.
    PULL = 1
    # A pull request or a topic branch.
    LANDING = 2
    # The main branch was merged into another, so the first parent is probably a topic branch.
    CATCH_UP = 3
    # The message does not say, so either parent may be a topic branch.
    UNKNOWN = 4


def merge_kind(message: Message) -> MergeKind:
    """Classify a merge by its message. It is a landing only on clear evidence."""
    subject = message.text.partition("\n")[0].strip()
    if subject.startswith(ACCEPT_SUBJECT):
        return MergeKind.LANDING
    if re.match(_REQUEST_SUBJECT, subject) or re.search(_REQUEST_BODY, message.text):
        return MergeKind.LANDING
    if not (named := re.match(_BRANCHES, subject)):
        return MergeKind.PULL if message.created_by in ("merge", "import") else MergeKind.UNKNOWN
    sources = re.findall(r"'(\S+)'", named[1])
    # Git leaves out the destination when it is the main branch.
    destinations = [named[2]] if named[2] else _MAIN
    others = [source for source in sources if not _is_among(source, *destinations, "HEAD")]
    if not others:
        return MergeKind.PULL
    # A merge of several branches lands all of them or none.
    if others == sources and not any(_is_among(source, *_MAIN) for source in sources):
        return MergeKind.LANDING
    return MergeKind.CATCH_UP


def _is_among(branch: str, *names: str) -> bool:
    """Whether a branch has one of these names, with or without a remote's prefix on either."""
    return any(f"/{branch}".endswith(f"/{name}") or name.endswith(f"/{branch}") for name in names)
