"""User actions that combine dialogs with background work."""
