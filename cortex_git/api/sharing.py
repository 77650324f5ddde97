"""The methods that share a base through a git remote."""

from cortex_git.api.base import OpenBase


class Sharing(OpenBase):
    pass
