"""Runs the benchmarks and prints their figures."""

import argparse
import importlib
import os
import platform
import sqlite3
import traceback

from benchmarks.bases import Unavailable
from benchmarks.tables import line
from benchmarks.timing import run

HEADLINE = "headline"
SUITES = [
    "core",
    "mcp",
    "team",
    "history",
    "exact",
    "links",
    "sync",
    "care",
    "watch",
    "transfer",
    "quality",
    "meaning",
    "browse",
    "shapes",
    "everything",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    listed = f"{HEADLINE} (the default), all, or some of {', '.join(SUITES)}"
    parser.add_argument("suites", nargs="*", default=[HEADLINE], metavar="SUITE", help=listed)
    parser.add_argument("--quick", action="store_true", help="leave out the largest bases")
    options = parser.parse_args()
    if unknown := set(options.suites) - {HEADLINE, "all", *SUITES}:
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    # Otherwise every command would compile itself again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}, {run('git', '--version').strip()}"
    )
    failed = []
    for suite in SUITES if "all" in options.suites else options.suites:
        print(f"\n{suite}", flush=True)
        try:
            # A suite gives figures, or text that is ready to print.
            for result in importlib.import_module(f"benchmarks.{suite}").run(options.quick):
                print(result if isinstance(result, str) else line(result), flush=True)
        except Unavailable as reason:
            print(f"  skipped: {reason}")
        except Exception:
            # The rest may be an hour's work, and does not depend on it.
            traceback.print_exc()
            failed.append(suite)
    if failed:
        raise SystemExit(f"\nfailed: {', '.join(failed)}")


main()
