"""The built-in player's queue."""

import itertools
import random
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from engine.history.play import SelectionSource
from engine.library.track import Track
from player_ext.state import QueueEntry

# Older played entries are dropped when recommendations are appended, to bound the queue's length.
MAX_PLAYED_ENTRIES = 500


class PlayQueue:
    """`entries` is in playback order, even when shuffled. `index` is the current entry, or -1."""

    def __init__(self, rng: random.Random) -> None:
        self.entries: tuple[QueueEntry, ...] = ()
        self.index = -1
        self.unshuffled_keys: list[int] | None = None  # the original order; None unless shuffled
        self._rng = rng
        self._key_counter = itertools.count()

    @property
    def current(self) -> QueueEntry | None:
        return self.entries[self.index] if self.index >= 0 else None

    @property
    def upcoming(self) -> tuple[QueueEntry, ...]:
        return self.entries[self.index + 1 :]

    def restore_entries(
        self,
        entries: Sequence[QueueEntry],
        current_key: int | None,
        unshuffled_keys: list[int] | None,
    ) -> None:
        self.entries = tuple(entries)
        self.unshuffled_keys = unshuffled_keys
        index = self.find_index(current_key)
        self.index = -1 if index is None else index
        self._key_counter = itertools.count(max((entry.key for entry in entries), default=0) + 1)

    def find_index(self, key: int | None) -> int | None:
        return next((index for index, entry in enumerate(self.entries) if entry.key == key), None)

    def select_index(self, index: int) -> None:
        """Make the entry at `index` current, as the user's selection."""
        self.index = index
        if self.entries[index].is_recommendation:
            self._set_current(_mark_user_selected(self.entries[index]))

    def replace_current_track(self, track: Track) -> None:
        if entry := self.current:
            self._set_current(replace(entry, track=track))

    def insert_next(self, tracks: Sequence[Track]) -> None:
        """Insert `tracks` after the current entry. `tracks[0]` is next, even when shuffled."""
        added = self._create_user_entries(tracks)
        self._set_upcoming([*added[:1], *self._shuffle_if_enabled(added[1:]), *self.upcoming])

    def select_recommendation(self, track: Track, reason: str) -> None:
        """Insert a recommendation after the current entry, and make it current."""
        self._set_upcoming([self._create_recommendation(track, reason), *self.upcoming])
        self.index += 1

    def enqueue_tracks(self, tracks: Sequence[Track]) -> None:
        """Insert `tracks` after the user's entries and before the upcoming recommendations."""
        user_entries, recommendations = self._partition_upcoming()
        added = self._shuffle_if_enabled(self._create_user_entries(tracks))
        self._set_upcoming([*user_entries, *added, *recommendations])

    def insert_tracks(self, tracks: Sequence[Track], before_key: int | None) -> None:
        index = self.find_index(before_key)
        if index is None:
            self.enqueue_tracks(tracks)
            return
        added = self._create_user_entries(tracks)
        self.entries = (*self.entries[:index], *added, *self.entries[index:])
        if index <= self.index:
            self.index += len(added)

    def append_recommendations(self, recommendations: Iterable[tuple[Track, str]]) -> None:
        added = [self._create_recommendation(track, reason) for track, reason in recommendations]
        dropped_count = max(0, self.index - MAX_PLAYED_ENTRIES)
        self.entries = (*self.entries[dropped_count:], *added)
        self.index -= dropped_count

    def remove_entries(self, keys: Collection[int]) -> None:
        """If the current entry is removed, its predecessor becomes current."""
        self.index -= sum(entry.key in keys for entry in self.entries[: self.index + 1])
        self.entries = tuple(entry for entry in self.entries if entry.key not in keys)

    def move_entries(self, keys: Collection[int], before_key: int | None) -> None:
        current = self.current
        index = self.find_index(before_key)
        if index is None:
            index = len(self.entries)
        self.entries = (
            *(entry for entry in self.entries[:index] if entry.key not in keys),
            *(_mark_user_selected(entry) for entry in self.entries if entry.key in keys),
            *(entry for entry in self.entries[index:] if entry.key not in keys),
        )
        if current:
            self.index = self.find_index(current.key) or 0

    def set_shuffle(self, shuffle: bool) -> None:
        """Reorder only the upcoming entries that the user selected."""
        user_entries, recommendations = self._partition_upcoming()
        if shuffle and self.unshuffled_keys is None:
            self.unshuffled_keys = [entry.key for entry in user_entries]
            user_entries = self._shuffle_if_enabled(user_entries)
        elif not shuffle and self.unshuffled_keys is not None:
            index_by_key = {key: index for index, key in enumerate(self.unshuffled_keys)}
            user_entries.sort(key=lambda entry: index_by_key.get(entry.key, -1))
            self.unshuffled_keys = None
        self._set_upcoming([*user_entries, *recommendations])

    def _create_recommendation(self, track: Track, reason: str) -> QueueEntry:
        return QueueEntry(next(self._key_counter), track, SelectionSource.SEGUE, reason)

    def _create_user_entries(self, tracks: Sequence[Track]) -> list[QueueEntry]:
        entries = [QueueEntry(next(self._key_counter), track) for track in tracks]
        if self.unshuffled_keys is not None:
            # A new list, because the persistence thread may be reading the old one.
            self.unshuffled_keys = self.unshuffled_keys + [entry.key for entry in entries]
        return entries

    def _shuffle_if_enabled(self, entries: list[QueueEntry]) -> list[QueueEntry]:
        return entries if self.unshuffled_keys is None else self._rng.sample(entries, len(entries))

    def _partition_upcoming(self) -> tuple[list[QueueEntry], list[QueueEntry]]:
        """Return `(user_entries, recommendations)`."""
        upcoming = self.upcoming
        return (
            [entry for entry in upcoming if not entry.is_recommendation],
            [entry for entry in upcoming if entry.is_recommendation],
        )

    def _set_current(self, entry: QueueEntry) -> None:
        self.entries = (*self.entries[: self.index], entry, *self.upcoming)

    def _set_upcoming(self, entries: Sequence[QueueEntry]) -> None:
        self.entries = (*self.entries[: self.index + 1], *entries)


def _mark_user_selected(entry: QueueEntry) -> QueueEntry:
    """Auto-queue must not remove a recommendation that the user has moved or jumped to."""
    return replace(entry, chosen_by=SelectionSource.LISTENER, reason="")
