"""The import and export commands."""

from tests.support import write


def test_import_says_what_came_in_and_what_did_not(cortex, tmp_path):
    write(tmp_path, "vault/note.md", "text")
    for number in range(22):
        write(tmp_path, f"vault/stray-{number:02}.pdf", "")
    assert cortex("import", tmp_path / "vault", "--dry-run").startswith("Would import 1 node, 1 version from")
    assert cortex.json("list") == []
    shown = cortex("import", tmp_path / "vault")
    assert f"cortex undo --run {cortex.json('show', 'note')['run']}" in shown
    assert "stray-00.pdf: no note links to it" in shown
    assert "and 2 more" in shown
    again = cortex.json("import", tmp_path / "vault")
    assert (again["run"], again["present"], len(again["left_out"])) == (None, 1, 22)
    assert cortex.fails("import", tmp_path / "missing")["code"] == "invalid_input"


def test_export_overwrites_only_when_forced(cortex, tmp_path):
    cortex("add", "Note", "-c", "text")
    file = write(tmp_path, "out", "mine")
    assert "--force" in cortex.fails("export", file, "--format", "jsonl")["hint"]
    assert cortex.json("export", file, "--format", "jsonl", "--force")["versions"] == 1
    assert '"content": "text"' in file.read_text()
    assert cortex.fails("export", tmp_path / "folder", "--at", "banana")["code"] == "invalid_time"
    assert not (tmp_path / "folder").exists()
