"""The files on disk: noticing edits to them, and changing them together with git's index and branch."""
