"""Playlist storage, file formats and export."""
