"""The methods that take changes back and look after a base."""

from cortex_git.api.base import OpenBase


class Care(OpenBase):
    pass
