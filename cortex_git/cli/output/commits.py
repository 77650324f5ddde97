"""Shows what a commit did to many nodes, or in a dry run would do."""

from collections.abc import Iterator, Sequence

from cortex_git.cli.output.terminal import Line, Styled, abridged, counted, report
from cortex_git.cli.output.versions import short_commit, subject
from cortex_git.model import NodeVersion


def report_commit(versions: Sequence[NodeVersion], as_json: bool) -> None:
    """Print the versions that a write of many nodes made, or the diffs of its dry run."""
    report(versions, as_json, _lines(versions), empty="Nothing to change.")


def _lines(versions: Sequence[NodeVersion]) -> Iterator[Line]:
    # Imported here, since every write of one node loads this module too.
    from cortex_git.cli.output.diffs import diff_lines
    from cortex_git.reports import PlannedVersion

    if planned := [each for each in versions if isinstance(each, PlannedVersion)]:
        for each in planned:
            yield from diff_lines(each.diff)
            yield []
        yield [f"This would change {counted(len(planned), 'node')}. Nothing was written."]
    else:
        yield from commit_lines(versions)


def commit_lines(versions: Sequence[NodeVersion]) -> Iterator[Line]:
    """The subject and id of the commit that made these versions, and its `changed_paths`."""
    if versions:
        first = versions[0]
        yield [Styled(subject(first), "strong"), "  ", Styled(short_commit(first.commit), "faint")]
        yield from changed_paths(versions)


def changed_paths(versions: Sequence[NodeVersion]) -> Iterator[Line]:
    """The kind of change and the path of the first few versions."""
    return abridged([[f"{each.change:9} {each.path}"] for each in versions])
