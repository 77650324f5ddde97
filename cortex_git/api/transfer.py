"""The methods that bring a memory in and take it out."""

from cortex_git.api.base import OpenBase


class Transfers(OpenBase):
    pass
