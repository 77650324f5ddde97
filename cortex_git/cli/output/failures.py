"""Turns any exception into a cause, a hint and an exit status."""

import os
from typing import NamedTuple

import click

from cortex_git.cli.output.terminal import Styled, notice, print_json
from cortex_git.errors import CortexError, StorageError


class _Failure(NamedTuple):
    code: str
    message: str
    hint: str | None
    status: int = 1


def _explain(error: BaseException) -> _Failure:
    match error:
        case CortexError():
            return _Failure(error.code, error.message, error.hint)
        case click.UsageError():
            command = error.ctx.command_path if error.ctx else "cortex"
            return _Failure("usage", error.format_message(), f"see `{command} --help`", 2)
        case click.ClickException():
            return _Failure(CortexError.code, error.format_message(), None)
        case KeyboardInterrupt() | click.Abort():
            return _Failure("interrupted", "interrupted", None, 130)
        case OSError():
            return _Failure(StorageError.code, str(error), "check the permissions and the free space")
    if os.environ.get("CORTEX_DEBUG"):
        raise error
    hint = "this is a fault in cortex; run it again with CORTEX_DEBUG=1 and report what it prints"
    return _Failure("internal", f"{type(error).__name__}: {error}", hint)


def report_failure(error: BaseException, *, as_json: bool) -> int:
    """Say what went wrong and give the exit status. Notes added to the exception join its hint."""
    if isinstance(error, click.Abort):
        error = error.__cause__ or error
    code, message, hint, status = _explain(error)
    hint = "; ".join(filter(None, [hint, *getattr(error, "__notes__", ())])) or None
    notice(Styled("error:", "error"), " ", message)
    if hint:
        notice(Styled("hint:", "notable"), " ", hint)
    if as_json:
        print_json({"error": {"code": code, "message": message, "hint": hint}})
    return status
