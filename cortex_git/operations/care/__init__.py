"""Taking changes back, and looking after a base."""
