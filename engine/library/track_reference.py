"""A reference to a track, as found in a playlist, a history export or a player's status."""

import msgspec


class TrackReference(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Fields that the source did not provide are empty. The field names are stored as JSON."""

    artist: str = ""
    title: str = ""
    album: str = ""
    location: str = ""  # a URI, or a path from any operating system, unmodified
    duration: float | None = None  # seconds
    base: str = ""  # the URI of the directory that a relative `location` starts from

    @property
    def display_name(self) -> str:
        return " - ".join(filter(None, (self.artist, self.title)))

    @property
    def display_text(self) -> str:
        """The text to display if the reference is unresolved."""
        return self.location or self.display_name
