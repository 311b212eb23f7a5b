"""Imports: reading files, resolving songs to tracks, deduplicating plays and storing them."""
