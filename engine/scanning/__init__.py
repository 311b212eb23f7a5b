"""Scans the music directories into tracks and playlists in the database."""
