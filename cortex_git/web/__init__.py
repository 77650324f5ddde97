"""The read-only page that `cortex browse` serves."""
