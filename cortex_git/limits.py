"""The sizes past which cortex refuses quickly."""

_MB = 1024 * 1024

NODE_BYTES = 10 * _MB
FRONTMATTER_BYTES = 1 * _MB
FRONTMATTER_DEPTH = 64
QUERY_BYTES = 8 * 1024
# How many wordings of one question a search takes.
WORDINGS = 8
# How much text `recall` gives unless it is asked for more, which is about 1,000 tokens.
BUDGET_CHARACTERS = 4000
ATTACHMENT_BYTES = 50 * _MB
# More nodes than this vanishing at once is more often a half-downloaded folder than a decision.
DELETIONS = 20
# How many versions `log` gives unless it is asked for more.
RECENT_VERSIONS = 50
# How many seconds a remote may stay silent.
REMOTE_SECONDS = 30.0
