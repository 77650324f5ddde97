"""Runs the command as `python -m cortex_git`."""

from cortex_git.cli import main

main()
