"""Finds credentials that cannot be mistaken for anything else: providers' prefixed tokens, and private keys."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cortex_git.notes.spans import replaced

# What it is, the bytes that it begins with, and a pattern for the rest.
_TOKENS = (
    ("an AWS access key", (b"AKIA", b"ASIA"), rb"[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("a GitHub token", (b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_"), rb"[A-Za-z0-9]{36,}"),
    ("a GitHub token", (b"github_pat_",), rb"[A-Za-z0-9]{22}_[A-Za-z0-9]{40,}"),
    ("a GitLab token", (b"glpat-",), rb"[\w-]{20,}"),
    ("a Slack token", (b"xoxb-", b"xoxp-", b"xoxa-", b"xoxs-"), rb"(?:[0-9]+-){1,3}[A-Za-z0-9]{20,}"),
    ("a Slack webhook", (b"hooks.slack.com/services/",), rb"T\w{8,}/B\w{8,}/[A-Za-z0-9]{24}"),
    ("a Stripe key", (b"sk_live_", b"rk_live_"), rb"[A-Za-z0-9]{24,}"),
    ("an Anthropic key", (b"sk-ant-",), rb"[a-z]+[0-9]{2}-[\w-]{40,}"),
    ("an OpenAI key", (b"sk-proj-", b"sk-svcacct-", b"sk-admin-"), rb"(?=[\w-]*[A-Z])[\w-]{40,}"),
    ("an OpenAI key", (b"sk-",), rb"[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20}"),
    ("a Google API key", (b"AIza",), rb"[\w-]{35}(?![\w+/-])"),
    ("a Google client secret", (b"GOCSPX-",), rb"[\w-]{28}"),
    ("an npm token", (b"npm_",), rb"[A-Za-z0-9]{36}(?!\w)"),
    ("a PyPI token", (b"pypi-AgE",), rb"[\w-]{50,}"),
    ("a Hugging Face token", (b"hf_",), rb"[A-Za-z0-9]{34}(?!\w)"),
    ("a SendGrid key", (b"SG.",), rb"[\w-]{22}\.[\w-]{43}"),
    ("a DigitalOcean token", (b"dop_v1_",), rb"[a-f0-9]{64}"),
    ("a Shopify token", (b"shpat_",), rb"[a-f0-9]{32}"),
    ("a cortex token", (b"cortex_",), rb"[a-f0-9]{64}"),
    ("a private key", (b"AGE-SECRET-KEY-1",), rb"[A-Z0-9]{58}"),
)
# The lines of a key may be indented, quoted, or joined by `\n` in a string.
_GAP = rb"""(?:[\s>"',]|\\[nr])"""
_KEY = (
    rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:%b+[A-Z][\w-]+: [^\n\\]*){0,4}"
    rb"((?:%b*[A-Za-z0-9+/=]{32,})+)" % (_GAP, _GAP)
)
_PLACEHOLDER = rb"(?i)example|x{6}|your[-_]|placeholder|redacted"
# Inside a stretch of base64 any prefix is chance, and at the end of a word these are, as in `task-admin-`.
_IN_BASE64 = rb"[A-Za-z0-9+/]{25}\Z"
_WORD_ENDINGS = (b"AKIA", b"ASIA", b"AIza", b"SG.", b"hf_", b"sk-proj-", b"sk-admin-")
_IN_WORD = rb"(?<!\\)(?<!%[0-9A-F])[A-Za-z0-9]\Z"


class Credential(NamedTuple):
    """What kind of credential lies at `start:end` of a file. `pieces` has its text: a token, or a key's lines."""

    kind: str
    start: int
    end: int
    pieces: list[bytes]


def find(data: bytes) -> list[Credential]:
    """Return the credentials in a file, in order. Those that documentation uses as placeholders are left out."""
    real = (each for each in _candidates(data) if not re.search(_PLACEHOLDER, each.pieces[0]))
    return sorted(real, key=lambda each: each.start)


def _candidates(data: bytes) -> Iterator[Credential]:
    for kind, prefixes, rest in _TOKENS:
        # Looking for the prefix first saves compiling the patterns, which would slow every write.
        for prefix in filter(data.__contains__, prefixes):
            for found in re.finditer(re.escape(prefix) + rest, data):
                before = data[max(found.start() - 25, 0) : found.start()]
                if not re.search(_IN_BASE64, before) and not (
                    prefix in _WORD_ENDINGS and re.search(_IN_WORD, before)
                ):
                    yield Credential(kind, *found.span(), [found[0]])
    if b"PRIVATE KEY" in data:
        for found in re.finditer(_KEY, data):
            lines = re.split(_GAP, found[1])
            yield Credential("a private key", *found.span(1), list(filter(None, lines)))


def masked(text: str) -> str:
    """Return text with each credential in it replaced by dots."""
    data = text.encode(errors="replace")
    return replaced(data, (((each.start, each.end), b"...") for each in find(data))).decode(errors="replace")
