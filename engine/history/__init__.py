"""The play history: its repository, interest levels, statistics and export."""
