"""Saves and restores the built-in player's queue and playback position."""

from collections.abc import Callable
from itertools import batched
from typing import ClassVar

import msgspec

from engine.engine import Engine
from engine.history.play import SelectionSource
from engine.paths import DataPaths
from player_ext.settings import BUILTIN_PLAYER_ID
from player_ext.state import PlayerState, QueueEntry, RepeatMode
from player_ext.state_files import StateFile
from player_ext.worker import CoalescingWorker

BATCH_SIZE = 2000  # Small enough that the UI thread acquires the GIL between batches.


class SavedQueue(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "savedqueue"

    entries: list[tuple[int, int, SelectionSource, str]] = []  # (key, track id, chosen_by, reason)
    unshuffled_keys: list[int] | None = msgspec.field(default=None, name="unshuffled")


class PlaybackPosition(msgspec.Struct, frozen=True):
    """Stored separately from `SavedQueue`, which may be large and changes less often."""

    STORAGE_KEY: ClassVar[str] = "place"

    entry_key: int | None = msgspec.field(default=None, name="key")
    position: float = 0.0
    is_active: bool = msgspec.field(default=False, name="underway")
    volume: float = 1.0
    repeat: RepeatMode = RepeatMode.OFF


# (entries, unshuffled_keys, position)
type RestoreHandler = Callable[[list[QueueEntry], list[int] | None, PlaybackPosition], None]


def clear_saved_queue(paths: DataPaths) -> None:
    StateFile(paths, BUILTIN_PLAYER_ID, SavedQueue).write_state(SavedQueue())


class QueuePersistence:
    """Reads the saved state once and then writes each change, on a worker thread."""

    def __init__(
        self, engine: Engine, on_restore: RestoreHandler, on_error: Callable[[Exception], None]
    ) -> None:
        self._engine = engine
        self._on_restore = on_restore
        self._is_restored = False
        self._queue_file = StateFile(engine.paths, BUILTIN_PLAYER_ID, SavedQueue)
        self._position_file = StateFile(engine.paths, BUILTIN_PLAYER_ID, PlaybackPosition)
        self._latest_snapshot: tuple[PlayerState, list[int] | None] | None = None
        self._saved_state = PlayerState()
        self._worker = CoalescingWorker("queue-persistence", self._synchronize_files, on_error)

    def request_restore(self) -> None:
        self._worker.request_run()

    def request_save(self, state: PlayerState, unshuffled_keys: list[int] | None) -> None:
        self._latest_snapshot = (state, unshuffled_keys)
        self._worker.request_run()

    def close(self) -> None:
        self._worker.close(timeout_seconds=3.0)

    def _synchronize_files(self) -> None:
        if not self._is_restored:
            saved_queue = self._queue_file.read_state()
            entries = self._load_entries(saved_queue)
            self._on_restore(entries, saved_queue.unshuffled_keys, self._position_file.read_state())
            self._is_restored = True
        if self._latest_snapshot:
            self._write_files(*self._latest_snapshot)

    def _load_entries(self, saved_queue: SavedQueue) -> list[QueueEntry]:
        """Omit the entries whose tracks are no longer in the database."""
        entries = []
        for rows in batched(saved_queue.entries, BATCH_SIZE, strict=False):
            tracks = self._engine.tracks.get_current_tracks([row[1] for row in rows])
            entries += [
                QueueEntry(key, tracks[track_id], chosen_by, reason)
                for key, track_id, chosen_by, reason in rows
                if track_id in tracks
            ]
        return entries

    def _write_files(self, state: PlayerState, unshuffled_keys: list[int] | None) -> None:
        if state.queue is not self._saved_state.queue or state.shuffle != self._saved_state.shuffle:
            rows = [
                (entry.key, entry.track.id, entry.chosen_by, entry.reason)
                for entry in state.queue
                if entry.track
            ]
            self._queue_file.write_state(SavedQueue(rows, unshuffled_keys))
        entry_key = state.current.key if state.current else None
        self._position_file.write_state(
            PlaybackPosition(entry_key, state.position, state.is_active, state.volume, state.repeat)
        )
        self._saved_state = state
