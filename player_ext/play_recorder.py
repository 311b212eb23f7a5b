"""Records each play exactly once, despite restarts, crashes and a locked database.

A play is written to a journal file first, and then to the database. A process lock selects one
recording process per player. Any other process is a standby, which takes over the journal when the
lock is released.
"""

import math
import threading
from collections import deque
from contextlib import suppress
from urllib.parse import unquote

from msgspec.structs import replace

from engine.engine import Engine
from engine.history.play import Play
from engine.library.track import Origin, Track
from engine.library.track_reference import TrackReference
from engine.parsing.uris import get_location
from player_ext.events import ErrorOccurred, EventHandler, PlayRecorded
from player_ext.journal import Journal, JournalFiles
from player_ext.play_tracker import TrackedPlay
from player_ext.player import Player
from player_ext.state import UNSAVED_TRACK_ID
from player_ext.state_files import ProcessLock
from player_ext.worker import CoalescingWorker

# Private plays are held in memory only, so that auto-queue does not repeat their tracks.
MAX_PRIVATE_PLAYS = 200
CLOSE_TIMEOUT_SECONDS = 3.0
_LOCK_NAME = "log"


class PlayRecorder:
    def __init__(self, engine: Engine, player: Player, emit_event: EventHandler) -> None:
        self._engine = engine
        self._emit_event = emit_event
        self._journal_files = JournalFiles(engine.paths, player.id)
        self._process_lock = ProcessLock(engine.paths, player.id, _LOCK_NAME)
        self._mirrored_player_lock = (
            ProcessLock(engine.paths, player.mirrored_player_id, _LOCK_NAME)
            if player.mirrored_player_id
            else None
        )
        self._incoming_plays: deque[TrackedPlay] = deque()
        self._private_plays: deque[TrackedPlay] = deque(maxlen=MAX_PRIVATE_PLAYS)
        self._journal: Journal | None = None  # None unless this process holds `_process_lock`
        self._journal_lock = threading.Lock()
        self._database_worker = CoalescingWorker(
            "play-recorder", self._flush_pending_plays, self._report_error
        )
        self._journal_worker = CoalescingWorker("journal", self._update_journal, self._report_error)
        self._journal_worker.request_run()

    @property
    def is_up_to_date(self) -> bool:
        """Whether this is the recording process, and has no play left to write."""
        # A play is added to the journal before it leaves `_incoming_plays`. Reading them in the
        # opposite order could miss it in both.
        if self._incoming_plays:
            return False
        journal = self._journal
        return journal is not None and not journal.pending_plays

    @property
    def is_idle(self) -> bool:
        return self._journal_worker.is_idle and self._database_worker.is_idle

    def get_unlogged_plays(self) -> list[Play]:
        """Return the ended plays that are not in the database: private and pending ones."""
        journal = self._journal or Journal()
        return [
            tracked.play
            for tracked in (*self._private_plays.copy(), *journal.pending_plays)
            if tracked.track.id != UNSAVED_TRACK_ID
        ]

    def record_play(self, tracked: TrackedPlay) -> None:
        """Queue an ended play, or a checkpoint of an active one. Never blocks."""
        self._incoming_plays.append(tracked)
        self._journal_worker.request_run()

    def close(self, database_timeout_seconds: float = CLOSE_TIMEOUT_SECONDS) -> None:
        """Plays that are not committed in time stay in the journal until the next start."""
        self._journal_worker.close(CLOSE_TIMEOUT_SECONDS)
        with self._journal_lock, suppress(OSError):
            if self._journal:
                self._journal = self._journal.interrupt_active_play()
                self._save_journal()
        self._database_worker.close(database_timeout_seconds)
        with self._journal_lock:
            self._journal = None
            self._process_lock.release_lock()

    def _update_journal(self) -> None:
        with self._journal_lock:
            if self._journal is None and self._process_lock.try_acquire():
                self._journal = self._journal_files.read_journal().interrupt_active_play()
            while self._incoming_plays:
                self._add_to_journal(self._incoming_plays[0])
                self._incoming_plays.popleft()
            if self._journal and self._journal.pending_plays:
                self._database_worker.request_run()
            self._save_journal()

    def _add_to_journal(self, tracked: TrackedPlay) -> None:
        """Privacy is checked only here: a journaled play is recorded, however much later."""
        is_private = self._engine.history.privacy.excludes_play(tracked.play.started_at)
        if is_private and not tracked.is_active:
            self._private_plays.append(tracked)
        if self._journal is None:
            return
        if is_private or self._is_mirrored_player_recorded():
            self._journal = Journal(self._journal.pending_plays)
        else:
            self._journal = self._drop_erased_play(self._journal).add_play(tracked)

    def _is_mirrored_player_recorded(self) -> bool:
        lock = self._mirrored_player_lock
        return lock is not None and not lock.is_available()

    def _drop_erased_play(self, journal: Journal) -> Journal:
        """Drop `interrupted_play` if the user erased it, so that resuming cannot restore it."""
        interrupted = journal.interrupted_play
        if interrupted is None or interrupted in journal.pending_plays:
            return journal
        started_at = interrupted.play.started_at
        if self._engine.history.count_plays(started_at, math.nextafter(started_at, math.inf)):
            return journal
        return replace(journal, interrupted_play=None)

    def _flush_pending_plays(self) -> None:
        while (journal := self._journal) and journal.pending_plays:
            play = self._upsert_play(journal.pending_plays[0])
            with self._journal_lock:
                if self._journal:
                    remaining_plays = self._journal.pending_plays[1:]
                    self._journal = replace(self._journal, pending_plays=remaining_plays)
                    with suppress(OSError):  # `_upsert_play` is idempotent, so a replay is safe.
                        self._save_journal()
            self._emit_event(PlayRecorded(play))

    def _upsert_play(self, tracked: TrackedPlay) -> Play:
        history = self._engine.history
        with self._engine.write_transaction():
            play = replace(tracked.play, track_id=self._resolve_track_id(tracked.track))
            if not history.update_play(play):
                history.add_plays_unfiltered([play])
        return play

    def _resolve_track_id(self, track: Track) -> int:
        """`track` may be absent from the database, or have been merged since its play started."""
        repository = self._engine.tracks
        if stored_tracks := repository.get_tracks(repository.resolve_merged_ids([track.id])):
            return next(iter(stored_tracks))
        tags = track.tags
        if track.origin is Origin.MPD:
            path = unquote(track.uri.removeprefix("mpd:"))
            return self._engine.create_mpd_song_repository().save_songs({path: tags})[path]
        reference = TrackReference(
            tags.artist, tags.title, tags.album, get_location(track.uri), tags.duration
        )
        matched_id = self._engine.matcher.find_track_id(reference)
        return matched_id or repository.create_placeholders([reference])[reference]

    def _save_journal(self) -> None:
        if self._journal:
            self._journal_files.write_journal(self._journal)

    def _report_error(self, error: Exception) -> None:
        message = f"Plays cannot be saved just now; Segue keeps trying. {error}"
        self._emit_event(ErrorOccurred(message))
