"""Shows what a commit did to many nodes, or in a dry run would do."""

from collections.abc import Iterator, Sequence

from cortex_git.cli.output.terminal import Line, Styled, abridged, counted, report
from cortex_git.cli.output.versions import short_commit, subject
from cortex_git.model import NodeVersion


def report_commit(versions: Sequence[NodeVersion], as_json: bool) -> None:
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
    elif versions:
        first = versions[0]
        yield [Styled(subject(first), "strong"), "  ", Styled(short_commit(first.commit), "faint")]
        yield from abridged([[f"{each.change:9} {each.path}"] for each in versions])
