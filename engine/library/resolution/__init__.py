"""The part of identity that depends on other tracks: namesakes, guests, albums and recordings."""
