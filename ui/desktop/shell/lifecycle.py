"""The start-up and shutdown sequence of the main window and its services."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from engine.errors import SegueError
from engine.maintenance import MaintenanceScheduler
from engine.store.types import Topic
from player_ext.events import ErrorOccurred
from player_ext.mpd.password import move_password_out_of_database
from player_ext.subsonic.service import SubsonicService
from ui.desktop.services.navigator import HOME_PAGE
from ui.desktop.services.task_runner import Executor
from ui.desktop.shell.sidebar import PAGES
from ui.desktop.shell.tray import raise_window
from ui.desktop.shell.window import MainWindow

FIRST_PAINT_DELAY_MS = 30
_NO_PLAYLIST_ID = -1


class WindowLifecycle(QObject):
    """Shows the library first, then the first recommendations, and only then starts the rest.

    Threads share the GIL, so any work that starts earlier delays the stage before it.
    """

    def __init__(self, window: MainWindow, music_directories: Sequence[Path]) -> None:
        super().__init__()
        context = window.context
        self._window = window
        self._context = context
        self._music_directories = music_directories
        self._maintenance = MaintenanceScheduler(
            context.engine, lambda message: context.notifier.report_error(SegueError(message))
        )
        self._subsonic: SubsonicService | None = None
        window.show_location(self._get_initial_page())
        playlist_id = context.ui_settings.value("playlist", _NO_PLAYLIST_ID, int)
        if isinstance(playlist_id, int) and playlist_id != _NO_PLAYLIST_ID:
            window.continuation.open_playlist(playlist_id)
        context.revision_poller.subscribe_to_topics((Topic.LIBRARY,), self._handle_library_change)
        context.playlist_model.load_playlists()
        context.mix_model.load_stored_mixes()
        window.playback_actions.load_privacy()
        window.show()
        # This empty task completes after the page's own read, which is on the same executor.
        context.task_runner.submit_task(
            lambda: None,
            lambda _: QTimer.singleShot(FIRST_PAINT_DELAY_MS, self, self._start_services),
        )

    def handle_second_launch(self, music_directories: Sequence[Path]) -> None:
        raise_window(self._window)
        if music_directories:
            self._window.import_actions.scan_directories(music_directories)

    def close(self) -> None:
        window = self._window
        playlist = window.continuation.playlist
        ui_settings = self._context.ui_settings
        ui_settings.setValue("page", window.location if isinstance(window.location, str) else "")
        ui_settings.setValue("playlist", playlist.id if playlist else _NO_PLAYLIST_ID)
        window.window_state.save_state()
        window.tray.hide()
        window.hide()
        self._context.close()
        if self._subsonic:
            self._subsonic.close()
        self._maintenance.stop()

    def _get_initial_page(self) -> str:
        if self._music_directories:
            return "Tracks"
        if not self._context.engine.search.has_tracks():
            return "Welcome"
        last_page = str(self._context.ui_settings.value("page", HOME_PAGE))
        return last_page if last_page in PAGES else HOME_PAGE

    def _start_services(self) -> None:
        window = self._window
        if self._music_directories:
            window.import_actions.scan_directories(self._music_directories)
        window.next_up.first_query_ended.connect(self._start_background_services)
        window.next_up.start()
        self._context.playback.select_player()
        window.tray.show()

    def _start_background_services(self) -> None:
        context = self._context
        context.radio.load_radio()
        self._window.continuation.start()
        context.track_cache.load_song_stats()
        context.track_cache.load_ratings()
        context.mix_model.start_refreshing()
        self._maintenance.start()
        context.task_runner.submit_task(
            lambda: move_password_out_of_database(context.engine), executor=Executor.SERVER
        )
        self._subsonic = SubsonicService(
            context.engine, lambda message: context.notifier.report_problem(ErrorOccurred(message))
        )
        context.revision_poller.subscribe_to_topics((Topic.SETTINGS,), self._subsonic.request_poll)
        self._subsonic.request_poll()

    def _handle_library_change(self) -> None:
        def leave_welcome_page(has_tracks: bool) -> None:
            if has_tracks and self._window.location == "Welcome":
                self._window.show_location("Tracks")

        if self._window.location == "Welcome":
            self._context.task_runner.submit_task(
                self._context.engine.search.has_tracks, leave_welcome_page
            )
