"""What people type from habit gets the answer that they mean, or a word on why not."""

import csv
import io

import pytest


@pytest.mark.parametrize("text", ["- [ ] buy milk", "-5 degrees", "--> next", "--- end"])
def test_a_text_may_begin_with_a_dash(cortex, text):
    assert cortex.json("today", text, "-m", "- why")["content"] == f"{text}\n"
    assert [each["text"] for each in cortex.json("grep", "-F", text)] == [text]
    assert cortex.json("add", text, "-c", "- x")["title"] == text


def test_grep_takes_the_flags_of_habit_and_names_a_difference(cortex, kb):
    kb.create_node("Pets", "cat\nкот\n", path="pets.md")
    assert cortex("grep", "-rnE", "cat|dog") == "pets.md:5:cat\n"
    assert "| separates alternatives" in cortex.run("grep", r"cat\|dog").stderr
    assert "only ASCII" in cortex.run("grep", r"\bкот\b").stderr
    assert cortex("grep", r"(^|\PL)кот(\PL|$)") == "pets.md:6:кот\n"


@pytest.mark.parametrize("condition", ["n>6 and year>2000", "n>=6,year=2000", "n<>7", "n>>7"])
def test_a_comparison_with_a_second_one_in_it_is_refused(cortex, kb, condition):
    assert condition in cortex.fails("list", "--where", condition, status=2)["message"]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (-5, "-5"),
        ("+4930123", "'+4930123"),
        ("a;=1+1", "a;'=1+1"),
        ("a\t@SUM(1)", "a\t'@SUM(1)"),
        ("a\n-1+A1", "a\n'-1+A1"),
        ("a; b\n- item", "a; b\n- item"),
    ],
)
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits_the_line(cortex, kb, value, cell):
    kb.create_node("A", metadata={"x": value})
    assert list(csv.reader(io.StringIO(cortex("list", "--csv", "--columns", "x")))) == [["x"], [cell]]


def test_a_number_is_not_compared_as_text_with_what_is_no_number(cortex, kb):
    for size in (7, 100):
        kb.create_node(f"N{size}", metadata={"size": size})
    done = cortex.run("list", "--where", "size>20kb", "--paths")
    assert (done.stdout, "is no number" in done.stderr) == ("", True)


def test_a_value_may_stand_in_quotes(cortex, kb):
    kb.create_node("A", status="on hold", metadata={"n": 7}, path="a.md")
    for condition in ('status="on hold"', "status = 'on hold'", 'n>"6"'):
        assert cortex("list", "--where", condition, "--paths") == "a.md\n"
    assert cortex("list", "--where", 'status!="on hold"', "--paths") == ""


def test_a_folder_that_never_held_a_node_and_a_period_that_runs_backwards_are_named(cortex, kb):
    kb.create_node("A", path="runbooks/a.md")
    for command in (["list"], ["log"], ["grep", "A"]):
        assert 'folder "runbook"' in cortex.run(*command, "--folder", "runbook").stderr
        assert "folder" not in cortex.run(*command, "--folder", "Runbooks").stderr
        assert "ends before it begins" in cortex.run(*command, "--since", "2025", "--until", "2020").stderr
