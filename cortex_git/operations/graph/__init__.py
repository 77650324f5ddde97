"""Following links, changing them, and moving nodes with them."""
