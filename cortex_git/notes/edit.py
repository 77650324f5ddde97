"""Writes a new note, and applies an edit to an existing one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cortex_git.errors import InvalidInput, LimitExceeded
from cortex_git.hints import CommandLineOnly, Hint
from cortex_git.limits import FRONTMATTER_BYTES, NODE_BYTES
from cortex_git.notes import tools
from cortex_git.notes.encoding import refuse_mixed, refuse_utf16
from cortex_git.notes.header import RESERVED, TOO_LARGE, field_name, read_value, scalar
from cortex_git.notes.parse import (
    BOM,
    UTF16_BOMS,
    content_of,
    decode,
    heading,
    parse,
    split,
    tag_name,
    tags_in,
)
from cortex_git.notes.paths import key
from cortex_git.notes.splice import fields, line_end, remove_field, set_fields, syntax_of, with_content
from cortex_git.notes.values import DUMP_OPTIONS, checked, encode, fingerprint, is_flat

_INSTEAD = {
    "id": "a node's id is chosen when it is created",
    "title": Hint("give it as the title", CommandLineOnly(" (--title)")),
    "status": Hint("give it as the status", CommandLineOnly(" (--status)")),
    "tags": Hint("give them as tags", CommandLineOnly(" (--tag)")),
}


@dataclass(frozen=True)
class Edit:
    """The changes asked of one note. `content`, `replace` and `append` apply in that order.

    `tags` replaces all tags, an empty `status` removes it, and `metadata` holds only the keys to set. `tool`
    decides how a note's first field or tag is written.
    """

    title: str | None = None
    content: str | None = None
    append: str | None = None
    replace: tuple[str, str] | None = None
    tags: Sequence[str] | None = None
    add_tags: Sequence[str] = ()
    remove_tags: Sequence[str] = ()
    status: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    unset: Sequence[str] = ()
    tool: tools.Tool = tools.PLAIN


def render(
    *,
    id: str,
    title: str,
    content: str,
    tags: Sequence[str],
    status: str | None,
    metadata: Mapping[str, Any],
) -> bytes:
    """The bytes of a new note. Frontmatter that opens `content` becomes its header, with these fields set."""
    values: dict[str, Any] = {"id": id, "title": _title(title)}
    if status and encode(status, "the status") and status.strip():
        values["status"] = status
    if names := _tags(tags):
        values["tags"] = names
    values |= _metadata(metadata)
    body = _within_limit(encode(content, "the content"))
    if _has_fields(body):
        values.pop("tags", None)
        return apply(set_fields(body.removeprefix(BOM), values), Edit(add_tags=names))

    from frontmatter.default_handlers import YAMLHandler

    values = {name: checked(name, value, dates=name not in RESERVED) for name, value in values.items()}
    header = YAMLHandler().export(values, **DUMP_OPTIONS).encode() + b"\n"
    if len(header) > FRONTMATTER_BYTES:
        raise LimitExceeded(TOO_LARGE, "put long text in the content")
    head = b"---\n" + header + b"---\n"
    if fingerprint(fields(head)) != fingerprint(values):
        raise InvalidInput("these fields would not read back as given", "put unusual text in the content")
    return _within_limit(head + body)


def apply(data: bytes, edit: Edit) -> bytes:
    """The note with the edit made, and every byte that it does not concern as it was."""
    values = _metadata(edit.metadata)
    unset = [field_name(name) for name in _texts(edit.unset, "the keys to unset")]
    if "id" in unset:
        raise InvalidInput("the id cannot be removed", _INSTEAD["id"])
    if both := values.keys() & set(unset):
        raise InvalidInput(f"{min(both)!r} is both set and unset", "ask for one of the two")

    before = data
    data, carried = _edit_content(data, edit)
    values = carried | values
    if edit.status is not None:
        if encode(edit.status, "the status") and edit.status.strip():
            values["status"] = edit.status
        else:
            unset.append("status")
    if edit.tags is not None or edit.add_tags or edit.remove_tags:
        for name, value in _retagged(fields(data) | values, edit, is_toml=syntax_of(data) == "toml").items():
            values[name] = value
            unset += [] if value else [name]
        if parse(data).problem and "tags" not in values:
            # The tags may lie in the part that was not read, and then this is refused.
            set_fields(data, {})
    values = {name: value for name, value in values.items() if name not in unset}
    if edit.title is not None:
        values.pop("title", None)
        if retitled := _retitle_heading(data, _title(edit.title)):
            data = retitled
        else:
            values = {"title": edit.title} | values

    # Setting comes first, so that a header is never dropped only to be made again in another style.
    if values:
        data = set_fields(data, values, as_properties=edit.tool.writes_properties)
    for name in unset:
        data = remove_field(data, name)
    if not before.startswith(UTF16_BOMS):
        refuse_mixed(before, data)
    return _within_limit(data)


def typed(text: str) -> Any:
    """The value that `--set KEY=TEXT` means. Quotes keep as text what would be something else."""
    if text in ("", "~"):
        return text
    if len(text) > 2 and text[0] == text[-1] in "'\"":
        inner = text[1:-1]
        return inner if inner[0] not in "'\"" and typed(inner) != inner else text
    if text.startswith("[") and text.endswith("]"):
        item = read_value(encode(text, "the value").decode())
        if item and item.kind == "list" and is_flat(item.value()):
            return item.value()
    return scalar(text)


def _edit_content(data: bytes, edit: Edit) -> tuple[bytes, dict[str, Any]]:
    """The note with its new content, and the fields of any frontmatter that came with that."""
    body_start = split(data)[3]
    body = old = data[body_start:]
    newline = line_end(data)
    carried = {}
    if edit.append and edit.content is None and not old.strip() and edit.append.startswith(("---", "+++")):
        # Its own frontmatter would stand right under the node's, as a second header.
        edit = replace(edit, content=edit.append, append=None)
    if edit.content is not None and edit.content != content_of(data, body_start):
        if not body_start and fields(data):
            # A header that is read though the content starts at 0 is in UTF-16, and would be lost.
            refuse_utf16(data)
        body = _within_limit(encode(edit.content, "the content"))
        if split(body)[3] == body_start and body.startswith(data[:body_start]):
            # The whole file came back with its header as it was, which may be broken.
            body = body[body_start:]
        elif _has_fields(body) or syntax_of(body) == syntax_of(data) == "properties":
            carried = fields(body)
            carried.pop("id", None)
            body = body[split(body)[3] :]
        body = old if decode(body) == decode(old) else _with_line_ends(body, newline)
    if edit.replace is not None:
        refuse_utf16(body)
        body = _replace(body, *edit.replace, line_end(body) if b"\n" in body else newline)
    if edit.append:
        refuse_utf16(body)
        ending = line_end(body) if b"\n" in body else newline
        was_closed = body.endswith(b"\n")
        if body and not was_closed:
            body += ending
        body += _with_line_ends(encode(edit.append, "the text to append"), ending)
        if was_closed and not body.endswith(b"\n"):
            body += ending
    return (data if body == old else with_content(data[:body_start], body, newline)), carried


def _replace(body: bytes, old: str, new: str, newline: bytes) -> bytes:
    sought = encode(old, "the text to replace").replace(b"\r\n", b"\n")
    if not sought:
        raise InvalidInput("the text to replace is empty", "quote some of the content, or append instead")
    plain = body.replace(b"\r\n", b"\n")
    start = plain.find(sought)
    if start < 0:
        raise InvalidInput(
            "the text to replace occurs 0 times in the content", "copy it exactly, spaces and case included"
        )
    if plain.find(sought, start + 1) >= 0:
        raise InvalidInput(
            f"the text to replace occurs {max(plain.count(sought), 2)} times in the content",
            "include more of the text around it, so that it matches once",
        )
    replacement = encode(new, "the replacement")
    if replacement.replace(b"\r\n", b"\n") == sought:
        return body
    start, end = (_with_returns(body, offset) for offset in (start, start + len(sought)))
    return body[:start] + _with_line_ends(replacement, newline) + body[end:]


def _with_returns(body: bytes, offset: int) -> int:
    """Where in `body` an offset lies that was counted with each CRLF as one byte."""
    for crlf in re.finditer(rb"\r\n", body):
        if crlf.start() >= offset:
            break
        offset += 1
    return offset


def _with_line_ends(text: bytes, newline: bytes) -> bytes:
    return text if newline == b"\n" else text.replace(b"\r\n", b"\n").replace(b"\n", newline)


def _has_fields(content: bytes) -> bool:
    """Whether content opens with frontmatter. Fences around no key are rules, and stay in the content."""
    header = split(content)[0]
    if header and header.problem:
        raise InvalidInput(
            f"the content opens with frontmatter that cannot be read: {header.problem}",
            "repair it, or put a line of text above it to keep it as text",
        )
    return bool(header and header.fields and header.syntax != "properties")


def _retitle_heading(data: bytes, title: str) -> bytes | None:
    """The note with its opening heading changed, if that gives the title and can hold the new one."""
    header, _, _, body_start = split(data)
    span = heading(data, body_start)
    if not span or "title" in fields(data) or (header and header.problem):
        return None
    if decode(data[span[0] : span[1]]) == title:
        return data
    changed = data[: span[0]] + title.encode() + data[span[1] :]
    note = parse(changed)
    return changed if (note.title, note.body_start) == (title, body_start) else None


def _retagged(values: Mapping[str, Any], edit: Edit, *, is_toml: bool) -> dict[str, Any]:
    """The fields that change with the tags, each with its new value, which is empty if it is to go.

    A tag is removed from every field that holds it, and added where the note's tool reads it.
    """
    held = tools.tag_fields(values, is_toml=is_toml)
    current = [tag for value in held.values() for tag in tags_in(value)]
    wanted = _edit_tags(list(dict.fromkeys(current)), edit)
    changed: dict[str, Any] = {}
    home = tools.field_for_new_tags(values, edit.tool, is_toml=is_toml)
    for keys, value in ({home: list[str]()} | held).items():
        (name, *inner), old = keys, tags_in(value)
        tags = [tag for tag in wanted if tag in old or (keys == home and tag not in current)]
        if tags == old:
            continue
        changed[name] = ", ".join(tags) if isinstance(value, str) and "," not in "".join(tags) else tags
        if inner:
            table = values.get(name) or {}
            if not isinstance(table, dict):
                raise InvalidInput(
                    f"the field {name!r} is no table, so it cannot hold tags", "unset it first"
                )
            changed[name] = {**table, inner[0]: tags}
            if not tags:
                del changed[name][inner[0]]
    return changed


def _edit_tags(current: list[str], edit: Edit) -> list[str]:
    tags = current if edit.tags is None else _tags(edit.tags)
    present = set(map(key, tags))
    added = [tag for tag in _tags(edit.add_tags) if key(tag) not in present]
    removed = set(map(key, _tags(edit.remove_tags)))
    return [tag for tag in tags + added if key(tag) not in removed]


def _title(title: str) -> str:
    if not encode(title, "the title") or not title.strip():
        raise InvalidInput("the title is empty", "give the node a title")
    return title


def _tags(tags: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(map(tag_name, _texts(tags, "the tags"))))
    if "" in names:
        raise InvalidInput("a tag is empty", "give each tag a name")
    return names


def _texts(texts: Sequence[str], what: str) -> list[str]:
    if isinstance(texts, str):
        raise InvalidInput(f"{what} must be a list, not one string", f"write [{texts[:60]!r}]")
    return [encode(text, f"each of {what}").decode() for text in texts]


def _metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    for name in metadata:
        if not encode(name, "a metadata key") or not name.strip():
            raise InvalidInput("a metadata key is empty", "give each value a name")
        if field_name(name) in RESERVED:
            raise InvalidInput(f"{name!r} cannot be set as metadata", _INSTEAD[field_name(name)])
    return dict(metadata)


def _within_limit(data: bytes) -> bytes:
    if len(data) > NODE_BYTES:
        raise LimitExceeded(
            f"the node would be over the limit of {NODE_BYTES >> 20} MB", "split it into several nodes"
        )
    return data
