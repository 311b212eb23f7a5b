"""The settings dialog and the playlist length prompt."""
