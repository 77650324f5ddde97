"""Reads JSON Lines: our own export, or the file of the reference MCP memory server."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.operations.export import format as export_format
from cortex_git.operations.importer import fields
from cortex_git.operations.importer.fields import Fields
from cortex_git.operations.importer.from_export import exported_version
from cortex_git.operations.importer.staging import Staging, State, lineage_of, reading

Line = tuple[str, dict[str, Any]]


def read(file: Path, staging: Staging) -> str:
    """Read the file, and say which of the two it was."""
    lines = _lines(file, staging)
    for where, record in lines:
        if record.get("type") in ("entity", "relation"):
            _read_memory(chain([(where, record)], lines), staging)
            return "memory-server"
        if record.get("type") in ("version", "attachment"):
            _read_export(chain([(where, record)], lines), staging)
            return "jsonl"
        _unknown(where, record, staging)
    if staging.left_out:
        raise InvalidInput(
            f"no line of {file} is an entity, a relation or an exported version",
            Hint("give the memory server's file, or one from ", Command("export", "--format jsonl")),
        )
    return "jsonl"


def _lines(file: Path, staging: Staging) -> Iterator[Line]:
    with open(file, encoding="utf-8-sig", errors="surrogateescape") as stream:
        for number, line in enumerate(stream, 1):
            if line.strip():
                with reading(where := f"{file.name} line {number}"):
                    line.encode()
                    if not isinstance(record := fields.from_json(line, "it"), dict):
                        raise InvalidInput("it is not a JSON object")
                yield where, record
                staging.progress("reading lines", number, 0)


def _unknown(where: str, record: dict[str, Any], staging: Staging) -> None:
    staging.leave_out(
        where, f"cortex does not read lines of type {str(record.get('type'))[:60]!r} in this file"
    )


def _read_export(lines: Iterator[Line], staging: Staging) -> None:
    for where, record in lines:
        if record.get("type") not in ("version", "attachment"):
            _unknown(where, record, staging)
            continue
        if record.get("format", export_format.FORMAT) != export_format.FORMAT:
            raise InvalidInput(f"{where} has a format that this release does not read", "upgrade cortex")
        with reading(where):
            try:
                raw = b"" if record.get("deleted") else base64.b64decode(record["raw_base64"], validate=True)
            except (KeyError, TypeError, ValueError):
                raise InvalidInput("raw_base64 is missing, or is not base64") from None
            if record["type"] == "attachment":
                staging.attach(_text(record, "path"), raw, exact=True)
            elif type(number := record.get("version")) is int and 0 < number < 1 << 62:
                staging.add(*exported_version(record, raw, staging, where), position=number, exact=True)
            else:
                raise InvalidInput("it has no version number")


def _text(record: dict[str, Any], name: str) -> str:
    if not isinstance(value := record.get(name), str):
        raise InvalidInput(f"{name} is missing, or is not text")
    return value


def _read_memory(lines: Iterator[Line], staging: Staging) -> None:
    # The server itself holds the whole file in memory, so it fits.
    entities: dict[str, tuple[str, dict[str, Any], list[str]]] = {}
    edges: dict[str, list[tuple[str | None, str]]] = {}
    for where, record in lines:
        with reading(where):
            if record.get("type") == "entity":
                _, metadata, observations = entities.setdefault(_text(record, "name"), (where, {}, []))
                seen = record.get("observations") or []
                if not isinstance(seen, list) or not all(isinstance(each, str) for each in seen):
                    raise InvalidInput("observations is not a list of texts")
                known = set(observations)
                observations += [each for each in seen if each not in known]
                for name, value in record.items():
                    if name in ("type", "name", "observations") or value is None:
                        continue
                    if metadata.setdefault("type" if name == "entityType" else name, value) != value:
                        staging.leave_out(where, f"an earlier line gives this entity another {name}")
            elif record.get("type") == "relation":
                relation = fields.text(record.get("relationType"))
                edges.setdefault(_text(record, "from"), []).append((relation, _link(_text(record, "to"))))
                for name in sorted(record.keys() - {"type", "from", "to", "relationType"}):
                    staging.leave_out(f"key {name!r} of relations", "a link has only a relation and a target")
            else:
                _unknown(where, record, staging)
    for name in edges:
        if name not in entities:
            entities[name] = (f"the relations of {name!r}", {}, [])
            staging.adjust(f"entity {name!r}", "only relations name it, so an empty node holds them")
    for name, (where, metadata, observations) in entities.items():
        with reading(where):
            node_id, links = lineage_of("entity", name), edges.get(name, [])
            content = "".join(f"{each}\n" for each in observations).encode()
            values = Fields(
                fields.text(name),
                None,
                [],
                fields.merged(staging, fields.relations(links), metadata),
                content,
            )
            state = State(node_id, node_id, name, snapshot=True, links=len(set(links)))
            staging.add(state, fields.compose(node_id, values))


def _link(name: str) -> str:
    """Return a link by id, since names may differ only in case or be another node's too."""
    label = " ".join(re.sub(r"[\[\]|\\\x00-\x1f]", " ", name).split())
    return f"[[{lineage_of('entity', name)}{'|' * bool(label)}{label}]]"
