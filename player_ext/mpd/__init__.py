"""Player back end for the Music Player Daemon (MPD)."""
