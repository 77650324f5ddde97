"""The method that records saves as they happen."""

from cortex_git.api.base import OpenBase


class Watching(OpenBase):
    pass
