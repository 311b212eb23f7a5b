"""Resolves track references to library tracks."""
