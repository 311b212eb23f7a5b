"""The recommendation panels: "Next up" and "Continue this playlist"."""
