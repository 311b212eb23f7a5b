"""The track table that all pages share, and the actions on selected tracks."""
