"""How the command behaves as a process: in pipes, on terminals and in the shell."""

import subprocess

import pytest

from tests.support import commit, write


@pytest.mark.parametrize(
    "line", ["show odd", "list", "query odd", "history odd --patch", "log", "log --json"]
)
def test_no_control_passes_through(cortex, kb, line):
    control = "\x1b]0;x\x07\x9b"
    commit(kb.root, {"odd.md": f"# Odd {control}\nodd {control}\n"}, message=f"Odd {control}")
    shown = cortex(*line.split())
    assert "Odd" in shown
    assert not set(shown) & set("\x1b\x07\x9b")


def test_raw_is_exact_and_text_is_utf8_in_any_locale(cortex, kb):
    data = "\ufeff日本\r\n\x1b[1m".encode() + b"\xff"
    write(kb.root, "a.md", data)
    assert cortex.process("show", "a", "--raw").stdout == data
    assert "日本".encode() in cortex.process("show", "a", PYTHONIOENCODING="ascii").stdout


def test_changed_words_are_highlighted_only_in_colour(cortex):
    cortex("add", "Auth", "-c", "We use cookies here.")
    cortex("update", "auth", "-c", "We use tokens here.")
    assert "\x1b[7mtokens\x1b[0m" in cortex.terminal("diff", "auth")
    assert "\x1b" not in cortex.terminal("diff", "auth", NO_COLOR="1")


def test_only_long_output_is_paged(cortex):
    cortex("add", "Long", "-c", "line\n" * 50)
    assert "paged line" in cortex.terminal("show", "long", PAGER="sed 's/^/paged /'")
    assert "paged" not in cortex.terminal("list", PAGER="sed 's/^/paged /'")


def test_a_table_is_cut_only_on_a_terminal(cortex):
    cortex("add", "word " * 30 + "end", "-c", "", "--path", "a.md")
    assert max(map(len, cortex.terminal("list", NO_COLOR="1").splitlines())) == 100
    assert "word end" in cortex("list")


def test_a_closed_pipe_is_quiet(cortex):
    cortex("add", "Long", "-c", "line\n" * 100)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*cortex.program, "show", "long"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_shell_completes_node_names(cortex):
    cortex("add", "Authentication", "-c", "")
    done = cortex.process(_CORTEX_COMPLETE="bash_complete", COMP_WORDS="cortex show auth", COMP_CWORD="2")
    assert b"plain,authentication" in done.stdout.lower()


@pytest.mark.parametrize("command", ["history", "show", "query", "blame"])
def test_a_read_loads_nothing_slow(cortex, kb, command):
    words = command, "auth"
    cortex("add", "Auth", "-c", "tokens")
    cortex(*words)
    timings = cortex.process("-C", kb.root, *words, PYTHONPROFILEIMPORTTIME="1").stderr.decode()
    loaded = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pygit2", "frontmatter", "watchdog", "mcp", "difflib", "cortex_git.cli.content"}


@pytest.mark.parametrize("line", ["query oak --limit 1", "list --limit 1", "related a"])
def test_a_reading_command_scans_the_files_once(cortex, kb, tmp_path, line):
    commit(kb.root, {"a.md": "oak tree", "b.md": "oak tree leaf"})
    kb.query("oak")
    write(kb.root, "c.md", "oak tree bark")
    done = cortex.process(*line.split(), GIT_TRACE=str(tmp_path / "trace"))
    assert (b"c.md" if "related" in line else b"2 more") in done.stdout + done.stderr
    assert (tmp_path / "trace").read_text().count("git status") == 1
