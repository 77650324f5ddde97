"""The bytes that a text can stand as in a file or a name, and the insides of compressed files."""

from __future__ import annotations

import base64
import html.entities
import io
import json
import re
import string
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from cortex_git.limits import ATTACHMENT_BYTES
from cortex_git.notes.paths import file_stem, key, stem
from cortex_git.notes.spellings import SHORTEST
from cortex_git.storage.git.process import raw

# What editors saved text as before UTF-8, on each system and in each script.
_CODE_PAGES = (
    *(f"cp{number}" for number in (*range(1250, 1259), 437, 850, 866, 874, 932, 949, 950)),
    *("latin-1", "iso8859-2", "iso8859-15", "koi8-r", "mac-roman", "euc-jp", "gb18030"),
)
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# A shorter slug may be an everyday word, and shorter base64 may turn up by chance.
_DISTINCTIVE = 8
# Less than this of a key's start is mostly the prefix that all its kind share.
SHORTEST_CUT = 16
ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"%PDF-")


def readings(secret: str) -> set[str]:
    """Return the text as typed, and with its accents composed and decomposed."""
    return {secret, unicodedata.normalize("NFC", secret), unicodedata.normalize("NFD", secret)}


def spelled(secret: str) -> set[bytes]:
    """Return the text with either line end, as quotes and JSON escape it, in UTF-8 and in old code pages."""
    texts = set()
    for reading in readings(secret):
        plain = reading.replace("\r\n", "\n")
        texts |= {reading, plain, plain.replace("\n", "\r\n"), plain.replace("'", "''")}
        texts |= {json.dumps(plain, ensure_ascii=each)[1:-1] for each in (False, True)}
        texts |= {html.escape(plain), html.escape(plain, quote=False)}
    found = set(map(raw, texts))
    for text in (text for text in texts if not text.isascii()):
        for encoding in _CODE_PAGES:
            with suppress(UnicodeEncodeError):
                found.add(text.encode(encoding))
    return found


class Escaped:
    """Finds the text where each sign or accent is written in its own way, as markdown, HTML, a URL or TOML may.

    No match has more than `longest` bytes.
    """

    def __init__(self, secret: str) -> None:
        plain = unicodedata.normalize("NFC", secret.replace("\r\n", "\n"))
        ways = {char: sorted(_ways(char), key=len, reverse=True) for char in set(plain)}
        self._pattern = re.compile(b"".join(b"(?:%b)" % b"|".join(ways[char]) for char in plain))
        # Looking for what no way changes is many times faster than the pattern.
        self._sign = raw(max(re.split("[^A-Za-z0-9]", plain), key=len))
        self.longest = sum(len(ways[char][0]) for char in plain)

    def finds(self, data: bytes) -> bool:
        return self._sign in data and bool(self._pattern.search(data))

    def replaced(self, data: bytes, blank: Callable[[int], bytes]) -> bytes:
        """Return the bytes with what `blank` gives for each match's length in its place."""
        return self._pattern.sub(lambda match: blank(len(match[0])), data) if self._sign in data else data


def _ways(char: str) -> set[bytes]:
    """Return patterns for the ways to write one character."""
    if char.isascii() and char.isalnum():
        return {raw(char)}
    names = [f"&{name}" for name, value in html.entities.html5.items() if value == char and name[-1] == ";"]
    exact = [*readings(char), *names, f"&#{ord(char)};"]
    exact += {" ": ["+"], "\n": ["\r\n"]}.get(char, [f"\\{char}"] * (char in string.punctuation))
    numbered = [f"&#x{ord(char):x};", f"\\u{ord(char):04x}", f"\\U{ord(char):08x}"]
    numbered += ("".join(f"%{byte:02x}" for byte in raw(reading)) for reading in readings(char))
    return {*map(re.escape, map(raw, exact)), *(b"(?i:%b)" % re.escape(raw(each)) for each in numbered)}


def encoded(secret: str) -> dict[bytes, bytes]:
    """Return the text in UTF-16, UTF-32 and base64, each with as many bytes of `X`s, which keep it decodable."""
    found = {}
    for reading in readings(secret):
        plain = reading.replace("\r\n", "\n")
        for text, encoding in (
            (text, each) for text in (plain, plain.replace("\n", "\r\n")) for each in _WIDE
        ):
            form, blank = text.encode(encoding, "surrogatepass"), "X".encode(encoding)
            found[form] = blank * (len(form) // len(blank))
        data = raw(reading)
        for before in range(3) if len(data) >= _DISTINCTIVE else ():
            for encode in (base64.b64encode, base64.urlsafe_b64encode):
                # The characters at each end depend on the bytes around the text too.
                form = encode(bytes(before) + data)[-(-before * 4 // 3) : (before + len(data)) * 4 // 3]
                found[form] = b"X" * len(form)
    return found


def long_in_names(secret: str, paths: Collection[str]) -> Iterator[str]:
    """Yield what the text became in the names of files that had it in their title, which may be only its start."""
    for whole, by_title in _slugs(secret):
        for path in paths if len(whole) >= _DISTINCTIVE else ():
            name = unicodedata.normalize("NFC", path.rpartition("/")[2])
            if whole in unicodedata.normalize("NFC", path):
                yield from readings(whole)
            elif (start := name.rfind(whole[:SHORTEST_CUT])) >= 0:
                cut = file_stem(name[:start] + whole, by_title=by_title)
                if name.startswith(cut) and len(cut) - start >= SHORTEST_CUT:
                    yield from readings(cut[start:])


def short_in_names(secret: str, titled: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the file stems that were made from a title with the text, each with the short slug that it became there.

    `titled` has paths with their titles.
    """
    slugs = [each for slug, _ in _slugs(secret) if len(slug) < _DISTINCTIVE for each in readings(slug)]
    names = (stem(path) for path, title in titled if key(secret) in key(title)) if slugs else ()
    return {name: slug for name in names for slug in slugs if slug in name}


def like_in_name(secret: str, paths: Iterable[str]) -> list[str]:
    """Return the paths that have the text in any letter case, not within a word, as a file's name would spell it."""
    slugs = "|".join(re.escape(key(slug)) for slug, _ in _slugs(secret))
    # With a digit in it, it is part of no everyday word.
    pattern = re.compile(slugs if re.search(r"\d", secret) else rf"(?<![^\W_])(?:{slugs})(?![^\W_])")
    return sorted({path for path in paths if slugs and pattern.search(key(path))})


def _slugs(secret: str) -> list[tuple[str, bool]]:
    """Return the text as each way of naming files spells it, and whether that is the way by title."""
    slugs = [(file_stem(secret, by_title=by_title), by_title) for by_title in (False, True)]
    return [
        (slug, way)
        for slug, way in slugs
        if len(slug) >= SHORTEST - 1 and slug != file_stem("", by_title=way)
    ]


def unpacked(data: bytes) -> Iterator[bytes]:
    """Yield what is compressed in a zip file, such as an office document, in a gzip file, or in a PDF."""
    if data.startswith(b"PK"):
        # A damaged, encrypted or unusual archive fails in many ways, and is then as opaque as any other file.
        with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.infolist():
                with archive.open(member) as file:
                    yield file.read(ATTACHMENT_BYTES)
    elif data.startswith(ARCHIVES):
        streams = re.finditer(rb"(?s)stream\r?\n(.*?)endstream", data)
        for packed in (match[1] for match in streams) if data.startswith(b"%") else [data]:
            with suppress(zlib.error):
                yield zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, ATTACHMENT_BYTES)
