"""Making a base: of a folder, on a branch of its own in a project, or from a remote."""
