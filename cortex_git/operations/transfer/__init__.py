"""Import and export: a reader for each source, one importer, and the exporters."""
