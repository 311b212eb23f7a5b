"""Recommendation accuracy on real listening histories, with default settings."""
