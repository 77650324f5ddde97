import pytest

from cortex_git import Cortex
from tests.cli.conftest import cortex  # noqa: F401


@pytest.fixture
def notices():
    return []


@pytest.fixture
def kb(tmp_path, notices):
    """An empty base, open, with its notices collected."""
    Cortex.prepare(tmp_path / "notes")
    with Cortex.open(tmp_path / "notes", notify=notices.append) as base:
        yield base
