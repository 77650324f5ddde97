"""Runs the benchmarks and prints their figures."""

import argparse
import importlib
import os
import platform
import sqlite3
import traceback

from benchmarks.bases import Unavailable
from benchmarks.timing import run

SUITES = [
    "core",
    "mcp",
    "team",
    "history",
    "exact",
    "links",
    "sync",
    "care",
    "transfer",
    "quality",
    "meaning",
    "browse",
    "shapes",
    "everything",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(SUITES)}")
    parser.add_argument("--quick", action="store_true", help="leave out the largest bases")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    # Otherwise every command would compile itself again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}, {run('git', '--version').strip()}"
    )
    failed = []
    for suite in options.suites or SUITES:
        print(f"\n{suite}", flush=True)
        try:
            for what, value, unit in importlib.import_module(f"benchmarks.{suite}").run(options.quick):
                print(f"  {what:<72} {value:>10,.{2 if value < 10 else 1}f} {unit}", flush=True)
        except Unavailable as reason:
            print(f"  skipped: {reason}")
        except Exception:
            # The rest may be an hour's work, and does not depend on it.
            traceback.print_exc()
            failed.append(suite)
    if failed:
        raise SystemExit(f"\nfailed: {', '.join(failed)}")


main()
