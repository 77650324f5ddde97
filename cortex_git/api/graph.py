"""The methods that follow and change links."""

from cortex_git.api.base import OpenBase


class Graphs(OpenBase):
    pass
