"""What the page may ask, one function for each address under `api/`. Every argument is text from the address."""

from collections.abc import Callable

from cortex_git.web.answers import activity, finding, proposals, reading
from cortex_git.web.answers.parts import Answer

BY_NAME: dict[str, Callable[..., Answer]] = {
    each.__name__: each
    for each in (
        *(
            activity.timeline,
            activity.position,
            activity.recent,
            activity.runs,
            activity.changes,
            activity.whole,
        ),
        *(finding.tree, finding.tags, finding.deleted, finding.namesakes),
        *(finding.nodes, finding.hits, finding.count, finding.when),
        *(proposals.proposals, proposals.proposal),
        *(reading.note, reading.history, reading.graph, reading.diff, reading.blame),
    )
}
