"""Services shared by the widgets: background tasks, caches, notifications and playback."""
