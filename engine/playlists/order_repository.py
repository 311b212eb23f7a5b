"""Stores a playlist's new order together with its previous one, so that it can be undone."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

import msgspec

from engine.errors import BadInputError
from engine.library.repository import TrackRepository
from engine.playlists.playlist import Playlist, PlaylistEntry
from engine.playlists.repository import PlaylistRepository
from engine.settings import Settings
from engine.store.database import Store


class _LastReordering(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "LastReordering"

    playlist_id: int = 0
    entries: tuple[PlaylistEntry, ...] = ()  # in the previous order


class PlaylistOrderRepository:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._playlists = PlaylistRepository(store)
        self._settings = Settings(store)

    def save_order(self, playlist: Playlist, entries: Sequence[PlaylistEntry]) -> None:
        """Store `entries`, which must be a permutation of the entries of `playlist`."""
        with self._store.write_transaction():
            self._replace_order(playlist.id, entries)
            if list(entries) != playlist.entries:
                self._settings.update_section(
                    _LastReordering, playlist_id=playlist.id, entries=tuple(playlist.entries)
                )

    def restore_order(self, playlist_id: int) -> None:
        with self._store.write_transaction():
            last = self._settings.get_section(_LastReordering)
            if last.playlist_id != playlist_id:
                raise BadInputError("Only the last reordering can be undone, and only once")
            self._replace_order(playlist_id, last.entries)
            self._settings.update_section(_LastReordering, playlist_id=0, entries=())

    def _replace_order(self, playlist_id: int, entries: Sequence[PlaylistEntry]) -> None:
        track_ids = [entry for entry in entries if isinstance(entry, int)]
        current_ids = iter(TrackRepository(self._store).resolve_merged_ids(track_ids))
        entries = [next(current_ids) if isinstance(entry, int) else entry for entry in entries]
        stored = self._playlists.get_playlist(playlist_id)
        if not stored or Counter(stored.entries) != Counter(entries):
            raise BadInputError(
                "The playlist's tracks have changed, so its order was left as it is"
            )
        self._playlists.replace_entries(playlist_id, entries)
