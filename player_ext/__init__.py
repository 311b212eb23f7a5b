"""Player back ends, play tracking, auto-queue and the plugin server."""
