"""Presents results: commands build lines of plain spans, and only `terminal` escapes, colours and prints."""
