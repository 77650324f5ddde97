"""A search of all time, on notes long enough to be cut into shared pieces."""

from tests.support import write


def test_no_phrase_or_tag_is_lost_at_a_cut(kb):
    lines = [f"opening{number} middle closing{number}\n" for number in range(150)]
    code = "```\n" + "".join(f"line{number} #quoted\n" for number in range(150)) + "```\n"
    for size in (50, 100, 150):
        write(kb.root, "long.md", "".join(lines[:size]) + code + "#tail")
        kb.record()
    starts = [version.valid_from for version in reversed(kb.get_node_history("long"))]
    for number in range(1, 150):
        (hit,) = kb.query(f'"closing{number - 1} opening{number}"', ever=True, tags=["tail"])
        assert hit.spans == [(starts[number // 50], None)]
    assert kb.query("middle", ever=True, tags=["quoted"]) == []


def test_the_versions_of_a_growing_note_share_most_of_their_chunks(kb):
    lines = [f"entry{number} of the journal\n" for number in range(1000)]
    for size in range(900, 1000, 10):
        write(kb.root, "journal.md", "".join(lines[:size]))
        kb.record()
    assert kb.query("entry5", ever=True)
    sql = "SELECT count(DISTINCT doc), count(*), count(DISTINCT chunk) FROM ever_chunks"
    versions, used, stored = kb._store.read(lambda view: view.db.execute(sql).fetchone())
    assert versions == 10 and used > 15 * versions and stored < used / 4
