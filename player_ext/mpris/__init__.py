"""MPRIS, the D-Bus interface of Linux media players: a client back end and a server."""
