"""The disposable SQLite cache: the timeline, names, text and search."""
