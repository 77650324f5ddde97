"""Commits as git stores them, and writing one with `git commit-tree`, which signs it as `git commit` would."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from cortex_git.errors import WriteRefused
from cortex_git.storage.git.process import Git, failure

# Git before 2.36 ignores this setting.
DURABLE = ("-c", "core.fsync=committed")


class Person(NamedTuple):
    """A commit's author or committer. `offset` is the time zone, in minutes east of UTC."""

    name: bytes
    email: bytes
    seconds: int
    offset: int

    @classmethod
    def parse(cls, line: bytes) -> Person:
        """Read `Name <address> 1700000000 +0100`. A date that makes no sense counts as 0, as it does for git."""
        name, _, rest = line.partition(b"<")
        email, _, date = rest.partition(b">")
        if not (found := re.search(rb"(\d+) ([-+])(\d\d)(\d\d)$", date)):
            return cls(name.strip(), email, 0, 0)
        minutes = int(found[3]) * 60 + int(found[4])
        return cls(name.strip(), email, int(found[1]), -minutes if found[2] == b"-" else minutes)

    @property
    def date(self) -> str:
        hours, minutes = divmod(abs(self.offset), 60)
        return f"{self.seconds} {'-' if self.offset < 0 else '+'}{hours:02}{minutes:02}"

    def render(self) -> bytes:
        return b"%b <%b> %b" % (self.name, self.email, self.date.encode())

    def environment(self, role: str) -> dict[str, str]:
        """Return the variables that make this person git's "AUTHOR" or "COMMITTER"."""
        return {
            # Git refuses a name with nothing but punctuation, though other tools write one.
            f"GIT_{role}_NAME": os.fsdecode(self.name if self.name.strip(b" .,:;\"'\\") else b"unknown"),
            f"GIT_{role}_EMAIL": os.fsdecode(self.email),
            f"GIT_{role}_DATE": f"@{self.date}",
        }


class RawCommit(NamedTuple):
    """All of a commit but its signature."""

    tree: str
    parents: tuple[str, ...]
    author: Person
    committer: Person
    message: bytes
    encoding: str = "UTF-8"

    @classmethod
    def parse(cls, data: bytes) -> RawCommit:
        """Read a commit's object."""
        header, _, message = data.partition(b"\n\n")
        lines = [line.partition(b" ")[::2] for line in header.split(b"\n")]
        fields = dict(lines)
        return cls(
            tree=fields[b"tree"].decode(),
            parents=tuple(value.decode() for name, value in lines if name == b"parent"),
            author=Person.parse(fields.get(b"author", b"")),
            committer=Person.parse(fields.get(b"committer", b"")),
            message=message,
            encoding=fields.get(b"encoding", b"UTF-8").decode(errors="replace"),
        )

    def render(self) -> bytes:
        """Return the object of this commit, unsigned."""
        lines = [f"tree {self.tree}".encode(), *(f"parent {parent}".encode() for parent in self.parents)]
        lines += [b"author " + self.author.render(), b"committer " + self.committer.render()]
        if self.encoding != "UTF-8":
            lines.append(f"encoding {self.encoding}".encode())
        return b"\n".join([*lines, b"", self.message])


def write(git: Git, commit: RawCommit, *, sign: bool) -> str:
    """Store a commit, and return its id. If it cannot be signed, `WriteRefused` has the signer's words."""
    process = git.start(
        *(*DURABLE, "-c", f"i18n.commitEncoding={commit.encoding}"),
        *("commit-tree", "--gpg-sign" if sign else "--no-gpg-sign", commit.tree),
        *(word for parent in commit.parents for word in ("-p", parent)),
        env=commit.author.environment("AUTHOR") | commit.committer.environment("COMMITTER"),
    )
    output, complaint = process.communicate(commit.message)
    if not process.returncode:
        return output.decode().strip()
    if not sign:
        raise failure(complaint)
    words = re.sub(r"(?m)^(error|fatal): |^\[GNUPG:\].*", "", complaint.decode(errors="replace"))
    raise WriteRefused(
        f"the commit could not be signed: {' '.join(words.split()) or 'the signer gave no reason'}",
        "commit.gpgsign is set, so check user.signingKey and gpg.format, and unlock the key",
    )
