"""What can be done with a base. Each writing operation plans changes for the one write path."""
