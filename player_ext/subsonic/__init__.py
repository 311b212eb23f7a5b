"""A Subsonic server: its library, its streams, other clients' plays, and playlists saved to it."""
