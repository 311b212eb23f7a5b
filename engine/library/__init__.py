"""Tracks: storage, identity keys, matching, search and cover art."""
