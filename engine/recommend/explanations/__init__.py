"""The reason for each recommendation, as text for the user."""
