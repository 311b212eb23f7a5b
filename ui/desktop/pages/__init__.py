"""The pages of the main window, which the sidebar switches between."""
