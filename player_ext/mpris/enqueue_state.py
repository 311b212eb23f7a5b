"""Auto-queue state for players that can neither list their queue nor remove a track from it.

Such a player gets at most one recommendation per track, shortly before the track ends.
"""

import time
from pathlib import Path
from typing import ClassVar

import msgspec

from engine.history.play import SelectionSource
from engine.library.track import Track
from engine.parsing.uris import split_time_range, uri_to_path
from engine.paths import DataPaths
from player_ext.events import ErrorOccurred, ErrorReporter, EventHandler
from player_ext.mpris.adapters import PlayerAdapter
from player_ext.mpris.bus import BusConnection
from player_ext.mpris.command_queue import CommandQueue
from player_ext.mpris.status import MprisStatus
from player_ext.remote import CommandRejectedError
from player_ext.state import QueueEntry
from player_ext.state_files import StateFile

ENQUEUE_WINDOW_SECONDS = 20.0  # before the end of the current track
# If `has_next_track` is unavailable, a recommendation expires after this many other tracks.
RECOMMENDATION_EXPIRY_TRACKS = 5
# How long a player may take to load an enqueued file into its playlist.
LOAD_TIMEOUT_SECONDS = 4.0


class LastRecommendation(msgspec.Struct, frozen=True):
    """Stored in a file, because one process may enqueue while another records plays."""

    STORAGE_KEY: ClassVar[str] = "lastpick"

    track_id: int = 0
    reason: str = ""
    queued_at: float = 0.0  # distinguishes two recommendations of one track


class EnqueueState:
    def __init__(
        self,
        paths: DataPaths,
        player_id: str,
        player_name: str,
        adapter: PlayerAdapter | None,
        command_queue: CommandQueue,
        emit_event: EventHandler,
    ) -> None:
        # The recommendation that was enqueued during the current track, if any.
        self.upcoming: tuple[QueueEntry, ...] = ()
        self._player_name = player_name
        self._adapter = adapter
        self._command_queue = command_queue
        self._emit_event = emit_event
        self._state_file = StateFile(paths, player_id, LastRecommendation)
        self._started_recommendation = LastRecommendation()
        self._supported_bus_name = ""
        self._unsupported_reason = ""
        self._support_errors = ErrorReporter(emit_event)
        self._verify_at: float | None = None  # when to check that `upcoming` really is next
        self._needs_track: bool | None = None  # None until queried, which happens once per track
        self._request_token: object = None  # identifies the command whose result is still valid
        self._tracks_until_expiry = 0

    def reset_state(self) -> None:
        self.upcoming = ()
        self._needs_track = None
        self._tracks_until_expiry = 0
        self._supported_bus_name = ""

    def check_support(self, bus: BusConnection, status: MprisStatus) -> bool:
        """Return whether Segue can enqueue in this player instance.

        A negative result is not cached, because the player may still be starting.
        """
        if self._supported_bus_name != status.bus_name:
            self._unsupported_reason = "it offers no way to do so"
            if self._adapter:
                try:
                    self._unsupported_reason = self._adapter.get_unsupported_reason(bus, status)
                except CommandRejectedError as error:
                    self._unsupported_reason = str(error).rstrip(".")
            self._supported_bus_name = "" if self._unsupported_reason else status.bus_name
        return not self._unsupported_reason

    def report_unsupported_reason(self, has_duration: bool) -> None:
        """Emit the reason why nothing can be enqueued during the current track, once per reason."""
        reason = self._unsupported_reason
        if not reason and not has_duration:
            reason = "the length of its track is unknown, and a pick is added near the end"
        if reason:
            message = f"Segue cannot queue in {self._player_name}: {reason}."
            self._support_errors.report_error(f"{message} It still logs and suggests.")

    def report_unplayed_recommendation(self) -> None:
        """Call this if the player has stopped at the end of a track."""
        if self.upcoming:
            self.upcoming = ()
            message = (
                f"{self._player_name} accepted Segue's pick, but stopped without playing it. "
                "It may be set to stop after each track, or be unable to open the file."
            )
            self._emit_event(ErrorOccurred(message))

    def handle_track_start(self, track: Track | None) -> str | None:
        """Return the reason for `track` if it is the pending recommendation, otherwise None."""
        self.upcoming = ()
        self._needs_track = None
        self._request_token = None
        self._tracks_until_expiry = max(self._tracks_until_expiry - 1, 0)
        recommendation = self._state_file.read_state()
        is_pending = recommendation != self._started_recommendation
        if not (is_pending and track and track.id == recommendation.track_id):
            return None
        self._started_recommendation = recommendation
        self._tracks_until_expiry = 0
        return recommendation.reason

    def update_lookahead(self, status: MprisStatus, remaining_seconds: float | None) -> int:
        """Return 1 if a recommendation is needed now, otherwise 0.

        The player is queried asynchronously, so the first call in the enqueue window returns 0.
        """
        is_near_end = remaining_seconds is not None and remaining_seconds <= ENQUEUE_WINDOW_SECONDS
        if not status.is_playing or not is_near_end:
            self._needs_track = None
            self._request_token = None
        elif self._needs_track is None:
            self._needs_track = False
            if self._adapter and not self._unsupported_reason:
                self._query_next_track(self._adapter, status)
        elif self.upcoming and self._verify_at and time.monotonic() >= self._verify_at:
            self._verify_at = None
            if self._adapter and self._adapter.misplaced_track_reason:
                self._verify_next_track(self._adapter, status)
        return 1 if self._needs_track else 0

    def mark_recommendation(self, track: Track, reason: str) -> None:
        """Make the next start of `track` count as a recommendation."""
        self._state_file.write_state(LastRecommendation(track.id, reason, time.time()))

    def enqueue_recommendation(self, status: MprisStatus, track: Track, reason: str) -> None:
        self.suspend_until_next_track()  # A failed attempt is not repeated during this track.
        adapter = self._adapter
        path = get_file_path(track, self._player_name)
        if adapter is None:
            return
        self.mark_recommendation(track, reason)
        self._tracks_until_expiry = RECOMMENDATION_EXPIRY_TRACKS
        token = self._create_request_token()

        def enqueue_file(bus: BusConnection) -> None:
            adapter.enqueue_file(bus, status, path)
            if token is self._request_token:
                self._verify_at = time.monotonic() + LOAD_TIMEOUT_SECONDS
                self.upcoming = (QueueEntry(-1, track, SelectionSource.SEGUE, reason),)

        self._command_queue.submit_command(enqueue_file)

    def suspend_until_next_track(self) -> None:
        """Request no recommendation during the current track, because a track was enqueued."""
        self._needs_track = False
        self._request_token = None

    def _query_next_track(self, adapter: PlayerAdapter, status: MprisStatus) -> None:
        token = self._create_request_token()

        def run_query(bus: BusConnection) -> None:
            has_next_track = adapter.has_next_track(bus, status)
            if has_next_track is None:
                has_next_track = self._tracks_until_expiry > 0
            if token is self._request_token:
                self._needs_track = not has_next_track

        self._command_queue.submit_command(run_query)

    def _verify_next_track(self, adapter: PlayerAdapter, status: MprisStatus) -> None:
        token = self._create_request_token()

        def run_query(bus: BusConnection) -> None:
            if not adapter.has_next_track(bus, status) and token is self._request_token:
                self.upcoming = ()
                message = f"Segue's pick will not play next: {adapter.misplaced_track_reason}."
                self._emit_event(ErrorOccurred(message))

        self._command_queue.submit_command(run_query)

    def _create_request_token(self) -> object:
        self._request_token = object()
        return self._request_token


def get_file_path(track: Track, player_name: str) -> Path:
    """Return the path to give a player. Raise `CommandRejectedError` unless `track` is a file."""
    path = uri_to_path(track.uri)
    if path is None:
        raise CommandRejectedError(f"{player_name} can be given only files on this machine.")
    if split_time_range(track.uri)[1]:
        raise CommandRejectedError(
            f"{player_name} cannot be given a cue sheet's track, which is only a part of a file. "
            "Segue's own player and MPD can play it."
        )
    return path
