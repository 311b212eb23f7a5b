"""The command line and the window. Both are thin over the engine."""
