"""A base that an earlier release wrote opens whole. Never make these fixtures again: add one for a new format."""

import json
from pathlib import Path

from cortex_git import Cortex, to_json
from tests.support import git

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_format_1(tmp_path):
    expected = json.loads((FIXTURES / "format-1.json").read_bytes())
    git(tmp_path, "clone", "-q", FIXTURES / "format-1.bundle", "old")
    with Cortex.open(tmp_path / "old") as kb:
        found = [{**to_json(version), "raw": version.raw.decode()} for version in kb.log(limit=0)]
        assert [{key: each[key] for key in expected[0]} for each in found] == expected
        assert kb.resolve("plan", "newer").content == "Ship in July.\n"
