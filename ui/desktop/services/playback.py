"""Access to the selected player, whichever back end it uses."""

from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from itertools import batched
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, Signal

from engine.engine import Engine
from engine.errors import SegueError
from engine.library.track import Track
from engine.recommend.types import Playable
from player_ext import registry
from player_ext.events import (
    ErrorOccurred,
    PlayerEvent,
    PlaylistSaved,
    PlayRecorded,
    StateChanged,
    TrackStarted,
)
from player_ext.player import Player
from player_ext.settings import BUILTIN_PLAYER_ID, MPD_PLAYER_ID
from player_ext.state import Capability, PlaybackStatus, PlayerState
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.task_runner import Executor, TaskRunner

if TYPE_CHECKING:
    from player_ext.controller import PlayerController
    from player_ext.mpris.server import MprisServer

FETCH_BATCH_SIZE = 2000

type TrackCommand = Callable[[Player, list[Track]], object]


class PlaybackService(QObject):
    changed = Signal()
    advanced = Signal()  # a track started, or a play was recorded
    player_switched = Signal()
    raise_requested = Signal()
    quit_requested = Signal()
    _event_received = Signal(object)

    def __init__(self, engine: Engine, task_runner: TaskRunner, notifier: Notifier) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._notifier = notifier
        self._controller: PlayerController | None = None
        self._mpris_server: MprisServer | None = None  # receives the media keys
        self.state = PlayerState(PlaybackStatus.STOPPED)
        self.player_id = BUILTIN_PLAYER_ID
        self.player_name = "Segue"
        self._event_received.connect(self._handle_event, Qt.ConnectionType.QueuedConnection)

    @property
    def current_track(self) -> Track | None:
        return self.state.current.track if self.state.current else None

    def select_player(self, player_id: str | None = None) -> None:
        """Switch to `player_id` and store that selection. If it is None, use the stored one."""
        if player_id:
            self._task_runner.submit_task(
                lambda: registry.set_selected_player_id(self._engine, player_id),
                executor=Executor.WRITE,
            )

        # Only the built-in player must be closed on the UI thread.
        if self._controller and self.player_id != BUILTIN_PLAYER_ID:
            self._task_runner.submit_task(self._controller.close, executor=Executor.PLAYER)
            self._controller = None

        def preload_modules() -> str:
            selected_id = player_id or registry.get_selected_player_id(self._engine)
            import_module("player_ext.controller")
            if selected_id == BUILTIN_PLAYER_ID:
                import_module("player_ext.builtin.player")
                if registry.HAS_MPRIS:
                    import_module("player_ext.mpris.server")
            return selected_id

        self._task_runner.submit_task(preload_modules, self._open_player, executor=Executor.PLAYER)

    def send_command(self, command: Callable[[Player], object]) -> None:
        """Call `command` with the player, after all commands that were sent earlier."""
        self._send_with_tracks((), lambda player, _: command(player))

    def toggle_playback(self) -> None:
        def toggle_player(player: Player) -> None:
            if player.state.status is PlaybackStatus.PLAYING:
                player.pause_playback()
            else:
                player.start_playback()

        self.send_command(toggle_player)

    def play_now(self, track_ids: Sequence[int]) -> None:
        self._send_with_tracks(track_ids, lambda player, tracks: player.play_now(tracks))

    def play_next(self, track_ids: Sequence[int]) -> None:
        self._send_with_tracks(track_ids, lambda player, tracks: player.play_next(tracks))

    def enqueue_tracks(self, track_ids: Sequence[int]) -> None:
        self._send_with_tracks(track_ids, lambda player, tracks: player.enqueue_tracks(tracks))

    def insert_tracks(self, track_ids: Sequence[int], before_key: int | None) -> None:
        self._send_with_tracks(
            track_ids, lambda player, tracks: player.insert_tracks(tracks, before_key)
        )

    def replace_queue(self, track_ids: Sequence[int]) -> None:
        """Clear the queue and play `track_ids`. Offer Undo if that drops user-queued tracks."""
        self._replace_queue(track_ids, lambda player, tracks: player.play_now(tracks))

    def replace_queue_with_recommendation(self, track_id: int, reason: str) -> None:
        self._replace_queue(
            [track_id], lambda player, tracks: player.play_recommendation(tracks[0], reason)
        )

    def _replace_queue(self, track_ids: Sequence[int], play_tracks: TrackCommand) -> None:
        def replace_tracks(player: Player, tracks: list[Track]) -> None:
            previous_ids = [
                entry.track.id
                for entry in player.state.upcoming
                if entry.track and not entry.is_recommendation
            ]
            if tracks and Capability.EDIT_QUEUE in player.state.capabilities:
                player.clear_queue()
                if set(previous_ids).difference(track_ids):
                    self._notifier.notify_undoable(
                        "Replaced the queue.", lambda: self._restore_queue(previous_ids)
                    )
            play_tracks(player, tracks)

        self._send_with_tracks(track_ids, replace_tracks)

    def save_playlist(self, name: str, track_ids: Sequence[int]) -> None:
        self._send_with_tracks(track_ids, lambda player, tracks: player.save_playlist(name, tracks))

    def get_request_context_provider(self) -> Callable[[], dict[str, Any]]:
        """Return a thread-safe getter of the playback arguments of a recommendation request."""
        return self._controller.get_playback_context if self._controller else dict

    def get_playable_provider(self) -> Callable[[], Playable]:
        """Return a thread-safe getter of the tracks that the player can play."""
        get_request_context = self.get_request_context_provider()
        return lambda: get_request_context().get("playable")

    def refresh_auto_queue(self) -> None:
        if self._controller:
            self._controller.refresh_auto_queue()

    def close(self) -> None:
        if self._mpris_server:
            self._mpris_server.close()
        if self._controller:
            self._controller.close()
        self._controller = None
        self._mpris_server = None

    def _restore_queue(self, track_ids: Sequence[int]) -> None:
        self.send_command(lambda player: player.clear_queue())
        self.enqueue_tracks(track_ids)

    def _open_player(self, player_id: str) -> None:
        from player_ext.controller import PlayerController

        self.close()
        player = registry.create_player(self._engine, player_id)
        controller = PlayerController(self._engine, player)
        self._controller = controller
        controller.add_event_handler(lambda event: self._event_received.emit((controller, event)))
        controller.start()
        if player_id == BUILTIN_PLAYER_ID and registry.HAS_MPRIS:
            from player_ext.mpris.server import MprisServer

            self._mpris_server = MprisServer(
                self._engine, player, self.raise_requested.emit, self.quit_requested.emit
            )
        self.player_id = player.id
        self.player_name = player.name
        self.state = player.state
        self.player_switched.emit()
        self.changed.emit()

    def _send_with_tracks(self, track_ids: Sequence[int], command: TrackCommand) -> None:
        """Fetch the playable tracks of `track_ids`, then call `command` on the UI thread.

        Every command passes through the PLAYER executor, so commands reach the player in order.
        """

        def fetch_tracks() -> list[Track]:
            tracks_by_id: dict[int, Track] = {}
            # A track may have been merged into another since it was displayed.
            for batch in batched(track_ids, FETCH_BATCH_SIZE, strict=False):
                tracks_by_id.update(self._engine.tracks.get_current_tracks(batch))
            tracks = [tracks_by_id[track_id] for track_id in track_ids if track_id in tracks_by_id]
            if self.player_id != MPD_PLAYER_ID:  # MPD plays from its own music directory.
                streamed_ids: Collection[int] = ()
                if self.player_id == BUILTIN_PLAYER_ID:
                    missing_ids = (track.id for track in tracks if not track.available)
                    repository = self._engine.create_subsonic_repository()
                    streamed_ids = repository.get_remote_ids(missing_ids)
                tracks = [track for track in tracks if track.available or track.id in streamed_ids]
            if track_ids and not tracks:
                raise SegueError("That music is not available. Is its drive plugged in?")
            return tracks

        def run_command(tracks: list[Track]) -> None:
            if self._controller:
                command(self._controller.player, tracks)

        self._task_runner.submit_task(fetch_tracks, run_command, executor=Executor.PLAYER)

    def _handle_event(self, message: tuple[PlayerController, PlayerEvent]) -> None:
        controller, event = message
        if controller is not self._controller:
            return
        match event:
            case StateChanged():
                self.state = event.state
                self.player_name = controller.player.name
                self.changed.emit()
            case ErrorOccurred():
                self._notifier.report_problem(event)
            case PlaylistSaved():
                self._notifier.notify_user(f"Saved “{event.name}” to {self.player_name}.")
            case TrackStarted() | PlayRecorded():
                self.advanced.emit()
