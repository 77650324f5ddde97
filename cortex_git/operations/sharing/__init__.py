"""Cloning, syncing and merging through a git remote."""
