"""Storage, library and recommendation logic, independent of any UI toolkit or player."""
