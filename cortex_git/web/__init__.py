"""The page that `cortex browse` serves."""
