"""Runs the examples in the README and in every page of docs/, and checks the names that the pages give.

A page runs from top to bottom, in UTC, in a folder of its own that holds only the demo base in `build/demo`.

- In a `console` block, a line that starts with `$ ` is run by `sh`, and `cd` and `export` last for the page.
  The lines after it are all that it prints, where `...` stands for any text and spacing does not count. With
  no such lines it must print nothing. The command must succeed, unless its output has an `error:` line.
- A `python` block is run as it is, or as a doctest if it starts with `>>>`. A page's blocks share their names.
- No other block is run: use `sh` for what cannot be, such as installing.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from cortex_git.cli.app import cortex
from cortex_git.cli.commands import MODULES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^(```+)(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setenv("TZ", "UTC")
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        getattr(time, "tzset", bool)()
        yield tmp_path
    getattr(time, "tzset", bool)()


@pytest.fixture(scope="module")
def demo_cache(tmp_path_factory):
    """Where the first page that needs the demo base builds it, for the others to copy."""
    return tmp_path_factory.mktemp("cache") / "demo"


def run_console(block, monkeypatch):
    if not shutil.which("sh"):
        pytest.skip("the console examples need sh")
    for line, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        match shlex.split(line):
            case ["cd", place]:
                os.chdir(os.path.expanduser(place))
            case ["export", setting]:
                monkeypatch.setenv(*setting.split("=", 1))
            case _:
                done = subprocess.run(
                    ["sh", "-c", line],
                    input="",
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                )
                story = f"$ {line}\n{done.stdout}"
                assert bool(done.returncode) == bool(re.search("^error:", expected, re.MULTILINE)), story
                assert doctest.OutputChecker().check_output(expected.strip(), done.stdout, LOOSE), story


def run_python(block, names, page):
    if not block.startswith(">>>"):
        exec(compile(block, page.name, "exec"), names)
        return
    examples = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
    assert not doctest.DocTestRunner(verbose=False, optionflags=LOOSE).run(examples, clear_globs=False).failed
    names.update(examples.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, folder, demo_cache, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    if "build/demo" in text:
        if not demo_cache.exists():
            subprocess.run([sys.executable, "-m", "fixtures", demo_cache], cwd=ROOT, check=True)
        shutil.copytree(demo_cache, folder / "build/demo")
    for _, kind, block in FENCE.findall(text):
        if kind == "console":
            run_console(block, monkeypatch)
        elif kind == "python":
            run_python(block, names, page)


def prose(page):
    """A page without its code blocks."""
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_commands_in_the_text_have_the_options_that_it_gives_them(page):
    for code in re.findall(r"`([^`]*)`", prose(page)):
        name = next(iter(code.removeprefix("cortex ").split()), None)
        if name in MODULES:
            command = cortex.get_command(click.Context(cortex), name)
            known = {"--help", *(option for each in command.params for option in each.opts)}
            assert set(re.findall(r"--[a-z][\w-]*", code)) <= known, code


def test_the_files_that_the_architecture_names_exist():
    paths = [
        path.as_posix() + "/" * path.is_dir()
        for top in ("cortex_git", "tests", "benchmarks", "fixtures")
        for path in (ROOT / top).rglob("*")
    ]
    named = re.findall(r"`([a-z_][a-z_\d/]*(?:\.py|/))`", prose(ROOT / "docs/architecture.md"))
    named = [name for name in named if not (ROOT / name).exists()]
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []


@pytest.mark.parametrize("name", MODULES)
def test_a_command_has_help_and_docs(name):
    command = cortex.get_command(click.Context(cortex), name)
    assert command.help
    assert f"cortex {name}" in command.epilog, "its help needs examples"
    assert all(each.help for each in command.params if isinstance(each, click.Option) and not each.hidden)
    assert any(re.search(rf"cortex {name}\b", page.read_text("utf-8")) for page in PAGES[1:])


def test_the_tour_runs(tmp_path):
    for module in ("fixtures", "fixtures.tour"):
        done = subprocess.run(
            [sys.executable, "-m", module, tmp_path / "demo"], cwd=ROOT, capture_output=True
        )
        assert done.returncode == 0, done.stderr
    assert b"Charities book for free" in (tmp_path / "demo/product/pricing.md").read_bytes()


def test_help_names_every_command_and_begins_with_the_everyday_ones():
    shown = CliRunner().invoke(cortex, ["--help"]).output
    listed = shown.partition("Everyday commands:")[2].partition("Options:")[0]
    assert set(MODULES) <= set(re.findall(r"\w+", listed))
    assert listed.split()[0] == "init"
    assert len(shown.splitlines()) <= 50
