"""Ranking a moment's versions for a question, by words and by meaning."""
