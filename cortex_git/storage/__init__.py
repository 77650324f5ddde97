"""Git objects, the work tree, the lock and the one write path."""
