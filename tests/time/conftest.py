import pytest

from cortex_git import Cortex


@pytest.fixture
def notices():
    return []


@pytest.fixture
def base(repo, notices):
    """The repository `repo`, open for reading, with its notices collected."""
    with Cortex.open(repo, notify=notices.append) as opened:
        yield opened
