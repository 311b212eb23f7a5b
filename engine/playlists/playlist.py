"""The playlist data type."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from engine.library.track_reference import TrackReference

LOCAL_USER = ""  # the `owner` of the user's own playlists

# A track id, or a reference that matches no track in the library yet.
PlaylistEntry = int | TrackReference


class Playlist(msgspec.Struct, frozen=True):
    name: str
    entries: list[PlaylistEntry]
    id: int = 0  # 0 if it is not stored
    owner: str | None = LOCAL_USER  # None if the owner is unknown
    source: str | None = None  # the URI of the external playlist; None if created in Segue

    @property
    def track_ids(self) -> list[int]:
        return [entry for entry in self.entries if isinstance(entry, int)]

    @property
    def missing(self) -> list[TrackReference]:
        return [entry for entry in self.entries if isinstance(entry, TrackReference)]


def compute_digest(name: str, owner: str | None, entries: Sequence[PlaylistEntry]) -> bytes:
    """Hash an external playlist, excluding each `base` so that a moved file keeps its digest."""
    entries = [
        replace(entry, base="") if isinstance(entry, TrackReference) else entry for entry in entries
    ]
    return hashlib.blake2b(msgspec.msgpack.encode((name, owner, entries))).digest()[:12]
